#include "readers/common/linux/work.h"

#include <inttypes.h>
#include <stdio.h>

enum { WORK, PRINTED_WORK, FUNCTION, WORKQUEUE, TEXT }; /* As in TW_WORK_FIELDS. */

/* "work struct 00000000e5c3a1f0: function vmstat_update"; an old kernel's end has no function. */
static bool read_printed(struct tw_str text, struct tw_work_event *item)
{
    if (!tw_str_take(&text, TW_STR("work struct ")) || !tw_str_take_hex(&text, &item->work))
        return false;
    if (tw_str_take(&text, TW_STR(": function ")))
        item->function = text;
    return true;
}

/* Kernels before 5.12 give a workqueue's address in place of its name. */
static bool is_address(struct tw_str text)
{
    uint64_t value;

    return text.size >= 2 * sizeof(uint32_t) && tw_str_take_hex(&text, &value) && !text.size;
}

bool tw_work_event_read(const struct tw_match *match, struct tw_work_event *item)
{
    struct tw_str text;
    int64_t number;

    *item = (struct tw_work_event){ .function = TW_STR(""), .workqueue = TW_STR("") };
    if (tw_match_integer(match, FUNCTION, &number)) {
        snprintf(item->address.text, sizeof item->address.text, "0x%" PRIx64, (uint64_t)number);
        item->function = tw_str_of(item->address.text);
    } else {
        tw_match_text(match, FUNCTION, &item->function);
    }
    if (tw_match_text(match, WORKQUEUE, &text) && !is_address(text))
        item->workqueue = text;
    if (tw_match_integer(match, WORK, &number)) {
        item->work = (uint64_t)number;
        return true;
    }
    /* "work struct=00000000e5c3a1f0 function=...". */
    if (tw_match_text(match, PRINTED_WORK, &text))
        return tw_str_take_hex(&text, &item->work);
    return tw_match_text(match, TEXT, &text) && read_printed(text, item);
}
