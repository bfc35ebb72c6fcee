/* Configurations: what a user adds to an experiment through one of its outputs. Each is stored in
 * the catalog, and yields derived outputs whose ids are "CLASS ID:CONFIGURATION ID".
 *
 * Two parameters mean the same in every type whose schema has them. "trace", a name or a UUID,
 * confines the configuration to that trace. "baseline", the name or UUID of another experiment,
 * is opened for `check` and for each view. */
#pragma once

#include "analyses/engine/output.h"
#include "base/encoding/uuid.h"

/* Properties for a schema. A time may be a string, since editors round large numbers; read it with
 * tw_param_time(). */
#define TW_SCHEMA_TIME(description)                                                                \
    "{\"description\":\"" description "\",\"anyOf\":[{\"type\":\"integer\"},"                      \
    "{\"type\":\"string\",\"pattern\":\"^-?[0-9]+$\"}]}"
#define TW_SCHEMA_TRACE                                                                            \
    "\"trace\":{\"type\":\"string\",\"description\":\"The name or UUID of one of the "             \
    "experiment's traces\"}"

struct tw_config_type {
    const char *id, *name, *description;

    /* The JSON Schema of the parameters, which is enforced: see base/text/schema.h for the
     * keywords. */
    const char *schema;

    /* Optional. Checks, when the user submits them, what the schema cannot; any failure is a 400,
     * but for TW_ERR_UNSUPPORTED, which says that this build lacks a library.
     * The experiment has settled, or is NULL for a configuration of the whole server.
     * With TW_ERR_PENDING it is called again later. */
    bool (*check)(const struct tw_question *question, struct tw_error *err);

    /* The derived outputs, ending with NULL. The first takes the configuration's name, and the rest
     * are its children. If NULL, there is one of TW_OUTPUT_NONE, by which to see and delete it. */
    const struct tw_output_class *const *outputs;

    /* Optional. Makes the `built` of the outputs' views, in the background, for each trace that the
     * first output applies to, and with that output's view, but no `baseline`; `params` are the
     * configuration's. Until then trees answer RUNNING and other requests wait. If it fails, they
     * answer FAILED. It runs at first use, and again after a restart, a new index or a new offset.
     * The result is used from many threads at once, and may borrow from the index. */
    void *(*build)(const struct tw_view *view, struct tw_error *err);
    void (*destroy)(void *built);

    /* Optional. Once a result is built, hides the children that have nothing to show of it. */
    bool (*shows)(const void *built, const struct tw_output_class *child);

    /* Optional. The part of a built result that has the form of this analysis's result, or NULL.
     * Queries of that analysis can then be asked of the configuration, by its name. */
    const void *(*stand_in)(const void *built, const struct tw_analysis_class *analysis);
};

/* It never changes, and lives as long as any experiment that lists it. */
struct tw_config {
    const struct tw_config_type *type;
    struct tw_uuid id;
    const char *name, *description;
    const char *parent; /* The id of the output that it was made from. */
    const json_t *parameters;
    const char *folder; /* For `build` to make and keep files in. It is deleted along with this. */
};

/* Whether the parameter "trace" is absent or names this one. */
bool tw_config_covers(const struct tw_config *config, const struct tw_trace *trace);

/* Iterates, oldest first, over the configurations of a type that cover a trace of the experiment.
 * Start with `*at` 0. NULL at the end. */
const struct tw_config *tw_config_next(const struct tw_experiment *experiment,
                                       const struct tw_trace *trace,
                                       const struct tw_config_type *type, size_t *at);
