#include "analyses/common/symbols/symbols.h"

#include <pthread.h>

#include "analyses/common/symbols/archived.h"
#include "analyses/common/symbols/families.h"

/* Experiments that share a trace may each have their own symbol files. */
enum { CACHED_ANSWERS = 4 };

struct shared {
    struct tw_symbols symbols;
    atomic_uint references;
    uint64_t digest; /* Of its files. */
    struct tw_names names;
    tw_name *shown;
    struct tw_buffer changes, problems;
};

struct tw_symbol_cache {
    pthread_mutex_t lock;
    struct tw_survey survey;
    bool is_surveyed;
    struct shared *answers[CACHED_ANSWERS];
    size_t oldest;
};

static void release(struct shared *shared)
{
    if (!shared || atomic_fetch_sub(&shared->references, 1) > 1)
        return;
    tw_names_free(&shared->names);
    free(shared->shown);
    tw_buffer_free(&shared->changes);
    tw_buffer_free(&shared->problems);
    free(shared);
}

void tw_symbols_release(const struct tw_symbols *symbols)
{
    release((struct shared *)symbols);
}

static struct shared *create(const struct tw_names *recorded, struct tw_error *err)
{
    struct shared *shared = tw_alloc(1, sizeof *shared, err);

    if (shared) {
        shared->symbols =
            (struct tw_symbols){ .names = recorded, .recorded_limit = tw_names_limit(recorded) };
        shared->references = 1;
    }
    return shared;
}

/* The changes, decoded. */
struct renamer {
    struct tw_str *texts; /* By recorded name. */
    struct tw_names frames;
    TW_ARRAY(struct tw_str) frame_texts; /* By frame. */
    struct tw_buffer joined;
};

static bool read_changes(struct renamer *renamer, struct tw_decoder in, size_t recorded_limit)
{
    while (tw_decoder_left(&in)) {
        tw_name name = tw_decode_below(&in, recorded_limit);

        if (name) {
            renamer->texts[name] = tw_decode_sized(&in);
            continue;
        }
        tw_name frame = tw_names_intern(&renamer->frames, tw_decode_sized(&in));

        if (!tw_array_extend(&renamer->frame_texts, (size_t)frame + 1))
            return false;
        renamer->frame_texts.items[frame] = tw_decode_sized(&in);
    }
    return true;
}

/* Valid until the next call. */
static struct tw_str rename_frames(struct renamer *renamer, struct tw_str stack)
{
    if (!renamer->frame_texts.count)
        return stack;
    renamer->joined.size = 0;
    for (struct tw_str rest = stack; rest.size;) {
        struct tw_str text = tw_str_take_until(&rest, '\n');
        tw_name frame = tw_str_starts(text, TW_STR("0x")) ? tw_names_intern(&renamer->frames, text)
                                                          : TW_NO_NAME;

        tw_buffer_add_str(&renamer->joined, frame && frame < renamer->frame_texts.count
                                                ? renamer->frame_texts.items[frame]
                                                : text);
        if (tw_str_end(text) < tw_str_end(stack))
            tw_buffer_add_byte(&renamer->joined, '\n');
    }
    return tw_buffer_str(&renamer->joined);
}

static bool apply_changes(struct shared *shared, struct tw_error *err)
{
    struct tw_symbols *symbols = &shared->symbols;

    symbols->changes = tw_buffer_str(&shared->changes);
    symbols->problems = tw_buffer_str(&shared->problems);
    if (!symbols->changes.size)
        return true;
    struct renamer renamer = { tw_alloc(symbols->recorded_limit, sizeof *renamer.texts, err) };

    shared->shown = tw_alloc(symbols->recorded_limit, sizeof *shared->shown, err);
    bool ok =
        renamer.texts && shared->shown &&
        (read_changes(&renamer, tw_buffer_decoder(&shared->changes), symbols->recorded_limit) ||
         tw_fail_memory(err));

    for (tw_name name = 1; ok && name < symbols->recorded_limit; name++)
        shared->shown[name] = tw_names_intern(
            &shared->names, renamer.texts[name].size
                                ? renamer.texts[name]
                                : rename_frames(&renamer, tw_names_text(symbols->names, name)));
    ok = ok && tw_names_check(&renamer.frames, err) && tw_buffer_check(&renamer.joined, err);
    free(renamer.texts);
    tw_names_free(&renamer.frames);
    free(renamer.frame_texts.items);
    tw_buffer_free(&renamer.joined);
    symbols->names = &shared->names;
    symbols->shown = shared->shown;
    symbols->merges = tw_names_limit(&shared->names) < symbols->recorded_limit;
    return ok && tw_names_check(&shared->names, err);
}

const struct tw_symbols *tw_symbols_create(const struct tw_names *recorded, struct tw_str changes,
                                           struct tw_error *err)
{
    struct shared *shared = create(recorded, err);

