#include "analyses/explain/query.h"

#include "analyses/workspace/trace_json.h"

static void write_if_any(struct tw_json *json, const char *key, struct tw_str text)
{
    if (text.size)
        tw_json_str(json, key, text);
}

static void write_place(struct tw_json *json, const struct tw_trace *trace, struct tw_cell tid,
                        struct tw_str name)
{
    tw_trace_write_origin(trace, json);
    if (tid.type) {
        tw_json_key(json, "tid");
        tw_cell_write(tid, json);
    }
    tw_json_str(json, "name", name);
}

/* Leaves the object open. */
static void begin_step(const struct tw_critical_path *path, uint32_t number, struct tw_json *json)
{
    const struct tw_step_kind *kind = &path->kinds.items[number];
    struct tw_step_text text = tw_step_text_of(path, number);

    tw_json_begin_object(json, NULL);
    write_place(json, kind->trace, text.tid, text.name);
    tw_json_text(json, "state", tw_step_state_names[kind->state]);
    tw_json_bool(json, "inferred", kind->is_inferred);
    if (kind->link)
        tw_json_text(json, "link", kind->link);
    write_if_any(json, "cause", text.cause);
    tw_step_fields_write(text.fields, json);
    tw_json_begin_array(json, "calls");
    while (tw_decoder_left(&text.calls))
        tw_json_str(json, NULL, tw_decode_sized(&text.calls));
    tw_json_end_array(json);
}

static void write_range(struct tw_json *json, struct tw_range range)
{
    tw_json_int(json, "start", range.start_ns);
    tw_json_int(json, "end", range.end_ns);
}

static void write_path(const struct tw_critical_path *path, struct tw_json *json)
{
    tw_json_bool(json, "truncated", path->is_truncated);
    tw_json_begin_array(json, "notes");
    for (tw_name note = 1; note < tw_names_limit(&path->notes); note++)
        tw_json_str(json, NULL, tw_names_text(&path->notes, note));
    tw_json_end_array(json);
    tw_json_begin_array(json, "summary");
    for (size_t i = 0; i < path->longest_kinds.count; i++) {
        uint32_t kind = path->longest_kinds.items[i];

        begin_step(path, kind, json);
        tw_json_int(json, "total", path->kinds.items[kind].total_ns);
        tw_json_int(json, "steps", path->kinds.items[kind].count);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    tw_json_begin_array(json, "path");
    for (size_t i = 0; i < path->steps.count; i++) {
        begin_step(path, path->steps.items[i].kind, json);
        tw_step_fields_write(tw_step_ids_of(path, &path->steps.items[i]), json);
        write_range(json, path->steps.items[i].times);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
}

void tw_explanation_write(const struct tw_explanation *explanation, struct tw_json *json)
{
    const struct tw_subject *subject = &explanation->subject;

    tw_json_begin_object(json, NULL);
    write_place(json, subject->place.trace, explanation->tid, explanation->name);
    write_if_any(json, "call", tw_str_of(subject->work));
    write_if_any(json, "span", tw_str_of(subject->id.text));
    write_range(json, subject->range);
    for (size_t activity = 0; activity < TW_ACTIVITY_COUNT; activity++)
        tw_json_int(json, tw_activity_names[activity], explanation->split.ns[activity]);
    write_path(&explanation->path, json);
    tw_json_end_object(json);
}

static bool answer(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    struct tw_subject_choice choice = { .request.range = TW_ALL_TIME };
    int64_t max_steps = TW_DEFAULT_PATH_STEPS;

    if (!tw_subject_choice_read(&choice, question->params, err) ||
        !tw_param_range(question->params, "requested_timerange", &choice.request.range, err) ||
        !tw_param_integer(question->params, "max_steps", &max_steps, err))
        return false;
    if (max_steps < 1 || max_steps > TW_MAX_PATH_STEPS)
        return tw_param_reject("max_steps", "from 1 to 1000000", err);
    struct tw_explanation explanation = { 0 };
    bool ok = tw_explain(&explanation, question->experiment, &choice, (size_t)max_steps, err);

    if (ok)
        tw_explanation_write(&explanation, json);
    tw_explanation_free(&explanation);
    return ok;
}

const struct tw_query_class tw_explain_query = { "explain", answer, "{\"path\":[]}" };
