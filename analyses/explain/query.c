#include "analyses/explain/query.h"

#include <strings.h>

static bool read_trace(const struct tw_question *question, const struct tw_trace **trace,
                       struct tw_error *err)
{
    const char *wanted = NULL;

    *trace = NULL;
    if (!tw_param_text(question->params, "trace", &wanted, err))
        return false;
    for (size_t i = 0; wanted && !*trace && i < question->experiment->trace_count; i++) {
        const struct tw_trace *each = &question->experiment->traces[i];

        if (strcmp(wanted, each->name) == 0 || strcasecmp(wanted, each->uuid.text) == 0)
            *trace = each;
    }
    return !wanted || *trace ||
           tw_fail(err, TW_ERR_NOT_FOUND, "No such trace in the experiment: %.300s", wanted);
}

bool tw_subject_read(struct tw_subject *subject, const struct tw_question *question,
                     struct tw_range range, struct tw_error *err)
{
    const struct tw_trace *trace;
    int64_t tid = 0;

    return tw_param_require(question->params, "tid", err) &&
           tw_param_integer(question->params, "tid", &tid, err) &&
           read_trace(question, &trace, err) && tw_experiment_settle(question->experiment, err) &&
           tw_subject_find(subject, question->experiment, trace, tid, range, err);
}

static void write_if_any(struct tw_json *json, const char *key, struct tw_str text)
{
    if (text.size)
        tw_json_str(json, key, text);
}

/* Leaves the object open. */
static void begin_step(const struct tw_explanation *explanation, uint32_t kind,
                       struct tw_json *json)
{
    struct tw_step_text text = tw_explanation_text(explanation, kind);

    tw_json_begin_object(json, NULL);
    tw_json_int(json, "tid", text.tid);
    tw_json_str(json, "name", text.name);
    tw_json_str(json, "state", text.state);
    tw_json_bool(json, "inferred", text.is_inferred);
    write_if_any(json, "cause", text.cause);
    write_if_any(json, "device", text.device);
    write_if_any(json, "syscall", text.syscall);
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

void tw_explanation_write(const struct tw_explanation *explanation, struct tw_json *json)
{
    const struct tw_processes *model = explanation->subject.kernel->processes;
    const struct tw_thread *thread = tw_thread_at(model, explanation->subject.thread);

    tw_json_begin_object(json, NULL);
    tw_json_int(json, "tid", thread->tid.number);
    tw_json_str(json, "name", tw_names_text(&model->names, thread->name));
    write_range(json, explanation->subject.range);
    for (size_t activity = 0; activity < TW_ACTIVITY_COUNT; activity++)
        tw_json_int(json, tw_activity_names[activity], explanation->split.ns[activity]);
    tw_json_bool(json, "truncated", explanation->is_truncated);
    tw_json_begin_array(json, "summary");
    for (size_t i = 0; i < explanation->longest_kinds.count; i++) {
        uint32_t kind = explanation->longest_kinds.items[i];

        begin_step(explanation, kind, json);
        tw_json_int(json, "total", explanation->kinds.items[kind].total_ns);
        tw_json_int(json, "steps", explanation->kinds.items[kind].count);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    tw_json_begin_array(json, "path");
    for (size_t i = 0; i < explanation->steps.count; i++) {
        begin_step(explanation, explanation->steps.items[i].kind, json);
        write_range(json, explanation->steps.items[i].times);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    tw_json_end_object(json);
}

static bool answer(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    struct tw_range range = TW_ALL_TIME;
    int64_t max_steps = TW_DEFAULT_PATH_STEPS;
    struct tw_subject subject;

    if (!tw_param_range(question->params, "requested_timerange", &range, err) ||
        !tw_param_integer(question->params, "max_steps", &max_steps, err))
        return false;
    if (max_steps < 1 || max_steps > TW_MAX_PATH_STEPS)
        return tw_param_reject("max_steps", "from 1 to 1000000", err);
    if (!tw_subject_read(&subject, question, range, err))
        return false;
    struct tw_explanation explanation = { 0 };
    bool ok = tw_explain(&explanation, question->experiment, &subject, (size_t)max_steps,
                         &question->experiment->cancel, err);

    if (ok)
        tw_explanation_write(&explanation, json);
    tw_explanation_free(&explanation);
    return ok;
}

const struct tw_query_class tw_explain_query = { "explain", answer, "{\"path\":[]}" };
