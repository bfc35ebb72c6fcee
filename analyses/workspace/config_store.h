/* The life of a configuration: loading it, sharing it between the versions of its
 * experiment, and building its results in the background. Thread-safe. */
#pragma once

#include "analyses/workspace/experiment.h"
#include "base/os/pool.h"

/* Copies the row, and has one reference. `trace_count` is that of its experiment, and
 * `parent_folder` will hold its own folder. */
struct tw_config *tw_config_create(const struct tw_config_type *type,
                                   const struct tw_config_row *row, size_t trace_count,
                                   const char *parent_folder, struct tw_error *err);
struct tw_config *tw_config_retain(struct tw_config *config);
void tw_config_release(struct tw_config *config); /* Accepts NULL. */

/* Ends its builds. If it is `deleted`, the last release removes its folder. */
void tw_config_retire(struct tw_config *config, bool deleted);

/* The workers that run `build`. */
struct tw_builders;

struct tw_builders *tw_builders_create(struct tw_error *err);

/* Runs another job on them. False if they have stopped. */
TW_NODISCARD bool tw_builders_submit(struct tw_builders *builders, struct tw_job *job);

/* Waits for the builds, whose configurations should have been retired. Later ones fail. */
void tw_builders_stop(struct tw_builders *builders);
void tw_builders_destroy(struct tw_builders *builders); /* Accepts NULL. */

/* What `build` made of the view's configuration and trace. It starts the build if need be, with a
 * copy of the view, and fails with TW_ERR_PENDING until that has ended. */
const void *tw_config_build(const struct tw_view *view, struct tw_error *err);

/* The same if it is finished, and otherwise NULL. It starts nothing. */
const void *tw_config_built(const struct tw_config *config, size_t trace_number);

/* In rising order of what matters to a user. */
enum tw_build_state { TW_BUILD_UNSTARTED, TW_BUILD_DONE, TW_BUILD_RUNNING, TW_BUILD_FAILED };

/* The highest state of its builds, with the reason if that is a failure. It starts nothing. */
enum tw_build_state tw_config_state(const struct tw_config *config, struct tw_builders *builders,
                                    struct tw_error *failure);

/* If any of its builds is running, makes all fail that have not finished. */
void tw_config_stop(const struct tw_config *config);
