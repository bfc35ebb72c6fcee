#include "analyses/spans/join.h"

void tw_joined_request_free(struct tw_joined_request *joined)
{
    for (size_t i = 0; i < joined->pages.count; i++)
        tw_span_page_free(&joined->pages.items[i]);
    free(joined->pages.items);
    tw_assembler_free(&joined->assembler);
    tw_names_free(&joined->services);
}

/* A stored span as it was recorded, but on the axis. */
static struct tw_span record_of(struct tw_span span, const struct tw_clock_map *clock)
{
    span.start_ns = tw_clock_to_axis(clock, tw_time_clamp(span.start_ns - span.shift_ns));
    span.end_ns = tw_clock_to_axis(clock, tw_time_clamp(span.end_ns - span.shift_ns));
    span.shift_ns = 0;
    span.flags &= TW_SPAN_RECORDED_FLAGS;
    return span;
}

static bool add_records(struct tw_joined_request *joined, const struct tw_experiment *experiment,
                        size_t trace, const struct tw_request *request, struct tw_error *err)
{
    const struct tw_clock_map clock = tw_trace_clock(&experiment->traces[trace]);
    const struct tw_span_store *store = joined->pages.items[trace].store;
    tw_span_list *records = &joined->assembler.records;

    if (request->count > TW_MAX_REQUEST_SPANS - records->count)
        return tw_fail(err, TW_ERR_LIMIT, "the request %.*s has more than %d spans",
                       TW_STR_ARG(request->trace_id), TW_MAX_REQUEST_SPANS);
    for (uint32_t i = 0; i < request->count; i++) {
        struct tw_span record = record_of(request->spans[i], &clock);

        record.service =
            tw_names_intern(&joined->services, tw_service_name(store, record.operation));
        record.trace = (uint16_t)trace;
        if (!tw_array_push(records, record))
            return tw_fail_memory(err);
    }
    return tw_names_check(&joined->services, err);
}

/* Looks the id up in another trace. One whose indexing failed has nothing to add. */
static bool add_trace(struct tw_joined_request *joined, struct tw_experiment *experiment,
                      size_t trace, struct tw_error *err)
{
    struct tw_index *index = experiment->traces[trace].index;
    const struct tw_request *request;

    if (tw_index_status(index).state != TW_INDEX_READY)
        return true;
    const struct tw_span_result *result = tw_index_result(index, &tw_spans_analysis, err);

    return result &&
           tw_request_find(&joined->pages.items[trace], &result->spans, joined->request.trace_id,
                           &request, err) &&
           (!request || add_records(joined, experiment, trace, request, err));
}

/* The span that a record became. It may have been merged with a copy from another trace. */
static uint32_t place_of(const struct tw_request *request, const struct tw_span *record)
{
    uint32_t found = 0;
    int best = 0;

    for (uint32_t i = 0; i < request->count; i++) {
        const struct tw_span *span = &request->spans[i];
        int fit = 1 + 4 * (span->start_ns - span->shift_ns == record->start_ns) +
                  2 * (tw_span_role(span) == tw_span_role(record)) +
                  (span->operation == record->operation);

        if (fit > best && tw_str_equal(span->id, record->id)) {
            found = i;
            best = fit;
        }
    }
    return found;
}

bool tw_request_join(struct tw_joined_request *joined, struct tw_experiment *experiment,
                     size_t trace, uint32_t number, uint32_t *place, struct tw_error *err)
{
    const struct tw_clock_map clock = tw_trace_clock(&experiment->traces[trace]);
    const struct tw_span_result *result =
        tw_index_result(experiment->traces[trace].index, &tw_spans_analysis, err);

    if (!result ||
        (!tw_array_extend(&joined->pages, experiment->trace_count) && !tw_fail_memory(err)))
        return false;
    const struct tw_request *own =
        tw_request_of_span(&joined->pages.items[trace], &result->spans, number, err);

    if (!own)
        return false;
    struct tw_span record = record_of(own->spans[number - own->first_number], &clock);

    joined->request.trace_id = own->trace_id;
    joined->assembler.records.count = 0;
    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (!(i == trace ? add_records(joined, experiment, i, own, err)
                         : add_trace(joined, experiment, i, err)))
            return false;
    }
    if (!tw_assemble(&joined->assembler, err))
        return false;
    joined->request.spans = joined->assembler.spans.items;
    joined->request.count = (uint32_t)joined->assembler.spans.count;
    *place = place_of(&joined->request, &record);
    return true;
}
