/* A wakeup is stored with a place in `woken` as its key, and the waker and its doubts as its owner,
 * and `has_moved` as its value. A system call is stored with `has_left_cpu` as the lowest bit of
 * its owner. */
#include "analyses/kernel/latencies.h"

static const char part[] = "latencies";

bool tw_latencies_begin(struct tw_latencies_builder *builder, struct tw_store *store,
                        struct tw_error *err)
{
    builder->built.store = store;
    for (size_t i = 0; i < TW_LATENCY_LISTS; i++) {
        builder->writers[i] = tw_segment_list_writer_create_plain(store, err);
        if (!builder->writers[i])
            return false;
    }
    return true;
}

void tw_latencies_builder_free(struct tw_latencies_builder *builder)
{
    for (size_t i = 0; i < TW_LATENCY_LISTS; i++)
        tw_segment_list_writer_destroy(builder->writers[i]);
    tw_latencies_free(&builder->built);
    free(builder->syscall_keys.items);
    tw_map_free(&builder->kind_keys);
    tw_map_free(&builder->woken_keys);
}

static void add(struct tw_latencies_builder *builder, enum tw_latency_list list,
                const struct tw_segment *segment)
{
    int64_t *longest_ns = &builder->built.longest_ns[list];

    if (!builder->err.code && tw_segment_list_add(builder->writers[list], segment, &builder->err))
        *longest_ns = TW_MAX(*longest_ns, segment->end_ns - segment->start_ns);
}

/* The key plus one; 0 if memory ran out. */
static uint32_t syscall_key(struct tw_latencies_builder *builder, tw_name name)
{
    if (!tw_array_extend(&builder->syscall_keys, (size_t)name + 1))
        return 0;
    uint32_t *key = &builder->syscall_keys.items[name];

    if (!*key && tw_array_push(&builder->built.syscall_names, name))
        *key = (uint32_t)builder->built.syscall_names.count;
    return *key;
}

void tw_latencies_add_syscall(struct tw_latencies_builder *builder,
                              const struct tw_syscall_record *call)
{
    uint32_t key = syscall_key(builder, call->name);

    if (!key)
        tw_fail_memory(&builder->err);
    add(builder, TW_SEGMENT_LIST_SYSCALLS,
        &(struct tw_segment){ call->times.start_ns, call->times.end_ns, key - 1,
                              call->thread << 1 | call->has_left_cpu, call->result });
}

/* The place in `woken`, plus one; 0 if memory ran out. */
TW_RARE static uint32_t find_woken(struct tw_latencies_builder *builder,
                                   const struct tw_wakeup_record *wakeup)
{
    struct tw_latencies *built = &builder->built;
    uint64_t priority = (uint64_t)wakeup->kind.priority;
    uint32_t kind = tw_map_get(&builder->kind_keys, wakeup->kind.name, priority);

    if (!kind) {
        kind = (uint32_t)built->wakeup_kinds.count + 1;
        if (!tw_array_push(&built->wakeup_kinds, wakeup->kind) ||
            !tw_map_put(&builder->kind_keys, wakeup->kind.name, priority, kind))
            return 0;
    }
    uint32_t place = tw_map_get(&builder->woken_keys, wakeup->woken, kind);

    if (place)
        return place;
    place = (uint32_t)built->woken.count + 1;
    return tw_array_push(&built->woken, (struct tw_woken){ wakeup->woken, kind - 1 }) &&
                   tw_map_put(&builder->woken_keys, wakeup->woken, kind, place)
               ? place
               : 0;
}

