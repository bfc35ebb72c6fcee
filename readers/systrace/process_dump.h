/* The output of `ps` that systrace stores beside the events: first processes, then threads. */
#pragma once

#include "base/event/batch.h"

/* Adds the names and the pids of `text`, whole lines, and counts them in `batch->lines`. */
void tw_process_dump_parse(struct tw_str text, struct tw_batch *batch);
