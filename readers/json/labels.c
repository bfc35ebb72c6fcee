#include "readers/json/labels.h"

bool tw_json_is_label_category(struct tw_str category)
{
    /* PyTorch draws the first two on a GPU's rows: a host's annotation over the kernels that it
     * launched, and a host's wait. Bazel repeats the actions of its critical path. */
    return tw_str_equal(category, TW_STR("gpu_user_annotation")) ||
           tw_str_equal(category, TW_STR("cuda_sync")) ||
           tw_str_equal(category, TW_STR("critical path component"));
}

/* PyTorch's span over the whole recording. */
static bool is_profiler_span(const struct tw_json_parser *parser)
{
    return parser->record.pid.type == TW_TOKEN_STRING &&
           tw_json_is_profiler_category(parser->category.spelling) &&
           (tw_token_is(&parser->record.pid, TW_STR("Spans")) ||
            tw_token_is(&parser->record.pid, TW_STR("Traces")));
}

bool tw_json_has_totals(const struct tw_json_parser *parser)
{
    return tw_json_arg(parser, "count")->type && tw_json_arg(parser, "avg ms")->type;
}

/* LLVM ends with the sum of each kind of slice, each on a thread that never existed. */
static bool is_llvm_total(const struct tw_json_parser *parser, int64_t ts_ns)
{
    return ts_ns == 0 && parser->record.name.type &&
           tw_str_starts(parser->record.name.text, TW_STR("Total ")) && tw_json_has_totals(parser);
}

bool tw_json_is_label(const struct tw_json_parser *parser, int64_t ts_ns)
{
    return parser->category.is_label || is_profiler_span(parser) || is_llvm_total(parser, ts_ns);
}
