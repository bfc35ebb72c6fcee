/* Full leaves that wait to be written, so that a thread with nothing to do can write them. All
 * calls are for the thread that uses the writer; tw_series_writer_help() is for the others. */
#pragma once

#include "storage/series/series.h"

/* Takes what is in the slots of a series that has `above`, and leaves it as many. If there is no
 * room, it first writes the oldest. */
void tw_backlog_add(struct tw_series_writer *writer, struct tw_series *series);

/* Once this returns no leaf is waiting or being written, so the levels above are the caller's. With
 * `writes` false, those that were waiting are dropped. The writer may have no backlog. */
void tw_backlog_settle(struct tw_series_writer *writer, bool writes);

void tw_backlog_destroy(struct tw_series_backlog *backlog); /* Accepts NULL. */
