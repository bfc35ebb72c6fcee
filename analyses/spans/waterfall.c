/* Span Life: an entry for each request, and under it one for each span, nested as they are.
 *
 * A tree of a million entries would be of no use, so it holds the longest requests in the range, as
 * far as MAX_SPANS reach. Entry ids follow from the spans' numbers, whichever are shown. */
#include "analyses/callstack/flame_chart.h"
#include "analyses/common/views/rows.h"
#include "analyses/spans/analysis.h"
#include "analyses/spans/tooltip.h"

enum { MAX_SPANS = 10000, MAX_DEPTH = 200, NOTICE_ENTRY = 1, FIRST_ENTRY = 2 };

static const struct tw_style failed_style = { "failed", "Spans", 0xe05d52, 1, NULL };

struct candidate {
    int64_t length_ns;
    uint32_t first_number, count;
};

struct waterfall {
    const struct tw_view *view;
    const struct tw_span_store *store;
    TW_ARRAY(struct candidate) shown;
    uint64_t wanted_spans, shown_spans;
    struct tw_request_cursor cursor;
    TW_ARRAY(uint32_t) depths; /* These two are by a span's place in the request in hand. */
    TW_ARRAY(int32_t) holders; /* The entry that its children go under. */
    struct tw_buffer label;
};

static const struct tw_span_store *store_of(const struct tw_view *view)
{
    return &((const struct tw_span_result *)view->result)->spans;
}

/* The entry of a request is that of its first span, plus one. */
static int32_t entry_of(uint32_t number)
{
    return (int32_t)(FIRST_ENTRY + 2 * number);
}

static bool is_span_entry(const struct tw_span_store *store, uint32_t entry, uint32_t *number)
{
    *number = (entry - FIRST_ENTRY) / 2;
    return entry >= FIRST_ENTRY && entry % 2 == 0 && *number < store->span_count;
}

static int longest_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;

    return a->length_ns != b->length_ns ? TW_COMPARE(b->length_ns, a->length_ns)
                                        : TW_COMPARE(a->first_number, b->first_number);
}

static int by_number(const void *left, const void *right)
{
    return TW_COMPARE(((const struct candidate *)left)->first_number,
                      ((const struct candidate *)right)->first_number);
}

/* The last one that is kept may be cut short. */
static void keep_longest(struct waterfall *waterfall)
{
    size_t kept = 0;

    tw_array_sort(&waterfall->shown, longest_first);
    for (waterfall->shown_spans = 0;
         kept < waterfall->shown.count && waterfall->shown_spans < MAX_SPANS; kept++) {
        struct candidate *request = &waterfall->shown.items[kept];

        request->count = (uint32_t)TW_MIN(request->count, MAX_SPANS - waterfall->shown_spans);
        waterfall->shown_spans += request->count;
    }
    waterfall->shown.count = kept;
}

static bool offer(struct waterfall *waterfall, const struct tw_request *request,
                  struct tw_error *err)
{
    struct tw_range range = tw_request_range(request);

    waterfall->wanted_spans += request->count;
    if ((uint32_t)entry_of(request->first_number + request->count) > waterfall->view->id_limit)
        return true;
    if (waterfall->shown.count == 2 * MAX_SPANS)
        keep_longest(waterfall);
    return tw_array_push(&waterfall->shown,
                         (struct candidate){ range.end_ns - range.start_ns, request->first_number,
                                             request->count }) ||
           tw_fail_memory(err);
}

static bool choose(struct waterfall *waterfall, struct tw_error *err)
{
    const struct tw_request *request;
    const char *trace_id = NULL;
    enum tw_step step;

    if (!tw_param_text(waterfall->view->params, "trace_id", &trace_id, err))
        return false;
    if (trace_id)
        return tw_request_named(&waterfall->cursor.page, waterfall->store, trace_id, &request,
                                err) &&
               (!request || offer(waterfall, request, err));
    while ((step = tw_request_next(&waterfall->cursor, &request, err)) == TW_STEP_ITEM) {
        if (tw_ranges_touch(tw_request_range(request), waterfall->view->range) &&
            !offer(waterfall, request, err))
            return false;
    }
    return step == TW_STEP_END;
}

static void send_span(struct waterfall *waterfall, const struct tw_request *request, uint32_t place,
                      struct tw_sink *sink)
{
    const struct tw_span *span = &request->spans[place];
    const struct tw_span_id id = tw_span_id_of(span);
    bool is_root = span->parent == TW_NO_SPAN;
    uint32_t depth = is_root ? 0 : waterfall->depths.items[span->parent] + 1;

