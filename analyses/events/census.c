#include "analyses/events/census.h"

#include "storage/summaries/checkpoints.h"
#include "storage/summaries/prefix_sums.h"

enum { MAX_OPEN_LOSSES = 1024, MOST_TYPES = 1 << 18 };

#define MOST_TYPE_BYTES TW_MIB(32)

struct census {
    struct tw_store *store;
    struct tw_prefix_sums_writer writer;
    struct tw_prefix_sums_builder times, lost;
    int64_t ticks[TW_PREFIX_SUMS_PAGE_TICKS];
    uint64_t count;
    unsigned traits;

    struct tw_names types;
    tw_name other_type;
    TW_ARRAY(uint32_t) by_name; /* Of the batch in hand. */
    struct tw_checkpoints_builder type_counts;

    /* Losses come in the order of their starts, and are stored in the order of their ends. */
    struct tw_arrows_builder losses;
    struct tw_loss open_losses[MAX_OPEN_LOSSES]; /* By falling end. */
    size_t open_loss_count;
    int64_t stored_until_ns;
    struct tw_loss early; /* All notices that came before any time was known. */
    bool has_early, has_time;
    int64_t now_ns;
};

void *tw_census_begin(const struct tw_build *build, struct tw_error *err)
{
    struct census *census = tw_alloc(1, sizeof *census, err);

    if (!census)
        return NULL;
    census->store = census->type_counts.store = build->store;
    census->writer =
        (struct tw_prefix_sums_writer){ .store = build->store, .budget = build->budget };
    census->losses.writer =
        (struct tw_series_writer){ .store = build->store, .budget = build->budget };
    census->stored_until_ns = TW_TIME_MIN;
    tw_checkpoints_begin(&census->type_counts, 0);
    return census;
}

void tw_census_discard(void *builder)
{
    struct census *census = builder;

    tw_prefix_sums_free(&census->writer, &census->times);
    tw_prefix_sums_free(&census->writer, &census->lost);
    tw_prefix_sums_writer_free(&census->writer);
    tw_names_free(&census->types);
    free(census->by_name.items);
    tw_checkpoints_builder_free(&census->type_counts);
    tw_arrows_builder_free(&census->losses);
    free(census);
}

/* Stores the losses that end by `ts_ns`, and another if that leaves no room. */
static void close_losses(struct census *census, int64_t ts_ns)
{
    while (census->open_loss_count == MAX_OPEN_LOSSES ||
           (census->open_loss_count &&
            census->open_losses[census->open_loss_count - 1].times.end_ns <= ts_ns)) {
        struct tw_loss loss = census->open_losses[--census->open_loss_count];

        census->stored_until_ns = loss.times.end_ns;
        tw_arrows_add(&census->losses, tw_loss_pack(loss));
    }
}

/* A loss of unknown size counts as one event, so that it shows. */
static void add_loss(struct census *census, struct tw_loss loss)
{
    tw_prefix_sums_add(
        &census->writer, &census->lost,
        (struct tw_prefix_sums_item){ loss.times.start_ns, TW_MAX(loss.count, 1), 0 });
    close_losses(census, loss.times.start_ns);
    loss.times.end_ns = TW_MAX(loss.times.end_ns, census->stored_until_ns);
    size_t at = census->open_loss_count++;

    for (; at && census->open_losses[at - 1].times.end_ns <= loss.times.end_ns; at--)
        census->open_losses[at] = census->open_losses[at - 1];
    census->open_losses[at] = loss;
}

static void on_loss(struct census *census, const struct tw_event *event)
{
    int64_t start_ns = TW_MAX(event->ts_ns, census->now_ns);
    struct tw_loss loss = {
        { start_ns,
          tw_time_clamp(tw_add_saturating(start_ns, TW_MAX(event->lost.duration_ns, 0))) },
        TW_MIN(TW_MAX(event->lost.count, 0), TW_MAX_LOSS),
        event->cpu,
    };

    if (census->has_time) {
        census->now_ns = start_ns;
        add_loss(census, loss);
        return;
    }
    census->early.count = TW_MIN(census->early.count + loss.count, TW_MAX_LOSS);
    census->early.cpu = !census->has_early || census->early.cpu == loss.cpu ? loss.cpu : TW_NO_CPU;
    census->has_early = true;
}

static void on_first_time(struct census *census, int64_t ts_ns)
{
    census->has_time = true;
    census->now_ns = ts_ns;
    census->early.times = (struct tw_range){ ts_ns, ts_ns };
    if (census->has_early)
        add_loss(census, census->early);
}

