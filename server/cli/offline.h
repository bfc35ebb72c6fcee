/* What the subcommands share that work on a trace with no server: indexing it, with a progress bar,
 * and printing its text safely. They share index files with any server on the same data folder. */
#pragma once

#include <stdio.h>

#include "analyses/workspace/experiment.h"
#include "server/cli/command.h"

/* Returns an indexed experiment of the traces, after printing their warnings to standard error.
 * A path may be a pipe, or "-" for standard input. A folder or an archive may stand for several
 * traces: see operands.h. */
struct tw_experiment *tw_offline_open_all(struct tw_engine *engine, const tw_words *paths,
                                          struct tw_error *err);

/* The same for work that needs no common time axis, and so takes any number of traces: it calls
 * `take` for one experiment after another, each with as many as it can hold. */
TW_NODISCARD bool tw_offline_open_in_turn(struct tw_engine *engine, const tw_words *paths,
                                          bool (*take)(void *context,
                                                       struct tw_experiment *experiment,
                                                       struct tw_error *err),
                                          void *context, struct tw_error *err);

/* Opens exactly one trace, under a name, and prints nothing. Thread-safe. */
struct tw_experiment *tw_offline_open_one(struct tw_engine *engine, const char *path,
                                          const char *name, struct tw_error *err);

/* Appends how a trace was aligned, and its warnings, each as sized text. The second prints such. */
void tw_offline_list_notes(const struct tw_trace *trace, struct tw_buffer *lines);
void tw_print_notes(const char *name, const struct tw_buffer *lines);

/* Opens a command's operands as one experiment with all its analyses, and calls `answer` with the
 * command's settings. */
TW_NODISCARD bool tw_offline_answer(const struct tw_invocation *invocation,
                                    bool (*answer)(const void *settings,
                                                   struct tw_experiment *experiment,
                                                   struct tw_error *err),
                                    struct tw_error *err);

/* For when the command has ended. If it opened any trace, this removes the indexes of pipes, and
 * brings the index cache within its limit. */
void tw_offline_finish(const struct tw_engine_options *options);

/* Prints text from a trace with control characters, and any of `reserved`, replaced. */
void tw_print_plain(FILE *out, struct tw_str text, const char *reserved);

/* Prints what was written as one line, and frees it. */
TW_NODISCARD bool tw_print_json(struct tw_json *json, struct tw_error *err);

void tw_print_error(const struct tw_error *err);
