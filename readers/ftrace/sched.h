/* Scanners for the scheduler's events, which are most of a kernel trace. They read the kernel's
 * form and trace-cmd's short one, with any thread name. If false, the event is unchanged. */
#pragma once

#include "base/event/batch.h"

bool tw_scan_switch(struct tw_batch *batch, struct tw_event *event, struct tw_str body);
bool tw_scan_waking(struct tw_batch *batch, struct tw_event *event, struct tw_str body);
bool tw_scan_wakeup(struct tw_batch *batch, struct tw_event *event, struct tw_str body);
bool tw_scan_wakeup_new(struct tw_batch *batch, struct tw_event *event, struct tw_str body);

/* The wakeup tracers' own two events, which have no name. This gives them one. */
bool tw_scan_latency_tracer(struct tw_batch *batch, struct tw_event *event, struct tw_str text);

/* The layouts that they give: a switch whose state is in letters, and any wakeup. */
extern const char tw_switch_layout[], tw_wakeup_layout[];
