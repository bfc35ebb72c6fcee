/* What an open index tells its users. */
#include "analyses/engine/engine_state.h"
#include "analyses/engine/folder.h"

int64_t tw_index_settled_ms(struct tw_index *index)
{
    pthread_mutex_lock(&index->engine->lock);
    int64_t settled_ms = index->running_tasks ? INT64_MAX : index->settled_ms;

    pthread_mutex_unlock(&index->engine->lock);
    return settled_ms;
}

struct tw_index_status tw_index_status(struct tw_index *index)
{
    const struct tw_progress *progress = &index->progress;
    /* Reading is about nine tenths of the work, unless the events then have to be sorted. */
    unsigned permille =
        (atomic_load(&progress->read_permille) * 90 + atomic_load(&progress->second_permille) * 9) /
        100;
    struct tw_index_status status = { TW_INDEX_RUNNING, atomic_load(&progress->events),
                                      permille / 10, NULL };

    pthread_mutex_lock(&index->engine->lock);
    if (index->opening.state == TW_TASK_DONE)
        status =
            (struct tw_index_status){ TW_INDEX_READY, index->files.event_index.count, 100, NULL };
    else if (index->opening.state == TW_TASK_FAILED)
        status = (struct tw_index_status){ TW_INDEX_FAILED, 0, 100,
                                           tw_task_failure(&index->opening)->message };
    pthread_mutex_unlock(&index->engine->lock);
    return status;
}

void tw_index_notes(struct tw_index *index, struct tw_notes *notes)
{
    const struct tw_event_index *events = &index->files.event_index;

    tw_notes_merge(notes, &events->notes, 0);
    if (index->source == TW_SOURCE_REPLACED)
        tw_notes_warn(notes, TW_WARN_SOURCE_REPLACED, 1, TW_TIME(events->span.start_ns));
    if (index->files.events_are_lost)
        tw_notes_warn_with(notes, TW_WARN_INDEX_DAMAGED, 1, TW_TIME(events->span.start_ns),
                           "put it back to have it indexed again");
    pthread_mutex_lock(&index->engine->lock);
    for (size_t i = 0; i < tw_analysis_count; i++) {
        const struct tw_task *task = tw_analyses[i]->derive ? &index->deriving[i] : &index->opening;

        if (task->state == TW_TASK_DONE)
            tw_notes_merge(notes, &index->files.results[i].notes, 0);
        else if (task->state == TW_TASK_FAILED)
            tw_notes_warn_with(notes, TW_WARN_ANALYSIS_FAILED, 1, TW_TIME(events->span.start_ns),
                               "%s", tw_task_failure(task)->message);
    }
    pthread_mutex_unlock(&index->engine->lock);
}

const void *tw_index_result(struct tw_index *index, const struct tw_analysis_class *analysis,
                            struct tw_error *err)
{
    while (!tw_analysis_has_file(analysis) && analysis->sources[0])
        analysis = analysis->sources[0];
    size_t number = tw_analysis_number(analysis);
    struct tw_task *task = &index->opening;
    const void *result = NULL;

    pthread_mutex_lock(&index->engine->lock);
    if (task->state == TW_TASK_DONE && analysis->derive)
        task = &index->deriving[number];
    if (task->state == TW_TASK_DEFERRED)
        tw_index_start_deriving(index, task);
    if (task->state == TW_TASK_DONE)
        result = tw_analysis_has_file(analysis) ? index->files.results[number].data : index;
    else if (task->state == TW_TASK_RUNNING)
        tw_error_set(err, TW_ERR_PENDING, "the trace is being indexed");
    else
        tw_error_set(err, TW_ERR_UNREADABLE, "%s", tw_task_failure(task)->message);
    pthread_mutex_unlock(&index->engine->lock);
    return result;
}

struct tw_store *tw_index_store(const struct tw_index *index,
                                const struct tw_analysis_class *analysis)
{
    return index->files.results[tw_analysis_number(analysis)].store;
}

const char *tw_index_path(const struct tw_index *index)
{
    return index->trace.path;
}

int64_t tw_index_source_bytes(const struct tw_index *index)
{
    bool is_there = index->source == TW_SOURCE_INDEXED || index->source == TW_SOURCE_TO_READ;

    return is_there && index->stamp.digest ? index->stamp.bytes : -1;
}

bool tw_index_folder(const struct tw_index *index, struct tw_path *folder, struct tw_error *err)
{
    return tw_folder_of(folder, index->engine->data_folder.text, &index->trace.folder, err);
}

int64_t tw_index_time_base_ns(const struct tw_index *index)
{
    return index->time_base_ns;
}

bool tw_index_predates(const struct tw_index *index, struct timespec time)
{
    struct timespec stored = index->files.stored_at;

    return index->source == TW_SOURCE_REPLACED &&
           (stored.tv_sec != time.tv_sec ? stored.tv_sec < time.tv_sec
                                         : stored.tv_nsec < time.tv_nsec);
}

uint64_t tw_index_stamp(const struct tw_index *index)
{
    return index->files.stamp;
}

const struct tw_engine_options *tw_index_options(const struct tw_index *index)
{
    return &index->engine->options;
}

const struct tw_event_index *tw_index_events(const struct tw_index *index)
{
    return &index->files.event_index;
}

struct tw_event_cursor tw_index_cursor(const struct tw_index *index)
{
    return (struct tw_event_cursor){ .store = index->files.events,
                                     .index = &index->files.event_index };
}
