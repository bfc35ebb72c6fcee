/* POST E/call: one call, its caller, and its callees by name. */
#include "analyses/callstack/call_finder.h"
#include "analyses/common/causes/path.h"
#include "analyses/common/causes/sources.h"
#include "analyses/links/views.h"
#include "analyses/workspace/trace_json.h"

enum { DEFAULT_CALLEES = 100, MOST_CALLEES = 100000 };

struct callee {
    int64_t count, total_ns;
    struct tw_found_call longest;
};

struct family {
    struct tw_experiment *experiment;
    const struct tw_trace *trace;
    const struct tw_stacks *stacks;
    const struct tw_processes *model;
    const struct tw_symbols *symbols;
    struct tw_call_finder finder;
    struct tw_call_finder checker; /* For use while `finder` is visiting. */
    struct tw_found_call call;
    bool has_overlaps;

    struct tw_names names;
    TW_ARRAY(struct callee) callees; /* By name, until they are sorted. */
    struct tw_buffer scratch;
};

static int64_t length_of(const struct tw_found_call *call)
{
    return call->frame.end_ns - call->frame.start_ns;
}

static struct tw_str name_of(struct family *family, const struct tw_found_call *call)
{
    return tw_stacks_call_name(family->stacks, family->symbols, call->frame.value,
                               &family->scratch);
}

static bool open_trace(struct family *family, uint32_t number, struct tw_error *err)
{
    if (number >= family->experiment->trace_count)
        return tw_fail(err, TW_ERR_NOT_FOUND, "there is no such call");
    family->trace = &family->experiment->traces[number];
    struct tw_index *index = family->trace->index;
    const struct tw_recorded_stacks *recorded = tw_index_result(index, &tw_callstack_analysis, err);

    family->model = recorded ? tw_index_result(index, &tw_processes_analysis, err) : NULL;
    if (!family->model)
        return false;
    family->stacks = &recorded->stacks;
    family->finder = family->checker = tw_call_finder_of(recorded, number);
    family->symbols = tw_symbols_get(family->stacks->symbols, index, family->experiment, err);
    return family->symbols;
}

/* A call of no length is not what a viewer shows there. */
static void take_unless_empty(void *found, const struct tw_found_call *call)
{
    if (length_of(call) || !((struct tw_found_call *)found)->row)
        *(struct tw_found_call *)found = *call;
}

static bool find_call(struct family *family, const json_t *params, struct tw_error *err)
{
    const int64_t traces = (int64_t)family->experiment->trace_count;
    tw_call_id id = TW_NO_CALL;
    int64_t entry = -1;
    int64_t ts_ns = 0;

    if (!tw_param_integer(params, "call_id", &id, err) ||
        !tw_param_integer(params, "entry", &entry, err) ||
        !tw_param_time(params, "ts", &ts_ns, err))
        return false;
    if (!id && (entry < 0 || entry > INT32_MAX || !tw_param(params, "ts")))
        return tw_fail(err, TW_ERR_INVALID, "give 'call_id', or an 'entry' and its 'ts'");
    if (!open_trace(family, id ? tw_call_id_trace(id) : (uint32_t)(entry % traces), err))
        return false;
    if (id) {
        family->call = tw_call_with_id(&family->finder, id);
    } else if (tw_stacks_is_frame(family->stacks, (uint32_t)(entry / traces))) {
        const struct tw_clock_map clock = tw_trace_clock(family->trace);
        const int64_t own_ns = tw_clock_to_own(&clock, ts_ns);

        tw_calls_visit(&family->finder, (tw_attr)(entry / traces),
                       (struct tw_range){ own_ns, own_ns }, take_unless_empty, &family->call);
    }
    return tw_call_finder_check(&family->finder, err) &&
           (tw_stacks_is_frame(family->stacks, family->call.row) ||
            tw_fail(err, TW_ERR_NOT_FOUND, "there is no such call"));
}

static void take_callee(void *context, const struct tw_found_call *call)
{
    struct family *family = context;
    const struct tw_interval *around = &family->call.frame;

    if (call->frame.start_ns < around->start_ns || call->frame.end_ns > around->end_ns ||
        ((family->has_overlaps || !length_of(call)) &&
         tw_caller_of(&family->checker, call).id != family->call.id))
        return;
    const tw_name name = tw_names_intern(&family->names, name_of(family, call));

    if (!tw_array_extend(&family->callees, name + 1)) {
        family->scratch.failed = true;
        return;
    }
    struct callee *callee = &family->callees.items[name];

    if (!callee->count++ || length_of(call) > length_of(&callee->longest))
        callee->longest = *call;
    callee->total_ns = tw_add_saturating(callee->total_ns, length_of(call));
}

