/* What the subcommands share that work on a trace with no server: indexing it, with a progress bar,
 * and printing its text safely. They share index files with any server on the same data folder. */
#pragma once

#include <stdio.h>

#include "analyses/engine/experiment.h"

/* Returns an indexed experiment of the one trace, after printing its warnings to standard error. */
struct tw_experiment *tw_offline_open(struct tw_engine *engine, const char *path,
                                      struct tw_error *err);

/* Prints text from a trace with control characters, and any of `reserved`, replaced. */
void tw_print_plain(FILE *out, struct tw_str text, const char *reserved);

void tw_print_error(const struct tw_error *err);
