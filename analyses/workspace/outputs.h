/* Which outputs and queries an experiment has, across all analyses and configurations. */
#pragma once

#include "analyses/workspace/experiment.h"
#include "readers/common/reader.h"

enum { TW_OUTPUT_ID_BYTES = 256 };

struct tw_output {
    const struct tw_output_class *class;
    const struct tw_config *config; /* If it is derived; borrowed from the experiment. */
    bool is_child;                  /* Of the configuration's first output. */
    char id[TW_OUTPUT_ID_BYTES];
    char parent[TW_OUTPUT_ID_BYTES]; /* Empty unless it is derived. */
    char name[384];
};

typedef TW_ARRAY(struct tw_output) tw_output_list;

/* Appends, by name, the outputs that have something to show, and then the derived ones, oldest
 * first. The experiment must have settled. If a trace failed, all are listed, so that opening any
 * of them tells the user why. */
TW_NODISCARD bool tw_outputs_list(struct tw_experiment *experiment, tw_output_list *outputs,
                                  struct tw_error *err);

/* Sets `class` and `config` to those that answer to an id, even if no trace has anything for them.
 * False if there are none. */
bool tw_output_find(const struct tw_experiment *experiment, const char *id,
                    struct tw_output *output);

/* The first output of a configuration, which stands for it. */
struct tw_output tw_output_of_config(const struct tw_config *config);

/* Visits the classes that need no configuration, until `visit` is true. Returns that one. */
const struct tw_output_class *
tw_output_class_search(bool (*visit)(void *context, const struct tw_output_class *class),
                       void *context);

/* These are NULL if there is none. A type must be listed by a class that is not derived. */
const struct tw_config_type *tw_config_type_find(const char *id);
const struct tw_config_type *tw_output_config_type(const struct tw_output_class *class,
                                                   const char *id);
const struct tw_query_class *tw_query_class_find(const char *name);

/* Whether an index is ready, and has anything for this class. */
bool tw_output_applies(const struct tw_output_class *class, struct tw_index *index);

/* The same for a trace, which a derived output's configuration must also cover. */
bool tw_output_covers(const struct tw_output *output, const struct tw_trace *trace);

/* Fills in all of the view that does not come from the request, for a trace that the output
 * covers. Fails with TW_ERR_PENDING while a result is being built. */
TW_NODISCARD bool tw_output_view(const struct tw_output *output, struct tw_experiment *experiment,
                                 const struct tw_trace *trace, struct tw_view *view,
                                 struct tw_error *err);

/* How Trace Compass names the call stacks of a ready index. */
const struct tw_calls_identity *tw_index_calls_identity(const struct tw_index *index);