void tw_latencies_add_wakeup(struct tw_latencies_builder *builder,
                             const struct tw_wakeup_record *wakeup, struct tw_wakeup_hint *hint)
{
    if (!hint->place || hint->name != wakeup->kind.name || hint->priority != wakeup->kind.priority)
        *hint = (struct tw_wakeup_hint){ find_woken(builder, wakeup), wakeup->kind.name,
                                         wakeup->kind.priority };
    if (!hint->place)
        tw_fail_memory(&builder->err);
    add(builder, wakeup->waker ? TW_SEGMENT_LIST_THREAD_WAKEUPS : TW_SEGMENT_LIST_OTHER_WAKEUPS,
        &(struct tw_segment){ wakeup->times.start_ns, wakeup->times.end_ns, hint->place - 1,
                              wakeup->waker << TW_DOUBT_BITS | wakeup->doubts, wakeup->has_moved });
}

bool tw_latencies_check(const struct tw_latencies_builder *builder, struct tw_error *err)
{
    if (builder->err.code)
        *err = builder->err;
    return !builder->err.code;
}

static void encode(const struct tw_latencies *latencies, struct tw_buffer *out)
{
    for (size_t i = 0; i < TW_LATENCY_LISTS; i++) {
        tw_segment_list_encode(&latencies->lists[i], out);
        tw_buffer_add_signed(out, latencies->longest_ns[i]);
    }
    tw_buffer_add_varint(out, latencies->syscall_names.count);
    for (size_t i = 0; i < latencies->syscall_names.count; i++)
        tw_buffer_add_varint(out, latencies->syscall_names.items[i]);
    tw_buffer_add_varint(out, latencies->wakeup_kinds.count);
    for (size_t i = 0; i < latencies->wakeup_kinds.count; i++) {
        tw_buffer_add_varint(out, latencies->wakeup_kinds.items[i].name);
        tw_buffer_add_signed(out, latencies->wakeup_kinds.items[i].priority);
    }
    tw_buffer_add_varint(out, latencies->woken.count);
    for (size_t i = 0; i < latencies->woken.count; i++) {
        tw_buffer_add_varint(out, latencies->woken.items[i].thread);
        tw_buffer_add_varint(out, latencies->woken.items[i].kind);
    }
}

static struct tw_range times_of(const struct tw_segment *segment)
{
    return (struct tw_range){ segment->start_ns, segment->end_ns };
}

struct revision {
    struct tw_latencies_builder *builder;
    enum tw_latency_list list;
};

static bool keep_whole(struct tw_segment_scan *scan, const struct tw_segment *segments,
                       size_t count, struct tw_error *err)
{
    const struct revision *revision = scan->context;

    for (const struct tw_segment *each = segments; each < segments + count; each++) {
        bool is_exposed =
            revision->list == TW_SEGMENT_LIST_SYSCALLS ? each->owner & 1 : each->value;

        if (!is_exposed || !tw_evidence_has_gap(revision->builder->built.evidence, times_of(each)))
            add(revision->builder, revision->list, each);
    }
    return tw_latencies_check(revision->builder, err);
}

static const struct tw_segment_list *only_list(const void *list, size_t number)
{
    (void)number;
    return list;
}

/* Writes a finished list again. */
static bool revise(struct tw_latencies_builder *builder, enum tw_latency_list list,
                   const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_latencies *built = &builder->built;
    const struct tw_segment_list_set stored = { .store = built->store,
                                                .list_count = 1,
                                                .stored_key_limit = UINT32_MAX,
                                                .key_limit = UINT32_MAX,
                                                .longest_ns = built->longest_ns[list],
                                                .context = &built->lists[list],
                                                .list = only_list };
    struct revision revision = { builder, list };
    struct tw_segment_scan scan = { TW_ALL_TIME, INT64_MIN, cancel, keep_whole, &revision };

    built->longest_ns[list] = 0;
    return tw_segment_list_set_scan(&stored, &scan, err) &&
           tw_segment_list_finish(builder->writers[list], &built->lists[list], err);
}

