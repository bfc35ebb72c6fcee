/* Events reach the event store and the analyses by the first of these routes that the trace allows:
 *
 *   DIRECT  as they are read, while they come in order;
 *   HELD    through the sorter's memory, while none is too late for that;
 *   MERGED  through the sorter's runs on disk, in a second pass. That pass also adds the trace's
 *           time base, which a file may give only at its end.
 *
 * A change of route drops the analyses, and gives what was stored so far to the sorter. */
#include "analyses/engine/import.h"

#include <pthread.h>
#include <unistd.h>

#include "analyses/engine/fingerprint.h"
#include "analyses/engine/folder.h"
#include "analyses/engine/pass.h"
#include "analyses/engine/sorter.h"
#include "analyses/engine/unwinding.h"
#include "base/os/pipeline.h"

enum route { DIRECT, HELD, MERGED };

struct slot {
    struct tw_batch batch;
    struct tw_chunk chunk;
    struct tw_packed_events packed;
    bool is_sorted; /* It has come from the sorter, in the run numbered `run`. */
    size_t run;
    bool is_analysed;
    uint64_t ranked; /* These two are of a batch from the reader. */
    bool has_times;
};

struct import {
    const struct tw_index_job *job;
    const struct tw_import_source *source;
    struct slot slots[TW_PIPELINE_MAX_SLOTS];
    _Atomic(struct tw_codec *) codecs[TW_PIPELINE_MAX_THREADS]; /* Those that are not in use. */
    const struct tw_reader_class *format;
    void *reader;
    struct tw_notes notes;
    uint64_t lines, events_read;
    bool has_events; /* Derived ones too, if they have times. */
    struct tw_store *store;
    struct tw_event_index index;
    struct tw_pass *pass;
    size_t analysis_count;        /* Of the pass, also before it begins. */
    pthread_rwlock_t pass_lock;   /* Keeps it from being dropped while it is helped. */
    bool ends_with_complete_call; /* At the last instant stored. */
    struct tw_sorter *sorter;
    _Atomic(enum route) route; /* Past DIRECT, there is a sorter. */
    bool is_second_pass;
    size_t direct_bytes; /* What the events that took that route would cost the sorter. */
    const struct tw_event_index *replayed;
    size_t replayed_blocks;
};

static struct slot *fresh_slot(struct import *import, size_t number)
{
    struct slot *slot = &import->slots[number];

    tw_batch_clear(&slot->batch);
    tw_buffer_clear(&slot->chunk.bytes);
    slot->is_analysed = false;
    return slot;
}

/* A codec has megabytes of scratch memory, so there are only as many as threads use at once. */
static struct tw_codec *borrow_codec(struct import *import, struct tw_error *err)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(import->codecs); i++) {
        struct tw_codec *codec = atomic_exchange(&import->codecs[i], NULL);

        if (codec)
            return codec;
    }
    return tw_codec_create(err);
}

static void return_codec(struct import *import, struct tw_codec *codec)
{
    for (size_t i = 0; codec && i < TW_ARRAY_LEN(import->codecs); i++)
        codec = atomic_exchange(&import->codecs[i], codec);
    tw_codec_destroy(codec);
}

static bool sort_and_pack(struct import *import, struct slot *slot, struct tw_error *err)
{
    const bool is_scratch = import->route == MERGED && !import->is_second_pass;
    struct tw_codec *codec = borrow_codec(import, err);
    bool ok = codec && tw_batch_sort(&slot->batch, err) &&
              tw_events_pack(codec, &slot->batch, !is_scratch, &slot->packed, err);

    return_codec(import, codec);
    return ok;
}

static bool unpack(struct import *import, const struct tw_buffer *block, struct tw_batch *batch,
                   struct tw_error *err)
{
    struct tw_codec *codec = borrow_codec(import, err);
    bool ok = codec && tw_codec_decode(codec, tw_buffer_str(block), batch, err);

    return_codec(import, codec);
    return ok;
}

