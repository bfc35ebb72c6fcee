#include "analyses/spans/tooltip.h"

#include "analyses/callstack/details.h"
#include "analyses/spans/analysis.h"
#include "storage/events/events.h"

static void add(struct tw_details *details, const char *key, struct tw_str value)
{
    if (value.size)
        tw_details_add(details, tw_str_of(key), value);
}

static void add_duration(struct tw_details *details, const char *key, int64_t duration_ns)
{
    add(details, key, tw_str_of(tw_label_duration((double)duration_ns).text));
}

static void add_identity(struct tw_details *details, const struct tw_span_store *store,
                         const struct tw_request *request, const struct tw_span *span)
{
    add(details, "Service", tw_service_name(store, span->operation));
    add(details, "Operation", tw_operation_name(store, span->operation));
    add(details, "Trace ID", request->trace_id);
    add(details, "Span ID", tw_str_of(tw_span_id_of(span).text));
    if (span->parent != TW_NO_SPAN)
        add(details, "Parent ID", tw_str_of(tw_span_id_of(&request->spans[span->parent]).text));
    else
        add(details,
            span->flags & TW_SPAN_CYCLIC ? "Parent ID (in a cycle)" : "Parent ID (missing)",
            span->parent_id);
    if (span->flags & TW_SPAN_NO_END) {
        add(details, "Unfinished", TW_STR("the trace has no end for this span"));
    } else {
        add_duration(details, "Span duration", tw_span_length(span));
        add_duration(details, "Self time", span->self_ns);
    }
    if (span->shift_ns)
        add_duration(details, "Moved later for clock skew", span->shift_ns);
}

static bool add_fields(struct tw_details *details, const struct tw_span *span,
                       struct tw_event_cursor *events, struct tw_error *err)
{
    struct tw_decoder records = tw_decoder_of(span->events);

    for (struct tw_span_record record; tw_span_next_record(&records, &record);) {
        const struct tw_event *event;

        if (!tw_events_find(events, record.ts_ns, record.ordinal, &event, err))
            return false;
        if (!event || event->kind != TW_EVENT_SPAN)
            continue;
        struct tw_fields fields = tw_span_fields(&events->batch, event, &(struct tw_span){ 0 });

        for (struct tw_field field; tw_fields_next(&fields, &field);)
            tw_details_add_field(details, &field);
        if (event->span.resource)
            tw_details_add_field(
                details,
                &(struct tw_field){ TW_STR("resource"), TW_FIELD_JSON,
                                    .text = tw_batch_text(&events->batch, event->span.resource) });
    }
    return true;
}

bool tw_span_tooltip(const struct tw_view *view, uint32_t number, struct tw_event_cursor *events,
                     struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_span_store *store = &((const struct tw_span_result *)view->result)->spans;
    struct tw_span_page page = { 0 };
    struct tw_details details = { sink, " (attribute)" };
    const struct tw_request *request = tw_request_of_span(&page, store, number, err);
    const struct tw_span *span = request ? &request->spans[number - request->first_number] : NULL;

    if (span)
        add_identity(&details, store, request, span);
    bool ok = span && add_fields(&details, span, events, err);

    ok &= tw_details_finish(&details, err);
    tw_span_page_free(&page);
    return ok;
}
