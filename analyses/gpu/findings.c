/* The ranks of a job run side by side, and mostly share their troubles. So a job gets at most one
 * finding of each kind, and costs are never added up across ranks. */
#include "analyses/gpu/findings.h"

#include <inttypes.h>
#include <math.h>

#include "analyses/gpu/host.h"
#include "analyses/gpu/ranks.h"

/* A finding must cost this long, and this share of a device's time. */
enum { LEAST_COST_NS = 1000000, IDLE_PERCENT = 30, EXPOSED_PERCENT = 15, STRAGGLER_PERCENT = 10 };

enum {
    NAMED_CALL_PERCENT = 20, /* Of the idle time. */
    MOST_GAPS = 2048,        /* Whose calls are looked up: the shortest cannot change the answer. */
};

struct measured {
    size_t trace;
    const struct tw_device *device; /* NULL until one is chosen. */
    struct tw_device_time time;
};

struct job {
    const struct tw_finding_search *search;
    const struct tw_ranks *ranks;
    uint32_t number;
    struct tw_range range; /* On the experiment's axis. */
    struct measured idlest, least_exposed;
    struct measured *by_trace; /* The device of each that communicates the most. */
    size_t device_count, idle_count;
    int64_t longest_ns; /* Of the devices' times. */
    struct tw_buffer title;
};

/* Rounded down, so that nearly all is not called 100%. */
static double percent(int64_t part, int64_t whole)
{
    return floor(100 * (double)part / (double)TW_MAX(whole, 1));
}

static bool matters(int64_t cost_ns, int64_t total_ns, int least_percent)
{
    return cost_ns >= LEAST_COST_NS && percent(cost_ns, total_ns) >= least_percent;
}

static bool is_member(const struct job *job, size_t trace)
{
    return job->ranks->items[trace].gpu && job->ranks->items[trace].job == job->number;
}

static struct tw_range own_range(const struct job *job, size_t trace)
{
    return tw_clock_range_to_own(&job->ranks->items[trace].clock, job->range);
}

static int64_t exposed_ns(const struct measured *measured)
{
    return measured->time.phases[TW_PHASE_COMMUNICATION].total_ns;
}

static void consider(struct job *job, const struct measured *each)
{
    struct measured *of_trace = &job->by_trace[each->trace];

    if (!of_trace->device || each->device->communication_ns > of_trace->device->communication_ns)
        *of_trace = *each;
    job->device_count++;
    job->longest_ns = TW_MAX(job->longest_ns, each->time.total_ns);
    if (matters(each->time.idle_ns, each->time.total_ns, IDLE_PERCENT)) {
        job->idle_count++;
        if (each->time.idle_ns > job->idlest.time.idle_ns)
            job->idlest = *each;
    }
    /* Waiting for a late rank looks like communication, so only what all have counts. */
    if (each->device->communication_ns &&
        (!job->least_exposed.device || exposed_ns(each) < exposed_ns(&job->least_exposed)))
        job->least_exposed = *each;
}

static bool measure(struct job *job, struct tw_error *err)
{
    job->by_trace = tw_alloc(job->ranks->count, sizeof *job->by_trace, err);
    if (!job->by_trace)
        return false;
    for (size_t trace = 0; trace < job->ranks->count; trace++) {
        const struct tw_gpu *gpu = job->ranks->items[trace].gpu;

        for (size_t i = 0; is_member(job, trace) && i < gpu->devices.count; i++) {
            struct measured each = { trace, &gpu->devices.items[i] };

            if (!tw_go_on(job->search->cancel, err) ||
                !tw_timeline_sum(gpu->state, each.device, own_range(job, trace), &each.time, err))
                return false;
            consider(job, &each);
        }
    }
    return true;
}

/* Adds the job's `title` as a finding, which is at `where` in the trace. */
static bool report(struct job *job, size_t trace, struct tw_finding finding,
                   const struct tw_stretch *where, struct tw_error *err)
{
    finding.place = tw_thread_place(&job->search->experiment->traces[trace], where->launcher);
    finding.range = where->range;
    finding.has_rank = job->ranks->items[trace].is_given || tw_rank_has_peers(job->ranks, trace);
    finding.rank = job->ranks->items[trace].number;
    if (!tw_buffer_check(&job->title, err))
        return false;
    tw_findings_add(job->search, &finding, "%.*s", TW_STR_ARG(tw_buffer_str(&job->title)));
    job->title.size = 0;
    return true;
}