static void free_slots(struct import *import)
{
    for (size_t i = 0; i < TW_PIPELINE_MAX_SLOTS; i++) {
        struct slot *slot = &import->slots[i];

        tw_batch_free(&slot->batch);
        tw_buffer_free(&slot->chunk.bytes);
        tw_buffer_free(&slot->packed.bytes);
        memset(slot, 0, sizeof *slot);
    }
    for (size_t i = 0; i < TW_ARRAY_LEN(import->codecs); i++)
        tw_codec_destroy(atomic_exchange(&import->codecs[i], NULL));
}

/* The parts are the analyses and, last, the event store. */
static bool analyse_or_store(void *context, size_t number, size_t part, struct tw_error *err)
{
    struct import *import = context;
    const struct slot *slot = &import->slots[number];

    if (!slot->is_analysed)
        return true;
    if (part < import->analysis_count)
        return tw_pass_consume(import->pass, part, err);
    return import->replayed || tw_events_append(import->store, &import->index, &slot->packed, err);
}

static bool help_pass(void *context)
{
    struct import *import = context;

    pthread_rwlock_rdlock(&import->pass_lock);
    bool has_helped = import->pass && tw_pass_help(import->pass);

    pthread_rwlock_unlock(&import->pass_lock);
    return has_helped;
}

static void replace_pass(struct import *import, struct tw_pass *pass)
{
    pthread_rwlock_wrlock(&import->pass_lock);
    tw_pass_destroy(import->pass);
    import->pass = pass;
    pthread_rwlock_unlock(&import->pass_lock);
}

static bool create_store(struct import *import, struct tw_error *err)
{
    struct tw_path file;

    if (!tw_folder_file(&file, import->job->folder, NULL, err))
        return false;
    import->store = tw_store_create(
        file.text,
        &(struct tw_store_about){ "events", TW_EVENTS_VERSION, import->job->trace->path }, err);
    return import->store;
}

/* The files begin when they are first needed, since a change of route would drop them. */
static bool begin_files(struct import *import, struct tw_error *err)
{
    if (!import->pass && create_store(import, err))
        replace_pass(import, tw_pass_begin(import->job, NULL, err));
    return import->pass;
}

/* For the pipeline's `consume`. The parts follow. */
static bool analyse(struct import *import, struct slot *slot, struct tw_error *err)
{
    slot->is_analysed = true;
    return begin_files(import, err) && tw_pass_follow(import->pass, &slot->batch, err);
}

static bool run(struct import *import, struct tw_pipeline pipeline, struct tw_error *err)
{
    pipeline.consume_part = analyse_or_store;
    pipeline.part_count = import->analysis_count + 1;
    pipeline.help = help_pass;
    pipeline.context = import;
    return tw_pipeline_run(&pipeline, import->job->threads, import->job->cancel, err);
}

static void report_second_pass(const struct import *import, uint64_t done, uint64_t total)
{
    atomic_store(&import->job->progress->second_permille,
                 total ? (unsigned)(1000.0 * (double)done / (double)total) : 0);
}

/* The first pass. */

static enum tw_step read_or_take(void *context, size_t number, struct tw_error *err)
{
    struct import *import = context;
    struct slot *slot = fresh_slot(import, number);
    enum tw_step step = import->route == DIRECT
                            ? TW_STEP_END
                            : tw_sorter_take(import->sorter, &slot->batch, &slot->run, err);

    slot->is_sorted = step == TW_STEP_ITEM;
    return step == TW_STEP_END
               ? import->format->read(import->reader, &slot->chunk, &slot->batch, err)
               : step;
}

static void count_events(struct slot *slot)
{
    const struct tw_event *events = slot->batch.events.items;
    uint64_t derived = 0;
    unsigned common_flags = TW_EVENT_UNTIMED, any_flags = 0;

    for (size_t i = 0; i < slot->batch.events.count; i++) {
        derived += events[i].flags & TW_EVENT_DERIVED;
        common_flags &= events[i].flags;
        any_flags |= events[i].flags;
    }
    slot->ranked = slot->batch.events.count - derived;
    slot->has_times = !common_flags;
    if (any_flags & TW_EVENT_UNTIMED)
        tw_batch_place_untimed(&slot->batch);
}

