#include "analyses/query/scripts/events.h"

#include <semaphore.h>

#include "base/os/pool.h"

enum { KEPT_BLOCKS = 8, NO_BLOCK = -1 };

struct block {
    struct tw_batch batch;
    int64_t number;
    uint64_t used_at;
};

/* Decodes one block at a time, on the caller's thread or on the pool's. */
struct decoder {
    struct tw_codec *codec;
    struct tw_buffer bytes;
    struct block block;
    struct tw_error failure;
};

struct tw_script_events {
    struct tw_store *store;
    const struct tw_event_index *index;
    struct block kept[KEPT_BLOCKS];
    struct block *latest;
    uint64_t clock;
    struct decoder own, ahead;
    struct tw_pool *pool;
    struct tw_job job;
    sem_t finished;
    int64_t ahead_number; /* That the job was given, until `finished` has been taken. */
};

static void decode(const struct tw_script_events *events, struct decoder *decoder)
{
    struct tw_error *err = &decoder->failure;

    err->code = TW_OK;
    if (!tw_store_read(events->store, events->index->blocks.items[decoder->block.number].id,
                       &decoder->bytes, err) ||
        !tw_codec_decode(decoder->codec, tw_buffer_str(&decoder->bytes), &decoder->block.batch,
                         err))
        decoder->block.number = NO_BLOCK;
}

static void decode_ahead(void *context)
{
    struct tw_script_events *events = context;

    decode(events, &events->ahead);
    sem_post(&events->finished);
}

struct tw_script_events *tw_script_events_create(struct tw_store *store,
                                                 const struct tw_event_index *index,
                                                 bool reads_ahead, struct tw_error *err)
{
    struct tw_script_events *events = tw_alloc(1, sizeof *events, err);

    if (!events)
        return NULL;
    events->store = store;
    events->index = index;
    events->latest = events->kept;
    events->ahead_number = NO_BLOCK;
    for (size_t i = 0; i < KEPT_BLOCKS; i++)
        events->kept[i].number = NO_BLOCK;
    sem_init(&events->finished, 0, 0);
    events->own.codec = tw_codec_create(err);
    if (reads_ahead && (events->ahead.codec = tw_codec_create(err)))
        events->pool = tw_pool_create(1, TW_POOL_FOREGROUND, err);
    if (events->own.codec && (events->pool || !reads_ahead))
        return events;
    tw_script_events_destroy(events);
    return NULL;
}

static void free_decoder(struct decoder *decoder)
{
    tw_codec_destroy(decoder->codec);
    tw_buffer_free(&decoder->bytes);
    tw_batch_free(&decoder->block.batch);
}

void tw_script_events_destroy(struct tw_script_events *events)
{
    if (!events)
        return;
    tw_pool_destroy(events->pool);
    sem_destroy(&events->finished);
    free_decoder(&events->own);
    free_decoder(&events->ahead);
    for (size_t i = 0; i < KEPT_BLOCKS; i++)
        tw_batch_free(&events->kept[i].batch);
    free(events);
}

static struct block *find_kept(struct tw_script_events *events, int64_t number)
{
    for (size_t i = 0; i < KEPT_BLOCKS; i++) {
        if (events->kept[i].number == number)
            return &events->kept[i];
    }
    return NULL;
}

static void await_job(struct tw_script_events *events)
{
    while (events->ahead_number != NO_BLOCK && sem_wait(&events->finished) != 0)
        continue; /* A signal came. */
    events->ahead_number = NO_BLOCK;
}

static void read_ahead(struct tw_script_events *events, uint32_t number)
{
    if (!events->pool || number >= events->index->blocks.count || number == events->ahead_number ||
        find_kept(events, number))
        return;
    await_job(events);
    events->ahead_number = events->ahead.block.number = number;
    events->job = (struct tw_job){ .run = decode_ahead, .context = events };
    tw_pool_submit(events->pool, &events->job);
}

/* Decodes a block into the place of the one used longest ago. */
TW_RARE static struct block *load(struct tw_script_events *events, uint32_t number,
                                  struct tw_error *err)
{
    struct decoder *decoder = number == events->ahead_number ? &events->ahead : &events->own;
    struct block *oldest = events->kept;

    if (decoder == &events->ahead) {
        await_job(events);
    } else {
        decoder->block.number = number;
        decode(events, decoder);
    }
    if (decoder->block.number == NO_BLOCK) {
        *err = decoder->failure;
        return NULL;
    }
    for (size_t i = 1; i < KEPT_BLOCKS; i++)
        oldest = events->kept[i].used_at < oldest->used_at ? &events->kept[i] : oldest;
    struct block replaced = *oldest;

    *oldest = decoder->block;
    decoder->block = replaced;
    return oldest;
}

