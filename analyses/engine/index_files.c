#include "analyses/engine/index_files.h"

#include <unistd.h>

#include "analyses/engine/folder.h"
#include "analyses/engine/import.h"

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

static const void *source_data(const struct tw_index_files *files,
                               const struct tw_analysis_class *analysis)
{
    return analysis->source ? files->results[tw_analysis_number(analysis->source)].data : NULL;
}

static bool load_result(struct tw_index_files *files, const char *folder, size_t number,
                        struct tw_error *err)
{
    const struct tw_analysis_class *analysis = tw_analyses[number];
    struct tw_result *result = &files->results[number];
    struct tw_path file;

    if (analysis->source && !source_data(files, analysis))
        return tw_fail(err, TW_ERR_NOT_FOUND, "the analysis '%s' is not built",
                       analysis->source->id);
    if (tw_folder_file(&file, folder, analysis, err))
        result->store = tw_store_open(file.text, err);
    if (result->store && tw_folder_read_notes(result->store, &result->notes, err))
        result->data = analysis->open(result->store, source_data(files, analysis), err);
    if (result->data)
        return true;
    close_result(files, number);
    return false;
}

static bool load_events(struct tw_index_files *files, const char *folder,
                        const struct tw_identity *identity, struct tw_error *err)
{
    struct tw_path file;
    struct tw_identity stored;

    if (tw_folder_file(&file, folder, NULL, err))
        files->events = tw_store_open(file.text, err);
    if (files->events && tw_import_identity(files->events, &stored, err) &&
        (!identity || identity->digest == stored.digest ||
         tw_fail(err, TW_ERR_NOT_FOUND, "the index is of an earlier source")) &&
        tw_event_index_load(&files->event_index, files->events, err))
        return true;
    tw_index_files_close(files);
    return false;
}

/* What was derived from a file goes first, since it may refer to that file's blocks. */
static bool remove_result(const char *folder, const struct tw_analysis_class *analysis,
                          struct tw_error *err)
{
    struct tw_path file;

    for (size_t i = 0; i < tw_analysis_count; i++) {
        if (tw_analyses[i]->source == analysis && !remove_result(folder, tw_analyses[i], err))
            return false;
    }
    if (!tw_folder_file(&file, folder, analysis, err))
        return false;
    unlink(file.text);
    return true;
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
           (err->code == TW_ERR_CORRUPT && remove_result(job->folder, analysis, err));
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
        missing[i] = tw_analyses[i]->begin && !load_result(files, job->folder, i, err);
        if (missing[i] && (!may_build || !can_be_rebuilt(err) ||
                           !remove_result(job->folder, tw_analyses[i], err)))
            return false;
        any_missing |= missing[i];
    }
    if (any_missing && !tw_replay(job, files->events, &files->event_index, missing, err))
        return false;
    for (size_t i = 0; i < tw_analysis_count; i++) {
        if (missing[i] && !load_result(files, job->folder, i, err))
            return false;
    }
    return true;
}

static bool import_anew(struct tw_index_files *files, const struct tw_index_job *job,
                        const struct tw_identity *identity, struct tw_error *err)
{
    tw_index_files_close(files);
    return tw_folder_clear(job->folder, err) && tw_import(job, *identity, err) &&
           load_events(files, job->folder, identity, err) && load_or_replay(files, job, true, err);
}

bool tw_index_files_open(struct tw_index_files *files, const struct tw_index_job *job,
                         const struct tw_identity *identity, enum tw_open_mode mode,
                         struct tw_error *err)
{
    bool may_build = mode != TW_OPEN_LOAD;
    bool ok = load_events(files, job->folder, identity, err) &&
              (mode != TW_OPEN_CHECK || check_all(files, job, identity, err)) &&
              load_or_replay(files, job, may_build, err);

    if (!ok && may_build && identity && can_be_rebuilt(err))
        ok = import_anew(files, job, identity, err);
    if (!ok) {
        tw_index_files_close(files);
        return false;
    }
    files->were_checked = mode == TW_OPEN_CHECK;
    tw_folder_claim(tw_store_descriptor(files->events));
    tw_folder_tidy(job->folder, identity);
    return true;
}

bool tw_index_files_are_in_place(const struct tw_index_files *files, const struct tw_index_job *job,
                                 struct tw_error *err)
{
    struct tw_index_files now = { 0 };
    struct tw_identity ours;
    bool ok =
        tw_import_identity(files->events, &ours, err) && load_events(&now, job->folder, &ours, err);

    tw_index_files_close(&now);
    if (!ok && can_be_rebuilt(err))
        tw_error_set(err, TW_ERR_UNREADABLE, "'%s' has changed since it was opened; open it again",
                     job->source_path);
    return ok;
}

static bool build_derived(const struct tw_index_files *files, const struct tw_index_job *job,
                          const struct tw_analysis_class *analysis, struct tw_error *err)
{
    struct tw_notes notes = { 0 };
    struct tw_build build = {
        .budget = job->budget, .notes = &notes, .cancel = job->cancel, .threads = job->threads
    };
    struct tw_path file;

    if (tw_folder_file(&file, job->folder, analysis, err))
        build.store = tw_store_create(file.text, err);
    bool ok = build.store && analysis->derive(&build, source_data(files, analysis), err) &&
              tw_folder_commit(build.store, &notes, err);

    tw_store_close(build.store);
    tw_notes_free(&notes);
    return ok;
}

bool tw_index_files_derive(struct tw_index_files *files, const struct tw_index_job *job,
                           size_t number, bool build, struct tw_error *err)
{
    if (load_result(files, job->folder, number, err))
        return true;
    if (!can_be_rebuilt(err))
        return false;
    if (!build)
        return tw_fail(err, TW_ERR_PENDING, "the analysis '%s' is deferred",
                       tw_analyses[number]->id);
    return build_derived(files, job, tw_analyses[number], err) &&
           load_result(files, job->folder, number, err);
}