static bool parse_or_pack(void *context, size_t number, struct tw_error *err)
{
    struct import *import = context;
    struct slot *slot = &import->slots[number];

    if (slot->is_sorted)
        return sort_and_pack(import, slot, err);
    if ((import->format->parse &&
         !import->format->parse(import->reader, &slot->chunk, &slot->batch, err)) ||
        !tw_batch_check(&slot->batch, err))
        return false;
    count_events(slot);
    return !slot->batch.events.count ||
           (import->route == DIRECT ? sort_and_pack(import, slot, err)
                                    : tw_batch_sort(&slot->batch, err));
}

/* Whether the batch's first instant (with `step` 1) or last (with -1) has a complete call. */
static bool edge_has_complete_call(const struct tw_batch *batch, ptrdiff_t step)
{
    const struct tw_event *event = step > 0 ? batch->events.items : tw_array_last(&batch->events);
    int64_t edge_ns = event->ts_ns;

    for (size_t left = batch->events.count; event->ts_ns == edge_ns; event += step) {
        if (event->kind == TW_EVENT_CALL_COMPLETE)
            return true;
        if (--left == 0)
            break;
    }
    return false;
}

/* Complete calls with one start must be ordered by length, which needs them in one batch. */
static bool follows_in_order(struct import *import, const struct slot *slot)
{
    struct tw_range times = slot->packed.block.times;
    int64_t last_ns =
        import->index.blocks.count ? tw_array_last(&import->index.blocks)->times.end_ns : INT64_MIN;

    if (times.start_ns < last_ns || (times.start_ns == last_ns && import->ends_with_complete_call &&
                                     edge_has_complete_call(&slot->batch, 1)))
        return false;
    import->ends_with_complete_call = edge_has_complete_call(&slot->batch, -1) ||
                                      (import->ends_with_complete_call && times.end_ns == last_ns);
    return true;
}

static bool turn_to_merging(struct import *import, struct tw_error *err)
{
    replace_pass(import, NULL);
    if (!import->store && !create_store(import, err))
        return false;
    bool ok = tw_sorter_give_store(import->sorter, import->store, &import->index, err);

    import->store = NULL;
    tw_event_index_free(&import->index);
    import->route = MERGED;
    return ok;
}

/* Reads what was stored back into the sorter. */
static bool turn_to_holding(struct import *import, struct slot *slot, struct tw_error *err)
{
    struct tw_batch batch = { 0 };
    bool ok = true;

    replace_pass(import, NULL);
    for (size_t i = 0; ok && i < import->index.blocks.count; i++)
        ok = tw_store_read(import->store, import->index.blocks.items[i].id, &slot->packed.bytes,
                           err) &&
             unpack(import, &slot->packed.bytes, &batch, err) &&
             tw_sorter_add(import->sorter, &batch, err);
    tw_batch_free(&batch);
    tw_store_close(import->store);
    import->store = NULL;
    tw_event_index_free(&import->index);
    import->route = HELD;
    return ok;
}

static bool begin_sorting(struct import *import, struct slot *slot, struct tw_error *err)
{
    const struct tw_sorter_limits limits = TW_SORTER_LIMITS;

    import->sorter = tw_sorter_create(limits, import->job->cancel, err);
    return import->sorter &&
           (import->direct_bytes <= limits.held_bytes / 2 ? turn_to_holding(import, slot, err)
                                                          : turn_to_merging(import, err));
}

static bool take_parsed(struct import *import, struct slot *slot, struct tw_error *err)
{
    const bool is_empty = !slot->batch.events.count;

    tw_notes_merge(&import->notes, &slot->batch.notes, import->lines);
    import->lines += slot->batch.lines;
    import->events_read += slot->ranked;
    import->has_events |= slot->has_times;
    atomic_store(&import->job->progress->events, import->events_read);
    const bool has_base = tw_notes_time_base_ns(&import->notes);

    if (import->route == DIRECT && !has_base && (is_empty || follows_in_order(import, slot))) {
        import->direct_bytes += tw_sorter_cost(&slot->batch);
        return is_empty || analyse(import, slot, err);
    }
    if ((import->route == DIRECT && !begin_sorting(import, slot, err)) ||
        (!is_empty && !tw_sorter_add(import->sorter, &slot->batch, err)))
        return false;
    return import->route == MERGED || !(has_base || tw_sorter_has_later_runs(import->sorter)) ||
           turn_to_merging(import, err);
}

