#include "analyses/latency/waits.h"

#include "analyses/common/causes/outliers.h"
#include "analyses/kernel/analysis.h"
#include "storage/events/events.h"

enum { MOST_WAITS = 4096, BLOCK_SHARE = 8, FEWEST_BLOCKS = 4 };

static void keep_longest(tw_wait_list *waits)
{
    tw_array_sort(waits, tw_by_falling_length);
    waits->count = TW_MIN(waits->count, MOST_WAITS);
}

bool tw_waits_add(tw_wait_list *waits, struct tw_wait wait)
{
    if (waits->count == (size_t)4 * MOST_WAITS)
        keep_longest(waits);
    return tw_array_push(waits, wait);
}

static int by_start(const void *left, const void *right)
{
    const struct tw_wait *a = left;
    const struct tw_wait *b = right;

    return a->times.start_ns != b->times.start_ns ? TW_COMPARE(a->times.start_ns, b->times.start_ns)
                                                  : TW_COMPARE(a->thread, b->thread);
}

static int by_end_time(const void *left, const void *right)
{
    const struct tw_wait *a = left;
    const struct tw_wait *b = right;

    return a->times.end_ns != b->times.end_ns ? TW_COMPARE(a->times.end_ns, b->times.end_ns)
                                              : by_start(a, b);
}

bool tw_waits_narrow(tw_wait_list *waits, const struct tw_event_index *events, bool by_end,
                     struct tw_error *err)
{
    bool *is_read = tw_alloc(events->blocks.count + 1, sizeof *is_read, err);
    size_t blocks_left = TW_MAX(events->blocks.count / BLOCK_SHARE, FEWEST_BLOCKS);
    size_t kept = 0;

    if (!is_read)
        return false;
    keep_longest(waits);
    for (size_t i = 0; i < waits->count; i++) {
        const struct tw_range times = waits->items[i].times;
        size_t block = tw_event_index_block_at(events, by_end ? times.end_ns : times.start_ns);

        if (!is_read[block] && blocks_left) {
            is_read[block] = true;
            blocks_left--;
        }
        if (is_read[block])
            waits->items[kept++] = waits->items[i];
    }
    waits->count = kept;
    tw_array_sort(waits, by_end ? by_end_time : by_start);
    free(is_read);
    return true;
}

static bool has_threads(const struct tw_kernel_result *kernel)
{
    return kernel->thread_attrs.count > 0;
}

/* strace shows system calls, but no thread's states. */
static bool applies(const void *result)
{
    const struct tw_kernel_result *kernel = result;

    return has_threads(kernel) || tw_latencies_syscalls(&kernel->latencies).longest_ns > 0;
}

static bool find(const struct tw_finding_search *search, struct tw_error *err)
{
    return (!has_threads(search->result) || tw_find_cpu_waits(search, err)) &&
           tw_find_lock_waits(search, err);
}

const struct tw_analysis_class tw_waits_analysis = {
    .id = "waits",
    .sources = { &tw_kernel_analysis },
    .findings = &(const struct tw_finder){ .applies = applies, .find = find },
};
