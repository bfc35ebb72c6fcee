#include "analyses/workspace/library.h"

#include <pwd.h>
#include <stdio.h>

#include "analyses/engine/folder.h"
#include "analyses/engine/recording.h"
#include "analyses/workspace/workspace_state.h"

#define ALL_COLLECTED INT64_MAX

static struct tw_outcome unknown_outcome(struct tw_uuid trace)
{
    return (struct tw_outcome){ trace, TW_UNKNOWN_FIGURE, TW_UNKNOWN_FIGURE, TW_UNKNOWN_FIGURE };
}

static void describe_events(const struct tw_event_index *events, struct tw_outcome *outcome)
{
    const char *format = tw_notes_get(&events->notes, TW_PROPERTY_FORMAT);

    outcome->events = (int64_t)events->count;
    outcome->duration_ns = events->has_times ? events->span.end_ns - events->span.start_ns : 0;
    snprintf(outcome->format, sizeof outcome->format, "%s", format ? format : "");
}

static bool store(struct tw_catalog *catalog, const struct tw_outcome *outcome,
                  struct tw_error *err)
{
    const struct tw_trace_facts facts = { outcome->bytes, outcome->duration_ns, outcome->events,
                                          outcome->format, outcome->error ? outcome->error : "" };

    return tw_catalog_put_facts(catalog, outcome->trace.text, &facts, err);
}

static bool collect(tw_outcomes *outcomes, const struct tw_trace *trace, const char *failure)
{
    struct tw_outcome outcome = unknown_outcome(trace->uuid);

    outcome.bytes = tw_index_source_bytes(trace->index);
    if (failure)
        outcome.error = strdup(failure);
    else
        describe_events(tw_index_events(trace->index), &outcome);
    if ((!failure || outcome.error) && tw_array_push(outcomes, outcome))
        return true;
    free(outcome.error);
    return false;
}

/* Once the server is stopping, an index that fails was only cancelled. */
void tw_workspace_collect_outcomes(struct tw_workspace *workspace, struct tw_experiment *experiment)
{
    if (!experiment->is_open || experiment->collected_ms == ALL_COLLECTED || workspace->cancelled)
        return;
    int64_t now_ms = tw_engine_now_ms();
    bool is_running = false;

    for (size_t i = 0; i < experiment->trace_count; i++) {
        const struct tw_trace *trace = &experiment->traces[i];
        struct tw_index_status status = tw_index_status(trace->index);

        if (status.state == TW_INDEX_RUNNING)
            is_running = true;
        else if (tw_index_settled_ms(trace->index) >= experiment->collected_ms &&
                 !collect(&workspace->outcomes, trace, status.failure))
            return;
    }
    experiment->collected_ms = is_running ? now_ms : ALL_COLLECTED;
}

/* Needs the library's lock. What cannot be stored, as on a full disk, is left to a survey. */
static void store_outcomes(struct tw_workspace *workspace)
{
    struct tw_error later;

    pthread_mutex_lock(&workspace->lock);
    for (size_t i = 0; i < workspace->experiments.count; i++)
        tw_workspace_collect_outcomes(workspace, workspace->experiments.items[i]);
    tw_outcomes outcomes = workspace->outcomes;

    workspace->outcomes = (tw_outcomes){ 0 };
    pthread_mutex_unlock(&workspace->lock);
    bool ok = true;

    for (size_t i = 0; i < outcomes.count; i++) {
        ok = ok && store(workspace->library.catalog, &outcomes.items[i], &later);
        free(outcomes.items[i].error);
    }
    free(outcomes.items);
    workspace->library.is_surveyed &= ok;
}

void tw_workspace_store_outcomes(struct tw_workspace *workspace)
{
    pthread_mutex_lock(&workspace->library.lock);
    store_outcomes(workspace);
    pthread_mutex_unlock(&workspace->library.lock);
}

