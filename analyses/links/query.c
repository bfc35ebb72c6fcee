/* POST E/links: the links into and out of one call. */
#include <inttypes.h>

#include "analyses/links/cursor.h"
#include "analyses/links/views.h"
#include "analyses/workspace/experiment.h"
#include "analyses/workspace/trace_json.h"

enum { DEFAULT_LINKS = 1000, MOST_LINKS = 100000 };

/* What is needed to describe the ends in one trace. */
struct side {
    const struct tw_recorded_stacks *recorded;
    const struct tw_processes *model;
    const struct tw_symbols *symbols; /* Set last. */
    struct tw_call_finder finder;
};

struct answer {
    struct tw_experiment *experiment;
    struct tw_link_scope scope;
    struct side *traces;
    struct tw_link_cursor cursor;
    int64_t most;
    bool is_truncated;
    struct tw_json *json;
    struct tw_error *err;
};

static struct side *open_trace(struct answer *answer, uint32_t number)
{
    struct side *trace = &answer->traces[number];
    struct tw_index *index = answer->experiment->traces[number].index;

    if (trace->symbols)
        return trace;
    trace->recorded = tw_index_result(index, &tw_callstack_analysis, answer->err);
    trace->model =
        trace->recorded ? tw_index_result(index, &tw_processes_analysis, answer->err) : NULL;
    if (!trace->model)
        return NULL;
    trace->finder = tw_call_finder_of(trace->recorded, number);
    trace->symbols =
        tw_symbols_get(trace->recorded->stacks.symbols, index, answer->experiment, answer->err);
    return trace->symbols ? trace : NULL;
}

static bool complete(struct answer *answer, struct tw_link_end *end)
{
    struct side *trace = open_trace(answer, end->trace);

    if (trace)
        tw_link_end_complete(end, trace->recorded, &trace->finder);
    return trace && tw_call_finder_check(&trace->finder, answer->err);
}

static void write_id(struct tw_json *json, const char *key, const struct tw_processes *model,
                     struct tw_id id)
{
    if (id.number != TW_NO_ID)
        tw_json_int(json, key, id.number);
    else if (id.text)
        tw_json_str(json, key, tw_names_text(&model->names, id.text));
}

static void write_end(const struct answer *answer, const char *key, const struct tw_link_end *end)
{
    const struct tw_trace *trace = &answer->experiment->traces[end->trace];
    const struct side *side = &answer->traces[end->trace];
    const struct tw_clock_map clock = tw_trace_clock(trace);
    struct tw_json *json = answer->json;

    tw_json_begin_object(json, key);
    tw_trace_write_origin(trace, json);
    if (end->thread && end->thread < side->model->threads.count) {
        write_id(json, "pid", side->model, tw_process_of(side->model, end->thread)->pid);
        write_id(json, "tid", side->model, tw_thread_at(side->model, end->thread)->tid);
    }
    tw_json_int(json, "ts", tw_clock_to_axis(&clock, end->ts_ns));
    if (end->row)
        tw_json_int(json, "entry", tw_flame_chart_entry(answer->experiment, trace, end->row));
    if (end->call)
        tw_json_int(json, "call", end->call);
    if (end->name)
        tw_json_str(json, "name", tw_symbols_text(side->symbols, end->name));
    tw_json_end_object(json);
}

static void write_link(const struct answer *answer, const struct tw_link *link)
{
    tw_json_begin_object(answer->json, NULL);
    tw_json_text(answer->json, "kind", link->kind);
    if (link->name.size)
        tw_json_str(answer->json, "name", link->name);
    write_end(answer, "from", &link->ends[TW_CAUSE]);
    write_end(answer, "to", &link->ends[TW_EFFECT]);
    tw_json_end_object(answer->json);
}

static bool write_links(struct answer *answer, const char *key, const struct tw_found_call *call,
                        enum tw_link_side side)
{
    const struct tw_stacks *stacks = &answer->traces[tw_call_id_trace(call->id)].recorded->stacks;
    int64_t count = 0;
    struct tw_link *link;
    enum tw_step step;

    tw_json_begin_array(answer->json, key);
    tw_link_cursor_seek(&answer->cursor, &answer->scope, tw_query_for_call(stacks, call, side));
    while ((step = tw_link_cursor_next(&answer->cursor, &link, answer->err)) == TW_STEP_ITEM) {
        if (!tw_go_on(&answer->experiment->cancel, answer->err) ||
            !complete(answer, &link->ends[side]))
            return false;
        if (link->ends[side].call != call->id)
            continue;
        if (count++ == answer->most)
            break;
        if (!complete(answer, &link->ends[!side]))
            return false;
        write_link(answer, link);
    }
    answer->is_truncated |= count > answer->most;
    tw_json_end_array(answer->json);
    return step != TW_STEP_FAILED;
}

static bool write_model(struct answer *answer, tw_call_id id)
{
    struct tw_found_call call = { 0 };

    if (tw_call_id_trace(id) < answer->experiment->trace_count) {
        struct side *trace = open_trace(answer, tw_call_id_trace(id));

        if (!trace)
            return false;
        call = tw_call_with_id(&trace->finder, id);
        if (!tw_call_finder_check(&trace->finder, answer->err))
            return false;
        if (!tw_stacks_is_frame(&trace->recorded->stacks, call.row))
            call.row = TW_ROOT_ATTR;
    }
    if (!call.row)
        return tw_fail(answer->err, TW_ERR_NOT_FOUND, "no call has the id %" PRId64, id);
    tw_json_begin_object(answer->json, NULL);
    if (!write_links(answer, "incoming", &call, TW_EFFECT) ||
        !write_links(answer, "outgoing", &call, TW_CAUSE))
        return false;
    tw_json_bool(answer->json, "truncated", answer->is_truncated);
    tw_json_end_object(answer->json);
    return true;
}

static bool answer_links(const struct tw_question *question, struct tw_json *json,
                         struct tw_error *err)
{
    struct tw_experiment *experiment = question->experiment;
    struct answer answer = { experiment, tw_link_scope_of(experiment), .most = DEFAULT_LINKS,
                             .json = json, .err = err };
    tw_call_id id = TW_NO_CALL;

    if (!tw_param_require(question->params, "call_id", err) ||
        !tw_param_integer(question->params, "call_id", &id, err) ||
        !tw_param_integer(question->params, "max_links", &answer.most, err))
        return false;
    if (answer.most < 1 || answer.most > MOST_LINKS)
        return tw_param_reject("max_links", "from 1 to 100000", err);
    if (!tw_experiment_check(experiment, err))
        return false;
    answer.traces = tw_alloc(experiment->trace_count, sizeof *answer.traces, err);
    bool ok = answer.traces && write_model(&answer, id);

    for (size_t i = 0; answer.traces && i < experiment->trace_count; i++) {
        tw_symbols_release(answer.traces[i].symbols);
        tw_call_finder_free(&answer.traces[i].finder);
    }
    free(answer.traces);
    free(answer.cursor.links.items);
    return ok;
}

const struct tw_query_class tw_links_query = {
    .path = "links",
    .answer = answer_links,
    .empty_model = "{\"incoming\":[],\"outgoing\":[],\"truncated\":false}",
};