static bool take_next(void *context, size_t number, struct tw_error *err)
{
    struct import *import = context;
    struct slot *slot = &import->slots[number];

    if (!slot->is_sorted)
        return take_parsed(import, slot, err);
    return import->route == HELD ? analyse(import, slot, err)
                                 : tw_sorter_keep(import->sorter, slot->run, &slot->packed, err);
}

/* The second pass, over what the sorter is left with. It has so little to do beside the analyses
 * that it must run well ahead, to have work while one of them takes long over a batch. */

enum { SORTED_SLOTS = 12 };

static enum tw_step read_sorted(void *context, size_t number, struct tw_error *err)
{
    struct import *import = context;
    struct slot *slot = fresh_slot(import, number);

    return tw_sorter_next(import->sorter, &slot->batch, &slot->chunk.bytes, err);
}

static bool repack(struct import *import, struct slot *slot, struct tw_error *err)
{
    struct tw_codec *codec = borrow_codec(import, err);
    bool ok = codec && tw_events_repack(codec, tw_buffer_str(&slot->chunk.bytes), &slot->batch,
                                        &slot->packed, err);

    return_codec(import, codec);
    return ok;
}

static bool pack_sorted(void *context, size_t number, struct tw_error *err)
{
    struct import *import = context;
    struct slot *slot = &import->slots[number];
    int64_t base_ns = tw_notes_time_base_ns(&import->notes);

    if (slot->chunk.bytes.size && !base_ns)
        return repack(import, slot, err);
    if (slot->chunk.bytes.size && !unpack(import, &slot->chunk.bytes, &slot->batch, err))
        return false;
    for (size_t i = 0; base_ns && i < slot->batch.events.count; i++) {
        struct tw_event *event = &slot->batch.events.items[i];

        if (!tw_time_is_valid(tw_event_end_ns(event) + base_ns))
            return tw_fail(err, TW_ERR_LIMIT,
                           "cannot read '%s': with its time base, its times are over 2^62 ns",
                           import->source->path);
        event->ts_ns = tw_time_clamp(event->ts_ns + base_ns);
    }
    return sort_and_pack(import, slot, err);
}

static bool take_sorted(void *context, size_t number, struct tw_error *err)
{
    struct import *import = context;

    report_second_pass(import, import->index.count, import->events_read);
    return analyse(import, &import->slots[number], err);
}

static bool read_all(struct import *import, struct tw_error *err)
{
    const struct tw_index_job *job = import->job;
    const struct tw_source source = { import->source->path, job->folder,
                                      job->cancel,          &job->progress->read_permille,
                                      job->symbol_files,    job->symbol_file_count };

    import->reader = import->format->open(&source, err);
    if (!import->reader)
        return false;
    const struct tw_reader_class *format =
        import->format->contents ? import->format->contents(import->reader) : import->format;

    tw_notes_set(&import->notes, TW_STR(TW_PROPERTY_FORMAT), tw_str_of(format->id));
    bool ok =
        run(import, (struct tw_pipeline){ NULL, read_or_take, parse_or_pack, take_next }, err);

    import->format->close(import->reader);
    import->is_second_pass = true;
    if (ok && import->sorter)
        ok = run(import,
                 (struct tw_pipeline){ NULL, read_sorted, pack_sorted, take_sorted,
                                       .slot_count = SORTED_SLOTS },
                 err);
    free_slots(import);
    return ok && begin_files(import, err);
}

static void end_sorting(struct import *import)
{
    tw_sorter_destroy(import->sorter);
    import->sorter = NULL;
}

/* What was read of a file that was written anew meanwhile may be part of one recording and part of
 * another. One that was only unlinked has been read through its descriptor. */
static bool check_unreplaced(struct import *import, struct tw_error *err)
{
    const struct tw_import_source *source = import->source;
    struct tw_error gone;
    struct tw_stamp now;
    bool continues = true;

    if (tw_stamp_of(source->path, &now, &gone)) {
        if (now.digest == source->provenance.stamp)
            return true;
        if (!tw_fingerprint_compare(source->provenance.fingerprint, source->path,
                                    TW_LIKE_THROUGHOUT, &continues, err))
            return false;
    }
    tw_notes_warn(&import->notes, TW_WARN_SOURCE_CHANGED, 1, TW_TIME(import->index.span.end_ns));
    return continues ||
           tw_fail(err, TW_ERR_CONFLICT, "'%.300s' was replaced while it was read; open it again",
                   source->path);
}