static inline const struct tw_batch *batch_of(struct tw_script_events *events, uint32_t number,
                                              struct tw_error *err)
{
    if (TW_UNLIKELY(events->latest->number != number)) {
        struct block *block = find_kept(events, number);

        block = block ? block : load(events, number, err);
        if (!block)
            return NULL;
        block->used_at = ++events->clock;
        events->latest = block;
    }
    return &events->latest->batch;
}

bool tw_script_events_get(struct tw_script_events *events, struct tw_event_place place,
                          struct tw_script_event *event, struct tw_error *err)
{
    const struct tw_batch *batch = batch_of(events, place.block, err);

    if (!batch)
        return false;
    const struct tw_event *record = &batch->events.items[place.at];
    const struct tw_event *next = record + 1;

    *event = (struct tw_script_event){ batch, record, batch, record };
    if (record->kind != TW_EVENT_OTHER)
        return true;
    if (place.at + 1 == batch->events.count) {
        if (place.block + 1 == events->index->blocks.count)
            return true;
        batch = batch_of(events, place.block + 1, err);
        if (!batch)
            return false;
        next = batch->events.count ? batch->events.items : record;
    }
    if ((next->flags & (TW_EVENT_DERIVED | TW_EVENT_UNTIMED)) == TW_EVENT_DERIVED &&
        next->ts_ns == record->ts_ns &&
        tw_str_equal(tw_batch_text(batch, next->name), tw_batch_text(event->batch, record->name))) {
        event->meaning_batch = batch;
        event->meaning = next;
    }
    return true;
}

struct tw_event_place tw_script_events_start(const struct tw_event_index *index, int64_t ts_ns)
{
    return (struct tw_event_place){ (uint32_t)tw_event_index_block_at(index, ts_ns), 0 };
}

void tw_filter_add_cpu(struct tw_event_filter *filter, int64_t cpu)
{
    filter->picks_cpus = true;
    if (cpu >= 0 && cpu < TW_MAX_CPUS)
        filter->cpus[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

static inline bool has_wanted_cpu(const struct tw_event_filter *filter, int cpu)
{
    return !filter->picks_cpus || (cpu != TW_NO_CPU && filter->cpus[cpu / 64] >> cpu % 64 & 1);
}

static inline bool has_wanted_name(const struct tw_event_filter *filter, struct tw_str name)
{
    for (size_t i = 0; i < filter->name_count; i++) {
        if (tw_str_equal(name, filter->names[i]))
            return true;
    }
    return false;
}

static void find_names(struct tw_event_filter *filter, const struct tw_batch *batch, uint32_t block)
{
    filter->found.block = block + 1;
    filter->found.count = 0;
    for (tw_name name = TW_NO_NAME;
         name < tw_names_limit(&batch->names) && filter->found.count < filter->name_count; name++) {
        if (has_wanted_name(filter, tw_batch_text(batch, name)))
            filter->found.names[filter->found.count++] = name;
    }
}

static inline bool is_found_name(const struct tw_event_filter *filter, tw_name name)
{
    for (size_t i = 0; i < filter->found.count; i++) {
        if (filter->found.names[i] == name)
            return true;
    }
    return !filter->name_count;
}

static enum tw_step find_in_block(struct tw_script_events *events, struct tw_event_filter *filter,
                                  struct tw_event_place *place, struct tw_error *err)
{
    const struct tw_batch *batch = batch_of(events, place->block, err);
    struct tw_script_event event;

    if (!batch)
        return TW_STEP_FAILED;
    if (place->at == 0)
        read_ahead(events, place->block + 1);
    if (filter->found.block != place->block + 1)
        find_names(filter, batch, place->block);
    for (; place->at < batch->events.count; place->at++) {
        const struct tw_event *record = &batch->events.items[place->at];

        if (record->ts_ns > filter->range.end_ns)
            break;
        if (record->flags & TW_EVENT_DERIVED || record->ts_ns < filter->range.start_ns ||
            !has_wanted_cpu(filter, record->cpu) || !is_found_name(filter, record->name))
            continue;
        if (filter->kinds && !tw_script_events_get(events, *place, &event, err))
            return TW_STEP_FAILED;
        if (!filter->kinds || filter->kinds >> event.meaning->kind & 1)
            return TW_STEP_ITEM;
    }
    return TW_STEP_END;
}

enum tw_step tw_script_events_find(struct tw_script_events *events, struct tw_event_filter *filter,
                                   uint32_t end_block, struct tw_event_place *place,
                                   struct tw_error *err)
{
    const struct tw_event_index *index = events->index;

    for (; place->block < TW_MIN(end_block, index->blocks.count); place->block++, place->at = 0) {
        if (index->blocks.items[place->block].times.start_ns > filter->range.end_ns) {
            place->block = (uint32_t)index->blocks.count;
            break;
        }
        enum tw_step step = find_in_block(events, filter, place, err);

        if (step != TW_STEP_END)
            return step;
    }
    return TW_STEP_END;
}
