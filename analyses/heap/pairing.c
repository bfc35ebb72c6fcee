#include "analyses/heap/pairing.h"

#include "analyses/heap/analysis.h"
#include "base/map.h"

#define RUN_BYTES TW_MIB(8)
#define NEVER INT64_MAX

enum { RECENT_BITS = 14, CLASH_RARITY = 100 };

struct tw_live_address {
    uint64_t address;
    tw_thread_number thread;
};

/* What is sorted back by time: an allocation, and again with negative bytes if it is freed. */
struct change {
    struct tw_heap_call call;
    int64_t freed_ns;
};

struct allocation {
    struct tw_heap_call call;
    uint64_t order;
    bool is_live;
};

struct matcher {
    const struct tw_build *build;
    bool is_one_process; /* Of the threads whose process the trace does not tell. */
    struct tw_record_sorter *by_time;
    TW_ARRAY(struct allocation)
    held;                 /* The last of one address, in each process that has used it. */
    struct tw_map places; /* By process: the place in `held`, plus one. */
};

void tw_heap_pairing_free(struct tw_heap_pairing *pairing)
{
    tw_record_sorter_destroy(pairing->by_address);
    free(pairing->recent);
}

static void count_clashes(struct tw_heap_pairing *pairing, uint64_t address,
                          const struct tw_heap_call *call)
{
    struct tw_live_address *live = &pairing->recent[address * TW_HASH_STABLE >> (64 - RECENT_BITS)];

    if (call->function == TW_HEAP_FREE) {
        live->address = live->address == address ? 0 : live->address;
        return;
    }
    pairing->allocations++;
    pairing->clashes += live->address == address && live->thread != call->thread;
    *live = (struct tw_live_address){ address, call->thread };
}

bool tw_heap_pairing_add(struct tw_heap_pairing *pairing, const struct tw_build *build,
                         uint64_t address, const struct tw_heap_call *call, struct tw_error *err)
{
    if (!pairing->calls) {
        pairing->by_address = tw_record_sorter_create(build->scratch_folder, RUN_BYTES, err);
        pairing->recent = tw_alloc(1 << RECENT_BITS, sizeof *pairing->recent, err);
        if (!pairing->by_address || !pairing->recent)
            return false;
    }
    count_clashes(pairing, address, call);
    return tw_record_sorter_add(pairing->by_address,
                                (struct tw_sort_key){ address, pairing->calls++ },
                                (struct tw_str){ (const char *)call, sizeof *call }, err);
}

static bool add_change(struct matcher *matcher, uint64_t order, const struct change *change,
                       struct tw_error *err)
{
    return tw_record_sorter_add(
        matcher->by_time, (struct tw_sort_key){ order, change->call.function != TW_HEAP_FREE },
        (struct tw_str){ (const char *)change, sizeof *change }, err);
}

/* What a thread frees of another's is taken from that other's usage. */
static bool end_allocation(struct matcher *matcher, struct allocation *allocation, int64_t ts_ns,
                           uint64_t order, struct tw_error *err)
{
    const struct tw_heap_call made = allocation->call;
    const struct change freeing = { { ts_ns, -made.bytes, made.thread, TW_HEAP_FREE } };

    if (!allocation->is_live)
        return true;
    allocation->is_live = false;
    return add_change(matcher, allocation->order, &(struct change){ made, ts_ns }, err) &&
           (ts_ns == NEVER || add_change(matcher, order, &freeing, err));
}

static bool end_address(struct matcher *matcher, struct tw_error *err)
{
    for (size_t i = 0; i < matcher->held.count; i++) {
        if (!end_allocation(matcher, &matcher->held.items[i], NEVER, 0, err))
            return false;
    }
    matcher->held.count = 0;
    tw_map_clear(&matcher->places);
    return true;
}

/* A number for the thread's process; for one that is not known, above all of those. */
static uint64_t address_space(const struct matcher *matcher, tw_thread_number thread)
{
    const struct tw_processes *model = matcher->build->processes;
    const struct tw_process *process = thread ? tw_process_of(model, thread) : NULL;

    if (process && !process->assumed && (process->pid.number != TW_NO_ID || process->pid.text))
        return tw_thread_at(model, thread)->process;
    return (uint64_t)UINT32_MAX + (matcher->is_one_process ? 0 : thread);
}

/* An allocation of an address that is live ends the one before, whose free was lost. */
static bool match_call(struct matcher *matcher, const struct tw_heap_call *call, uint64_t order,
                       struct tw_error *err)
{
    const uint64_t process = address_space(matcher, call->thread);
    uint32_t place = tw_map_get(&matcher->places, process, 0);

