/* Decides when an open index must give way to a new one: its source has changed, its failure may
 * have passed, or its files are damaged. */
#include <time.h>

#include "analyses/engine/engine_state.h"

enum {
    AT_REST_S = 2,
    RETRY_AFTER_MS = 3000,
    /* A disk that damages all that is written to it must not keep a request waiting for ever. */
    MOST_CHECKS_IN_A_ROW = 3,
    ROW_ENDS_AFTER_MS = 60000,
};

bool tw_failure_may_pass(const struct tw_error *failure)
{
    return failure->code == TW_ERR_IO || failure->code == TW_ERR_MEMORY;
}

bool tw_retry_is_due(int64_t *retry_ms)
{
    if (!*retry_ms)
        *retry_ms = tw_engine_now_ms() + RETRY_AFTER_MS;
    return tw_engine_now_ms() >= *retry_ms;
}

static bool may_pass(const struct tw_task *task)
{
    return task->state == TW_TASK_FAILED && tw_failure_may_pass(tw_task_failure(task));
}

static bool deserves_retry(struct tw_index *index, bool insist)
{
    bool failed = may_pass(&index->opening) || (insist && index->opening.state == TW_TASK_FAILED);

    for (size_t i = 0; i < tw_analysis_count; i++)
        failed |= may_pass(&index->deriving[i]);
    return failed && (insist || tw_retry_is_due(&index->retry_ms));
}

bool tw_index_is_outdated(struct tw_index *index, bool insist)
{
    struct tw_stamp now;
    struct tw_error unreachable;

    if (tw_index_status(index).state == TW_INDEX_RUNNING)
        return false;
    bool changed =
        tw_stamp_of(index->trace.path, &now, &unreachable) && now.digest != index->stamp.digest;
    bool was_changing = index->changed_while_read || index->source == TW_SOURCE_REPLACED;
    bool at_rest = !was_changing || llabs(time(NULL) - now.modified_s) > AT_REST_S;

    pthread_mutex_lock(&index->engine->lock);
    index->outdated |= (changed && (insist || at_rest)) || deserves_retry(index, insist);
    bool outdated = index->outdated;

    pthread_mutex_unlock(&index->engine->lock);
    return outdated;
}

static bool has_damaged_file(const struct tw_index *index)
{
    const struct tw_index_files *files = &index->files;
    bool damaged = !files->events_are_lost && tw_store_is_damaged(files->events);

    for (size_t i = 0; i < tw_analysis_count; i++) {
        if (!tw_analyses[i]->derive || index->deriving[i].state == TW_TASK_DONE)
            damaged |= files->results[i].store && tw_store_is_damaged(files->results[i].store);
    }
    return damaged;
}

/* Damage that one of its own stores has met always counts. A child program's report names no file,
 * so it is ignored if every block has just been checked, or if the event store is known to be
 * damaged beyond repair: checking again would find nothing new. */
bool tw_index_is_suspect(const struct tw_index *index)
{
    return index->opening.state == TW_TASK_DONE &&
           (has_damaged_file(index) ||
            (index->doubted && !index->checks && !index->files.events_are_lost));
}

void tw_index_doubt(struct tw_index *index)
{
    pthread_mutex_lock(&index->engine->lock);
    index->doubted = true;
    pthread_mutex_unlock(&index->engine->lock);
}

bool tw_index_needs_repair(struct tw_index *index)
{
    pthread_mutex_lock(&index->engine->lock);
    if (!index->running_tasks && tw_engine_now_ms() - index->settled_ms > ROW_ENDS_AFTER_MS)
        index->checks = 0;
    if (!index->outdated && index->checks < MOST_CHECKS_IN_A_ROW && tw_index_is_suspect(index)) {
        index->outdated = index->awaits_check = true;
        index->engine->counts.repairs++;
    }
    bool needs = index->outdated && tw_index_is_suspect(index);

    index->doubted &= needs;
    pthread_mutex_unlock(&index->engine->lock);
    return needs;
}

bool tw_index_was_checked(struct tw_index *index)
{
    return index->files.were_checked;
}
