/* Finds threads that were ready to run, and were kept off a CPU for long by other threads.
 *
 * A wait counts only if a switch ended it, and its CPU is seen to have been busy: missing events
 * also look like a wait. A thread that asked to be nice is meant to wait. */
#include "analyses/common/causes/outliers.h"
#include "analyses/common/causes/thread_name.h"
#include "analyses/engine/engine.h"
#include "analyses/kernel/analysis.h"
#include "analyses/latency/waits.h"
#include "base/event/fields.h"

#define LEAST_WAIT_NS INT64_C(50000000) /* Several of the scheduler's longest time slices. */

enum { USUAL_PRIORITY = 120, LTTNG_PRIORITY_BASE = 100, CPU_SAMPLES = 64, MOST_REPORTED = 256 };

#define WAITING "waiting" /* Begins the clause whose rest is also the title's. */

struct finder {
    const struct tw_finding_search *search;
    const struct tw_kernel_result *kernel;
    tw_wait_list waits;
    struct tw_event_cursor events;
    tw_interval_list runs;
    struct tw_buffer text;
};

static bool list_waits(struct finder *finder, tw_thread_number thread, struct tw_intervals *cursor,
                       struct tw_error *err)
{
    const struct tw_kernel_result *kernel = finder->kernel;
    const struct tw_range range = finder->search->range;
    struct tw_interval each;
    enum tw_step step;

    tw_intervals_seek_long(cursor, kernel->state, kernel->thread_attrs.items[thread],
                           range.start_ns, LEAST_WAIT_NS);
    while ((step = tw_intervals_next(cursor, &each, err)) == TW_STEP_ITEM &&
           each.start_ns <= range.end_ns) {
        if (tw_status_of(&each) != TW_STATUS_WAIT_CPU ||
            each.end_ns - each.start_ns < LEAST_WAIT_NS)
            continue;
        const struct tw_wait wait = { { each.start_ns, each.end_ns },
                                      thread,
                                      .cpu = (int64_t)each.detail.first - 1 };

        if (!tw_evidence_has_gap(&kernel->evidence, wait.times) &&
            !tw_waits_add(&finder->waits, wait))
            return tw_fail_memory(err);
    }
    return step != TW_STEP_FAILED;
}

static bool list_all_waits(struct finder *finder, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = finder->kernel;
    struct tw_intervals cursor = { 0 };
    bool ok = true;

    for (tw_thread_number number = 1; ok && number < kernel->thread_attrs.count; number++) {
        const struct tw_thread *thread = tw_thread_at(kernel->processes, number);

        if (kernel->thread_attrs.items[number] && thread->idle_cpu == TW_NO_CPU &&
            thread->life.end_ns - thread->life.start_ns >= LEAST_WAIT_NS)
            ok = tw_go_on(finder->search->cancel, err) && list_waits(finder, number, &cursor, err);
    }
    tw_intervals_free(&cursor);
    return ok;
}

/* Makes it certain if a switch ends it, to a thread of the usual priority or better. */
static bool check_switch(struct finder *finder, struct tw_wait *wait, struct tw_error *err)
{
    const int64_t tid = tw_thread_at(finder->kernel->processes, wait->thread)->tid.number;
    const struct tw_event *event;
    enum tw_step step;

    if (!tw_events_seek_time(&finder->events, wait->times.end_ns, err))
        return false;
    while ((step = tw_events_next(&finder->events, &event, err)) == TW_STEP_ITEM &&
           event->ts_ns == wait->times.end_ns) {
        struct tw_field field;

        if (event->kind != TW_EVENT_SWITCH || event->sched_switch.next_tid != tid)
            continue;
        bool is_lttng = tw_fields_find(&finder->events.batch, event, TW_STR("next_tid"), &field);

        wait->is_certain =
            event->sched_switch.next_prio <= USUAL_PRIORITY - (is_lttng ? LTTNG_PRIORITY_BASE : 0);
        break;
    }
    return step != TW_STEP_FAILED;
}

static int64_t shared_ns(const struct tw_interval *run, struct tw_range times)
{
    return TW_MIN(run->end_ns, times.end_ns) - TW_MAX(run->start_ns, times.start_ns);
}

