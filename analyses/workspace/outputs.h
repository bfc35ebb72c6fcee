/* Which outputs an experiment has, across all analyses and configurations. */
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

/* The range that clients are told: the experiment's span. Editors draw a flame graph on an axis of
 * that length, so one that has such a graph but lasts no time is given a second. */
struct tw_range tw_experiment_axis(struct tw_experiment *experiment);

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

/* What an output has with all that analyses have attached to it: the marks of other traces (or
 * NULL), and its arrows. */
const struct tw_foreign_marks_class *tw_output_foreign_marks(const struct tw_output_class *class);
TW_NODISCARD bool tw_output_send_arrows(const struct tw_view *view, struct tw_window window,
                                        struct tw_sink *sink, struct tw_error *err);

/* The configuration of this name whose result can stand in for those of analyses, or NULL. */
const struct tw_config *tw_stand_in_named(const struct tw_experiment *experiment,
                                          struct tw_str name);

/* What a configuration has built for a ready trace that it covers. Fails with TW_ERR_PENDING while
 * that is under way, which this call starts, and with TW_ERR_UNREADABLE if it failed. */
const void *tw_config_result(struct tw_experiment *experiment, const struct tw_config *config,
                             const struct tw_trace *trace, struct tw_error *err);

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
