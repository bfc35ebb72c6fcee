/* What an index folder was made from. Its event store says so; once that is evicted, a small file
 * left in its place does, where the catalog's fingerprint would not tell as much. */
#pragma once

#include "analyses/engine/stamp.h"
#include "base/os/files.h"
#include "storage/store/store.h"

struct tw_provenance {
    uint64_t origin;   /* Names the recording: see tw_origin_of(). */
    uint64_t stamp;    /* The digest of the source's stamp when it was last read. */
    char *fingerprint; /* Of the source then. NULL in an event store of version 2. */
};

/* From the first fingerprint of a recording. The empty one, of a trace that was listed before
 * there were any, gives 0. */
uint64_t tw_origin_of(const char *fingerprint);

void tw_provenance_free(struct tw_provenance *provenance);

TW_NODISCARD bool tw_provenance_put(struct tw_store *store, const struct tw_provenance *provenance,
                                    struct tw_error *err);
TW_NODISCARD bool tw_provenance_get(struct tw_store *store, struct tw_provenance *provenance,
                                    struct tw_error *err);

enum tw_holding { TW_HOLDS_NOTHING, TW_HOLDS_EVENTS, TW_HOLDS_OLD_EVENTS, TW_HOLDS_TOMBSTONE };

/* Finds what the folder holds. A file that is damaged counts as absent. */
TW_NODISCARD bool tw_provenance_find(const char *folder, enum tw_holding *holding,
                                     struct tw_provenance *provenance, struct tw_error *err);

/* Needs the folder's lock. */
TW_NODISCARD bool tw_provenance_leave_tombstone(const char *folder, const char *source,
                                                const struct tw_provenance *provenance,
                                                struct tw_error *err);

/* The path of the store that makes a folder hold this, which is not TW_HOLDS_NOTHING. */
TW_NODISCARD bool tw_holding_file(struct tw_path *file, const char *folder, enum tw_holding holding,
                                  struct tw_error *err);
