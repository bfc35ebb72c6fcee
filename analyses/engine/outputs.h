/* Which outputs and queries an experiment has, across all analyses. */
#pragma once

#include "analyses/engine/experiment.h"
#include "readers/reader.h"

struct tw_output {
    const struct tw_output_class *class;
    char id[256], name[128];
};

typedef TW_ARRAY(struct tw_output) tw_output_list;

/* Appends, by name, the outputs that have something to show. The experiment must have settled.
 * If a trace failed, all are listed, so that opening any of them tells the user why. */
TW_NODISCARD bool tw_outputs_list(struct tw_experiment *experiment, tw_output_list *outputs,
                                  struct tw_error *err);

/* The class that answers to an id, whatever the experiment, or NULL. */
const struct tw_output_class *tw_output_class_find(const char *id);
const struct tw_query_class *tw_query_class_find(const char *name);

/* Whether a ready index has anything for this output. */
bool tw_output_applies(const struct tw_output_class *class, struct tw_index *index);

/* How Trace Compass names the call stacks of a ready index. */
const struct tw_calls_identity *tw_index_calls_identity(const struct tw_index *index);