bool tw_latencies_finish(struct tw_latencies_builder *builder, const struct tw_evidence *evidence,
                         const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_latencies_check(builder, err);

    for (size_t i = 0; ok && i < TW_LATENCY_LISTS; i++)
        ok = tw_segment_list_finish(builder->writers[i], &builder->built.lists[i], err);
    builder->built.evidence = evidence;
    for (enum tw_latency_list list = 0; ok && evidence && list < TW_LATENCY_LISTS; list++)
        ok = revise(builder, list, cancel, err);
    encode(&builder->built, &bytes);
    ok = ok && tw_store_put(builder->built.store, part, &bytes, err);
    tw_buffer_free(&bytes);
    return ok;
}

/* Reading. */

static bool decode(struct tw_latencies *latencies, struct tw_decoder *in)
{
    for (size_t i = 0; i < TW_LATENCY_LISTS; i++) {
        latencies->lists[i] = tw_segment_list_decode(in);
        latencies->longest_ns[i] = tw_decode_signed(in);
    }
    for (size_t left = tw_decode_count(in); left; left--) {
        if (!tw_array_push(&latencies->syscall_names, tw_decode_below(in, UINT32_MAX)))
            return false;
    }
    for (size_t left = tw_decode_count(in); left; left--) {
        struct tw_wakeup_kind kind = { .name = tw_decode_below(in, UINT32_MAX) };

        kind.priority = tw_decode_signed(in);
        if (!tw_array_push(&latencies->wakeup_kinds, kind))
            return false;
    }
    for (size_t left = tw_decode_count(in); left; left--) {
        struct tw_woken woken = { .thread = tw_decode_below(in, latencies->thread_limit) };

        woken.kind = tw_decode_below(in, latencies->wakeup_kinds.count);
        if (!tw_array_push(&latencies->woken, woken))
            return false;
    }
    return true;
}

