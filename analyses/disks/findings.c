/* Finds requests that a disk took far too long over. A healthy rotating disk needs tens of
 * milliseconds for some, so the bar is higher than for calls. */
#include "analyses/common/causes/finder.h"
#include "analyses/common/causes/thread_name.h"
#include "analyses/disks/analysis.h"

#define LEAST_NS INT64_C(100000000)
#define ALWAYS_SLOW_NS INT64_C(1000000000)

enum {
    NS_PER_BYTE = 100, /* Each request is allowed this much more: 10 MB a second. */
    FACTOR = 10,       /* A slow one lasts this many times the mean of the quick ones of its key. */
    FEWEST_QUICK = 7,
    MOST_SLOW = 1 << 16,
};

struct slow_request {
    struct tw_segment segment;
    int64_t disk, usual_ns; /* The latter is 0 if too few others tell. */
};

struct finder {
    const struct tw_segment_log *log;
    struct tw_sums all;   /* By key. */
    struct tw_sums above; /* The same, of those that last LEAST_NS. */
    TW_ARRAY(struct slow_request) candidates;
};

static int64_t length_of(const struct tw_segment *request)
{
    return request->end_ns - request->start_ns;
}

static int longest_first(const void *left, const void *right)
{
    const struct tw_segment *a = left;
    const struct tw_segment *b = right;

    return length_of(a) != length_of(b) ? TW_COMPARE(length_of(b), length_of(a))
                                        : TW_COMPARE(a->start_ns, b->start_ns);
}

static int by_disk_and_start(const void *left, const void *right)
{
    const struct slow_request *a = left;
    const struct slow_request *b = right;

    if (a->disk != b->disk)
        return TW_COMPARE(a->disk, b->disk);
    return a->segment.start_ns != b->segment.start_ns
               ? TW_COMPARE(a->segment.start_ns, b->segment.start_ns)
               : TW_COMPARE(a->segment.value, b->segment.value);
}

static bool take_long(struct tw_segment_scan *scan, const struct tw_segment *requests, size_t count,
                      struct tw_error *err)
{
    struct finder *finder = scan->context;

    for (const struct tw_segment *request = requests; request < requests + count; request++) {
        const int64_t *numbers = tw_segment_key_of(finder->log, request)->numbers;

        /* Discards and commands to the drive may take any time. */
        if (length_of(request) < LEAST_NS || numbers[TW_REQUEST_OPERATION] > TW_DISK_FLUSH)
            continue;
        tw_sums_add_one(&finder->above, request->key,
                        (struct tw_range){ request->start_ns, request->end_ns });
        if (finder->candidates.count == MOST_SLOW) {
            tw_array_sort(&finder->candidates, longest_first);
            finder->candidates.count /= 2;
        }
        if (finder->above.failed ||
            !tw_array_push(&finder->candidates,
                           (struct slow_request){ *request, numbers[TW_REQUEST_DISK] }))
            return tw_fail_memory(err);
    }
    return true;
}

/* Sets `usual_ns`. */
static bool is_slow(const struct finder *finder, struct slow_request *request)
{
    const struct tw_sum *all = tw_sums_find(&finder->all, request->segment.key);
    const struct tw_sum *above = tw_sums_find(&finder->above, request->segment.key);
    const int64_t quick = all ? all->count - above->count : 0;
    const int64_t beyond_ns =
        length_of(&request->segment) - tw_request_bytes(&request->segment) * NS_PER_BYTE;

    /* Where most are long, that is how fast the disk is, or how deep its queue. */
    if (quick >= FEWEST_QUICK && quick >= above->count)
        request->usual_ns = TW_MAX((all->total_ns - above->total_ns) / quick, 1);
    return beyond_ns >= ALWAYS_SLOW_NS ||
           (request->usual_ns && beyond_ns >= LEAST_NS && beyond_ns / FACTOR >= request->usual_ns);
}

/* Slow requests of one disk that overlap. */
struct stall {
    const struct slow_request *longest;
    struct tw_range times;
    size_t count;
};

