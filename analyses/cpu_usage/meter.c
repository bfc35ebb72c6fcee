#include "analyses/cpu_usage/meter.h"

#include "analyses/kernel/cpu_record.h"
#include "storage/summaries/checkpoints.h"
#include "storage/summaries/prefix_sums.h"

#define NOT_SEEN INT64_MAX

struct cpu {
    struct tw_cpu_record record;
    int64_t since_ns; /* When its run began; while none is known, its first event or NOT_SEEN. */
    bool is_busy;     /* A thread other than idle is being credited. */
    bool has_events;
    bool is_listed; /* In `seen_cpus`. */
    struct tw_prefix_sums_builder runs, busy;
    struct tw_prefix_sums_item open_busy; /* The latest stretch, which the next run may lengthen. */
};

struct meter {
    struct tw_build build;
    struct tw_prefix_sums_writer writer;
    TW_ARRAY(struct cpu) cpus;                       /* By CPU number. */
    TW_ARRAY(struct tw_prefix_sums_builder) threads; /* By thread number. */
    TW_ARRAY(int16_t) places;    /* By thread number: the CPU that it is busy on, plus one. */
    TW_ARRAY(int16_t) seen_cpus; /* Those with events since the last loss on all CPUs. */
    int64_t start_ns;
    bool has_start, has_switches;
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
        tw_prefix_sums_free(&meter->writer, &meter->cpus.items[i].runs);
        tw_prefix_sums_free(&meter->writer, &meter->cpus.items[i].busy);
    }
    for (size_t i = 0; i < meter->threads.count; i++)
        tw_prefix_sums_free(&meter->writer, &meter->threads.items[i]);
    tw_prefix_sums_writer_free(&meter->writer);
    free(meter->cpus.items);
    free(meter->threads.items);
    free(meter->places.items);
    free(meter->seen_cpus.items);
    free(meter);
}

static void close_busy(struct meter *meter, struct cpu *cpu)
{
    if (cpu->open_busy.amount)
        tw_prefix_sums_add(&meter->writer, &cpu->busy, cpu->open_busy);
    cpu->open_busy.amount = 0;
}

/* Credits a CPU's thread with the time until `end_ns`, and no more. */
static inline void end_run(struct meter *meter, struct cpu *cpu, int64_t end_ns)
{
    tw_thread_number number = cpu->record.current;

    if (!cpu->is_busy)
        return;
    cpu->is_busy = false;
    meter->places.items[number] = 0;
    if (!meter->has_switches || end_ns <= cpu->since_ns)
        return;
    if (!tw_array_extend(&meter->threads, (size_t)number + 1)) {
        tw_fail_memory(&meter->writer.err);
        return;
    }
    struct tw_prefix_sums_builder *thread = &meter->threads.items[number];
    /* A run that is known only by its last switch cannot have begun before the one elsewhere ended.
     */
    int64_t start_ns =
        thread->count || thread->last_page ? TW_MAX(cpu->since_ns, thread->end_ns) : cpu->since_ns;
    struct tw_prefix_sums_item run = { end_ns, end_ns - start_ns, number };

    if (run.amount <= 0)
        return;
    tw_prefix_sums_add(&meter->writer, &cpu->runs, run);
    if (start_ns != cpu->open_busy.end_ns)
        close_busy(meter, cpu);
    cpu->open_busy.end_ns = end_ns;
    cpu->open_busy.amount += run.amount;
    run.tag = (uint32_t)(cpu - meter->cpus.items);
    tw_prefix_sums_add(&meter->writer, thread, run);
}

static void vacate(struct meter *meter, struct cpu *cpu)
{
    end_run(meter, cpu, cpu->record.seen_ns);
    cpu->record.current = 0;
    cpu->since_ns = NOT_SEEN;
}

TW_RARE static void leave_old_cpu(struct meter *meter, const struct tw_feed *feed,
                                  const struct tw_event *event, tw_thread_number number)
{
    int16_t old = (int16_t)(meter->places.items[number] - 1);

    if (tw_switch_follows(feed, event, old, number))
        end_run(meter, &meter->cpus.items[old], event->ts_ns);
    else
        vacate(meter, &meter->cpus.items[old]);
}

static inline void begin_run(struct meter *meter, const struct tw_feed *feed,
                             const struct tw_event *event, tw_thread_number number, int64_t tid)
{
    struct cpu *cpu = &meter->cpus.items[event->cpu];

    if (TW_UNLIKELY(meter->places.items[number]))
        leave_old_cpu(meter, feed, event, number);
    cpu->record.current = number;
    cpu->is_busy = (number != 0) & (tid != 0);
    meter->places.items[number] = (int16_t)(cpu->is_busy * (event->cpu + 1));
}

/* Where events name no thread, as LTTng's, a switch tells who has run since the CPU's first. */
TW_RARE static void on_stranger(struct meter *meter, const struct tw_feed *feed,
                                const struct tw_event *event, tw_thread_number number)
{
    struct cpu *cpu = &meter->cpus.items[event->cpu];
    bool is_switch = event->kind == TW_EVENT_SWITCH;

    if (cpu->record.current || !is_switch)
        vacate(meter, cpu);
    begin_run(meter, feed, event, number, is_switch ? event->sched_switch.prev_tid : event->tid);
}

TW_RARE static void on_loss(struct meter *meter, int16_t cpu)
{
    if ((size_t)cpu < meter->cpus.count)
        vacate(meter, &meter->cpus.items[cpu]);
    while (cpu == TW_NO_CPU && meter->seen_cpus.count) {
        struct cpu *each = &meter->cpus.items[meter->seen_cpus.items[--meter->seen_cpus.count]];

        vacate(meter, each);
        each->is_listed = false;
    }
}

