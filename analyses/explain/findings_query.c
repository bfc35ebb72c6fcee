#include "analyses/explain/findings_query.h"

#include "analyses/common/causes/path.h"
#include "analyses/workspace/trace_json.h"

void tw_findings_write(const struct tw_findings *findings, struct tw_json *json)
{
    tw_json_begin_object(json, NULL);
    tw_json_begin_array(json, "findings");
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct tw_listed_finding *finding = &findings->list.items[i];

        tw_json_begin_object(json, NULL);
        tw_json_text(json, "kind", finding->kind);
        tw_json_str(json, "title", tw_names_text(&findings->texts, finding->title));
        tw_json_int(json, "cost", finding->cost_ns);
        tw_json_int(json, "count", finding->count);
        tw_json_bool(json, "inferred", finding->is_inferred);
        tw_trace_write_origin(finding->place.trace, json);
        tw_json_int(json, "start", finding->range.start_ns);
        tw_json_int(json, "end", finding->range.end_ns);
        if (finding->tid.type) {
            tw_json_key(json, "tid");
            tw_cell_write(finding->tid, json);
        }
        if (finding->part_kind)
            tw_json_text(json, "part", finding->part_kind);
        if (finding->has_rank)
            tw_json_int(json, "rank", finding->rank);
        tw_step_fields_write(tw_decoder_of(tw_names_text(&findings->texts, finding->fields)), json);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    tw_json_bool(json, "truncated", findings->left_out > 0);
    tw_json_end_object(json);
}

static bool answer(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    struct tw_experiment *experiment = question->experiment;
    struct tw_findings findings = { 0 };
    struct tw_range range = TW_ALL_TIME;
    /* A trace that could not be read must not pass for a healthy one. */
    bool ok = tw_param_range(question->params, "requested_timerange", &range, err) &&
              tw_experiment_check(experiment, err) &&
              tw_findings_list(&findings, experiment, range, &experiment->cancel, err);

    if (ok)
        tw_findings_write(&findings, json);
    tw_findings_free(&findings);
    return ok;
}

const struct tw_query_class tw_findings_query = { "findings", answer, "{\"findings\":[]}" };
