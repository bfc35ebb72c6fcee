/* A block is a count, a time, and a pack for each column. Each time counts from the one before. */
#include "analyses/links/flow_log.h"

#include "base/encoding/packing.h"
#include "storage/store/part.h"

#define PART "flows"

enum { MOST_SEARCHED = 256 }; /* Events of one instant, around a flow event. */
enum { TIME, ID, SCOPE, NAME, THREAD, ORDINAL, CARRIER, STEP, BITS, COLUMNS };

/* The record that a derived flow event follows. */
struct carrier {
    struct tw_event event;
    struct tw_actors actors;
};

struct logger {
    struct tw_store *store;
    struct tw_names names;
    struct tw_name_map batch_names;
    struct tw_buffer block, block_ids;
    uint64_t columns[COLUMNS][TW_PACK_NUMBERS]; /* Of the next block. */
    size_t count;
    int64_t first_ns, last_ns;
    struct carrier carrier;
    bool ends_on_gpu;
    size_t seen; /* `carrier` is the last record before this place in the batch. */
};

void *tw_flow_log_begin(const struct tw_build *build, struct tw_error *err)
{
    struct logger *logger = tw_alloc(1, sizeof *logger, err);

    if (logger)
        logger->store = build->store;
    return logger;
}

void tw_flow_log_discard(void *builder)
{
    struct logger *logger = builder;

    tw_name_map_free(&logger->batch_names);
    tw_names_free(&logger->names);
    tw_buffer_free(&logger->block);
    tw_buffer_free(&logger->block_ids);
    free(logger);
}

static void put(struct logger *logger, const struct tw_flow_event *flow)
{
    if (!logger->count)
        logger->first_ns = logger->last_ns = flow->ts_ns;
    const uint64_t values[COLUMNS] = {
        [TIME] = (uint64_t)(flow->ts_ns - logger->last_ns),
        [ID] = (uint64_t)flow->id,
        [SCOPE] = flow->scope,
        [NAME] = flow->name,
        [THREAD] = flow->thread,
        [ORDINAL] = flow->ordinal,
        [CARRIER] = flow->carrier,
        [STEP] = flow->step,
        [BITS] = flow->bits,
    };

    for (size_t i = 0; i < COLUMNS; i++)
        logger->columns[i][logger->count] = values[i];
    logger->count++;
    logger->last_ns = flow->ts_ns;
}

static bool write_block(struct logger *logger, struct tw_error *err)
{
    tw_buffer_clear(&logger->block);
    tw_buffer_add_varint(&logger->block, logger->count - 1);
    tw_buffer_add_signed(&logger->block, logger->first_ns);
    for (size_t i = 0; i < COLUMNS; i++)
        tw_pack_wide(logger->columns[i], logger->count, &logger->block);
    tw_block_id id = tw_buffer_check(&logger->block, err)
                         ? tw_store_append(logger->store, tw_buffer_str(&logger->block), err)
                         : TW_NO_BLOCK;

    tw_buffer_add_varint(&logger->block_ids, id);
    logger->count = 0;
    return id;
}

static void follow_records(struct logger *logger, const struct tw_feed *feed, size_t until)
{
    const struct tw_event *events = feed->batch->events.items;
    size_t at = until;

    while (at > logger->seen && events[at - 1].flags & TW_EVENT_DERIVED)
        at--;
    if (at > logger->seen)
        logger->carrier = (struct carrier){ events[at - 1], feed->actors[at - 1] };
    logger->seen = until;
}

/* Complete calls with one start trade places when they are sorted, and leave their flow events
 * behind. So the one that carried it is the nearest with its name and length. */
static uint32_t find_complete(const struct tw_feed *feed, size_t place, const struct carrier *near)
{
    const struct tw_event *events = feed->batch->events.items;
    const struct tw_event *flow = &events[place];

    for (size_t tries = 1; tries < MOST_SEARCHED; tries++) {
        size_t at = tries % 2 ? place - (tries + 1) / 2 : place + tries / 2;

        if (at < feed->batch->events.count && events[at].ts_ns == flow->ts_ns &&
            events[at].kind == TW_EVENT_CALL_COMPLETE && events[at].name == flow->name &&
            events[at].call.duration_ns == flow->flow.call_duration_ns &&
            feed->actors[at].self == near->actors.self)
            return feed->actors[at].ordinal;
    }
    return near->actors.ordinal;
}

static void note_carrier(struct logger *logger, const struct tw_feed *feed, size_t place,
                         struct tw_flow_event *flow)
{
    const tw_kinds ends = TW_KIND(TW_EVENT_CALL_END) | TW_KIND(TW_EVENT_ASYNC_END);
    const tw_kinds others = TW_KIND(TW_EVENT_ASYNC_BEGIN) | TW_KIND(TW_EVENT_INSTANT);
    const struct carrier *carrier = &logger->carrier;
    const struct tw_event *event = &carrier->event;

    follow_records(logger, feed, place);
    if (event->ts_ns != flow->ts_ns || !tw_event_is(event, TW_CALL_KINDS | ends | others))
        return;
    bool is_on_thread = tw_event_is(event, TW_CALL_KINDS) ||
                        (event->kind == TW_EVENT_INSTANT && event->variant == TW_INSTANT_THREAD);

    flow->bits = TW_FLOW_CARRIED | (tw_event_is(event, ends) ? TW_FLOW_BY_END : 0) |
                 (is_on_thread ? 0 : TW_FLOW_ON_TRACK);
    flow->carrier = event->kind == TW_EVENT_CALL_COMPLETE ? find_complete(feed, place, carrier)
                                                          : carrier->actors.ordinal;
    if (is_on_thread)
        flow->thread = carrier->actors.self;
}

