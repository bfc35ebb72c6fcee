#include "analyses/query/scripts/drafts.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "analyses/query/scripts/analysis.h"
#include "analyses/query/scripts/journal.h"
#include "analyses/query/scripts/writer.h"
#include "analyses/workspace/outputs.h"

enum {
    MAX_DESCRIPTION_BYTES = 4096,
    BYTES_PER_CHANGE = 32, /* On average, at the limit. */
    YIELD_AFTER_S = 60,    /* Idle for so long, a draft gives its place to a new one. */
    EXPIRE_AFTER_S = 3600,
};

struct draft {
    bool is_open, replaces;
    int fd;
    struct tw_uuid id, experiment, trace;
    char name[TW_MAX_NAME_BYTES + 1], description[MAX_DESCRIPTION_BYTES + 1];
    int64_t batches, used_s;
    uint64_t bytes, most_changes;
};

static struct {
    pthread_mutex_t lock;
    struct draft places[TW_MAX_DRAFTS];
} drafts = { .lock = PTHREAD_MUTEX_INITIALIZER };

static int64_t now_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static void drop(struct draft *draft)
{
    if (draft->is_open)
        tw_close(draft->fd);
    draft->is_open = false;
}

static void lock_and_expire(void)
{
    pthread_mutex_lock(&drafts.lock);
    for (size_t i = 0; i < TW_MAX_DRAFTS; i++) {
        if (now_s() - drafts.places[i].used_s > EXPIRE_AFTER_S)
            drop(&drafts.places[i]);
    }
}

static bool belongs_to(const struct draft *draft, const struct tw_uuid *experiment)
{
    return draft->is_open && strcmp(draft->experiment.text, experiment->text) == 0;
}

static struct draft *find(const char *id, const struct tw_experiment *experiment,
                          struct tw_error *err)
{
    for (size_t i = 0; i < TW_MAX_DRAFTS; i++) {
        struct draft *draft = &drafts.places[i];

        if (belongs_to(draft, &experiment->uuid) && strcmp(draft->id.text, id) == 0)
            return draft;
    }
    tw_error_set(err, TW_ERR_NOT_FOUND,
                 "No such writer: it was closed, was idle for too long, gave way to another of its "
                 "name, or the server restarted");
    return NULL;
}

/* The place of the same name, or else a free one, or else the one that is idle the longest. */
static struct draft *choose_place(const struct draft *wanted, struct tw_error *err)
{
    struct draft *best = drafts.places;

    for (size_t i = 0; i < TW_MAX_DRAFTS; i++) {
        struct draft *draft = &drafts.places[i];

        if (belongs_to(draft, &wanted->experiment) && strcmp(draft->name, wanted->name) == 0)
            return draft;
        if (best->is_open && (!draft->is_open || draft->used_s < best->used_s))
            best = draft;
    }
    if (!best->is_open || now_s() - best->used_s > YIELD_AFTER_S)
        return best;
    tw_error_set(err, TW_ERR_LIMIT, "%d writers are already open; try again in a minute",
                 TW_MAX_DRAFTS);
    return NULL;
}

/* Sets `earlier` to the result that the draft would replace, or to NULL. */
static bool check_name(const struct draft *draft, const struct tw_experiment *experiment,
                       const struct tw_config **earlier, struct tw_error *err)
{
    *earlier = tw_stand_in_named(experiment, tw_str_of(draft->name));
    if (!*earlier || ((*earlier)->type == &tw_written_type && draft->replaces))
        return true;
    return tw_fail(err, TW_ERR_CONFLICT, "The name '%.200s' is taken by %s", draft->name,
                   (*earlier)->type == &tw_lua_type ? "a Lua script" : "an earlier result");
}

static bool settle_in(const struct draft *draft, struct tw_error *err)
{
    lock_and_expire();
    struct draft *place = choose_place(draft, err);

    if (place) {
        drop(place);
        *place = *draft;
    }
    pthread_mutex_unlock(&drafts.lock);
    return place;
}

bool tw_draft_open(const struct tw_uuid *id, const struct tw_experiment *experiment,
                   const struct tw_trace *trace, const char *name, const char *description,
                   bool replaces, struct tw_error *err)
{
    const struct tw_event_index *events = tw_index_events(trace->index);
    const struct tw_config *earlier;
    struct draft draft = { true,
                           replaces,
                           -1,
                           *id,
                           experiment->uuid,
                           trace->uuid,
                           .used_s = now_s(),
                           .most_changes = tw_script_change_limit(events->count) };

    if (strlen(description) > MAX_DESCRIPTION_BYTES)
        return tw_param_reject("description", "at most 4096 bytes long", err);
    snprintf(draft.name, sizeof draft.name, "%s", name);
    snprintf(draft.description, sizeof draft.description, "%s", description);
    if (!tw_check_name(name, err) || !check_name(&draft, experiment, &earlier, err))
        return false;
    draft.fd = tw_open_scratch(tw_index_options(trace->index)->data_folder, err);
    if (draft.fd >= 0 && tw_journal_begin(draft.fd, id, events->span, err) &&
        settle_in(&draft, err))
        return true;
    tw_close(draft.fd);
    return false;
}

