/* Finds the calls that took far longer than the others of their method. */
#include "analyses/binder/analysis.h"
#include "analyses/common/causes/finder.h"
#include "analyses/common/causes/outliers.h"
#include "analyses/common/causes/thread_name.h"

typedef TW_ARRAY(struct tw_segment) call_list;

struct finder {
    const struct tw_finding_search *search;
    const struct tw_binder_result *binder;
    int64_t least_ns;
    struct tw_sums sums;
    call_list longest; /* Of the methods that may have outliers. */
    struct tw_buffer client, method;
};

/* Nobody waits for a one-way call. */
static bool is_suspect(const struct finder *finder, uint32_t method)
{
    const struct tw_sum *sum = tw_sums_find(&finder->sums, method);

    return method && sum && !tw_binder_method_at(finder->binder, method)->is_one_way &&
           tw_may_have_outliers(sum, finder->least_ns);
}

static bool take_long(struct tw_segment_scan *scan, const struct tw_segment *calls, size_t count,
                      struct tw_error *err)
{
    struct finder *finder = scan->context;

    for (size_t i = 0; i < count; i++) {
        if (calls[i].end_ns - calls[i].start_ns >= finder->least_ns / TW_OUTLIER_GAP &&
            is_suspect(finder, calls[i].key) && !tw_array_push(&finder->longest, calls[i]))
            return tw_fail_memory(err);
    }
    return true;
}

static int by_method(const void *left, const void *right)
{
    const struct tw_segment *a = left;
    const struct tw_segment *b = right;

    return a->key != b->key ? TW_COMPARE(a->key, b->key) : tw_by_falling_length(a, b);
}

static void report(struct finder *finder, const struct tw_segment *call, int64_t usual_ns)
{
    const struct tw_kernel_result *kernel = finder->binder->kernel;
    const struct tw_range wanted = finder->search->range;
    const struct tw_range times = { call->start_ns, call->end_ns };

    if (times.start_ns > wanted.end_ns || times.end_ns < wanted.start_ns ||
        call->owner >= kernel->processes->threads.count || tw_binder_has_gap(finder->binder, times))
        return;
    finder->client.size = finder->method.size = 0;
    tw_add_thread_name(&finder->client, kernel->processes, call->owner);
    tw_binder_add_method_name(finder->binder, call->key, &finder->method);
    const struct tw_finding finding = { .kind = "slow_binder_call",
                                        .cost_ns = times.end_ns - times.start_ns - usual_ns,
                                        .place =
                                            tw_thread_place(finder->search->trace, call->owner),
                                        .range = times,
                                        .group = tw_buffer_str(&finder->method),
                                        .as_part = TW_STR("in a binder call"),
                                        .wants_cause = true };

    tw_findings_add(finder->search, &finding,
                    "A binder call from %.*s to %.*s took %s instead of the usual %s",
                    TW_STR_ARG(tw_buffer_str(&finder->client)), TW_STR_ARG(finding.group),
                    tw_label_duration((double)(times.end_ns - times.start_ns)).text,
                    tw_label_duration((double)usual_ns).text);
}

static void report_all(struct finder *finder)
{
    const struct tw_segment *calls = finder->longest.items;

    tw_array_sort(&finder->longest, by_method);
    for (size_t first = 0, end = 0; first < finder->longest.count; first = end) {
        int64_t usual_ns = 0;

        while (end < finder->longest.count && calls[end].key == calls[first].key)
            end++;
        size_t count =
            tw_count_outliers(tw_sums_find(&finder->sums, calls[first].key),
                              (struct tw_longest){ &calls[first], end - first, sizeof *calls },
                              finder->least_ns, &usual_ns);

        for (size_t i = 0; i < count; i++)
            report(finder, &calls[first + i], usual_ns);
    }
}

static bool find(const struct tw_finding_search *search, struct tw_error *err)
{
    /* Servers are scheduled at the system's whim, so less than a frame at 60 Hz is only noise. */
    const int64_t frame_ns = 16 * 1000 * 1000;
    const struct tw_binder_result *binder = search->result;
    struct finder finder = { search, binder,
                             TW_MAX(tw_outlier_least_ns(tw_state_span(binder->state)), frame_ns) };
    struct tw_segment_scan scan = { TW_ALL_TIME, INT64_MIN, search->cancel, take_long, &finder };
    bool ok = tw_segment_index_sum(&binder->index, TW_ALL_TIME, search->cancel, &finder.sums, err);
    bool has_suspects = false;

    for (size_t i = 0; i < finder.sums.keys.count; i++)
        has_suspects |= is_suspect(&finder, finder.sums.keys.items[i]);
    ok = ok && (!has_suspects || tw_segment_list_set_scan(&binder->index.lists, &scan, err));
    if (ok)
        report_all(&finder);
    ok = ok && tw_buffer_check(&finder.client, err) && tw_buffer_check(&finder.method, err);
    tw_sums_free(&finder.sums);
    free(finder.longest.items);
    tw_buffer_free(&finder.client);
    tw_buffer_free(&finder.method);
    return ok;
}

const struct tw_finder tw_binder_finder = { .applies = tw_binder_applies, .find = find };
