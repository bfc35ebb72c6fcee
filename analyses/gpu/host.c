#include "analyses/gpu/host.h"

#include "analyses/common/causes/main_cause.h"
#include "analyses/engine/engine.h"

enum { MAX_DEPTH = 256 };

struct tw_host *tw_host_create(struct tw_index *index, struct tw_error *err)
{
    const struct tw_gpu *gpu = tw_index_result(index, &tw_gpu_analysis, err);
    const struct tw_recorded_stacks *stacks =
        gpu ? tw_index_result(index, &tw_callstack_analysis, err) : NULL;
    struct tw_host *host = stacks ? tw_alloc(1, sizeof *host, err) : NULL;

    if (host) {
        host->gpu = gpu;
        host->stacks = stacks;
    }
    return host;
}

void tw_host_destroy(struct tw_host *host)
{
    if (host)
        tw_state_readers_free(&host->readers);
    free(host);
}

static struct tw_str text_of(const struct tw_host *host, tw_name name)
{
    return tw_names_text(tw_state_names(host->stacks->state), name);
}

/* Around a backward pass, the launcher may itself be waiting for another thread. */
static bool find_busy_thread(struct tw_host *host, int64_t ts_ns, tw_thread_number *thread,
                             struct tw_error *err)
{
    const tw_attr row = tw_wait_row(&host->gpu->waits, *thread, TW_WAITS_FOR_THREADS);
    struct tw_interval wait = { 0 };

    if (row && !tw_state_readers_at(&host->readers, host->gpu->state, row, ts_ns, &wait, err))
        return false;
    if (wait.value.type)
        *thread = (tw_thread_number)wait.value.integer;
    return true;
}

bool tw_host_calls_in(struct tw_host *host, const struct tw_device *device,
                      const struct tw_stretch *gap, struct tw_host_calls *calls,
                      struct tw_error *err)
{
    const struct tw_state *state = host->stacks->state;
    const int64_t half_ns = (gap->range.end_ns - gap->range.start_ns) / 2;
    const int64_t middle_ns = gap->range.start_ns + half_ns; /* Any such call is open then. */
    tw_thread_number thread = gap->launcher;
    struct tw_interval call;

    *calls = (struct tw_host_calls){ 0 };
    if (!find_busy_thread(host, middle_ns, &thread, err))
        return false;
    const struct tw_stack *stack = tw_stack_of_thread(host->stacks, thread);
    tw_attr frame = stack && stack->calls ? tw_state_first_child(state, stack->calls) : 0;

    for (size_t depth = 0; frame && depth < MAX_DEPTH; depth++) {
        if (!tw_state_readers_at(&host->readers, state, frame, middle_ns, &call, err))
            return false;
        if (call.value.type != TW_VALUE_STRING ||
            TW_MIN(call.end_ns, gap->range.end_ns) - TW_MAX(call.start_ns, gap->range.start_ns) <=
                half_ns)
            break;
        if ((call.start_ns > device->span.start_ns || call.end_ns < device->span.end_ns) &&
            !tw_str_starts(text_of(host, call.value.string), TW_STR("ProfilerStep#")))
            *calls = (struct tw_host_calls){ calls->inner, call.value.string };
        frame = tw_state_next_sibling(state, frame);
    }
    return true;
}

bool tw_host_calls_equal(const struct tw_host *host_a, struct tw_host_calls a,
                         const struct tw_host *host_b, struct tw_host_calls b)
{
    return tw_str_equal(text_of(host_a, a.inner), text_of(host_b, b.inner)) &&
           tw_str_equal(text_of(host_a, a.outer), text_of(host_b, b.outer));
}

void tw_host_calls_describe(const struct tw_host *host, struct tw_host_calls calls,
                            struct tw_buffer *out)
{
    tw_add_short_name(out, text_of(host, calls.outer));
    if (calls.outer)
        tw_buffer_add_str(out, TW_STR(" > "));
    tw_add_short_name(out, text_of(host, calls.inner));
}

struct tally {
    struct tw_host *host;
    const struct tw_device *device;
    int64_t least_ns;
    const atomic_bool *cancel;
    tw_host_shares *shares;
    struct tw_map places; /* By the calls, plus one. */
};

static bool add_gap(void *context, const struct tw_stretch *gap, struct tw_error *err)
{
    struct tally *tally = context;
    struct tw_host_calls calls;

    if (gap->phase != TW_PHASE_BEFORE_LAUNCH ||
        gap->range.end_ns - gap->range.start_ns < tally->least_ns)
        return true;
    if (!tw_go_on(tally->cancel, err) ||
        !tw_host_calls_in(tally->host, tally->device, gap, &calls, err))
        return false;
    uint32_t place = tw_map_get(&tally->places, calls.outer, calls.inner);

    if (!place) {
        place = (uint32_t)tally->shares->count + 1;
        if (!tw_array_push(tally->shares, (struct tw_host_share){ calls }) ||
            !tw_map_put(&tally->places, calls.outer, calls.inner, place))
            return tw_fail_memory(err);
    }
    tw_stretch_sum_add(&tally->shares->items[place - 1].gaps, gap);
    return true;
}

static int by_falling_time(const void *left, const void *right)
{
    const struct tw_stretch_sum *a = &((const struct tw_host_share *)left)->gaps;
    const struct tw_stretch_sum *b = &((const struct tw_host_share *)right)->gaps;

    return a->total_ns != b->total_ns
               ? TW_COMPARE(b->total_ns, a->total_ns)
               : TW_COMPARE(a->longest.range.start_ns, b->longest.range.start_ns);
}

bool tw_host_shares_of(struct tw_host *host, const struct tw_device *device, struct tw_range range,
                       int64_t least_ns, const atomic_bool *cancel, tw_host_shares *shares,
                       struct tw_error *err)
{
    struct tally tally = { host, device, least_ns, cancel, shares };
    bool ok = tw_timeline_visit(host->gpu->state, device, range, add_gap, &tally, err);

    tw_map_free(&tally.places);
    tw_array_sort(shares, by_falling_time);
    return ok;
}