static bool encode(const json_t *changes, struct tw_buffer *out, struct tw_error *err)
{
    struct tw_change change;
    struct tw_error cause;
    int64_t last_ns = 0;

    if (!json_is_array(changes))
        return tw_param_reject("changes", "a list", err);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        if (!tw_change_parse(json_array_get(changes, i), &change, &cause))
            return tw_fail(err, TW_ERR_INVALID, "changes[%zu]: %s", i, cause.message);
        tw_change_encode(&change, &last_ns, out);
    }
    return tw_buffer_check(out, err);
}

static bool fail_count(const struct draft *draft, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_CONFLICT, "The writer has had %" PRId64 " batches", draft->batches);
}

static bool append(struct draft *draft, int64_t batch, struct tw_str bytes, struct tw_error *err)
{
    uint64_t most_bytes = draft->most_changes * BYTES_PER_CHANGE;

    draft->used_s = now_s();
    if (batch != draft->batches)
        return (batch >= 0 && batch == draft->batches - 1) || fail_count(draft, err);
    draft->batches++;
    draft->bytes += bytes.size;
    if (draft->bytes > most_bytes)
        tw_error_set(err, TW_ERR_LIMIT, "the changes passed the limit of %" PRIu64 " MiB",
                     most_bytes >> 20);
    else if (!bytes.size || tw_journal_append(draft->fd, bytes, err))
        return true;
    drop(draft);
    return false;
}

bool tw_draft_add(const char *id, const struct tw_experiment *experiment, int64_t batch,
                  const json_t *changes, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = encode(changes, &bytes, err);

    if (ok) {
        lock_and_expire();
        struct draft *draft = find(id, experiment, err);

        ok = draft && append(draft, batch, tw_buffer_str(&bytes), err);
        pthread_mutex_unlock(&drafts.lock);
    }
    tw_buffer_free(&bytes);
    return ok;
}

/* Frees its place. The caller drops `taken`. */
static bool take(const char *id, const struct tw_experiment *experiment, struct draft *taken,
                 struct tw_error *err)
{
    lock_and_expire();
    struct draft *draft = find(id, experiment, err);

    if (draft) {
        *taken = *draft;
        draft->is_open = false;
    }
    pthread_mutex_unlock(&drafts.lock);
    return draft;
}

/* The journal is in place before the catalog tells of it, so a crash leaves the old or the new. */
static bool publish(const struct draft *draft, struct tw_workspace *workspace,
                    struct tw_experiment *experiment, struct tw_uuid *id, struct tw_error *err)
{
    const char *uuid = experiment->uuid.text;
    const struct tw_config *earlier;
    struct tw_path folder;

    if (!check_name(draft, experiment, &earlier, err))
        return false;
    *id = earlier ? earlier->id : draft->id;
    if (!tw_workspace_config_folder(workspace, uuid, id, &folder, err))
        return false;
    json_t *parameters =
        json_pack("{ssss}", "trace", draft->trace.text, TW_SCRIPT_REVISION, draft->id.text);
    struct tw_config config = { &tw_written_type,  *id,       draft->name, draft->description,
                                TW_SCRIPTS_OUTPUT, parameters };
    bool ok =
        (parameters || tw_fail_memory(err)) &&
        tw_journal_install(draft->fd, folder.text, draft->most_changes, &experiment->cancel, err) &&
        (earlier ? tw_workspace_update_config : tw_workspace_add_config)(workspace, uuid, &config,
                                                                         err);

    if (!ok && !earlier)
        tw_remove_tree(folder.text);
    json_decref(parameters);
    return ok;
}

bool tw_draft_commit(const char *id, struct tw_workspace *workspace,
                     struct tw_experiment *experiment, int64_t batches, struct tw_uuid *config,
                     struct tw_error *err)
{
    struct draft draft;

    if (!take(id, experiment, &draft, err))
        return false;
    bool ok = (batches == draft.batches || fail_count(&draft, err)) &&
              tw_journal_append(draft.fd, TW_STR(""), err) &&
              publish(&draft, workspace, experiment, config, err);

    drop(&draft);
    return ok;
}

bool tw_draft_discard(const char *id, const struct tw_experiment *experiment, struct tw_error *err)
{
    struct draft draft;

    if (!take(id, experiment, &draft, err))
        return false;
    drop(&draft);
    return true;
}
