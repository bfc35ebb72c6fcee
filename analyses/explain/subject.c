#include "analyses/explain/subject.h"

#include <inttypes.h>
#include <strings.h>

#include "analyses/common/causes/path.h"
#include "analyses/explain/calls.h"
#include "analyses/explain/wakeups.h"

enum { MOST_LISTED_TIDS = 8 };

bool tw_subject_choice_read(struct tw_subject_choice *choice, const json_t *params,
                            struct tw_error *err)
{
    struct tw_subject_request *request = &choice->request;

    choice->has_tid = tw_param(params, "tid");
    request->has_call_id = tw_param(params, "call_id");
    return tw_param_integer(params, "tid", &choice->tid, err) &&
           tw_param_text(params, "thread", &request->thread, err) &&
           tw_param_text(params, "call", &request->call, err) &&
           tw_param_integer(params, "call_id", &request->call_id, err) &&
           tw_param_text(params, "span", &request->span, err) &&
           tw_param_text(params, "trace_id", &request->trace_id, err) &&
           tw_param_text(params, "trace", &choice->trace, err);
}

bool tw_subject_choice_is_thread(const struct tw_subject_choice *choice)
{
    const struct tw_subject_request *request = &choice->request;

    return (choice->has_tid || request->thread) && !request->call && !request->has_call_id &&
           !request->span && !request->trace_id;
}

const struct tw_processes *tw_subject_processes(const struct tw_cause_sources *sources,
                                                const struct tw_subject *subject)
{
    return sources->traces[subject->place.trace - sources->experiment->traces].processes;
}

struct tw_range tw_subject_life(const struct tw_cause_sources *sources,
                                const struct tw_subject *subject)
{
    const struct tw_processes *model = tw_subject_processes(sources, subject);

    return tw_axis_range(subject->place.trace,
                         tw_thread_at(model, (tw_thread_number)subject->place.id)->life);
}

/* A command names its traces by their paths, so the last part of a name will do. */
static bool find_trace(const struct tw_experiment *experiment, const char *wanted,
                       const struct tw_trace **trace, struct tw_error *err)
{
    *trace = NULL;
    for (size_t i = 0; wanted && !*trace && i < experiment->trace_count; i++) {
        const struct tw_trace *each = &experiment->traces[i];

        if (strcmp(wanted, each->name) == 0 || strcasecmp(wanted, each->uuid.text) == 0)
            *trace = each;
    }
    for (size_t i = 0; wanted && !*trace && i < experiment->trace_count; i++) {
        if (strcmp(wanted, basename(experiment->traces[i].name)) == 0)
            *trace = &experiment->traces[i];
    }
    return !wanted || *trace ||
           tw_fail(err, TW_ERR_NOT_FOUND, "No such trace in the experiment: %.300s", wanted);
}

/* Threads. */

struct thread_search {
    const struct tw_subject_request *request;
    bool only_scheduled;
    struct tw_path_place best;
    int64_t shared_ns;    /* By its life and the range. Below zero, it is their distance. */
    struct tw_names tids; /* Of all that fit. */
    struct tw_buffer scratch;
};

static void search_trace(struct thread_search *search, const struct tw_trace *trace,
                         const struct tw_kernel_result *kernel)
{
    const struct tw_processes *model = kernel->processes;
    const struct tw_range range = search->request->range;

    for (tw_thread_number number = 1; number < model->threads.count; number++) {
        if ((search->only_scheduled && !tw_is_scheduled(kernel, number)) ||
            !tw_thread_is_called(model, number, search->request->thread))
            continue;
        const struct tw_range life = tw_axis_range(trace, tw_thread_at(model, number)->life);
        int64_t shared_ns =
            TW_MIN(life.end_ns, range.end_ns) - TW_MAX(life.start_ns, range.start_ns);
        /* A later trace wins only if the thread does not live during the range in the earlier. */
        bool may_win = search->best.trace == trace || (search->shared_ns < 0 && shared_ns >= 0);

        if (!search->best.trace || (may_win && shared_ns > search->shared_ns)) {
            search->best = tw_thread_place(trace, number);
            search->shared_ns = shared_ns;
        }
        search->scratch.size = 0;
        tw_cell_format(tw_thread_id_cell(model, number), &search->scratch);
        tw_names_intern(&search->tids, tw_buffer_str(&search->scratch));
    }
}

