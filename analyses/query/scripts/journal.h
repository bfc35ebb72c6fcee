/* A journal: the changes that a client sent, in their order. Nothing can make it again, so it is
 * user data, and every later version must read it. Its views are made by replaying it. */
#pragma once

#include "analyses/query/scripts/result.h"
#include "base/encoding/uuid.h"
#include "base/range.h"

/* These append to a file. `id` tells this journal from any other. A batch is changes encoded from
 * a `last_ns` of 0; an empty one ends the journal. */
TW_NODISCARD bool tw_journal_begin(int fd, const struct tw_uuid *id, struct tw_range span,
                                   struct tw_error *err);
TW_NODISCARD bool tw_journal_append(int fd, struct tw_str batch, struct tw_error *err);

/* Makes the views of the ended journal in `fd`. If all its changes are valid, it then durably
 * replaces the one in `folder`; otherwise that is untouched. */
TW_NODISCARD bool tw_journal_install(int fd, const char *folder, uint64_t most_changes,
                                     const atomic_bool *cancel, struct tw_error *err);

/* The result of the journal in `folder`. `verifies` is that of struct tw_script_recipe. A damaged
 * journal is TW_ERR_UNREADABLE, since no rebuilding mends it. The times in one of version 1 lack
 * their trace's time base. */
struct tw_script_result *tw_journal_result(const char *folder, int64_t time_base_ns, bool verifies,
                                           const atomic_bool *cancel, struct tw_error *err);
