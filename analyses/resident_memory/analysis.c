/* An event may be about another process than the one that runs, as when pages are reclaimed, or in
 * a fork or an exit. So sizes go by `mm_id`, and any event that is `curr` tells whose that is. */
#include "analyses/resident_memory/analysis.h"

#include <inttypes.h>

#include "analyses/common/subscriber/subscriber.h"
#include "base/map.h"
#include "storage/state/state_builder.h"

enum { MOST_SPACES = 1 << 16 };
enum { FILE_PAGES, ANONYMOUS_PAGES, SWAP_ENTRIES, SHARED_PAGES, KINDS }; /* The kernel's numbers. */
enum { MM, IS_CURRENT, KIND, SIZE };

static const struct {
    const char *name, *printed;
} kinds[KINDS] = { { "file", "MM_FILEPAGES" },
                   { "anon", "MM_ANONPAGES" },
                   { "swap", "MM_SWAPENTS" },
                   { "shmem", "MM_SHMEMPAGES" } };

static const struct tw_topic topic = {
    .names = TW_TRACEPOINT("kmem", "rss_stat") "|rss_stat_throttled",
    .kinds = TW_KIND(TW_EVENT_OTHER),
    .fields = { [MM] = "mm_id", "curr", "member|type", "size" }
};

struct space {
    tw_attr attr, sizes[KINDS];
    tw_thread_number thread;
    uint8_t filled; /* A bit for each kind whose size is above 0. */
};

struct builder {
    struct tw_subscriber subscriber;
    struct tw_state_builder *state;
    TW_ARRAY(struct space) spaces;
    struct tw_map places; /* By key: the place in `spaces`, plus one. */
};

struct change {
    uint64_t key[2];
    tw_thread_number thread; /* 0 unless it runs in that space. */
    int64_t kind, bytes;
};

static bool read_change(const struct builder *builder, const struct tw_match *match,
                        struct change *change)
{
    const tw_thread_number running = tw_subscriber_thread(&builder->subscriber, match);
    struct tw_str text = TW_STR("");
    int64_t is_current = 1;
    int64_t mm;

    tw_match_integer(match, IS_CURRENT, &is_current);
    *change = (struct change){ .thread = is_current ? running : 0, .kind = KINDS };
    if (tw_match_integer(match, MM, &mm)) {
        change->key[0] = (uint64_t)mm;
    } else if (change->thread) { /* Android's kernels had the event before it had an id. */
        change->key[0] = tw_thread_at(builder->subscriber.build.processes, running)->process;
        change->key[1] = change->key[0] ? UINT64_MAX : running;
    } else {
        return false;
    }
    if (!tw_match_integer(match, KIND, &change->kind) && tw_match_text(match, KIND, &text)) {
        for (int kind = 0; kind < KINDS; kind++)
            change->kind = tw_str_equal(text, tw_str_of(kinds[kind].printed)) ? kind : change->kind;
    }
    /* It is printed as "4096B". */
    return (uint64_t)change->kind < KINDS &&
           (tw_match_integer(match, SIZE, &change->bytes) ||
            (tw_match_text(match, SIZE, &text) && tw_str_take_int(&text, &change->bytes))) &&
           change->bytes >= 0;
}

/* The id is a hash of an address, which the kernel uses again after an exit. */
static bool is_reused(const struct tw_processes *model, const struct space *space,
                      tw_thread_number thread, int64_t ts_ns)
{
    const struct tw_thread *owner = tw_thread_at(model, space->thread);

    return thread && owner->process && owner->life.end_ns < ts_ns &&
           owner->tid.number == tw_process_of(model, space->thread)->pid.number &&
           owner->process != tw_thread_at(model, thread)->process;
}

/* A child of vfork() runs in its parent's space for a while, so that goes to the oldest thread. */
static void claim(const struct tw_processes *model, struct space *space, tw_thread_number thread)
{
    if (thread && (!space->thread || tw_thread_at(model, thread)->life.start_ns <
                                         tw_thread_at(model, space->thread)->life.start_ns))
        space->thread = thread;
}

