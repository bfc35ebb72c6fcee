/* It goes by the sums that the statistics have ready, and reads only the calls that it lists. */
#include "analyses/slow_calls/ranking.h"

#include "analyses/common/causes/path.h"
#include "analyses/common/causes/sources.h"
#include "analyses/common/segments/kinds.h"
#include "analyses/workspace/outputs.h"
#include "analyses/workspace/trace_json.h"

enum { DEFAULT_CALLS = 8, MOST_CALLS = 100, SPARE_CALLS = 32 };
enum { LEAST_COUNT = 4, LEAST_UNNESTED_PERCENT = 70 }; /* For a name to have a usual time. */
enum { NO_USUAL = -1 };

struct slow_call {
    struct tw_range times;
    int64_t count, usual_ns;
    struct tw_str name;
    uint32_t kind;
    /* Known once it is located. */
    uint64_t rank;
    struct tw_segment_place place;
    bool is_within;
    const struct tw_trace *trace;
    tw_name kept_name; /* In the ranking's `names`. */
};

typedef TW_ARRAY(struct slow_call) slow_calls;

struct ranking {
    struct tw_experiment *experiment;
    size_t most;
    slow_calls calls;
    struct tw_names names;
    const struct tw_trace *trace; /* The one in hand. */
    bool wants_last_resort;
    struct tw_error *err;
};

static int64_t length_of(const struct slow_call *call)
{
    return call->times.end_ns - call->times.start_ns;
}

static int64_t excess_of(const struct slow_call *call)
{
    return call->usual_ns == NO_USUAL ? 0 : length_of(call) - call->usual_ns;
}

static int slowest_first(const void *left, const void *right)
{
    const struct slow_call *a = left;
    const struct slow_call *b = right;

    if (excess_of(a) != excess_of(b))
        return TW_COMPARE(excess_of(b), excess_of(a));
    if (length_of(a) != length_of(b))
        return TW_COMPARE(length_of(b), length_of(a));
    return a->trace != b->trace ? TW_COMPARE(a->trace, b->trace) : TW_COMPARE(a->kind, b->kind);
}

static struct slow_call longest_of(const struct tw_kind_sum *kind, const struct tw_trace *trace)
{
    const struct tw_sum *sum = &kind->sum;
    /* Calls that mostly hold one another are not alike. */
    const bool are_alike =
        sum->count >= LEAST_COUNT && kind->spent_ns >= sum->total_ns / 100 * LEAST_UNNESTED_PERCENT;

    return (struct slow_call){ { sum->max_start_ns, sum->max_start_ns + sum->max_ns },
                               sum->count,
                               are_alike ? (sum->total_ns - sum->max_ns) / (sum->count - 1)
                                         : NO_USUAL,
                               kind->name,
                               kind->kind,
                               .trace = trace };
}

static bool locate(const struct tw_segment_kinds *kinds, struct tw_segment_index_cursor *cursor,
                   struct slow_call *call, struct tw_error *err)
{
    const struct tw_segment *segment;
    enum tw_step step;

    if (!tw_segment_index_seek_time(cursor, call->times.start_ns, err))
        return false;
    while ((step = tw_segment_index_next(cursor, &segment, err)) == TW_STEP_ITEM &&
           segment->start_ns == call->times.start_ns) {
        if (segment->end_ns == call->times.end_ns &&
            tw_segment_kind(kinds, segment->key) == call->kind) {
            call->rank = cursor->rank;
            return kinds->source.class->locate(&kinds->source, segment, &call->place, err);
        }
    }
    return step != TW_STEP_FAILED;
}

/* Of calls within one another, the outermost tells the story. */
static bool tells_of(const struct slow_call *outer, const struct slow_call *inner)
{
    return outer->usual_ns != NO_USUAL && excess_of(outer) > excess_of(inner) / 2 &&
           outer->place.thread == inner->place.thread &&
           strcmp(outer->place.trace_id, inner->place.trace_id) == 0 &&
           outer->times.start_ns <= inner->times.start_ns &&
           outer->times.end_ns >= inner->times.end_ns &&
           (length_of(outer) > length_of(inner) || outer->rank < inner->rank);
}

static bool add_outermost(struct ranking *ranking, const slow_calls *calls)
{
    for (size_t i = 0; i < calls->count; i++) {
        struct slow_call call = calls->items[i];

        for (size_t k = 0; k < calls->count; k++)
            call.is_within |= tells_of(&calls->items[k], &call);
        call.kept_name = tw_names_intern(&ranking->names, call.name);
        if (!call.is_within && !tw_array_push(&ranking->calls, call))
            return tw_fail_memory(ranking->err);
    }
    return true;
}

