/* The engine: opens traces, indexes them in a pool of workers, and shares each open index among
 * its users. Thread-safe. */
#pragma once

#include <pthread.h>

#include "analyses/engine/analysis.h"
#include "base/os/files.h"
#include "storage/catalog/trace_row.h"
#include "storage/events/events.h"

typedef TW_ARRAY(const char *) tw_words;

struct tw_engine_options {
    const char *data_folder;
    unsigned workers;
    size_t budget_bytes;
    int64_t index_cache_mib; /* What DATA/index may hold; 0 is no limit. */
    bool defer_derived;      /* Build derived analyses at their first use, not with the index. */
    tw_words symbol_files;   /* For all traces. They must outlive the engine. */
    const char *alignment;   /* The default mode of experiments, or NULL: see time_offset.h. */
    /* Optional. Called on a worker, with no lock held, whenever something pending has ended. */
    void (*changed)(void *context);
    void *context;
};

#define TW_DEFAULT_BUDGET_BYTES TW_MIB(64)
enum { TW_DEFAULT_INDEX_CACHE_MIB = 65536 };

struct tw_engine;

/* Fails with TW_ERR_UNSUPPORTED, touching nothing, if the data folder is from a newer version. */
struct tw_engine *tw_engine_create(const struct tw_engine_options *options, struct tw_error *err);

/* Cancels all work and waits for it. No index may be opened afterwards. */
void tw_engine_stop(struct tw_engine *engine);

/* Accepts NULL. Every index must have been released. */
void tw_engine_destroy(struct tw_engine *engine);

const struct tw_engine_options *tw_engine_options(const struct tw_engine *engine);
const char *tw_engine_data_folder(const struct tw_engine *engine);

void tw_engine_announce_change(const struct tw_engine *engine); /* Calls `changed`. */

struct tw_engine_counts {
    uint64_t indexing; /* Traces being indexed, or queued for it. */
    uint64_t repairs;  /* So far. */
    uint64_t turnover; /* Grows whenever an index is built, opened, closed or deleted. */
};

struct tw_engine_counts tw_engine_count(struct tw_engine *engine);

/* The monotonic clock of the times here, and a wait on it that is false once the time has come. */
int64_t tw_engine_now_ms(void);
bool tw_engine_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until_ms);

/* Returns at once, with an index that the caller must release. Its path must be canonical. `rank`
 * is the trace's place in its experiment: lower ones go first, so that an experiment of one trace
 * does not wait for all of a thousand. */
struct tw_index *tw_engine_open(struct tw_engine *engine, const struct tw_trace_row *trace,
                                unsigned rank, struct tw_error *err);
struct tw_index *tw_index_retain(struct tw_index *index);

/* Deletes the index files of a trace that nobody has open. It never touches the trace. */
void tw_engine_forget(struct tw_engine *engine, const struct tw_uuid *folder_name);

/* Waits until the index is no longer running, or for `most_ms`. */
void tw_index_wait(struct tw_index *index, unsigned most_ms);

/* Waits only while files that are already built are being loaded, and at most until then. */
void tw_index_wait_for_load(struct tw_index *index, int64_t until_ms);

/* When the last work on it ended, or INT64_MAX while some is queued or running. */
int64_t tw_index_settled_ms(struct tw_index *index);

/* The last release cancels the indexing. Accepts NULL. */
void tw_index_release(struct tw_index *index);

/* True if the source has changed since a finished index was made, so that opening it again would
 * make another. A source that kept changing counts only once it is at rest. With `insist` it counts
 * at once, and so does a failed index, which deserves another try. One that failed for lack of
 * space or memory gets that anyway, after a few seconds. */
bool tw_index_is_outdated(struct tw_index *index, bool insist);

/* Whether the cause is a full disk or a lack of memory, and not something about the trace. */
bool tw_failure_may_pass(const struct tw_error *failure);

/* Whether such a failure deserves another try by now. `*retry_ms` starts at 0, and the wait at the
 * first call, so that a client always gets to see the failure. */
bool tw_retry_is_due(int64_t *retry_ms);

/* Says that a child program met TW_ERR_CORRUPT. It reads through descriptors of its own, so the
 * index's stores have not seen the damage. */
void tw_index_doubt(struct tw_index *index);

/* True if damage has been met that opening it again may mend: every block is then read, and the
 * files that fail are rebuilt. The same is done after an index is closed with such damage. */
bool tw_index_needs_repair(struct tw_index *index);

/* Whether a ready index was opened in that way, so that files made from it are worth checking. */
bool tw_index_was_checked(struct tw_index *index);

enum tw_index_state { TW_INDEX_RUNNING, TW_INDEX_READY, TW_INDEX_FAILED };

struct tw_index_status {
    enum tw_index_state state;
    uint64_t events; /* So far. */
    unsigned percent;
    const char *failure; /* If it failed. Lives as long as the index. */
};

struct tw_index_status tw_index_status(struct tw_index *index);

/* Adds the properties and warnings of a ready index, and of its analyses, to `notes`. */
void tw_index_notes(struct tw_index *index, struct tw_notes *notes);

/* An analysis's result, which lives as long as the index. Fails with TW_ERR_PENDING while it is
 * being built, which this call starts if it was deferred; or with the reason why building failed.
 */
const void *tw_index_result(struct tw_index *index, const struct tw_analysis_class *analysis,
                            struct tw_error *err);

/* The file of an analysis that has one, once tw_index_result() has succeeded for it. */
struct tw_store *tw_index_store(const struct tw_index *index,
                                const struct tw_analysis_class *analysis);

const char *tw_index_path(const struct tw_index *index); /* Of the source. */

/* The size of the source of an index that is not running, or -1 if it is gone or replaced. */
int64_t tw_index_source_bytes(const struct tw_index *index);

TW_NODISCARD bool tw_index_folder(const struct tw_index *index, struct tw_path *folder,
                                  struct tw_error *err);
const struct tw_engine_options *tw_index_options(const struct tw_index *index);

/* What was added to the times in its source, or 0 unless it is ready. */
int64_t tw_index_time_base_ns(const struct tw_index *index);

/* The rest need a ready index. */

/* Whether its source has been replaced, and its events were stored before this time of day. */
bool tw_index_predates(const struct tw_index *index, struct timespec time);

uint64_t tw_index_stamp(const struct tw_index *index); /* Differs if its events do. */
const struct tw_event_index *tw_index_events(const struct tw_index *index);
struct tw_event_cursor tw_index_cursor(const struct tw_index *index); /* The caller frees it. */