bool tw_latencies_open(struct tw_latencies *latencies, struct tw_store *store,
                       const struct tw_evidence *evidence, size_t thread_limit,
                       struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(store, part, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    latencies->store = store;
    latencies->evidence = evidence;
    latencies->thread_limit = thread_limit;
    ok = ok && (decode(latencies, &in) || tw_fail_memory(err)) &&
         tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    return ok;
}

void tw_latencies_free(struct tw_latencies *latencies)
{
    free(latencies->syscall_names.items);
    free(latencies->wakeup_kinds.items);
    free(latencies->woken.items);
}

static const struct tw_segment_list *syscall_list(const void *latencies, size_t number)
{
    return &((const struct tw_latencies *)latencies)->lists[TW_SEGMENT_LIST_SYSCALLS + number];
}

static const struct tw_segment_list *wakeup_list(const void *latencies, size_t number)
{
    return &((const struct tw_latencies *)latencies)
                ->lists[TW_SEGMENT_LIST_THREAD_WAKEUPS + number];
}

static tw_thread_number checked(const struct tw_latencies *latencies, uint32_t thread)
{
    return thread < latencies->thread_limit ? thread : 0;
}

static void translate_syscalls(const void *context, size_t list, struct tw_segment *segments,
                               size_t count)
{
    const struct tw_latencies *latencies = context;

    (void)list;
    for (size_t i = 0; i < count; i++)
        segments[i].owner = checked(latencies, segments[i].owner >> 1);
    for (size_t i = 0; latencies->evidence->compat_spans.count && i < count; i++) {
        if (tw_evidence_is_compat(latencies->evidence, segments[i].owner, segments[i].start_ns))
            segments[i].key += (uint32_t)latencies->syscall_names.count;
    }
}

static void translate_wakeups(const void *context, size_t list, struct tw_segment *segments,
                              size_t count)
{
    const struct tw_latencies *latencies = context;

    (void)list;
    for (struct tw_segment *segment = segments; segment < segments + count; segment++) {
        struct tw_woken woken = latencies->woken.items[segment->key];
        bool is_inferred = tw_evidence_doubts(
            latencies->evidence, segment->owner % (1 << TW_DOUBT_BITS), times_of(segment));

        segment->value = checked(latencies, segment->owner >> TW_DOUBT_BITS) << 1 | is_inferred;
        segment->owner = woken.thread;
        segment->key = woken.kind;
    }
}

struct tw_segment_list_set tw_latencies_syscalls(const struct tw_latencies *latencies)
{
    return (
        struct tw_segment_list_set){ .store = latencies->store,
                                     .list_count = 1,
                                     .stored_key_limit = latencies->syscall_names.count,
                                     .key_limit = latencies->syscall_names.count *
                                                  (latencies->evidence->compat_spans.count ? 2 : 1),
                                     .longest_ns = latencies->longest_ns[TW_SEGMENT_LIST_SYSCALLS],
                                     .context = latencies,
                                     .list = syscall_list,
                                     .translate = translate_syscalls };
}

struct tw_segment_list_set tw_latencies_wakeups(const struct tw_latencies *latencies)
{
    return (struct tw_segment_list_set){ .store = latencies->store,
                                         .list_count = 2,
                                         .stored_key_limit = latencies->woken.count,
                                         .key_limit = latencies->wakeup_kinds.count,
                                         .longest_ns = TW_MAX(
                                             latencies->longest_ns[TW_SEGMENT_LIST_THREAD_WAKEUPS],
                                             latencies->longest_ns[TW_SEGMENT_LIST_OTHER_WAKEUPS]),
                                         .context = latencies,
                                         .list = wakeup_list,
                                         .translate = translate_wakeups };
}

/* A leaf holds more arrows than one cell needs, so at most this many are read over the range. */
enum { MOST_LEAVES = 256 };

struct arrow_search {
    struct tw_range range;
    int64_t cell_ns; /* Unless it is 0, only the first arrow to end in each cell is taken. */
    size_t most;
    tw_arrow_list *found;
};

static int64_t cell_length(struct tw_range range, uint32_t cells)
{
    return tw_add_saturating((range.end_ns - range.start_ns) / cells, 1);
}

/* Moves the scan past the cell that holds `ts_ns`. */
static void skip_cell(struct tw_segment_scan *scan, int64_t ts_ns, int64_t cell_ns)
{
    const struct arrow_search *search = scan->context;
    int64_t next_ns =
        tw_add_saturating(ts_ns, cell_ns - (ts_ns - search->range.start_ns) % cell_ns);

    scan->range.start_ns = TW_MAX(scan->range.start_ns, next_ns);
}

static bool take_arrows(struct tw_segment_scan *scan, const struct tw_segment *segments,
                        size_t count, struct tw_error *err)
{
    const struct arrow_search *search = scan->context;

    for (const struct tw_segment *each = segments; each < segments + count; each++) {
        struct tw_arrow arrow = { each->start_ns, each->end_ns, (uint32_t)each->value,
                                  each->owner };

        if (arrow.end_ns < scan->range.start_ns)
            continue;
        if (!tw_array_push(search->found, arrow))
            return tw_fail_memory(err);
        if (search->found->count == search->most)
            tw_segment_scan_stop(scan);
        else if (search->cell_ns)
            skip_cell(scan, arrow.end_ns, search->cell_ns);
    }
    if (search->cell_ns)
        skip_cell(scan, segments[0].end_ns, cell_length(search->range, MOST_LEAVES));
    return true;
}

bool tw_latencies_arrows(const struct tw_latencies *latencies, struct tw_range range,
                         uint32_t samples, const atomic_bool *cancel, tw_arrow_list *found,
                         struct tw_error *err)
{
    struct tw_segment_list_set lists = tw_latencies_wakeups(latencies);
    struct arrow_search search = { range, 0, (size_t)samples + 1, found };
    struct tw_segment_scan scan = { range, INT64_MIN, cancel, take_arrows, &search };

    lists.list_count = 1;
    if (!tw_segment_list_set_scan(&lists, &scan, err))
        return false;
    if (found->count <= samples)
        return true;
    found->count = 0;
    search.cell_ns = cell_length(range, samples);
    search.most = 2 * (size_t)samples;
    scan.range = range;
    return tw_segment_list_set_scan(&lists, &scan, err);
}
