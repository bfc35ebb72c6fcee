#include "analyses/cpu_usage/meter.h"

#include "storage/checkpoints.h"
#include "storage/tally.h"

struct cpu {
    struct tw_tally_builder runs, doubles, busy;
    struct tw_tally_item open_busy; /* The latest stretch, which the next run may lengthen. */
    int64_t switched_ns;
    tw_thread_number current; /* 0 while it is idle. */
    bool has_switched;
};

struct meter {
    struct tw_build build;
    struct tw_tally_writer writer;
    TW_ARRAY(struct cpu) cpus;                 /* By CPU number. */
    TW_ARRAY(struct tw_tally_builder) threads; /* By thread number. */
    int64_t start_ns;
    bool has_start;
};

void *tw_meter_begin(const struct tw_build *build, struct tw_error *err)
{
    struct meter *meter = tw_alloc(1, sizeof *meter, err);

    if (meter)
        *meter = (struct meter){ *build, { .store = build->store, .budget = build->budget } };
    return meter;
}

void tw_meter_discard(void *builder)
{
    struct meter *meter = builder;

    for (size_t i = 0; i < meter->cpus.count; i++) {
        tw_tally_free(&meter->writer, &meter->cpus.items[i].runs);
        tw_tally_free(&meter->writer, &meter->cpus.items[i].doubles);
        tw_tally_free(&meter->writer, &meter->cpus.items[i].busy);
    }
    for (size_t i = 0; i < meter->threads.count; i++)
        tw_tally_free(&meter->writer, &meter->threads.items[i]);
    tw_tally_writer_free(&meter->writer);
    free(meter->cpus.items);
    free(meter->threads.items);
    free(meter);
}

static void close_busy(struct meter *meter, struct cpu *cpu)
{
    if (cpu->open_busy.amount)
        tw_tally_add(&meter->writer, &cpu->busy, cpu->open_busy);
    cpu->open_busy.amount = 0;
}

/* Credits a thread with the time from the CPU's last switch until `end_ns`. */
static inline void credit(struct meter *meter, size_t cpu_number, tw_thread_number number,
                          int64_t end_ns)
{
    struct cpu *cpu = &meter->cpus.items[cpu_number];
    int64_t start_ns = cpu->has_switched ? cpu->switched_ns : meter->start_ns;
    struct tw_tally_item run = { end_ns, end_ns - start_ns, number };

    if (!number || run.amount <= 0)
        return;
    if (!tw_array_extend(&meter->threads, (size_t)number + 1)) {
        tw_fail_memory(&meter->writer.err);
        return;
    }
    struct tw_tally_builder *thread = &meter->threads.items[number];

    tw_tally_add(&meter->writer, &cpu->runs, run);
    if (start_ns != cpu->open_busy.end_ns)
        close_busy(meter, cpu);
    cpu->open_busy.end_ns = end_ns;
    cpu->open_busy.amount += run.amount;
    if (TW_UNLIKELY(start_ns < thread->end_ns && (thread->count || thread->last_page))) {
        tw_tally_add(&meter->writer, &cpu->doubles, run);
        return;
    }
    run.tag = (uint32_t)cpu_number;
    tw_tally_add(&meter->writer, thread, run);
}

static void on_switch(struct meter *meter, const struct tw_event *event,
                      const struct tw_roles *roles)
{
    size_t number = (size_t)event->cpu;

    if (!tw_array_extend(&meter->cpus, number + 1)) {
        tw_fail_memory(&meter->writer.err);
        return;
    }
    struct cpu *cpu = &meter->cpus.items[number];

    credit(meter, number, event->sched_switch.prev_tid ? roles->subject : 0, event->ts_ns);
    cpu->current = event->sched_switch.next_tid ? roles->other : 0;
    cpu->switched_ns = event->ts_ns;
    cpu->has_switched = true;
}

/* The tallies of the threads that these switches take off their CPUs. */
static void fetch_tallies(const struct meter *meter, const struct tw_roles *roles,
                          const uint32_t *switches, size_t count)
{
    const struct tw_tally_builder *threads = meter->threads.items;
    const size_t last = meter->threads.count - 1;

    for (size_t i = 0; i < count; i++)
        tw_prefetch_item(&threads[TW_MIN(roles[switches[i]].subject, last)]);
    for (size_t i = 0; i < count; i++) {
        const struct tw_tally_builder *tally = &threads[TW_MIN(roles[switches[i]].subject, last)];

        if (tally->bytes)
            tw_prefetch(tally->bytes + tally->size);
    }
}