    if (!place) {
        place = (uint32_t)matcher->held.count + 1;
        if (!tw_array_extend(&matcher->held, place) ||
            !tw_map_put(&matcher->places, process, 0, place))
            return tw_fail_memory(err);
    }
    struct allocation *held = &matcher->held.items[place - 1];

    if (!end_allocation(matcher, held, call->ts_ns, order, err))
        return false;
    *held = (struct allocation){ *call, order, call->function != TW_HEAP_FREE };
    return true;
}

static bool match_all(struct matcher *matcher, struct tw_record_sorter *by_address,
                      struct tw_error *err)
{
    struct tw_sorted_record record;
    struct tw_heap_call call;
    uint64_t address = 0;
    enum tw_step step;

    while ((step = tw_record_sorter_next(by_address, &record, err)) == TW_STEP_ITEM) {
        memcpy(&call, record.bytes.data, sizeof call);
        if (!tw_go_on(matcher->build->cancel, err) ||
            (record.key.high != address && !end_address(matcher, err)) ||
            !match_call(matcher, &call, record.key.low, err))
            return false;
        address = record.key.high;
    }
    return step == TW_STEP_END && end_address(matcher, err);
}

struct writer {
    const struct tw_build *build;
    struct tw_usage_builder usage;
    struct tw_segment_log_builder logs[TW_HEAP_LOGS];
};

static bool write_change(struct writer *writer, const struct change *change, struct tw_error *err)
{
    static const char *const functions[TW_HEAP_FREE] = { "malloc", "calloc", "realloc", "memalign",
                                                         "posix_memalign" };
    const struct tw_heap_call *call = &change->call;
    const bool is_kept = change->freed_ns == NEVER;
    struct tw_segment_log_builder *log = &writer->logs[is_kept ? TW_HEAP_KEPT : TW_HEAP_FREED];

    if (!tw_go_on(writer->build->cancel, err) ||
        !tw_usage_add(&writer->usage, writer->build, call->thread, call->ts_ns, call->bytes, err))
        return false;
    if (call->function >= TW_HEAP_FREE)
        return true;
    const struct tw_segment_key key = { tw_str_of(functions[call->function]) };
    const struct tw_segment segment = { call->ts_ns, is_kept ? call->ts_ns : change->freed_ns,
                                        tw_segment_log_key(log, &key), call->thread, call->bytes };

    return tw_segment_log_add(log, writer->build, &segment, err);
}

/* `by_time` may be NULL. */
static bool write_all(const struct tw_build *build, struct tw_record_sorter *by_time,
                      struct tw_range span, struct tw_error *err)
{
    struct writer writer = { build };
    struct tw_sorted_record record;
    struct change change;
    enum tw_step step = TW_STEP_END;
    bool ok = true;

    while (ok && by_time && (step = tw_record_sorter_next(by_time, &record, err)) == TW_STEP_ITEM) {
        memcpy(&change, record.bytes.data, sizeof change);
        ok = write_change(&writer, &change, err);
    }
    ok = ok && step == TW_STEP_END && tw_usage_finish(&writer.usage, build, span, err);
    for (size_t i = 0; i < TW_HEAP_LOGS; i++) {
        ok = ok && tw_segment_log_finish(&writer.logs[i], build, TW_HEAP_PARTS[i], err);
        tw_segment_log_builder_free(&writer.logs[i]);
    }
    tw_usage_builder_free(&writer.usage);
    return ok;
}

/* Addresses are unique only within a process, and a trace may give just the threads. Those of one
 * process hardly ever seem to hold an address at the same time. */
bool tw_heap_pairing_finish(struct tw_heap_pairing *pairing, const struct tw_build *build,
                            struct tw_range span, struct tw_error *err)
{
    struct matcher matcher = { build, pairing->clashes <= pairing->allocations / CLASH_RARITY };

    if (!pairing->calls)
        return write_all(build, NULL, span, err);
    matcher.by_time = tw_record_sorter_create(build->scratch_folder, RUN_BYTES, err);
    bool ok = matcher.by_time && match_all(&matcher, pairing->by_address, err);

    tw_record_sorter_destroy(pairing->by_address);
    pairing->by_address = NULL;
    ok = ok && write_all(build, matcher.by_time, span, err);
    tw_record_sorter_destroy(matcher.by_time);
    free(matcher.held.items);
    tw_map_free(&matcher.places);
    return ok;
}
