/* Results that clients are still writing. A draft is a journal in a nameless file, so it takes no
 * memory and leaves nothing behind, however its client or the server ends. Thread-safe.
 *
 * An id that is unknown, or is of another experiment, is TW_ERR_NOT_FOUND. */
#pragma once

#include "analyses/workspace/workspace.h"

enum { TW_MAX_DRAFTS = 16 };

/* Drops any other draft of this name. Fails with TW_ERR_CONFLICT if the name is a Lua script's, or
 * without `replaces` any result's; and with TW_ERR_LIMIT while all places are in active use. */
TW_NODISCARD bool tw_draft_open(const struct tw_uuid *id, const struct tw_experiment *experiment,
                                const struct tw_trace *trace, const char *name,
                                const char *description, bool replaces, struct tw_error *err);

/* Adds a list of changes. Batches are numbered from 0, and sending the last again does nothing.
 * What the changes mean is checked only by the commit. */
TW_NODISCARD bool tw_draft_add(const char *id, const struct tw_experiment *experiment,
                               int64_t batch, const json_t *changes, struct tw_error *err);

/* Ends the draft, whatever the result. If it has `batches` batches and is valid, it durably becomes
 * the result of its name, whose configuration is then `config`. */
TW_NODISCARD bool tw_draft_commit(const char *id, struct tw_workspace *workspace,
                                  struct tw_experiment *experiment, int64_t batches,
                                  struct tw_uuid *config, struct tw_error *err);

TW_NODISCARD bool tw_draft_discard(const char *id, const struct tw_experiment *experiment,
                                   struct tw_error *err);
