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

struct tw_output;

/* Takes the configurations that others imply, and copies them. They need no `parent` or `folder`.
 */
struct tw_config_sink {
    bool (*add)(struct tw_config_sink *sink, const struct tw_config *config, struct tw_error *err);
};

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

    /* Optional. Called before `build` starts, with its view. It starts the builds of other
     * configurations that this one reads, and fails as they do, or with TW_ERR_PENDING. */
    bool (*prepare)(const struct tw_view *view, struct tw_error *err);

    /* Optional. Whether it is for this trace, which is ready. */
    bool (*covers)(const struct tw_config *config, const struct tw_trace *trace);

    /* Optional. Gives one of its outputs the id, parent and name that clients expect. */
    void (*identify)(struct tw_output *output);

    /* Optional. Sends the styles that its parameters define, beside those of the output's class. */
    void (*styles)(const struct tw_config *config, struct tw_sink *sink);

    /* Optional. The one of `outputs` that tells how the build went. It gets no `built`, and so
     * answers after a failure too, which its name then tells: editors show no `statusMessage`. */
    const struct tw_output_class *messages;

    /* Optional. Once a result is built, hides the children that have nothing to show of it. */
    bool (*shows)(const void *built, const struct tw_output_class *child);

    /* Optional. The part of a built result that has the form of this analysis's result, or NULL.
     * It is the `result` of those of its outputs that have this analysis, and queries of the
     * analysis can be asked of the configuration, by its name. */
    const void *(*stand_in)(const void *built, const struct tw_analysis_class *analysis);

    /* Optional, for a type of the whole server that users make from a file, and that has no schema.
     * Returns the parameters to store, with "path" among them, which is all that clients are shown.
     * They know the configuration by the file's name. */
    json_t *(*load)(const char *path, struct tw_error *err);

    /* Optional, for a type of the whole server. Makes, from all its configurations, oldest first,
     * those that every experiment then has. Their outputs are listed only where they cover a trace,
     * and take the place of any others with their ids. */
    bool (*imply)(struct tw_config *const *configs, size_t count, struct tw_config_sink *sink,
                  struct tw_error *err);
};

/* It never changes, and lives as long as any experiment that lists it. */
struct tw_config {
    const struct tw_config_type *type;
    struct tw_uuid id;
    const char *name, *description;
    const char *parent; /* The id of the output that it was made from, or "". */
    const json_t *parameters;
    const char *folder; /* For `build` to make and keep files in. It is deleted along with this. */
};

/* Whether one of an experiment stems from the whole server's, and so is not stored. */
static inline bool tw_config_is_implied(const struct tw_config *config)
{
    return !*config->parent;
}

/* Whether the parameter "trace" is absent or names this one, and the type agrees. */
bool tw_config_covers(const struct tw_config *config, const struct tw_trace *trace);

/* Iterates, oldest first, over the configurations of a type that cover a trace of the experiment.
 * Start with `*at` 0. NULL at the end. */
const struct tw_config *tw_config_next(const struct tw_experiment *experiment,
                                       const struct tw_trace *trace,
                                       const struct tw_config_type *type, size_t *at);
