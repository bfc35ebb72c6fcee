/* What the events of LTTng-UST's own providers mean: calls, and the objects that a process maps. */
#pragma once

#include "base/event/fields.h"

enum tw_ust_key {
    TW_UST_ADDRESS,
    TW_UST_BASE,
    TW_UST_SIZE,
    TW_UST_IS_PIC,
    TW_UST_PATH,
    TW_UST_BUILD_ID,
    TW_UST_PROCESS_NAME,
    TW_UST_KEY_COUNT
};

struct tw_ust_plan {
    enum tw_event_kind kind;
    bool is_unload;
    size_t positions[TW_UST_KEY_COUNT]; /* From 1; 0 for a field that this type lacks. */
};

void tw_ust_compile(struct tw_ust_plan *plan, struct tw_str name, const struct tw_field *fields,
                    size_t count);

/* Gives `event`, which has these fields and its thread, their meaning. */
void tw_ust_apply(const struct tw_ust_plan *plan, struct tw_batch *batch, struct tw_event *event,
                  const struct tw_field *fields);
