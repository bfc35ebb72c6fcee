#include "analyses/engine/index_files.h"

#include <unistd.h>

#include "analyses/engine/fingerprint.h"
#include "analyses/engine/folder.h"
#include "analyses/engine/import.h"
#include "analyses/engine/unwinding.h"
#include "analyses/engine/upgrade.h"
#include "base/assert.h"
#include "storage/store/bundle.h"

/* Only what is absent or damaged is built again; any other failure would just recur. */
static bool can_be_rebuilt(const struct tw_error *err)
{
    return err->code == TW_ERR_NOT_FOUND || err->code == TW_ERR_CORRUPT;
}

static void close_result(struct tw_index_files *files, size_t number)
{
    struct tw_result *result = &files->results[number];

    if (result->data)
        tw_analyses[number]->close(result->data);
    tw_store_close(result->store);
    tw_notes_free(&result->notes);
    *result = (struct tw_result){ 0 };
}

void tw_index_files_close(struct tw_index_files *files)
{
    for (size_t i = tw_analysis_count; i-- > 0;)
        close_result(files, i);
    tw_event_index_free(&files->event_index);
    tw_store_close(files->events);
    files->events = NULL;
    files->events_are_lost = false;
}

static bool find_sources(const struct tw_index_files *files,
                         const struct tw_analysis_class *analysis,
                         const void *sources[TW_MAX_SOURCES], struct tw_error *err)
{
    for (size_t i = 0; i < TW_MAX_SOURCES && analysis->sources[i]; i++) {
        TW_ASSERT(analysis->sources[i]->begin);
        sources[i] = files->results[tw_analysis_number(analysis->sources[i])].data;
        if (!sources[i])
            return tw_fail(err, TW_ERR_NOT_FOUND, "the analysis '%s' is not built",
                           analysis->sources[i]->id);
    }
    return true;
}

static bool is_built_from(const struct tw_analysis_class *analysis,
                          const struct tw_analysis_class *source)
{
    for (size_t i = 0; i < TW_MAX_SOURCES; i++) {
        if (analysis->sources[i] == source)
            return true;
    }
    return false;
}

static bool load_result(struct tw_index_files *files, const struct tw_index_job *job, size_t number,
                        struct tw_error *err)
{
    const struct tw_analysis_class *analysis = tw_analyses[number];
    struct tw_result *result = &files->results[number];
    const void *sources[TW_MAX_SOURCES] = { NULL };
    struct tw_path file;

    if (!find_sources(files, analysis, sources, err))
        return false;
    if (tw_folder_file(&file, job->folder, analysis, err))
        result->store = tw_store_open_in(job->bundle, file.text, err);
    if (result->store && tw_folder_read_notes(result->store, &result->notes, err))
        result->data = analysis->open(result->store, sources, err);
    if (result->data)
        return true;
    close_result(files, number);
    return false;
}

static bool load_events(struct tw_index_files *files, const char *folder, struct tw_error *err)
{
    struct tw_provenance stored = { 0 };
    struct stat status;
    struct tw_path file;

    if (tw_folder_file(&file, folder, NULL, err))
        files->events = tw_store_open(file.text, err);
    bool ok = files->events && tw_provenance_get(files->events, &stored, err) &&
              tw_event_index_load(&files->event_index, files->events, err);

    files->stamp = stored.stamp;
    files->stored_at =
        ok && stat(file.text, &status) == 0 ? status.st_mtim : (struct timespec){ 0 };
    tw_provenance_free(&stored);
    if (!ok)
        tw_index_files_close(files);
    return ok;
}

static bool is_other(const void *removed, const char *name)
{
    return strcmp(name, removed) != 0;
}

static bool is_current(const void *context, const char *name)
{
    (void)context;
    return tw_folder_file_is_current(name);
}

static bool is_none(const void *context, const char *name)
{
    (void)context, (void)name;
    return false;
}

static bool remove_own(const struct tw_index_job *job, const struct tw_analysis_class *analysis,
                       struct tw_error *err)
{
    struct tw_path file;