static int heaviest_first(const void *left, const void *right)
{
    const struct callee *a = left;
    const struct callee *b = right;

    return a->total_ns != b->total_ns ? TW_COMPARE(b->total_ns, a->total_ns)
                                      : TW_COMPARE(b->longest.id, a->longest.id);
}

/* Where calls overlap, a callee can be in any row. */
static bool find_callees(struct family *family, const struct tw_stack *stack, struct tw_error *err)
{
    const struct tw_state *state = family->stacks->state;
    const struct tw_range range = { family->call.frame.start_ns, family->call.frame.end_ns };

    family->has_overlaps = tw_state_fact(state, stack->calls, TW_FACT_OVERLAPS_FROM).type;
    for (tw_attr row = tw_state_first_child(state, stack->calls); row;
         row = tw_state_next_sibling(state, row)) {
        if (!tw_go_on(&family->experiment->cancel, err))
            return false;
        if (family->has_overlaps || row == tw_state_next_sibling(state, family->call.row))
            tw_calls_visit(&family->finder, row, range, take_callee, family);
    }
    tw_array_sort(&family->callees, heaviest_first);
    while (family->callees.count && !tw_array_last(&family->callees)->count)
        family->callees.count--;
    return tw_names_check(&family->names, err);
}

static void write_call(struct family *family, const char *key, const struct tw_found_call *call,
                       struct tw_json *json)
{
    const tw_thread_number thread =
        tw_thread_of_stack(family->stacks, tw_stacks_owner(family->stacks, call->row));

    tw_json_begin_object(json, key);
    tw_json_int(json, "id", call->id);
    tw_json_str(json, "name", name_of(family, call));
    tw_trace_write_origin(family->trace, json);
    if (thread && thread < family->model->threads.count) {
        tw_json_key(json, "tid");
        tw_cell_write(tw_thread_id_cell(family->model, thread), json);
    }
    tw_json_int(json, "entry", tw_flame_chart_entry(family->experiment, family->trace, call->row));
    tw_json_int(json, "start", tw_axis_time(family->trace, call->frame.start_ns));
    tw_json_int(json, "end", tw_axis_time(family->trace, call->frame.end_ns));
    tw_json_end_object(json);
}

static bool write_family(struct family *family, size_t most, struct tw_json *json,
                         struct tw_error *err)
{
    const struct tw_found_call *call = &family->call;
    const struct tw_stack *stack = tw_stacks_owner(family->stacks, call->row);

    tw_json_begin_object(json, NULL);
    write_call(family, "call", call, json);
    /* Labels and async spans are not in the call graph. */
    if (tw_state_parent(family->stacks->state, call->row) == stack->calls) {
        const struct tw_found_call caller = tw_caller_of(&family->finder, call);

        tw_json_int(json, "self", tw_call_self_ns(&family->finder, call));
        if (caller.row)
            write_call(family, "caller", &caller, json);
        if (!find_callees(family, stack, err))
            return false;
    }
    tw_json_begin_array(json, "callees");
    for (size_t i = 0; i < TW_MIN(family->callees.count, most); i++) {
        tw_json_begin_object(json, NULL);
        tw_json_int(json, "count", family->callees.items[i].count);
        tw_json_int(json, "total", family->callees.items[i].total_ns);
        write_call(family, "longest", &family->callees.items[i].longest, json);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    tw_json_bool(json, "truncated", family->callees.count > most);
    tw_json_end_object(json);
    return tw_call_finder_check(&family->finder, err) &&
           tw_call_finder_check(&family->checker, err) && tw_buffer_check(&family->scratch, err);
}

static bool answer(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    struct family family = { question->experiment };
    int64_t most = DEFAULT_CALLEES;
    bool ok = tw_param_integer(question->params, "max_callees", &most, err) &&
              ((most >= 0 && most <= MOST_CALLEES) ||
               tw_param_reject("max_callees", "from 0 to 100000", err)) &&
              tw_experiment_check(question->experiment, err) &&
              find_call(&family, question->params, err) &&
              write_family(&family, (size_t)most, json, err);

    tw_symbols_release(family.symbols);
    tw_call_finder_free(&family.finder);
    tw_call_finder_free(&family.checker);
    tw_names_free(&family.names);
    tw_buffer_free(&family.scratch);
    free(family.callees.items);
    return ok;
}

const struct tw_query_class tw_call_query = {
    .path = "call",
    .answer = answer,
    .empty_model = "{\"callees\":[],\"truncated\":false}",
};
