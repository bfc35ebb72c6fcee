#include "readers/common/linux/task_state.h"

enum {
    SLEEPING = 1,
    UNINTERRUPTIBLE = 2,
    STOPPED = 4,
    TRACED = 8,
    EXIT_DEAD = 16,
    EXIT_ZOMBIE = 32,
    DEAD_OR_PARKED = 64,
    DEAD_OR_IDLE = 128,
    OLD_PARKED = 512,
    NO_LOAD = 1024,
};

unsigned tw_kernel_version(struct tw_str release)
{
    int64_t major;
    int64_t minor;

    while (release.size && !tw_is_digit(release.data[0]))
        release = tw_str_skip(release, 1);
    if (!tw_str_take_digits(&release, &major) || !tw_str_take_char(&release, '.') ||
        !tw_str_take_digits(&release, &minor) || major > 255 || minor > 255)
        return 0;
    return TW_KERNEL(major, minor);
}

static enum tw_leave leave_of_letter(char letter)
{
    switch (letter) {
    case 'R':
        return TW_LEAVE_PREEMPTED;
    case 'S':
    case 'D':
    case 'I':
    case 'T':
    case 't':
    case 'P':
        return TW_LEAVE_BLOCKED;
    case 'x':
    case 'X':
    case 'Z':
        return TW_LEAVE_DEAD;
    default:
        return TW_LEAVE_UNKNOWN;
    }
}

void tw_switch_set_letters(struct tw_batch *batch, struct tw_event *event, struct tw_str letters)
{
    event->variant = letters.size ? leave_of_letter(letters.data[0]) : TW_LEAVE_UNKNOWN;
    event->sched_switch.prev_state = tw_batch_intern(batch, letters);
}

static const char *letters_of_sleep(uint64_t bits)
{
    if (bits & SLEEPING)
        return "S";
    if (bits & UNINTERRUPTIBLE) {
        if (bits & NO_LOAD)
            return "I";
        /* TASK_WAKEKILL was 128, and is 256 since 4.14. */
        return bits & (128 | 256) ? "D|K" : "D";
    }
    return bits & STOPPED ? "T" : "t";
}

static const char *letters_of(uint64_t bits, struct tw_kernel kernel)
{
    bool modern = kernel.version >= TW_KERNEL(4, 14);

    if (bits & (SLEEPING | UNINTERRUPTIBLE | STOPPED | TRACED))
        return letters_of_sleep(bits);
    if (bits & (EXIT_DEAD | EXIT_ZOMBIE))
        return bits & EXIT_DEAD ? "X" : "Z";
    if (bits == DEAD_OR_PARKED)
        return modern ? "P" : "x";
    if (bits == DEAD_OR_IDLE)
        return kernel.raw_bits && modern ? "x" : "I";
    if (bits == OLD_PARKED && kernel.version >= TW_KERNEL(3, 9) && !modern)
        return "P";
    return bits ? "R+" : "R";
}

void tw_switch_set_bits(struct tw_batch *batch, struct tw_event *event, uint64_t bits,
                        struct tw_kernel kernel)
{
    const char *letters = letters_of(bits, kernel);

    event->variant = leave_of_letter(letters[0]);
    event->sched_switch.prev_state = tw_batch_constant(batch, letters);
    /* LTTng wrote raw bits on some newer kernels and ftrace's on others. */
    if (bits == DEAD_OR_IDLE && (!kernel.version || kernel.raw_bits))
        event->variant = TW_LEAVE_DEAD_OR_IDLE;
    if (bits == DEAD_OR_PARKED && !kernel.version)
        event->variant = TW_LEAVE_DEAD_OR_PARKED;
}