static bool report(const struct tw_finding_search *search, const struct stall *stall,
                   struct tw_error *err)
{
    const struct tw_disks *disks = search->result;
    const struct tw_segment *request = &stall->longest->segment;
    const struct tw_segment_key *key =
        tw_segment_key_of(&disks->logs[TW_REQUESTS_COMPLETED], request);
    const struct tw_str disk = tw_disk_name(disks, stall->longest->disk);
    const tw_thread_number thread = tw_stored_thread(disks->processes, request->owner);
    struct tw_buffer title = { 0 };

    if (stall->times.end_ns < search->range.start_ns ||
        stall->times.start_ns > search->range.end_ns)
        return true;
    tw_buffer_printf(&title, "Disk %s took %s", disk.data,
                     tw_label_duration((double)length_of(request)).text);
    if (stall->longest->usual_ns)
        tw_buffer_printf(&title, " instead of the usual %s",
                         tw_label_duration((double)stall->longest->usual_ns).text);
    tw_buffer_printf(&title, " to %s", tw_disk_operation_name(key->numbers[TW_REQUEST_OPERATION]));
    if (tw_request_bytes(request))
        tw_buffer_printf(&title, " %s",
                         tw_label_weight((double)tw_request_bytes(request), TW_UNIT_BYTES).text);
    if (thread) {
        tw_buffer_add_str(&title, TW_STR(" for "));
        tw_add_thread_name(&title, disks->processes, thread);
    }
    if (stall->count > 1)
        tw_buffer_printf(&title, ", the longest of %zu slow requests at once", stall->count);
    tw_findings_add(search,
                    &(struct tw_finding){ .kind = "slow_disk_request",
                                          .cost_ns = stall->times.end_ns - stall->times.start_ns -
                                                     stall->longest->usual_ns,
                                          .place = tw_thread_place(search->trace, thread),
                                          .range = stall->times,
                                          .group = disk,
                                          .fields = { { "disk", tw_cell_text(disk) } } },
                    "%.*s", TW_STR_ARG(tw_buffer_str(&title)));
    bool ok = tw_buffer_check(&title, err);

    tw_buffer_free(&title);
    return ok;
}

static bool report_stalls(const struct tw_finding_search *search, struct finder *finder,
                          struct tw_error *err)
{
    struct stall stall = { 0 };

    tw_array_sort(&finder->candidates, by_disk_and_start);
    for (size_t i = 0; i < finder->candidates.count; i++) {
        struct slow_request *request = &finder->candidates.items[i];

        if (!is_slow(finder, request))
            continue;
        if (!stall.longest || stall.longest->disk != request->disk ||
            stall.times.end_ns <= request->segment.start_ns) {
            if (stall.longest && !report(search, &stall, err))
                return false;
            stall = (struct stall){ request, { request->segment.start_ns, INT64_MIN } };
        }
        stall.count++;
        stall.times.end_ns = TW_MAX(stall.times.end_ns, request->segment.end_ns);
        if (length_of(&request->segment) > length_of(&stall.longest->segment))
            stall.longest = request;
    }
    return !stall.longest || report(search, &stall, err);
}

static bool applies(const void *disks)
{
    return ((const struct tw_disks *)disks)->logs[TW_REQUESTS_COMPLETED].index.lists.longest_ns >=
           LEAST_NS;
}

/* What is usual is taken from the whole trace, whatever the range. */
static bool find(const struct tw_finding_search *search, struct tw_error *err)
{
    struct finder finder = {
        &((const struct tw_disks *)search->result)->logs[TW_REQUESTS_COMPLETED]
    };
    const struct tw_segment_index *index = &finder.log->index;
    struct tw_segment_scan scan = { TW_ALL_TIME, INT64_MIN, search->cancel, take_long, &finder };
    bool ok = tw_segment_index_sum(index, TW_ALL_TIME, search->cancel, &finder.all, err) &&
              tw_segment_list_set_scan(&index->lists, &scan, err) &&
              report_stalls(search, &finder, err);

    tw_sums_free(&finder.all);
    tw_sums_free(&finder.above);
    free(finder.candidates.items);
    return ok;
}

const struct tw_finder tw_disk_finder = { .applies = applies, .find = find };