/* For the few events that come before any time is known, or tell of a loss. */
static void on_notice(struct census *census, const struct tw_event *event)
{
    if (!census->has_time && !(event->flags & TW_EVENT_UNTIMED))
        on_first_time(census, event->ts_ns);
    if (event->kind == TW_EVENT_LOST)
        on_loss(census, event);
}

/* Leaves the count of each of the batch's names in `by_name`, which must be zeroed. */
static void count_events(struct census *census, const struct tw_batch *batch, uint32_t *by_name)
{
    const struct tw_event *end = batch->events.items + batch->events.count;
    uint64_t count = census->count;
    int64_t any_cpu = 0, any_tid = 0, any_pid = 0, any_comm = 0;

    for (const struct tw_event *event = batch->events.items; event < end; event++) {
        if (TW_UNLIKELY(!census->has_time || event->kind == TW_EVENT_LOST))
            on_notice(census, event);
        if (event->flags & TW_EVENT_DERIVED)
            continue;
        any_cpu |= event->cpu ^ TW_NO_CPU;
        any_tid |= event->tid ^ TW_NO_ID;
        any_pid |= event->pid ^ TW_NO_ID;
        any_comm |= event->comm;
        by_name[event->name]++;
        census->ticks[count++ % TW_PREFIX_SUMS_PAGE_TICKS] = census->now_ns = event->ts_ns;
        if (count % TW_PREFIX_SUMS_PAGE_TICKS == 0)
            tw_prefix_sums_add_ticks(&census->writer, &census->times, census->ticks,
                                     TW_PREFIX_SUMS_PAGE_TICKS);
    }
    census->count = count;
    census->traits |= (any_cpu ? TW_EVENTS_HAVE_CPU : 0) | (any_tid ? TW_EVENTS_HAVE_TID : 0) |
                      (any_pid ? TW_EVENTS_HAVE_PID : 0) | (any_comm ? TW_EVENTS_HAVE_COMM : 0);
}

static tw_name type_of(struct census *census, struct tw_str name)
{
    struct tw_names *types = &census->types;

    if (!name.size || (tw_names_limit(types) < MOST_TYPES && types->bytes.size < MOST_TYPE_BYTES))
        return tw_names_intern(types, name);
    tw_name known = tw_names_find(types, name);

    if (!known && !census->other_type)
        census->other_type = tw_names_intern(types, TW_STR("(other types)"));
    return known ? known : census->other_type;
}

bool tw_census_consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    struct census *census = builder;
    const struct tw_batch *batch = feed->batch;

    census->by_name.count = 0;
    if (!tw_array_extend(&census->by_name, tw_names_limit(&batch->names)))
        return tw_fail_memory(err);
    count_events(census, batch, census->by_name.items);
    for (tw_name name = 0; name < census->by_name.count; name++) {
        uint32_t count = census->by_name.items[name];

        if (count)
            tw_checkpoints_add(&census->type_counts, type_of(census, tw_batch_text(batch, name)),
                               count, count);
    }
    if (tw_checkpoints_are_due(&census->type_counts) &&
        !tw_checkpoints_note(&census->type_counts, (int64_t)census->count, err))
        return false;
    return tw_names_check(&census->types, err) && tw_prefix_sums_writer_check(&census->writer, err);
}

bool tw_census_finish(void *builder, struct tw_range span, struct tw_error *err)
{
    struct census *census = builder;
    struct tw_prefix_sums_writer *writer = &census->writer;
    tw_block_id type_counts =
        tw_checkpoints_finish(&census->type_counts, (int64_t)census->count, err);
    struct tw_buffer out = { 0 };

    if (!census->has_time)
        on_first_time(census, span.start_ns);
    close_losses(census, TW_TIME_MAX);
    if (census->count % TW_PREFIX_SUMS_PAGE_TICKS)
        tw_prefix_sums_add_ticks(writer, &census->times, census->ticks,
                                 census->count % TW_PREFIX_SUMS_PAGE_TICKS);
    tw_buffer_add_varint(&out,
                         tw_prefix_sums_finish(writer, &census->times, TW_PREFIX_SUMS_INSTANTS));
    tw_buffer_add_varint(&out,
                         tw_prefix_sums_finish(writer, &census->lost, TW_PREFIX_SUMS_INSTANTS));
    tw_buffer_add_varint(&out, type_counts);
    tw_buffer_add_varint(&out, census->traits);
    tw_names_encode(&census->types, &out);
    tw_buffer_add_varint(&out, census->other_type);
    bool ok = type_counts && tw_prefix_sums_writer_check(writer, err) &&
              tw_arrows_finish(&census->losses, TW_LOSSES_PART, err) &&
              tw_store_put(census->store, TW_EVENTS_PART, &out, err);

    tw_buffer_free(&out);
    return ok;
}
