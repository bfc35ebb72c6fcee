/* A tracepoint's meaning, compiled for a binary format in which all events of a type have the same
 * fields. Applying a plan looks nothing up by name, and stores no value twice. */
#pragma once

#include "base/event/fields.h"
#include "readers/common/linux/tracepoints.h"

enum { TW_PLAN_MAX_KEYS = 40 };

/* A zeroed plan adds the fields and gives them no meaning. */
struct tw_plan {
    const struct tw_tracepoint *tracepoint;
    struct tw_kernel kernel;
    uint8_t positions[TW_PLAN_MAX_KEYS]; /* From 1; 0 for a field that this type lacks. */
    uint64_t in_slots;                   /* A bit for each field that the layout stands for. */
    char layout[160];
};

/* `fields` are those of any event of the type. `tracepoint` may be NULL. The plan must then stay
 * in place and unchanged for as long as any batch that it was applied to. */
void tw_plan_compile(struct tw_plan *plan, const struct tw_tracepoint *tracepoint,
                     struct tw_kernel kernel, const struct tw_field *fields, size_t count);

/* Gives the batch's last event these fields and their meaning, and counts it if it is malformed.
 * It may append derived events. */
void tw_plan_apply(const struct tw_plan *plan, struct tw_batch *batch,
                   const struct tw_field *fields, size_t count);
