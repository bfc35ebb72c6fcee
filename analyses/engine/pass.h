/* One pass of the process model and the streaming analyses over a trace's events, in time order. */
#pragma once

#include "analyses/engine/analysis.h"
#include "analyses/engine/job.h"

struct tw_pass;

/* Starts the file of each streaming analysis that is `wanted`, by number; NULL wants them all. */
struct tw_pass *tw_pass_begin(const struct tw_index_job *job, const bool *wanted,
                              struct tw_error *err);

/* Shows the next batch to the process model. Before another, each analysis must be given it with
 * tw_pass_consume(), by its number; different ones may take it at the same time. */
TW_NODISCARD bool tw_pass_follow(struct tw_pass *pass, const struct tw_batch *batch,
                                 struct tw_error *err);
TW_NODISCARD bool tw_pass_consume(struct tw_pass *pass, size_t number, struct tw_error *err);

/* How many analyses such a pass has. */
size_t tw_pass_analysis_count(const bool *wanted);

/* Does a little work that the analyses have put off, beside those calls. False if there is none. */
bool tw_pass_help(struct tw_pass *pass);

/* Work of the caller's, such as committing the event store. */
struct tw_chore {
    bool (*run)(void *context, struct tw_error *err); /* Or NULL. */
    void *context;
};

/* Finishes and commits the files. They are finished in parallel, and `chore` runs beside them. */
TW_NODISCARD bool tw_pass_finish(struct tw_pass *pass, struct tw_range span, struct tw_chore chore,
                                 struct tw_error *err);
void tw_pass_destroy(struct tw_pass *pass); /* Accepts NULL. Uncommitted files are deleted. */
