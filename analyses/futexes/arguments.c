#include "analyses/futexes/arguments.h"

#include "analyses/kernel/syscalls.h"
#include "base/event/fields.h"

enum { ADDRESS, OP, VALUE, ARGUMENTS };
enum { LOWEST_ADDRESS = 0x8000 };

/* "FUTEX_WAIT|FUTEX_PRIVATE_FLAG", or strace's "FUTEX_WAIT_BITSET_PRIVATE|FUTEX_CLOCK_REALTIME". */
static bool read_named_op(struct tw_str text, uint64_t *op)
{
    const struct tw_str suffix = TW_STR("_PRIVATE");
    struct tw_str command = tw_str_take_until(&text, '|');
    const bool has_suffix = tw_str_ends(command, suffix);

    if (!tw_str_take(&command, TW_STR("FUTEX_")))
        return false;
    command.size -= has_suffix ? TW_MIN(suffix.size, command.size) : 0;
    for (int number = 0; number < TW_FUTEX_COMMAND_COUNT; number++) {
        if (!tw_str_equal(command, tw_futex_command_name(number)))
            continue;
        *op = number |
              (has_suffix || tw_str_find(text, TW_STR("PRIVATE_FLAG")) ? TW_FUTEX_PRIVATE : 0) |
              (tw_str_find(text, TW_STR("CLOCK_REALTIME")) ? TW_FUTEX_REALTIME : 0);
        return true;
    }
    return false;
}

static bool read_value(const struct tw_field *field, size_t place, uint64_t values[ARGUMENTS])
{
    int64_t value;

    if (!tw_field_to_integer(field, &value))
        return place == OP && field->type == TW_FIELD_TEXT &&
               read_named_op(field->text, &values[OP]);
    values[place] = (uint64_t)value;
    return true;
}

/* strace's "0x5574af08c0e0, FUTEX_WAIT_PRIVATE, 2, NULL". */
static bool read_strace(struct tw_str text, uint64_t values[ARGUMENTS])
{
    for (size_t place = 0; place < ARGUMENTS; place++) {
        const struct tw_field argument = { .type = TW_FIELD_TEXT,
                                           .text = tw_str_trim(tw_str_take_until(&text, ',')) };

        if (!read_value(&argument, place, values))
            return place == VALUE;
    }
    return true;
}

/* Whoever prints the operation by name leaves out the value where that has no use. */
static bool read_values(const struct tw_batch *batch, const struct tw_event *event,
                        uint64_t values[ARGUMENTS])
{
    static const struct tw_str names[ARGUMENTS] = { TW_STR_INIT("uaddr"), TW_STR_INIT("op"),
                                                    TW_STR_INIT("val") };
    const unsigned needed = 1U << ADDRESS | 1U << OP;
    struct tw_fields fields = tw_fields_of(batch, event);
    unsigned found = 0;

    for (struct tw_field field;
         found != (needed | 1U << VALUE) && tw_fields_next(&fields, &field);) {
        if (tw_str_equal(field.name, TW_STR("args")) && tw_field_holds_text(field.type))
            return tw_str_starts(field.text, TW_STR("0x"))
                       ? read_strace(field.text, values)
                       : tw_syscall_arguments(field.text, values, ARGUMENTS) == ARGUMENTS;
        size_t place = 0;

        while (place < ARGUMENTS && !tw_str_equal(field.name, names[place]))
            place++;
        if (place < ARGUMENTS)
            found |= (unsigned)read_value(&field, place, values) << place;
        else if (read_named_op(field.name, &values[OP])) /* The newest kernels print no "op:". */
            found |= 1U << OP;
    }
    return (found & needed) == needed;
}

/* A trace may tell its architecture only at its end, or never. But the calls that have these
 * numbers elsewhere (accept, getrusage, mq_open and the like) do not take an aligned address of the
 * right width and then a futex's operation. */
static bool fits_number(int64_t number, const struct tw_futex_arguments *arguments)
{
    const bool is_wide = arguments->address > UINT32_MAX;

    if (arguments->address < LOWEST_ADDRESS || arguments->address % sizeof(uint32_t))
        return false;
    if (number == TW_FUTEX_32 || number == TW_FUTEX_32_TIME64)
        return !is_wide;
    return is_wide || arguments->op & TW_FUTEX_PRIVATE;
}

bool tw_futex_arguments_read(const struct tw_batch *batch, const struct tw_event *event,
                             struct tw_futex_arguments *arguments)
{
    uint64_t values[ARGUMENTS] = { 0 };

    if (!tw_may_be_futex(batch, event) || !read_values(batch, event, values))
        return false;
    *arguments = (struct tw_futex_arguments){ values[ADDRESS], (uint32_t)values[OP],
                                              (uint32_t)values[VALUE] };
    return (arguments->op & ~(uint32_t)(TW_FUTEX_PRIVATE | TW_FUTEX_REALTIME)) <
               TW_FUTEX_COMMAND_COUNT &&
           (event->syscall.name || fits_number(event->syscall.number, arguments));
}