    if (!tw_folder_file(&file, job->folder, analysis, err))
        return false;
    tw_bundle_filter(job->bundle, is_other, tw_path_base(file.text).data);
    unlink(file.text);
    return true;
}

/* What was derived from a file goes too, since it may refer to that file's blocks. So the bundle
 * must be saved before the file is built again. */
static bool remove_result(const struct tw_index_job *job, const struct tw_analysis_class *analysis,
                          struct tw_error *err)
{
    for (size_t i = 0; i < tw_analysis_count; i++) {
        if (is_built_from(tw_analyses[i], analysis) && !remove_result(job, tw_analyses[i], err))
            return false;
    }
    return remove_own(job, analysis, err);
}

static bool check_result(const struct tw_index_job *job, const struct tw_analysis_class *analysis,
                         struct tw_error *err)
{
    struct tw_path file;
    struct tw_store *store =
        tw_folder_file(&file, job->folder, analysis, err) ? tw_store_open(file.text, err) : NULL;
    bool ok = store && tw_store_verify(store, job->cancel, err);

    tw_store_close(store);
    return ok || err->code == TW_ERR_NOT_FOUND ||
           (err->code == TW_ERR_CORRUPT && remove_result(job, analysis, err));
}

/* Without a source, what is left of a damaged event store is better than nothing. */
static bool check_all(struct tw_index_files *files, const struct tw_index_job *job, bool has_source,
                      struct tw_error *err)
{
    if (!tw_store_verify(files->events, job->cancel, err)) {
        if (has_source || err->code != TW_ERR_CORRUPT)
            return false;
        files->events_are_lost = true;
    }
    for (size_t i = 0; i < tw_analysis_count; i++) {
        if (!check_result(job, tw_analyses[i], err))
            return false;
    }
    return true;
}

static bool load_or_replay(struct tw_index_files *files, const struct tw_index_job *job,
                           bool may_build, struct tw_error *err)
{
    bool missing[TW_MAX_ANALYSES] = { false };
    bool any_missing = false;

    for (size_t i = 0; i < tw_analysis_count; i++) {
        missing[i] = tw_analyses[i]->begin && !load_result(files, job, i, err);
        if (missing[i] &&
            (!may_build || !can_be_rebuilt(err) || !remove_result(job, tw_analyses[i], err)))
            return false;
        any_missing |= missing[i];
    }
    if (any_missing && (!tw_bundle_save(job->bundle, err) ||
                        !tw_replay(job, files->events, &files->event_index, missing, err)))
        return false;
    for (size_t i = 0; i < tw_analysis_count; i++) {
        if (missing[i] && !load_result(files, job, i, err))
            return false;
    }
    return true;
}

static bool import_source(const struct tw_index_job *job, const struct tw_recording *recording,
                          struct tw_error *err)
{
    const struct tw_trace_row *trace = job->trace;
    struct tw_import_source source = { tw_reader_find(trace->path, err),
                                       trace->path,
                                       { .stamp = recording->stamp.digest },
                                       .is_original = true };
    struct tw_provenance *provenance = &source.provenance;
    struct tw_recording now = { 0 };

    provenance->fingerprint = source.format ? tw_fingerprint_take(trace->path, err) : NULL;
    if (!provenance->fingerprint)
        return false;
    provenance->origin =
        tw_origin_of(trace->fingerprint ? trace->fingerprint : provenance->fingerprint);
    /* From the fingerprint on, the import watches the source. This covers the time until then. */
    bool ok = tw_recording_examine(trace, job->folder, &now, err) &&
              (tw_recording_has_source(&now) ||
               tw_fail(err, TW_ERR_CONFLICT, "%s", now.absence.message)) &&
              tw_folder_clear(job->folder, err) && tw_import(job, &source, err);

    tw_provenance_free(&now.stored);
    tw_provenance_free(provenance);
    return ok;
}

