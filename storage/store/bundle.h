/* The small stores of one folder, together in one file. A store of its own takes a file of 64 KiB,
 * two syncs and a descriptor, and most analyses have next to nothing to say about most traces.
 *
 * It is for what can be built again: it is not synced, and a file that is damaged counts as empty.
 * The caller keeps other processes out. All but the loading and the freeing is thread-safe. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct tw_bundle;

struct tw_bundle *tw_bundle_load(const char *path, struct tw_error *err);
void tw_bundle_free(struct tw_bundle *bundle); /* Accepts NULL. */

/* The image of a store, or nothing. It is valid until that name is put or removed. */
struct tw_str tw_bundle_find(struct tw_bundle *bundle, struct tw_str name);

/* Adds or replaces one, until now only in memory. */
TW_NODISCARD bool tw_bundle_put(struct tw_bundle *bundle, struct tw_str name, struct tw_str image,
                                struct tw_error *err);

/* Removes those that `keeps` refuses. */
void tw_bundle_filter(struct tw_bundle *bundle,
                      bool (*keeps)(const void *context, const char *name), const void *context);

/* Replaces the file, if anything has changed. */
TW_NODISCARD bool tw_bundle_save(struct tw_bundle *bundle, struct tw_error *err);
