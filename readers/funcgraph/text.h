/* Turns the kernel's function_graph text into events, with the times that it prints. */
#pragma once

#include "base/event/batch.h"

/* Without a task column, a line belongs to the task that its CPU last switched to. */
struct tw_graph_cpu {
    int64_t tid;
    char comm[16];
    uint8_t comm_size;
    bool known;
};

/* What is carried from one piece of text to the next. Start it zeroed, but for `has_times`. */
struct tw_graph_text {
    bool has_times, in_comment;
    struct tw_graph_cpu cpus[TW_MAX_CPUS];
};

/* Finds the task that ran on each CPU before its first switch. Pass it all the text, before parsing
 * any. */
void tw_graph_text_foresee(struct tw_graph_text *graph, struct tw_str text);

void tw_graph_text_parse(struct tw_graph_text *graph, struct tw_str text, struct tw_batch *batch);