static void name_device(struct job *job, const struct measured *measured)
{
    tw_buffer_printf(&job->title, "GPU %" PRId64, measured->device->id);
    if (tw_rank_has_peers(job->ranks, measured->trace))
        tw_buffer_printf(&job->title, " of rank %" PRId32,
                         job->ranks->items[measured->trace].number);
}

/* What the host did in a device's longer gaps. */
struct gaps {
    struct tw_host *host;
    tw_host_shares shares;
};

/* `gaps` must be zeroed. Free it whatever the result. */
static bool find_gaps(const struct job *job, const struct measured *measured, struct gaps *gaps,
                      struct tw_error *err)
{
    gaps->host = tw_host_create(job->search->experiment->traces[measured->trace].index, err);
    return gaps->host &&
           tw_host_shares_of(gaps->host, measured->device, own_range(job, measured->trace),
                             measured->time.idle_ns / MOST_GAPS, job->search->cancel, &gaps->shares,
                             err);
}

static void free_gaps(struct gaps *gaps)
{
    free(gaps->shares.items);
    tw_host_destroy(gaps->host);
}

/* The calls that took the most, or NULL. */
static const struct tw_host_share *top_calls(const struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->shares.count; i++) {
        if (gaps->shares.items[i].calls.inner)
            return &gaps->shares.items[i];
    }
    return NULL;
}

/* Idle time. */

/* Goes on with the host's calls in the gaps, and points `where` at the longest of those named. */
static bool blame_host(struct job *job, struct tw_stretch *where, struct tw_error *err)
{
    const struct measured *idlest = &job->idlest;
    const int64_t idle_ns = idlest->time.idle_ns;
    const int64_t gap_count = idlest->time.phases[TW_PHASE_BEFORE_LAUNCH].count;
    struct gaps gaps = { 0 };
    bool ok = find_gaps(job, idlest, &gaps, err);
    const struct tw_host_share *top = top_calls(&gaps);
    const double share = top ? percent(top->gaps.total_ns, idle_ns) : 0;

    if (share > 50)
        tw_buffer_printf(&job->title, ", mostly while the host was in ");
    else if (share >= NAMED_CALL_PERCENT)
        tw_buffer_printf(&job->title, ", %.0f%% of that while the host was in ", share);
    else
        tw_buffer_printf(&job->title, ", waiting %s time%s for the host to launch work",
                         tw_label_grouped(gap_count).text, gap_count == 1 ? "" : "s");
    if (top && share >= NAMED_CALL_PERCENT) {
        tw_host_calls_describe(gaps.host, top->calls, &job->title);
        *where = top->gaps.longest;
    }
    free_gaps(&gaps);
    return ok;
}

static bool report_idle(struct job *job, struct tw_error *err)
{
    const struct tw_device_time *time = &job->idlest.time;
    enum tw_phase worst = TW_PHASE_BEFORE_LAUNCH;

    if (!job->idlest.device)
        return true;
    for (enum tw_phase phase = worst; phase < TW_PHASES; phase++)
        worst = time->phases[phase].total_ns > time->phases[worst].total_ns ? phase : worst;
    struct tw_stretch where = time->phases[worst].longest;

    name_device(job, &job->idlest);
    tw_buffer_printf(&job->title, " was idle for %s (%.0f%% of its time)",
                     tw_label_duration((double)time->idle_ns).text,
                     percent(time->idle_ns, time->total_ns));
    if (worst == TW_PHASE_BEFORE_LAUNCH && !blame_host(job, &where, err))
        return false;
    if (worst != TW_PHASE_BEFORE_LAUNCH)
        tw_buffer_printf(&job->title, ", %.0f%% of that %s",
                         percent(time->phases[worst].total_ns, time->idle_ns),
                         worst == TW_PHASE_AFTER_LAUNCH
                             ? "between the launch of work and its start"
                             : "before work whose launch is not in the trace");
    if (job->idle_count > 1)
        tw_buffer_printf(&job->title, "; %zu of the %zu GPUs were idle for %d%% or more",
                         job->idle_count, job->device_count, IDLE_PERCENT);
    return report(job, job->idlest.trace, (struct tw_finding){ "gpu_idle", time->idle_ns }, &where,
                  err);
}

/* Exposed communication. */