static bool follows_an_end(const struct tw_feed *feed, size_t place)
{
    const struct tw_event *events = feed->batch->events.items;
    size_t earlier = TW_MIN(TW_MIN(feed->actors[place].ordinal, place), MOST_SEARCHED);

    for (size_t at = place; at-- > place - earlier;) {
        if (events[at].kind == TW_EVENT_CALL_END &&
            feed->actors[at].self == feed->actors[place].self)
            return true;
    }
    return false;
}

static void log_flow(struct logger *logger, const struct tw_feed *feed, size_t place)
{
    const struct tw_event *event = &feed->batch->events.items[place];
    struct tw_flow_event flow = { .ts_ns = event->ts_ns,
                                  .id = event->flow.id,
                                  .scope = tw_name_map_get(&logger->batch_names, event->flow.scope),
                                  .thread = feed->actors[place].self,
                                  .ordinal = feed->actors[place].ordinal,
                                  .step = event->variant };

    if (event->flags & TW_EVENT_DERIVED) {
        note_carrier(logger, feed, place, &flow);
    } else {
        flow.name = tw_name_map_get(&logger->batch_names, event->flow.name);
        flow.bits = follows_an_end(feed, place) ? TW_FLOW_AFTER_END : 0;
        follow_records(logger, feed, place);
        logger->ends_on_gpu |= logger->carrier.event.kind == TW_EVENT_CALL_COMPLETE &&
                               logger->carrier.event.variant & TW_CALL_ON_GPU;
    }
    if (!(event->flags & TW_EVENT_UNTIMED) && flow.step <= TW_FLOW_END_AT_NEXT)
        put(logger, &flow);
}

bool tw_flow_log_consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    struct logger *logger = builder;
    const struct tw_batch *batch = feed->batch;
    bool has_flows = feed->kinds & TW_KIND(TW_EVENT_FLOW);

    if (has_flows && !tw_name_map_bind(&logger->batch_names, &batch->names, &logger->names))
        return tw_fail_memory(err);
    logger->seen = 0;
    for (size_t first = 0; has_flows && first < batch->events.count; first += TW_SIFTED_EVENTS) {
        uint32_t places[TW_SIFTED_EVENTS];
        size_t count = tw_feed_sift(feed, first, TW_KIND(TW_EVENT_FLOW), places);

        for (size_t i = 0; i < count; i++) {
            log_flow(logger, feed, places[i]);
            if (logger->count == TW_PACK_NUMBERS && !write_block(logger, err))
                return false;
        }
    }
    follow_records(logger, feed, batch->events.count);
    return tw_names_check(&logger->names, err);
}

bool tw_flow_log_finish(void *builder, struct tw_range span, struct tw_error *err)
{
    struct logger *logger = builder;

    (void)span;
    if (logger->count && !write_block(logger, err))
        return false;
    tw_buffer_add_varint(&logger->block_ids, TW_NO_BLOCK);
    tw_buffer_add_byte(&logger->block_ids, logger->ends_on_gpu);
    tw_names_encode(&logger->names, &logger->block_ids);
    return tw_store_put(logger->store, PART, &logger->block_ids, err);
}

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_flow_log *log = into;

    for (tw_block_id id; (id = tw_decode_below(in, UINT32_MAX));) {
        if (!tw_array_push(&log->blocks, id))
            return false;
    }
    log->ends_on_gpu = tw_decode_byte(in);
    tw_names_decode(&log->names, in);
    return !log->names.bytes.failed;
}

void tw_flow_log_close(void *result)
{
    struct tw_flow_log *log = result;

    tw_names_free(&log->names);
    free(log->blocks.items);
    free(log);
}

void *tw_flow_log_open(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_flow_log *log = tw_alloc(1, sizeof *log, err);

    (void)sources;
    if (!log)
        return NULL;
    log->store = store;
    if (tw_part_load(store, PART, decode, log, err))
        return log;
    tw_flow_log_close(log);
    return NULL;
}

/* False if memory ran out. */
static bool decode_block(struct tw_decoder *in, tw_flow_events *events)
{
    uint64_t columns[COLUMNS][TW_PACK_NUMBERS];
    size_t count = (size_t)tw_decode_below(in, TW_PACK_NUMBERS) + 1;
    int64_t ts_ns = tw_time_clamp(tw_decode_signed(in));

    for (size_t i = 0; i < COLUMNS; i++)
        tw_unpack_wide(in, columns[i], count);
    for (size_t i = 0; i < count; i++) {
        ts_ns += (int64_t)TW_MIN(columns[TIME][i], (uint64_t)(TW_TIME_MAX - ts_ns));
        if (!tw_array_push(events, (struct tw_flow_event){
                                       ts_ns, (int64_t)columns[ID][i], (tw_name)columns[SCOPE][i],
                                       (tw_name)columns[NAME][i], (uint32_t)columns[THREAD][i],
                                       (uint32_t)columns[ORDINAL][i], (uint32_t)columns[CARRIER][i],
                                       (uint8_t)columns[STEP][i], (uint8_t)columns[BITS][i] }))
            return false;
    }
    return true;
}

bool tw_flow_log_read(const struct tw_flow_log *log, size_t block, tw_flow_events *events,
                      struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_read(log->store, log->blocks.items[block], &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    ok = ok && (decode_block(&in, events) || tw_fail_memory(err)) &&
         tw_store_check_decoded(log->store, &in, err);
    tw_buffer_free(&bytes);
    return ok;
}