static bool take(void *data, const struct tw_match *match, struct tw_error *err)
{
    struct builder *builder = data;
    const struct tw_build *build = &builder->subscriber.build;
    const int64_t ts_ns = match->event->ts_ns;
    struct change change;

    if (!read_change(builder, match, &change))
        return true;
    uint32_t place = tw_map_get(&builder->places, change.key[0], change.key[1]);

    if (!place ||
        is_reused(build->processes, &builder->spaces.items[place - 1], change.thread, ts_ns)) {
        if (builder->spaces.count == MOST_SPACES) {
            tw_notes_warn(build->notes, TW_WARN_TOO_MANY_SERIES, 1, TW_TIME(ts_ns));
            return true;
        }
        const struct space added = { tw_state_add(builder->state, TW_ROOT_ATTR, TW_NO_NAME) };

        place = (uint32_t)builder->spaces.count + 1;
        if (!tw_array_push(&builder->spaces, added) ||
            !tw_map_put(&builder->places, change.key[0], change.key[1], place))
            return tw_fail_memory(err);
    }
    struct space *space = &builder->spaces.items[place - 1];
    tw_attr *size = &space->sizes[change.kind];

    claim(build->processes, space, change.thread);
    if (!*size)
        *size = tw_state_path(builder->state, space->attr, "%s", kinds[change.kind].name);
    tw_state_set(builder->state, *size, ts_ns, TW_INTEGER(change.bytes), TW_NO_DETAIL);
    space->filled = (space->filled & ~(1U << change.kind)) | !!change.bytes << change.kind;
    /* Only an exit leaves a process without pages. */
    if (!space->filled && space->sizes[ANONYMOUS_PAGES] && space->sizes[FILE_PAGES])
        tw_map_remove(&builder->places, change.key[0], change.key[1]);
    return true;
}

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    static const struct tw_subscriber_class class = { sizeof(struct builder), &topic, 1, 0, take };
    struct builder *builder = tw_subscriber_create(&class, build, err);

    if (!builder)
        return NULL;
    builder->state = tw_state_builder_create(build->store, build->budget, err);
    if (builder->state)
        return builder;
    tw_subscriber_destroy(builder);
    return NULL;
}

/* An exec gives a process another space, which is then "name (7) (2)". */
static void name_spaces(struct builder *builder)
{
    const struct tw_processes *model = builder->subscriber.build.processes;
    struct tw_names *names = tw_state_builder_names(builder->state);
    struct tw_buffer label = { 0 };
    struct tw_map uses = { 0 };

    for (size_t i = 0; i < builder->spaces.count; i++) {
        const struct space *space = &builder->spaces.items[i];
        const struct tw_process *process =
            space->thread ? tw_process_of(model, space->thread) : NULL;

        label.size = 0;
        if (process)
            tw_processes_label(model, process->name, process->pid, &label);
        else
            tw_buffer_add_str(&label, TW_STR("UNKNOWN"));
        const tw_name name = tw_names_intern(names, tw_buffer_str(&label));
        const uint32_t use = tw_map_get(&uses, name, 0) + 1;

        if (use > 1)
            tw_buffer_printf(&label, " (%" PRIu32 ")", use);
        if (!tw_map_put(&uses, name, 0, use) || label.failed)
            tw_state_fail_memory(builder->state);
        tw_state_move(builder->state, space->attr, TW_ROOT_ATTR,
                      tw_names_intern(names, tw_buffer_str(&label)));
        tw_state_describe(builder->state, space->attr, "thread", TW_INTEGER(space->thread));
    }
    tw_buffer_free(&label);
    tw_map_free(&uses);
}

static bool finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;
    const struct tw_build *build = &builder->subscriber.build;

    name_spaces(builder);
    struct tw_state *state =
        tw_state_close(builder->state, span, err) ? tw_state_open(build->store, err) : NULL;
    bool ok = state && tw_peaks_write(build->store, state, NULL, build->cancel, err);

    tw_state_destroy(state);
    return ok;
}

static void discard(void *data)
{
    struct builder *builder = data;

    tw_state_builder_destroy(builder->state);
    tw_map_free(&builder->places);
    free(builder->spaces.items);
    tw_subscriber_destroy(builder);
}

static void close_result(void *data)
{
    struct tw_resident *result = data;

    tw_peaks_destroy(result->peaks);
    tw_state_destroy(result->state);
    free(result);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_resident *result = tw_alloc(1, sizeof *result, err);

    (void)sources;
    if (!result)
        return NULL;
    result->state = tw_state_open(store, err);
    result->peaks = result->state ? tw_peaks_open(store, result->state, err) : NULL;
    if (result->peaks)
        return result;
    close_result(result);
    return NULL;
}

const struct tw_analysis_class tw_resident_memory_analysis = {
    .id = "resident_memory",
    .version = 2,
    .sources = { &tw_processes_analysis },
    .begin = begin,
    .consume = tw_subscriber_consume,
    .finish = finish,
    .discard = discard,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &tw_resident_memory_output, NULL },
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_resident_memory_table, NULL },
};