    waterfall->label.size = 0;
    tw_operation_label(waterfall->store, span->operation, &waterfall->label);
    const struct tw_entry entry = {
        .id = entry_of(request->first_number + place),
        .parent =
            is_root ? entry_of(request->first_number) + 1 : waterfall->holders.items[span->parent],
        .span = tw_span_range(span),
        .has_data = true,
        .labels = { tw_buffer_str(&waterfall->label) },
        .metadata = { { "service", tw_service_name(waterfall->store, span->operation), 0 },
                      { "trace_id", request->trace_id, 0 },
                      { "span_id", { id.text, id.size }, 0 } },
    };

    /* Viewers recurse over a tree, so the rest of a very deep chain is listed flat. */
    waterfall->depths.items[place] = depth;
    waterfall->holders.items[place] = depth < MAX_DEPTH ? entry.id : entry.parent;
    sink->entry(sink, &entry);
}

static bool send_request(struct waterfall *waterfall, const struct candidate *shown,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_request *request =
        tw_request_of_span(&waterfall->cursor.page, waterfall->store, shown->first_number, err);

    if (!request)
        return false;
    if (!tw_array_reserve(&waterfall->depths, shown->count) ||
        !tw_array_reserve(&waterfall->holders, shown->count))
        return tw_fail_memory(err);
    sink->entry(sink, &(struct tw_entry){ .id = entry_of(request->first_number) + 1,
                                          .parent = TW_ROOT_ENTRY,
                                          .span = tw_request_range(request),
                                          .labels = { request->trace_id },
                                          .metadata = { { "trace_id", request->trace_id, 0 } } });
    for (uint32_t i = 0; i < shown->count; i++)
        send_span(waterfall, request, i, sink);
    return true;
}

static void send_notice(struct waterfall *waterfall, struct tw_sink *sink)
{
    tw_buffer_printf(
        &waterfall->label, "%s more spans are not shown: these are the longest requests",
        tw_label_grouped((int64_t)(waterfall->wanted_spans - waterfall->shown_spans)).text);
    sink->entry(sink, &(struct tw_entry){ .id = NOTICE_ENTRY,
                                          .parent = TW_ROOT_ENTRY,
                                          .span = waterfall->view->span,
                                          .labels = { tw_buffer_str(&waterfall->label) } });
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct waterfall waterfall = { view, store_of(view),
                                   .cursor = { store_of(view), view->range, view->cancel } };
    struct tw_entry root = tw_root_entry(view);
    bool ok = choose(&waterfall, err);

    keep_longest(&waterfall);
    tw_array_sort(&waterfall.shown, by_number);
    sink->entry(sink, &root);
    if (waterfall.shown_spans < waterfall.wanted_spans)
        send_notice(&waterfall, sink);
    for (size_t i = 0; ok && i < waterfall.shown.count; i++)
        ok = send_request(&waterfall, &waterfall.shown.items[i], sink, err);
    ok = ok && tw_buffer_check(&waterfall.label, err);
    free(waterfall.shown.items);
    free(waterfall.depths.items);
    free(waterfall.holders.items);
    tw_span_page_free(&waterfall.cursor.page);
    tw_buffer_free(&waterfall.label);
    return ok;
}

static void send_state(const struct tw_span_store *store, const struct tw_span *span,
                       struct tw_sink *sink)
{
    const struct tw_look look = { span->flags & TW_SPAN_FAILED
                                      ? failed_style.key
                                      : tw_flame_style(tw_service_name(store, span->operation)),
                                  tw_operation_name(store, span->operation) };

    sink->state(sink, span->start_ns, span->end_ns, &look);
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_span_store *store = store_of(view);
    struct tw_span_page page = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        uint32_t number;

        if (!is_span_entry(store, entries[i], &number))
            continue;
        const struct tw_request *request =
            tw_go_on(view->cancel, err) ? tw_request_of_span(&page, store, number, err) : NULL;

        ok = request;
        if (!request)
            break;
        const struct tw_span *span = &request->spans[number - request->first_number];

        sink->row(sink, entries[i]);
        if (tw_span_length(span) && tw_ranges_touch(tw_span_range(span), window.range))
            send_state(store, span, sink);
    }
    tw_span_page_free(&page);
    return ok;
}

static void send_styles(struct tw_sink *sink)
{
    tw_flame_send_styles(sink);
    sink->style(sink, &failed_style);
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    uint32_t number;

    return element.type != TW_ELEMENT_STATE ||
           !is_span_entry(store_of(view), element.entry, &number) ||
           tw_span_tooltip(view, number, element.events, sink, err);
}

const struct tw_output_class tw_waterfall_output = {
    .id = TW_TRACE_COMPASS "incubator.opentracing.analysis.spanlife.dataprovider",
    .name = "Span Life",
    .description = "A waterfall of each request's spans",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_spans_analysis,
    .applies = tw_has_spans,
    .styles = send_styles,
    .tree = send_tree,
    .rows = send_rows,
    .tooltip = send_tooltip,
};
