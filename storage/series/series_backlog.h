/* Full leaves that wait to be written, so that a thread with nothing to do can write them. All
 * calls are for the thread that uses the writer; tw_series_writer_help() is for the others. */
#pragma once

#include "storage/series/series.h"

/* Queues the records of a series that has a level `above`. The series keeps its capacity. If the
 * queue is full, the oldest leaves are written first. */
void tw_backlog_add(struct tw_series_writer *writer, struct tw_series *series);

/* Empties the queue, by writing the leaves or, with `writes` false, dropping them. No other thread
 * then touches the levels above the leaves. Does nothing if the writer has no backlog. */
void tw_backlog_settle(struct tw_series_writer *writer, bool writes);

void tw_backlog_destroy(struct tw_series_backlog *backlog); /* Accepts NULL. */