static bool report_exposed(struct job *job, struct tw_error *err)
{
    const struct measured *least = &job->least_exposed;
    const int64_t cost_ns = exposed_ns(least);

    if (!matters(cost_ns, least->time.total_ns, EXPOSED_PERCENT))
        return true;
    name_device(job, least);
    tw_buffer_printf(
        &job->title, " spent %s (%.0f%% of its time) on communication that no compute overlapped%s",
        tw_label_duration((double)cost_ns).text, percent(cost_ns, least->time.total_ns),
        job->device_count > 1 ? ", and no GPU that communicated spent less" : "");
    return report(job, least->trace, (struct tw_finding){ "exposed_communication", cost_ns },
                  &least->time.phases[TW_PHASE_COMMUNICATION].longest, err);
}

/* Stragglers. */

struct lateness {
    struct tw_stretch_sum waits; /* The others' mean wait, at each barrier where it came last. */
    int64_t barriers;
    size_t missing_ranks;
    bool *is_counted; /* By collective. */
};

static void count_meeting(const struct job *job, const struct tw_meeting *meeting,
                          struct lateness *ranks)
{
    const struct tw_part *last = &meeting->parts[meeting->last];
    const size_t size = tw_group_size(&job->ranks->items[last->trace], last->collective);
    const int64_t arrival_ns = last->collective->start_ns;
    /* Ranks do not begin to record at once, so a wait counts only since the late one did. */
    const int64_t recorded_ns =
        arrival_ns - tw_state_span(job->ranks->items[last->trace].gpu->state).start_ns;
    struct lateness *late = &ranks[last->trace];
    double waited_ns = 0;

    for (const struct tw_part *part = meeting->parts; part < meeting->parts + meeting->count;
         part++) {
        const struct tw_collectives *all = &job->ranks->items[part->trace].gpu->collectives;

        ranks[part->trace].is_counted[part->collective - all->list.items] = true;
        ranks[part->trace].barriers++;
        waited_ns += (double)TW_MIN(last->start_ns - part->start_ns, recorded_ns);
    }
    const int64_t mean_ns = (int64_t)(waited_ns / (double)(meeting->count - 1));

    tw_stretch_sum_add(
        &late->waits,
        &(struct tw_stretch){ .range = { tw_time_clamp(arrival_ns - mean_ns), arrival_ns } });
    late->missing_ranks = TW_MAX(late->missing_ranks, size - TW_MIN(size, meeting->count));
}

static bool count_lateness(const struct job *job, struct lateness *ranks, struct tw_error *err)
{
    struct tw_meeting meeting;

    for (size_t trace = 0; trace < job->ranks->count; trace++) {
        if (is_member(job, trace) &&
            !(ranks[trace].is_counted = tw_alloc(
                  job->ranks->items[trace].gpu->collectives.list.count, sizeof(bool), err)))
            return false;
    }
    for (size_t trace = 0; trace < job->ranks->count; trace++) {
        if (!ranks[trace].is_counted)
            continue;
        const struct tw_collectives *all = &job->ranks->items[trace].gpu->collectives;
        const struct tw_range range = own_range(job, trace);

        for (size_t i = 0; i < all->list.count && all->list.items[i].start_ns <= range.end_ns;
             i++) {
            const struct tw_collective *each = &all->list.items[i];

            if (ranks[trace].is_counted[i] || !tw_is_barrier(each) || each->end_ns < range.start_ns)
                continue;
            if (!tw_go_on(job->search->cancel, err))
                return false;
            tw_ranks_meet(job->ranks, trace, each, &meeting);
            if (meeting.count > 1)
                count_meeting(job, &meeting, ranks);
        }
    }
    return true;
}

/* Names the host's calls if they alone took `least_ns` longer on the late rank. */
static bool compare_hosts(struct job *job, const struct measured *late,
                          const struct measured *early, int64_t least_ns, struct tw_error *err)
{
    struct gaps own = { 0 };
    struct gaps others = { 0 };
    bool ok = find_gaps(job, late, &own, err) && find_gaps(job, early, &others, err);
    const struct tw_host_share *top = ok ? top_calls(&own) : NULL;
    int64_t extra_ns = top ? top->gaps.total_ns : 0;

    for (size_t i = 0; top && i < others.shares.count; i++) {
        if (tw_host_calls_equal(own.host, top->calls, others.host, others.shares.items[i].calls))
            extra_ns -= others.shares.items[i].gaps.total_ns;
    }
    if (top && extra_ns >= least_ns) {
        tw_buffer_printf(&job->title, ", mostly while the host was in ");
        tw_host_calls_describe(own.host, top->calls, &job->title);
    }
    free_gaps(&own);
    free_gaps(&others);
    return ok;
}