static bool open_stored(struct tw_index_files *files, const struct tw_index_job *job,
                        const struct tw_recording *recording, enum tw_open_mode mode,
                        struct tw_error *err)
{
    if (recording->holding != TW_HOLDS_EVENTS || recording->source == TW_SOURCE_TO_READ)
        return tw_fail(err, TW_ERR_NOT_FOUND, "the event store is missing or out of date");
    if (!load_events(files, job->folder, err))
        return false;
    if (tw_recording_has_source(recording) && tw_unwinding_is_stale(job, &files->event_index.notes))
        return tw_fail(err, TW_ERR_NOT_FOUND, "its stacks were unwound with other symbol files");
    return (mode != TW_OPEN_CHECK ||
            check_all(files, job, tw_recording_has_source(recording), err)) &&
           load_or_replay(files, job, mode != TW_OPEN_LOAD, err);
}

/* `err` holds the reason why the stored events will not do. */
static bool make_events(const struct tw_index_job *job, const struct tw_recording *recording,
                        struct tw_error *err)
{
    tw_bundle_filter(job->bundle, is_none, NULL); /* As tw_folder_clear() does on disk. */
    if (tw_recording_has_source(recording))
        return import_source(job, recording, err);
    if (recording->holding == TW_HOLDS_OLD_EVENTS)
        return tw_folder_clear(job->folder, err) && tw_upgrade_events(job, &recording->stored, err);
    if (err->code == TW_ERR_NOT_FOUND)
        *err = recording->absence;
    return false;
}

bool tw_index_files_open(struct tw_index_files *files, const struct tw_index_job *job,
                         const struct tw_recording *recording, enum tw_open_mode mode,
                         struct tw_error *err)
{
    bool ok = open_stored(files, job, recording, mode, err);

    if (!ok && mode != TW_OPEN_LOAD && can_be_rebuilt(err)) {
        tw_index_files_close(files);
        ok = make_events(job, recording, err) && load_events(files, job->folder, err) &&
             load_or_replay(files, job, true, err);
    }
    if (!ok) {
        tw_index_files_close(files);
        return false;
    }
    files->were_checked = mode == TW_OPEN_CHECK;
    tw_bundle_filter(job->bundle, is_current, NULL);
    tw_folder_tidy(job->folder, tw_recording_has_source(recording));
    return true;
}

bool tw_index_files_are_in_place(const struct tw_index_files *files, const struct tw_index_job *job,
                                 struct tw_error *err)
{
    struct tw_provenance now = { 0 };
    enum tw_holding holding;
    bool ok = tw_provenance_find(job->folder, &holding, &now, err) &&
              ((holding == TW_HOLDS_EVENTS && now.stamp == files->stamp) ||
               tw_fail(err, TW_ERR_UNREADABLE,
                       "'%s' has changed since it was opened; open it again", job->trace->path));

    tw_provenance_free(&now);
    return ok;
}

static bool build_derived(const struct tw_index_files *files, const struct tw_index_job *job,
                          const struct tw_analysis_class *analysis, struct tw_error *err)
{
    struct tw_notes notes = { 0 };
    struct tw_build build = {
        .budget = job->budget,
        .notes = &notes,
        .cancel = job->cancel,
        .threads = job->threads,
        .events = files->events,
        .event_index = &files->event_index,
    };
    const void *sources[TW_MAX_SOURCES] = { NULL };
    const struct tw_store_about about = { "analysis", analysis->version, job->trace->path,
                                          analysis->id };
    struct tw_path file;

    if (find_sources(files, analysis, sources, err) && remove_own(job, analysis, err) &&
        tw_folder_file(&file, job->folder, analysis, err))
        build.store = tw_store_create_in(job->bundle, file.text, &about, err);
    bool ok = build.store && analysis->derive(&build, sources, err) &&
              tw_folder_commit(build.store, &notes, err);

    tw_store_close(build.store);
    tw_notes_free(&notes);
    return ok;
}

bool tw_index_files_derive(struct tw_index_files *files, const struct tw_index_job *job,
                           size_t number, bool build, struct tw_error *err)
{
    if (load_result(files, job, number, err))
        return true;
    if (!can_be_rebuilt(err))
        return false;
    if (!build)
        return tw_fail(err, TW_ERR_PENDING, "the analysis '%s' is deferred",
                       tw_analyses[number]->id);
    return build_derived(files, job, tw_analyses[number], err) &&
           load_result(files, job, number, err);
}