bool tw_workspace_with_library(struct tw_workspace *workspace,
                               bool (*use)(void *context, struct tw_catalog *catalog,
                                           struct tw_error *err),
                               void *context, struct tw_error *err)
{
    struct tw_library *library = &workspace->library;
    struct tw_error later; /* A full disk must not keep users from finding what to delete. */

    pthread_mutex_lock(&library->lock);
    store_outcomes(workspace);
    if (!library->is_surveyed)
        library->is_surveyed =
            tw_library_survey(library->catalog, tw_engine_data_folder(workspace->engine), &later);
    bool ok = use(context, library->catalog, err);

    pthread_mutex_unlock(&library->lock);
    return ok;
}

struct labelling {
    enum tw_entry_kind kind;
    const char *uuid;
    const struct tw_labels *labels;
};

static bool label(void *context, struct tw_catalog *catalog, struct tw_error *err)
{
    const struct labelling *labelling = context;

    return tw_catalog_label(catalog, labelling->kind, labelling->uuid, labelling->labels, err);
}

bool tw_workspace_label(struct tw_workspace *workspace, enum tw_entry_kind kind,
                        const struct tw_uuid *uuid, const struct tw_labels *labels,
                        struct tw_error *err)
{
    return tw_labels_are_empty(labels) ||
           tw_workspace_with_library(workspace, label,
                                     &(struct labelling){ kind, uuid->text, labels }, err);
}

/* The event store counts only if it is of this recording, and not of an earlier one at its path. */
static void survey_index(const char *data_folder, const struct tw_trace_row *trace,
                         struct tw_outcome *outcome)
{
    struct tw_provenance stored = { 0 };
    struct tw_event_index events = { 0 };
    struct tw_store *store = NULL;
    struct tw_path folder, file;
    struct tw_error unknown;
    enum tw_holding holding;

    if (tw_folder_of(&folder, data_folder, &trace->folder, &unknown) &&
        tw_provenance_find(folder.text, &holding, &stored, &unknown) &&
        (holding == TW_HOLDS_EVENTS || holding == TW_HOLDS_OLD_EVENTS) &&
        stored.origin == tw_origin_of(trace->fingerprint) &&
        tw_holding_file(&file, folder.text, holding, &unknown))
        store = tw_store_open(file.text, &unknown);
    if (store && tw_event_index_load(&events, store, &unknown))
        describe_events(&events, outcome);
    tw_event_index_free(&events);
    tw_store_close(store);
    tw_provenance_free(&stored);
}

bool tw_library_survey(struct tw_catalog *catalog, const char *data_folder, struct tw_error *err)
{
    tw_trace_rows unindexed = { 0 };
    tw_trace_rows unmeasured = { 0 };
    bool ok = tw_catalog_list_unsurveyed(catalog, &unindexed, &unmeasured, err);

    for (size_t i = 0; ok && i < unmeasured.count; i++) {
        struct tw_outcome outcome = unknown_outcome(unmeasured.items[i].uuid);
        struct tw_error gone;
        struct tw_stamp stamp;

        if (tw_stamp_of(unmeasured.items[i].path, &stamp, &gone)) {
            outcome.bytes = stamp.bytes;
            ok = store(catalog, &outcome, err);
        }
    }
    for (size_t i = 0; ok && i < unindexed.count; i++) {
        struct tw_outcome outcome = unknown_outcome(unindexed.items[i].uuid);

        survey_index(data_folder, &unindexed.items[i], &outcome);
        ok = outcome.events == TW_UNKNOWN_FIGURE || store(catalog, &outcome, err);
    }
    tw_trace_rows_free(&unindexed);
    tw_trace_rows_free(&unmeasured);
    return ok;
}

struct tw_owner tw_owner_of_account(uid_t uid)
{
    struct passwd entry;
    struct passwd *found = NULL;
    struct tw_owner owner;
    char room[4096];

    if (getpwuid_r(uid, &entry, room, sizeof room, &found) == 0 && found)
        snprintf(owner.name, sizeof owner.name, "%s", found->pw_name);
    else
        snprintf(owner.name, sizeof owner.name, "%u", (unsigned)uid);
    return owner;
}