static bool search_traces(struct thread_search *search, struct tw_experiment *experiment,
                          const struct tw_trace *only, struct tw_error *err)
{
    for (size_t i = 0; i < experiment->trace_count; i++) {
        const struct tw_trace *trace = &experiment->traces[i];

        if ((only && only != trace) || tw_index_status(trace->index).state != TW_INDEX_READY)
            continue;
        const struct tw_kernel_result *kernel =
            tw_index_result(trace->index, &tw_kernel_analysis, err);

        if (!kernel)
            return false;
        search_trace(search, trace, kernel);
    }
    return tw_buffer_check(&search->scratch, err) && tw_names_check(&search->tids, err);
}

static bool refuse_namesakes(struct thread_search *search, struct tw_error *err)
{
    const size_t count = tw_names_limit(&search->tids) - 1;

    tw_buffer_clear(&search->scratch);
    for (tw_name each = 1; each <= TW_MIN(count, MOST_LISTED_TIDS); each++)
        tw_buffer_printf(&search->scratch, " %.30s", tw_names_text(&search->tids, each).data);
    return tw_fail(err, TW_ERR_INVALID, "%zu threads are named '%.200s'; give a tid:%s%s", count,
                   search->request->thread, tw_buffer_str(&search->scratch).data,
                   count > MOST_LISTED_TIDS ? " ..." : "");
}

/* One with scheduler events is preferred. */
static bool find_thread(struct tw_experiment *experiment, const struct tw_trace *trace,
                        const struct tw_subject_request *request, struct tw_subject *subject,
                        struct tw_error *err)
{
    struct thread_search search = { request, .only_scheduled = true };
    bool ok = search_traces(&search, experiment, trace, err);

    search.only_scheduled = false;
    ok = ok && (search.best.trace || search_traces(&search, experiment, trace, err)) &&
         (tw_names_limit(&search.tids) <= 2 || refuse_namesakes(&search, err));
    *subject = (struct tw_subject){ .place = search.best, .range = request->range };
    tw_names_free(&search.tids);
    tw_buffer_free(&search.scratch);
    return ok;
}

static bool refuse(const struct tw_subject_choice *choice, const struct tw_subject_request *request,
                   struct tw_error *err)
{
    if (tw_subject_choice_is_thread(choice))
        return tw_fail(err, TW_ERR_NOT_FOUND, "No such thread: %.200s", request->thread);
    if (request->has_call_id)
        return tw_fail(err, TW_ERR_NOT_FOUND, "No call on a thread has the id %" PRId64,
                       request->call_id);
    if (request->span || request->trace_id)
        return tw_fail(err, TW_ERR_NOT_FOUND, "No such %s: %.200s",
                       request->span ? "span" : "trace_id",
                       request->span ? request->span : request->trace_id);
    if (request->call)
        return tw_fail(err, TW_ERR_NOT_FOUND, "There is no call of '%.200s'%s", request->call,
                       request->thread ? " on that thread" : "");
    return tw_fail(err, TW_ERR_NOT_FOUND, "There is no call or span to explain: name a thread");
}

bool tw_subject_find(struct tw_cause_sources *sources, const struct tw_subject_choice *choice,
                     struct tw_subject *subject, struct tw_error *err)
{
    const bool is_thread = tw_subject_choice_is_thread(choice);
    const struct tw_label tid = tw_label_integer(choice->tid);
    struct tw_subject_request request = choice->request;
    const struct tw_trace *trace;
    struct tw_path_place twin;

    if (choice->has_tid && request.thread)
        return tw_fail(err, TW_ERR_INVALID, "Give either tid or thread, not both");
    if (!!request.call + request.has_call_id + !!request.span > 1)
        return tw_fail(err, TW_ERR_INVALID, "Give only one of call, call_id and span");
    if (choice->has_tid)
        request.thread = tid.text;
    if (!tw_experiment_settle(sources->experiment, err) ||
        !find_trace(sources->experiment, choice->trace, &trace, err) ||
        !(is_thread ? find_thread(sources->experiment, trace, &request, subject, err)
                    : tw_cause_sources_choose(sources, trace, &request, subject, err)))
        return false;
    if (!subject->place.trace)
        return tw_experiment_check(sources->experiment, err) && refuse(choice, &request, err);
    if (!tw_cause_sources_pair(sources, &subject->place, &twin, err) ||
        !tw_cause_sources_of(sources, subject->place.trace, err))
        return false;
    if (is_thread && request.range.start_ns == TW_TIME_MIN && request.range.end_ns == TW_TIME_MAX)
        subject->range = tw_subject_life(sources, subject);
    return true;
}