static void follow(struct meter *meter, const struct tw_feed *feed, size_t first)
{
    uint32_t switches[TW_SIFTED_EVENTS];
    size_t count = tw_feed_sift(feed, first, TW_KIND(TW_EVENT_SWITCH), switches);

    if (meter->threads.count > TW_CACHED_THREADS)
        fetch_tallies(meter, feed->roles, switches, count);
    for (size_t i = 0; i < count; i++) {
        const struct tw_event *event = &feed->batch->events.items[switches[i]];

        if (event->cpu != TW_NO_CPU && !(event->flags & (TW_EVENT_UNTIMED | TW_EVENT_LOCAL_TID)))
            on_switch(meter, event, &feed->roles[switches[i]]);
    }
}

bool tw_meter_consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    struct meter *meter = builder;
    const struct tw_event *events = feed->batch->events.items;
    size_t count = feed->batch->events.count;

    for (size_t i = 0; !meter->has_start && i < count; i++) {
        meter->has_start = !(events[i].flags & TW_EVENT_UNTIMED);
        meter->start_ns = events[i].ts_ns;
    }
    for (size_t at = 0; at < count; at += TW_SIFTED_EVENTS)
        follow(meter, feed, at);
    tw_tally_spill(&meter->writer, meter->threads.items, meter->threads.count);
    return tw_tally_writer_check(&meter->writer, err);
}

/* Reading the runs back, one CPU at a time, needs one total for each thread. Adding them up as they
 * come would need one for each pair of a thread and a CPU. */
static tw_block_id write_totals(const struct meter *meter, tw_block_id runs,
                                struct tw_checkpoints_builder *totals, struct tw_error *err)
{
    struct tw_tally_cursor cursor = { 0 };
    struct tw_tally_item run = { .end_ns = meter->start_ns };
    uint64_t sum;
    bool ok =
        tw_tally_open(&cursor, (struct tw_cached_store){ meter->build.store, 0 }, runs, err) &&
        tw_tally_seek(&cursor, meter->start_ns, &sum, err);
    enum tw_step step = TW_STEP_FAILED;

    tw_checkpoints_begin(totals, meter->start_ns);
    while (ok && (step = tw_tally_next(&cursor, &run, err)) == TW_STEP_ITEM) {
        tw_checkpoints_add(totals, run.tag, run.amount, 1);
        if (tw_checkpoints_are_due(totals))
            ok = tw_go_on(meter->build.cancel, err) && tw_checkpoints_note(totals, run.end_ns, err);
    }
    tw_tally_cursor_free(&cursor);
    return step == TW_STEP_END ? tw_checkpoints_finish(totals, run.end_ns, err) : TW_NO_BLOCK;
}

static bool finish_cpus(struct meter *meter, int64_t end_ns, struct tw_buffer *out,
                        struct tw_error *err)
{
    struct tw_checkpoints_builder totals = { .store = meter->build.store };
    size_t count = 0;
    bool ok = true;

    for (size_t i = 0; i < meter->cpus.count; i++)
        count += meter->cpus.items[i].has_switched;
    tw_buffer_add_varint(out, count);
    for (size_t i = 0; ok && i < meter->cpus.count; i++) {
        struct cpu *cpu = &meter->cpus.items[i];

        if (!cpu->has_switched)
            continue;
        credit(meter, i, cpu->current, end_ns);
        tw_block_id runs = tw_tally_finish(&meter->writer, &cpu->runs, TW_TALLY_STRETCHES);
        tw_block_id totals_root = write_totals(meter, runs, &totals, err);

        ok = totals_root;
        tw_buffer_add_varint(out, i);
        tw_buffer_add_varint(out, runs);
        tw_buffer_add_varint(out, totals_root);
        tw_buffer_add_varint(out,
                             tw_tally_finish(&meter->writer, &cpu->doubles, TW_TALLY_STRETCHES));
        close_busy(meter, cpu);
        tw_buffer_add_varint(out, tw_tally_finish(&meter->writer, &cpu->busy, TW_TALLY_STRETCHES));
    }
    tw_checkpoints_builder_free(&totals);
    return ok;
}

bool tw_meter_finish(void *builder, struct tw_range span, struct tw_error *err)
{
    struct meter *meter = builder;
    struct tw_buffer out = { 0 };

    tw_buffer_add_signed(&out, span.start_ns);
    tw_buffer_add_signed(&out, span.end_ns);
    bool ok = finish_cpus(meter, span.end_ns, &out, err);

    tw_buffer_add_varint(&out, meter->threads.count);
    for (size_t i = 0; ok && i < meter->threads.count; i++)
        tw_buffer_add_varint(
            &out, tw_tally_finish(&meter->writer, &meter->threads.items[i], TW_TALLY_STRETCHES));
    ok = ok && tw_tally_writer_check(&meter->writer, err) &&
         tw_store_put(meter->build.store, TW_USAGE_PART, &out, err);
    tw_buffer_free(&out);
    return ok;
}
