#include "analyses/futexes/arguments.h"

#include "analyses/kernel/syscalls.h"
#include "base/event/fields.h"

enum { ADDRESS, OP, VALUE, ARGUMENTS };
enum { LOWEST_ADDRESS = 0x8000 };

static bool read_values(const struct tw_batch *batch, const struct tw_event *event,
                        uint64_t values[ARGUMENTS])
{
    static const char *const names[ARGUMENTS] = { "uaddr", "op", "val" };
    struct tw_fields fields = tw_fields_of(batch, event);
    size_t count = 0;

    for (struct tw_field field; count < ARGUMENTS && tw_fields_next(&fields, &field);) {
        int64_t value;

        if (tw_str_equal(field.name, TW_STR("args")) && tw_field_holds_text(field.type))
            return tw_syscall_arguments(field.text, values, ARGUMENTS) == ARGUMENTS;
        if (tw_str_equal(field.name, tw_str_of(names[count])) &&
            tw_field_to_integer(&field, &value))
            values[count++] = (uint64_t)value;
    }
    return count == ARGUMENTS;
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
    uint64_t values[ARGUMENTS];

    if (!tw_may_be_futex(batch, event) || !read_values(batch, event, values))
        return false;
    *arguments = (struct tw_futex_arguments){ values[ADDRESS], (uint32_t)values[OP],
                                              (uint32_t)values[VALUE] };
    return (arguments->op & ~(uint32_t)(TW_FUTEX_PRIVATE | TW_FUTEX_REALTIME)) <
               TW_FUTEX_COMMAND_COUNT &&
           (event->syscall.name || fits_number(event->syscall.number, arguments));
}