    if (!shared)
        return NULL;
    tw_buffer_add_str(&shared->changes, changes);
    if (tw_buffer_check(&shared->changes, err) && apply_changes(shared, err))
        return &shared->symbols;
    release(shared);
    return NULL;
}

static bool show_families(struct shared *shared, const struct tw_symbols *plain,
                          struct tw_error *err)
{
    struct tw_families families = { .least_members = 2 };

    shared->shown = tw_alloc(plain->recorded_limit, sizeof *shared->shown, err);
    bool ok = shared->shown && tw_families_find(&families, plain->names, err);

    for (tw_name name = 1; ok && name < plain->recorded_limit; name++)
        shared->shown[name] = tw_names_intern(
            &shared->names, tw_family_name(&families, tw_symbols_text(plain, name)));
    tw_families_free(&families);
    tw_buffer_add_str(&shared->problems, plain->problems);
    shared->symbols = (struct tw_symbols){ &shared->names, shared->shown, plain->recorded_limit,
                                           tw_names_limit(&shared->names) < plain->recorded_limit,
                                           tw_buffer_str(&shared->problems) };
    return ok && tw_names_check(&shared->names, err) && tw_buffer_check(&shared->problems, err);
}

const struct tw_symbols *tw_symbols_merge_numbered(const struct tw_symbols *plain,
                                                   struct tw_error *err)
{
    struct shared *shared = plain ? create(plain->names, err) : NULL;
    bool ok = shared && show_families(shared, plain, err);

    tw_symbols_release(plain);
    if (ok)
        return &shared->symbols;
    release(shared);
    return NULL;
}

struct tw_symbol_cache *tw_symbol_cache_create(const struct tw_names *recorded,
                                               const struct tw_mappings *mappings,
                                               struct tw_error *err)
{
    struct tw_symbol_cache *cache = tw_alloc(1, sizeof *cache, err);

    if (cache) {
        pthread_mutex_init(&cache->lock, NULL);
        cache->survey = (struct tw_survey){ .recorded = recorded, .mappings = mappings };
    }
    return cache;
}

void tw_symbol_cache_destroy(struct tw_symbol_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < CACHED_ANSWERS; i++)
        release(cache->answers[i]);
    tw_survey_free(&cache->survey);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static bool survey_once(struct tw_symbol_cache *cache, struct tw_error *err)
{
    pthread_mutex_lock(&cache->lock);
    bool ok = cache->is_surveyed = cache->is_surveyed || tw_survey_take(&cache->survey, err);

    if (!ok)
        tw_survey_free(&cache->survey);
    pthread_mutex_unlock(&cache->lock);
    return ok;
}

/* With the lock held, so that requests which arrive together read the files once. */
static struct shared *answer_for(struct tw_symbol_cache *cache, const struct tw_index *index,
                                 struct tw_symbol_files *files, const atomic_bool *cancel,
                                 struct tw_error *err)
{
    for (size_t i = 0; i < CACHED_ANSWERS; i++) {
        if (cache->answers[i] && cache->answers[i]->digest == files->digest)
            return cache->answers[i];
    }
    struct shared *shared = create(cache->survey.recorded, err);
    uint64_t digest = files->digest;

    if (!shared ||
        !tw_resolve_with_archive(&cache->survey, index, files, cancel, &shared->changes,
                                 &shared->problems, err) ||
        !apply_changes(shared, err)) {
        release(shared);
        return NULL;
    }
    shared->digest = digest;
    release(cache->answers[cache->oldest]);
    cache->answers[cache->oldest] = shared;
    cache->oldest = (cache->oldest + 1) % CACHED_ANSWERS;
    return shared;
}

const struct tw_symbols *tw_symbols_get(struct tw_symbol_cache *cache, const struct tw_index *index,
                                        struct tw_experiment *experiment, struct tw_error *err)
{
    const struct tw_survey *survey = &cache->survey;
    struct tw_symbol_files files = { 0 };
    struct shared *shared = NULL;

    if (!survey_once(cache, err))
        return NULL;
    if (survey->addresses.count && index) {
        tw_symbol_files_of_trace(&files, index, experiment);
        for (size_t i = 0; i < survey->objects.count; i++)
            tw_symbol_files_of_object(&files, index, survey->mappings, survey->objects.items[i]);
    }
    pthread_mutex_lock(&cache->lock);
    if (!files.failed || tw_fail_memory(err))
        shared = answer_for(cache, index, &files, experiment ? &experiment->cancel : NULL, err);
    if (shared)
        atomic_fetch_add(&shared->references, 1);
    pthread_mutex_unlock(&cache->lock);
    tw_symbol_files_free(&files);
    return shared ? &shared->symbols : NULL;
}