static bool rank_view(struct ranking *ranking, const struct tw_view *view)
{
    struct tw_error *err = ranking->err;
    struct tw_segment_kinds kinds = { 0 };
    tw_kind_sums sums = { 0 };
    slow_calls calls = { 0 };
    bool ok = tw_segment_kinds_open(&kinds, view, err) &&
              tw_segment_kinds_sum(&kinds, TW_ALL_TIME, &sums, err);
    struct tw_segment_index_cursor cursor = { kinds.source.index, view->cancel };

    for (size_t i = 0; ok && i < sums.count; i++)
        ok = sums.items[i].is_unfinished ||
             tw_array_push(&calls, longest_of(&sums.items[i], view->trace)) || tw_fail_memory(err);
    tw_array_sort(&calls, slowest_first);
    calls.count = TW_MIN(calls.count, ranking->most + SPARE_CALLS);
    for (size_t i = 0; ok && i < calls.count; i++)
        ok = locate(&kinds, &cursor, &calls.items[i], err);
    ok = ok && add_outermost(ranking, &calls);
    tw_segment_index_cursor_free(&cursor);
    free(calls.items);
    free(sums.items);
    tw_segment_kinds_free(&kinds);
    return ok;
}

static bool fails_to_rank(void *context, const struct tw_output_class *class)
{
    struct ranking *ranking = context;
    const struct tw_segment_class *segments = class->context;
    const struct tw_output output = { class };
    struct tw_view view;

    /* An output that is only for some calls repeats another. */
    if (class->tree != tw_segment_statistics || class->only_for_calls || !segments->locate ||
        segments->is_last_resort != ranking->wants_last_resort ||
        !tw_output_covers(&output, ranking->trace))
        return false;
    return !tw_output_view(&output, ranking->experiment, ranking->trace, &view, ranking->err) ||
           !rank_view(ranking, &view);
}

static bool rank_traces(struct ranking *ranking, bool wants_last_resort)
{
    ranking->wants_last_resort = wants_last_resort;
    for (size_t i = 0; i < ranking->experiment->trace_count; i++) {
        ranking->trace = &ranking->experiment->traces[i];
        if (tw_output_class_search(fails_to_rank, ranking))
            return false;
        tw_array_sort(&ranking->calls, slowest_first);
        ranking->calls.count = TW_MIN(ranking->calls.count, ranking->most);
    }
    return tw_names_check(&ranking->names, ranking->err);
}

static bool write_call(const struct ranking *ranking, const struct slow_call *call,
                       struct tw_json *json)
{
    const struct tw_processes *model =
        tw_index_result(call->trace->index, &tw_processes_analysis, ranking->err);
    const struct tw_segment_place *place = &call->place;

    tw_json_begin_object(json, NULL);
    tw_json_str(json, "name", tw_names_text(&ranking->names, call->kept_name));
    tw_trace_write_origin(call->trace, json);
    tw_json_int(json, "start", tw_axis_time(call->trace, call->times.start_ns));
    tw_json_int(json, "end", tw_axis_time(call->trace, call->times.end_ns));
    tw_json_int(json, "count", call->count);
    if (call->usual_ns != NO_USUAL)
        tw_json_int(json, "usual", call->usual_ns);
    if (model && place->thread && place->thread < model->threads.count) {
        tw_json_key(json, "tid");
        tw_cell_write(tw_thread_id_cell(model, place->thread), json);
        tw_json_str(json, "thread",
                    tw_names_text(&model->names, tw_thread_at(model, place->thread)->name));
    }
    if (place->span_id[0]) {
        tw_json_text(json, "span", place->span_id);
        tw_json_text(json, "trace_id", place->trace_id);
    }
    tw_json_end_object(json);
    return model;
}

static bool answer(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    int64_t most = DEFAULT_CALLS;

    if (!tw_param_integer(question->params, "max_calls", &most, err))
        return false;
    if (most < 1 || most > MOST_CALLS)
        return tw_param_reject("max_calls", "from 1 to 100", err);
    struct ranking ranking = { question->experiment, (size_t)most, .err = err };
    bool ok = tw_experiment_check(question->experiment, err) && rank_traces(&ranking, false) &&
              (ranking.calls.count || rank_traces(&ranking, true));

    tw_json_begin_object(json, NULL);
    tw_json_begin_array(json, "calls");
    for (size_t i = 0; ok && i < ranking.calls.count; i++)
        ok = write_call(&ranking, &ranking.calls.items[i], json);
    tw_json_end_array(json);
    tw_json_end_object(json);
    free(ranking.calls.items);
    tw_names_free(&ranking.names);
    return ok;
}

const struct tw_query_class tw_slow_calls_query = { "slow_calls", answer, "{\"calls\":[]}" };