TW_RARE static bool list_cpu(struct meter *meter, int16_t number)
{
    if (!tw_array_extend(&meter->cpus, (size_t)number + 1) ||
        !tw_array_push(&meter->seen_cpus, number))
        return tw_fail_memory(&meter->writer.err);
    struct cpu *cpu = &meter->cpus.items[number];

    cpu->has_events = cpu->is_listed = true;
    cpu->since_ns = NOT_SEEN;
    return true;
}

static inline void follow(struct meter *meter, const struct tw_feed *feed,
                          const struct tw_event *event, const struct tw_actors *actors)
{
    if (TW_UNLIKELY(event->flags & (TW_EVENT_DERIVED | TW_EVENT_LOCAL_TID))) {
        if (tw_is_kernel_loss(event))
            on_loss(meter, event->cpu);
        if (event->kind != TW_EVENT_SWITCH ||
            event->flags & (TW_EVENT_UNTIMED | TW_EVENT_LOCAL_TID))
            return;
    }
    if (TW_UNLIKELY((size_t)event->cpu >= meter->cpus.count ||
                    !meter->cpus.items[event->cpu].is_listed) &&
        (event->cpu == TW_NO_CPU || !list_cpu(meter, event->cpu)))
        return;
    struct cpu *cpu = &meter->cpus.items[event->cpu];
    tw_thread_number stranger = tw_cpu_record_stranger(&cpu->record, event, actors);

    if (TW_UNLIKELY(stranger)) {
        if (!tw_cpu_record_believes(&cpu->record, event, stranger))
            return;
        on_stranger(meter, feed, event, stranger);
    }
    cpu->record.seen_ns = event->ts_ns;
    cpu->since_ns = TW_MIN(cpu->since_ns, event->ts_ns);
    if (event->kind != TW_EVENT_SWITCH)
        return;
    meter->has_switches = true;
    tw_cpu_record_switch(&cpu->record, event, actors);
    end_run(meter, cpu, event->ts_ns);
    begin_run(meter, feed, event, actors->other, event->sched_switch.next_tid);
    cpu->since_ns = event->ts_ns;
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
    /* Programs' own traces have nothing for it. */
    if (!meter->cpus.count && !(feed->kinds & TW_KERNEL_KINDS))
        return true;
    if (!tw_array_extend(&meter->places, meter->build.processes->threads.count + 1))
        return tw_fail_memory(err);
    for (size_t at = 0; at < count; at++)
        follow(meter, feed, &events[at], &feed->actors[at]);
    tw_prefix_sums_spill(&meter->writer, meter->threads.items, meter->threads.count);
    return tw_prefix_sums_writer_check(&meter->writer, err);
}

/* Reading the runs back, one CPU at a time, needs one total for each thread. Adding them up as they
 * come would need one for each pair of a thread and a CPU. */
static tw_block_id write_totals(const struct meter *meter, tw_block_id runs,
                                struct tw_checkpoints_builder *totals, struct tw_error *err)
{
    struct tw_prefix_sums_cursor cursor = { 0 };
    struct tw_prefix_sums_item run = { .end_ns = meter->start_ns };
    uint64_t sum;
    bool ok = tw_prefix_sums_open(&cursor, (struct tw_cached_store){ meter->build.store, 0 }, runs,
                                  err) &&
              tw_prefix_sums_seek(&cursor, meter->start_ns, &sum, err);
    enum tw_step step = TW_STEP_FAILED;

    tw_checkpoints_begin(totals, meter->start_ns);
    while (ok && (step = tw_prefix_sums_next(&cursor, &run, err)) == TW_STEP_ITEM) {
        tw_checkpoints_add(totals, run.tag, run.amount, 1);
        if (tw_checkpoints_are_due(totals))
            ok = tw_go_on(meter->build.cancel, err) && tw_checkpoints_note(totals, run.end_ns, err);
    }
    tw_prefix_sums_cursor_free(&cursor);
    return step == TW_STEP_END ? tw_checkpoints_finish(totals, run.end_ns, err) : TW_NO_BLOCK;
}

static bool finish_cpus(struct meter *meter, int64_t end_ns, struct tw_buffer *out,
                        struct tw_error *err)
{
    struct tw_checkpoints_builder totals = { .store = meter->build.store };
    size_t count = 0;
    bool ok = true;

    for (size_t i = 0; i < meter->cpus.count; i++)
        count += meter->has_switches && meter->cpus.items[i].has_events;
    tw_buffer_add_varint(out, count);
    for (size_t i = 0; ok && i < meter->cpus.count; i++) {
        struct cpu *cpu = &meter->cpus.items[i];

        if (!meter->has_switches || !cpu->has_events)
            continue;
        end_run(meter, cpu, end_ns);
        tw_block_id runs =
            tw_prefix_sums_finish(&meter->writer, &cpu->runs, TW_PREFIX_SUMS_STRETCHES);
        tw_block_id totals_root = write_totals(meter, runs, &totals, err);

        ok = totals_root;
        tw_buffer_add_varint(out, i);
        tw_buffer_add_varint(out, runs);
        tw_buffer_add_varint(out, totals_root);
        close_busy(meter, cpu);
        tw_buffer_add_varint(
            out, tw_prefix_sums_finish(&meter->writer, &cpu->busy, TW_PREFIX_SUMS_STRETCHES));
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
        tw_buffer_add_varint(&out, tw_prefix_sums_finish(&meter->writer, &meter->threads.items[i],
                                                         TW_PREFIX_SUMS_STRETCHES));
    ok = ok && tw_prefix_sums_writer_check(&meter->writer, err) &&
         tw_store_put(meter->build.store, TW_USAGE_PART, &out, err);
    tw_buffer_free(&out);
    return ok;
}