/* All ranks do much the same, so the cause is where the late one differs from the one that waited
 * the most. Its own path would mostly show the work that they all have. */
static bool add_difference(struct job *job, size_t trace, int64_t cost_ns, struct tw_error *err)
{
    const struct measured *late = &job->by_trace[trace];
    const struct measured *early = late;

    for (size_t i = 0; i < job->ranks->count; i++)
        early = exposed_ns(&job->by_trace[i]) > exposed_ns(early) ? &job->by_trace[i] : early;
    const int64_t idle_ns = late->time.idle_ns - early->time.idle_ns;
    const int64_t compute_ns = late->time.phases[TW_PHASE_COMPUTE].total_ns -
                               early->time.phases[TW_PHASE_COMPUTE].total_ns;

    if (TW_MAX(idle_ns, compute_ns) < cost_ns / 2)
        return true;
    tw_buffer_printf(&job->title, ": its GPU %s for %s longer than rank %" PRId32 "'s",
                     idle_ns > compute_ns ? "was idle" : "computed",
                     tw_label_duration((double)TW_MAX(idle_ns, compute_ns)).text,
                     job->ranks->items[early->trace].number);
    return idle_ns <= compute_ns || compare_hosts(job, late, early, idle_ns / 2, err);
}

static bool report_straggler(struct job *job, const struct lateness *ranks, struct tw_error *err)
{
    size_t worst = 0;
    int64_t runner_up_ns = 0;

    for (size_t i = 1; i < job->ranks->count; i++) {
        runner_up_ns =
            TW_MAX(runner_up_ns, TW_MIN(ranks[i].waits.total_ns, ranks[worst].waits.total_ns));
        worst = ranks[i].waits.total_ns > ranks[worst].waits.total_ns ? i : worst;
    }
    const struct lateness *late = &ranks[worst];

    /* Some rank is always the last. It is a straggler only if it stands out. */
    if (!matters(late->waits.total_ns, job->longest_ns, STRAGGLER_PERCENT) ||
        late->waits.total_ns / 2 < runner_up_ns)
        return true;
    if (late->missing_ranks)
        tw_buffer_printf(&job->title, "Among the ranks that were found (%zu missing), rank",
                         late->missing_ranks);
    else
        tw_buffer_printf(&job->title, "Rank");
    tw_buffer_printf(&job->title,
                     " %" PRId32 " came last to %" PRId64 " of its %" PRId64
                     " collectives and kept the others waiting for about %s each",
                     job->ranks->items[worst].number, late->waits.count, late->barriers,
                     tw_label_duration((double)late->waits.total_ns).text);
    return add_difference(job, worst, late->waits.total_ns, err) &&
           report(job, worst, (struct tw_finding){ "straggler", late->waits.total_ns },
                  &late->waits.longest, err);
}

static bool find_straggler(struct job *job, struct tw_error *err)
{
    struct lateness *ranks = tw_alloc(job->ranks->count, sizeof *ranks, err);
    bool ok = ranks && count_lateness(job, ranks, err) && report_straggler(job, ranks, err);

    for (size_t i = 0; ranks && i < job->ranks->count; i++)
        free(ranks[i].is_counted);
    free(ranks);
    return ok;
}

static bool find(const struct tw_finding_search *search, struct tw_error *err)
{
    const struct tw_clock_map clock = tw_trace_clock(search->trace);
    struct tw_ranks ranks = { 0 };
    bool ok = tw_ranks_of(&ranks, search->experiment, err);

    for (uint32_t first = 0; ok && first < ranks.count; first++) {
        struct job job = { search, &ranks, first, tw_clock_range_to_axis(&clock, search->range) };

        ok = !is_member(&job, first) || (measure(&job, err) && report_idle(&job, err) &&
                                         report_exposed(&job, err) && find_straggler(&job, err));
        tw_buffer_free(&job.title);
        free(job.by_trace);
    }
    return ok;
}

const struct tw_finder tw_gpu_finder = {
    .applies = tw_gpu_applies,
    .spans_traces = true,
    .find = find,
};