/* The thread that has more than half of `times` among the runs; 0 stands for none, or for idle. */
static bool find_majority(const struct finder *finder, struct tw_range times,
                          tw_thread_number *thread)
{
    const tw_interval_list *runs = &finder->runs;

    for (size_t i = 0; i < runs->count; i++) {
        int64_t total_ns = 0;

        *thread = runs->items[i].detail.first;
        for (size_t j = i; j < runs->count; j++)
            total_ns +=
                runs->items[j].detail.first == *thread ? shared_ns(&runs->items[j], times) : 0;
        if (total_ns > (times.end_ns - times.start_ns) / 2)
            return true;
    }
    return false;
}

static bool report(struct finder *finder, const struct tw_wait *wait, struct tw_error *err)
{
    const struct tw_state *state = finder->kernel->state;
    const struct tw_processes *model = finder->kernel->processes;
    const struct tw_label number = tw_label_integer(wait->cpu);
    const tw_attr cpu =
        tw_state_find(state, tw_state_find(state, TW_ROOT_ATTR, "CPUs"), number.text);
    const tw_attr current = cpu ? tw_state_find(state, cpu, "Current_thread") : TW_ROOT_ATTR;
    const int64_t length_ns = wait->times.end_ns - wait->times.start_ns;
    tw_thread_number rival;

    if (!current)
        return true;
    if (!tw_state_row(state, current, wait->times, CPU_SAMPLES, &finder->runs, err))
        return false;
    const bool has_majority = find_majority(finder, wait->times, &rival);

    if (!finder->runs.count || (has_majority && (!rival || rival >= model->threads.count)))
        return true;
    finder->text.size = 0;
    tw_buffer_printf(&finder->text, WAITING " for CPU %s", number.text);
    if (has_majority) {
        tw_buffer_add_str(&finder->text, TW_STR(", mostly while "));
        tw_add_thread_name(&finder->text, model, rival);
        tw_buffer_add_str(&finder->text, TW_STR(" ran there"));
    } else {
        tw_buffer_add_str(&finder->text, TW_STR(" while other threads took turns there"));
    }
    /* All that one thread held up have one cause, and so have all that met a crowd. */
    const struct tw_label group = tw_label_integer(has_majority ? rival : 0);

    if (!tw_buffer_check(&finder->text, err))
        return false;
    const struct tw_str clause = tw_buffer_str(&finder->text);
    struct tw_buffer name = { 0 };

    tw_add_thread_name(&name, model, wait->thread);
    tw_findings_add(
        finder->search,
        &(struct tw_finding){ .kind = "cpu_wait",
                              .cost_ns = length_ns,
                              .place = tw_thread_place(finder->search->trace, wait->thread),
                              .range = wait->times,
                              .group = tw_str_of(group.text),
                              .as_part = clause },
        "%.*s waited %s%.*s", TW_STR_ARG(tw_buffer_str(&name)),
        tw_label_duration((double)length_ns).text,
        TW_STR_ARG(tw_str_skip(clause, strlen(WAITING))));
    bool ok = tw_buffer_check(&name, err);

    tw_buffer_free(&name);
    return ok;
}

bool tw_find_cpu_waits(const struct tw_finding_search *search, struct tw_error *err)
{
    struct finder finder = { search, search->result,
                             .events = tw_index_cursor(search->trace->index) };
    tw_wait_list *waits = &finder.waits;
    bool ok =
        list_all_waits(&finder, err) && tw_waits_narrow(waits, finder.events.index, true, err);

    for (size_t i = 0; ok && i < waits->count; i++)
        ok = tw_go_on(search->cancel, err) && check_switch(&finder, &waits->items[i], err);
    tw_array_sort(waits, tw_by_falling_length);
    for (size_t i = 0, reported = 0; ok && i < waits->count && reported < MOST_REPORTED; i++) {
        ok = !waits->items[i].is_certain || report(&finder, &waits->items[i], err);
        reported += waits->items[i].is_certain;
    }
    free(waits->items);
    free(finder.runs.items);
    tw_event_cursor_free(&finder.events);
    tw_buffer_free(&finder.text);
    return ok;
}