/* The first warning is the likely cause. */
static bool fail_empty(const struct import *import, struct tw_error *err)
{
    const struct tw_notes *notes = &import->notes;

    return tw_fail(err, TW_ERR_UNREADABLE, "cannot read '%.250s' as %s: it holds no events%s%s",
                   import->source->path, import->format->name, notes->warnings.count ? "; " : "",
                   notes->warnings.count ? notes->warnings.items[0].meaning : "");
}

static bool commit_events(void *context, struct tw_error *err)
{
    struct import *import = context;

    end_sorting(import);
    tw_notes_merge(&import->index.notes, &import->notes, 0);
    tw_unwinding_note(import->job, &import->index.notes);
    return tw_provenance_put(import->store, &import->source->provenance, err) &&
           tw_event_index_save(&import->index, import->store, err) &&
           tw_store_commit(import->store, err);
}

/* The files are synced side by side, unless a crash could then leave new analyses beside an earlier
 * event store. */
static bool commit_all(struct import *import, struct tw_error *err)
{
    struct tw_chore chore = { commit_events, import };
    struct tw_path file;

    if (!tw_folder_file(&file, import->job->folder, NULL, err))
        return false;
    if (access(file.text, F_OK) == 0) {
        if (!commit_events(import, err))
            return false;
        chore.run = NULL;
    }
    return tw_pass_finish(import->pass, import->index.span, chore, err);
}

bool tw_import(const struct tw_index_job *job, const struct tw_import_source *source,
               struct tw_error *err)
{
    struct import import = { .job = job,
                             .source = source,
                             .format = source->format,
                             .analysis_count = tw_pass_analysis_count(NULL),
                             .pass_lock = PTHREAD_RWLOCK_INITIALIZER };
    bool ok = read_all(&import, err) &&
              (!source->is_original || (check_unreplaced(&import, err) &&
                                        (import.has_events || fail_empty(&import, err)))) &&
              commit_all(&import, err);

    end_sorting(&import);
    tw_pass_destroy(import.pass);
    tw_store_close(import.store);
    tw_event_index_free(&import.index);
    tw_notes_free(&import.notes);
    return ok;
}

/* A pass over the event store. */

static enum tw_step read_stored(void *context, size_t number, struct tw_error *err)
{
    struct import *import = context;

    if (import->replayed_blocks == import->replayed->blocks.count)
        return TW_STEP_END;
    report_second_pass(import, import->replayed_blocks, import->replayed->blocks.count);
    tw_block_id block = import->replayed->blocks.items[import->replayed_blocks++].id;
    struct slot *slot = fresh_slot(import, number);

    return tw_store_read(import->store, block, &slot->chunk.bytes, err) ? TW_STEP_ITEM
                                                                        : TW_STEP_FAILED;
}

static bool unpack_stored(void *context, size_t number, struct tw_error *err)
{
    struct import *import = context;
    struct slot *slot = &import->slots[number];

    return unpack(import, &slot->chunk.bytes, &slot->batch, err);
}

static bool take_stored(void *context, size_t number, struct tw_error *err)
{
    struct import *import = context;

    return analyse(import, &import->slots[number], err);
}

bool tw_replay(const struct tw_index_job *job, struct tw_store *events,
               const struct tw_event_index *index, const bool *wanted, struct tw_error *err)
{
    struct import import = {
        .job = job,
        .store = events,
        .replayed = index,
        .pass = tw_pass_begin(job, wanted, err),
        .analysis_count = tw_pass_analysis_count(wanted),
        .pass_lock = PTHREAD_RWLOCK_INITIALIZER,
    };
    bool ok =
        import.pass &&
        run(&import, (struct tw_pipeline){ NULL, read_stored, unpack_stored, take_stored }, err);

    free_slots(&import);
    ok = ok && tw_pass_finish(import.pass, index->span, (struct tw_chore){ 0 }, err);
    tw_pass_destroy(import.pass);
    return ok;
}
