/* Besides those of pages.h, the state system and the call index, the file has the parts:
 *   span_segments   the list of segments, the longest of them, and whether there is a call index
 *   span_durations  their segment index */
#include "analyses/spans/build.h"

#include "analyses/common/processes/model.h"
#include "analyses/spans/assemble.h"
#include "analyses/spans/stacks.h"
#include "storage/store/part.h"

#define SEGMENTS_PART "span_segments"
#define DURATIONS_PART "span_durations"
#define SORT_BYTES TW_MIB(8)
#define PAGE_BYTES TW_KIB(15)

struct builder {
    struct tw_build build;
    struct tw_span_result result;
    struct tw_range span;
    struct tw_name_map names;
    struct tw_map operation_numbers; /* By service and name, plus one. */
    struct tw_record_sorter *by_id, *by_start, *ids;
    struct tw_buffer record, events;
};

void *tw_spans_begin(const struct tw_build *build, struct tw_error *err)
{
    struct builder *builder = tw_alloc(1, sizeof *builder, err);

    if (builder)
        *builder = (struct builder){ *build, .result.spans.store = build->store };
    return builder;
}

static void free_result(struct tw_span_result *result)
{
    if (result->calls)
        tw_call_index_close(result->calls);
    tw_segment_index_free(&result->durations);
    tw_stacks_free(&result->stacks);
    tw_state_destroy(result->state);
    tw_span_store_free(&result->spans);
}

void tw_spans_discard(void *state)
{
    struct builder *builder = state;

    free_result(&builder->result);
    tw_name_map_free(&builder->names);
    tw_map_free(&builder->operation_numbers);
    tw_record_sorter_destroy(builder->by_id);
    tw_record_sorter_destroy(builder->by_start);
    tw_record_sorter_destroy(builder->ids);
    tw_buffer_free(&builder->record);
    tw_buffer_free(&builder->events);
    free(builder);
}

/* Adds the builder's `record` to a sorter, which it makes if there is none, and clears it. */
static bool sort_record(struct builder *builder, struct tw_record_sorter **sorter,
                        struct tw_sort_key key, struct tw_error *err)
{
    if (!*sorter)
        *sorter = tw_record_sorter_create(builder->build.scratch_folder, SORT_BYTES, err);
    bool ok = *sorter && tw_buffer_check(&builder->record, err) &&
              tw_record_sorter_add(*sorter, key, tw_buffer_str(&builder->record), err);

    builder->record.size = 0;
    return ok;
}

/* Events to records. A record is its sized trace id and its span. */

static bool find_operation(struct builder *builder, const struct tw_event *event, uint32_t *number)
{
    struct tw_span_store *store = &builder->result.spans;
    struct tw_operation operation = { tw_name_map_get(&builder->names, event->span.service) };

    operation.name = tw_name_map_get(&builder->names, event->name);
    *number = tw_map_get(&builder->operation_numbers, operation.service, operation.name) - 1;
    if (*number < store->operations.count)
        return true;
    *number = (uint32_t)store->operations.count;
    return tw_array_push(&store->operations, operation) &&
           tw_map_put(&builder->operation_numbers, operation.service, operation.name, *number + 1);
}

static bool add_event(struct builder *builder, const struct tw_batch *batch,
                      const struct tw_event *event, uint32_t ordinal, struct tw_error *err)
{
    struct tw_str trace_id = tw_batch_text(batch, event->span.trace_id);
    struct tw_span span = { .start_ns = event->ts_ns,
                            .end_ns = tw_event_end_ns(event),
                            .parent = TW_NO_SPAN,
                            .flags = event->variant |
                                     (event->flags & TW_EVENT_UNTIMED ? TW_SPAN_NO_START : 0) |
                                     (event->name ? 0 : TW_SPAN_UNNAMED) };

    tw_span_fields(batch, event, &span);
    builder->events.size = 0;
    tw_buffer_add_signed(&builder->events, event->ts_ns);
    tw_buffer_add_varint(&builder->events, ordinal);
    span.events = tw_buffer_str(&builder->events);
    if (!find_operation(builder, event, &span.operation) || builder->events.failed)
        return tw_fail_memory(err);
    tw_buffer_add_sized(&builder->record, trace_id);
    tw_span_encode(&span, 0, &builder->record);
    return sort_record(builder, &builder->by_id, tw_trace_id_key(trace_id), err);
}

bool tw_spans_consume(void *state, const struct tw_feed *feed, struct tw_error *err)
{
    struct builder *builder = state;
    const struct tw_batch *batch = feed->batch;

    if (!(feed->kinds & TW_KIND(TW_EVENT_SPAN)))
        return true;
    if (!tw_name_map_bind(&builder->names, &batch->names, &builder->result.spans.names))
        return tw_fail_memory(err);
    for (size_t i = 0; i < batch->events.count; i++) {
        if (batch->events.items[i].kind == TW_EVENT_SPAN &&
            !add_event(builder, batch, &batch->events.items[i], feed->actors[i].ordinal, err))
            return false;
    }
    return tw_names_check(&builder->result.spans.names, err);
}

/* Records to requests. */

static void warn(struct builder *builder, const struct tw_request *request)
{
    static const struct {
        unsigned flag;
        enum tw_warning_kind kind;
    } warnings[] = { { TW_SPAN_ORPHAN, TW_WARN_MISSING_PARENT },
                     { TW_SPAN_CYCLIC, TW_WARN_SPAN_CYCLE },
                     { TW_SPAN_REUSES_ID, TW_WARN_REUSED_SPAN_ID },
                     { TW_SPAN_NO_END, TW_WARN_UNFINISHED_SPANS } };
    struct tw_notes *notes = builder->build.notes;

    for (const struct tw_span *span = request->spans; span < request->spans + request->count;
         span++) {
        for (size_t i = 0; i < TW_ARRAY_LEN(warnings); i++) {
            if (span->flags & warnings[i].flag)
                tw_notes_warn_with(notes, warnings[i].kind, 1, TW_TIME(span->start_ns),
                                   "span %.40s of %.*s", tw_span_id_of(span).text,
                                   TW_STR_ARG(request->trace_id));
        }
        if (span->flags & TW_SPAN_SKEWED)
            tw_notes_warn_with(notes, TW_WARN_SPAN_SKEW, 1, TW_TIME(span->start_ns),
                               "'%.80s' by %s",
                               tw_service_name(&builder->result.spans, span->operation).data,
                               tw_label_duration((double)span->shift_ns).text);
    }
}

static bool assemble_request(struct builder *builder, struct tw_assembler *assembler,
                             const struct tw_buffer *records, struct tw_error *err)
{
    const struct tw_span_store *store = &builder->result.spans;
    struct tw_request request = { 0 };

    for (struct tw_decoder in = tw_buffer_decoder(records); tw_decoder_left(&in);) {
        struct tw_span span;

        request.trace_id = tw_decode_sized(&in);
        tw_span_decode(&span, 0, store->operations.count, &in);
        span.service = store->operations.items[span.operation].service;
        if (span.flags & TW_SPAN_NO_START) /* Its event may lie before the trace. */
            span.start_ns = span.end_ns = TW_MAX(span.start_ns, builder->span.start_ns);
        if (!tw_array_push(&assembler->records, span))
            return tw_fail_memory(err);
    }
    if (!tw_buffer_check(records, err) || !tw_assemble(assembler, err))
        return false;
    request.spans = assembler->spans.items;
    request.count = (uint32_t)assembler->spans.count;
    tw_buffer_add_sized(&builder->record, request.trace_id);
    tw_buffer_add_varint(&builder->record, request.count);
    for (uint32_t i = 0; i < request.count; i++)
        tw_span_encode(request.spans, i, &builder->record);
    uint64_t start = (uint64_t)(tw_request_range(&request).start_ns - TW_TIME_MIN);

    return tw_go_on(builder->build.cancel, err) &&
           sort_record(builder, &builder->by_start, (struct tw_sort_key){ start }, err);
}

static bool assemble_requests(struct builder *builder, struct tw_error *err)
{
    struct tw_assembler assembler = { 0 };
    struct tw_buffer records = { 0 };
    struct tw_sort_key key = { 0 };
    size_t count = 0;
    enum tw_step step;

    do {
        struct tw_sorted_record next = { 0 };

        step = tw_record_sorter_next(builder->by_id, &next, err);
        bool is_other = step == TW_STEP_END || next.key.high != key.high || next.key.low != key.low;

        if (step != TW_STEP_FAILED && is_other && count) {
            step = assemble_request(builder, &assembler, &records, err) ? step : TW_STEP_FAILED;
            records.size = count = 0;
        }
        key = next.key;
        if (count++ < TW_MAX_REQUEST_SPANS)
            tw_buffer_add_str(&records, next.bytes);
        else
            tw_notes_warn(builder->build.notes, TW_WARN_TOO_MANY_SPANS, 1,
                          TW_TIME(builder->span.end_ns));
    } while (step == TW_STEP_ITEM);
    tw_assembler_free(&assembler);
    tw_buffer_free(&records);
    tw_record_sorter_destroy(builder->by_id);
    builder->by_id = NULL;
    return step == TW_STEP_END;
}

/* Requests to pages, segments and stacks. */

struct writer {
    struct tw_span_page page;
    struct tw_segment_list_writer *segments;
    struct tw_span_stacker *stacker;
};

static bool write_request(struct builder *builder, struct writer *writer,
                          const struct tw_request *request, struct tw_page_summary *summary,
                          struct tw_error *err)
{
    for (uint32_t i = 0; i < request->count; i++) {
        const struct tw_span *span = &request->spans[i];
        const struct tw_segment segment = { span->start_ns, span->end_ns, span->operation,
                                            request->first_number + i };

        summary->range.start_ns = TW_MIN(summary->range.start_ns, span->start_ns);
        summary->range.end_ns = TW_MAX(summary->range.end_ns, span->end_ns);
        if (span->parent == TW_NO_SPAN)
            summary->longest_root_ns = TW_MAX(summary->longest_root_ns, tw_span_length(span));
        builder->result.longest_ns = TW_MAX(builder->result.longest_ns, tw_span_length(span));
        if (!(span->flags & TW_SPAN_NO_END) &&
            !tw_segment_list_add(writer->segments, &segment, err))
            return false;
    }
    warn(builder, request);
    return tw_span_stacker_add(writer->stacker, request, err) &&
           sort_record(builder, &builder->ids,
                       (struct tw_sort_key){ tw_trace_id_key(request->trace_id).high,
                                             request->first_number },
                       err);
}

static bool write_page(struct builder *builder, struct writer *writer, struct tw_error *err)
{
    struct tw_span_store *store = &builder->result.spans;
    struct tw_span_page *page = &writer->page;
    struct tw_str bytes = tw_buffer_str(&page->bytes);
    struct tw_page_summary summary = { .first_number = store->span_count,
                                       .range = { TW_TIME_MAX, TW_TIME_MIN } };
    bool ok = tw_go_on(builder->build.cancel, err) && tw_buffer_check(&page->bytes, err) &&
              tw_span_page_decode(page, store, bytes, store->span_count, err);

    if (ok && page->spans.count > TW_MAX_SPANS - store->span_count)
        return tw_fail(err, TW_ERR_LIMIT, "the trace has more than %d spans", TW_MAX_SPANS);
    for (size_t i = 0; ok && i < page->requests.count; i++)
        ok = write_request(builder, writer, &page->requests.items[i], &summary, err);
    summary.block = ok ? tw_store_append(store->store, bytes, err) : TW_NO_BLOCK;
    summary.count = (uint32_t)page->spans.count;
    store->span_count += summary.count;
    builder->span.end_ns = TW_MAX(builder->span.end_ns, summary.range.end_ns); /* By a shift. */
    page->bytes.size = 0;
    return summary.block && (tw_array_push(&store->pages, summary) || tw_fail_memory(err));
}

static bool write_pages(struct builder *builder, struct tw_error *err)
{
    struct writer writer = { .segments =
                                 tw_segment_list_writer_create_plain(builder->build.store, err) };
    struct tw_buffer *bytes = &writer.page.bytes;
    struct tw_sorted_record request;
    enum tw_step step = TW_STEP_FAILED;

    writer.stacker = tw_span_stacker_create(&builder->build, &builder->result.spans, err);
    bool ok = writer.segments && writer.stacker;

    while (ok && (step = tw_record_sorter_next(builder->by_start, &request, err)) == TW_STEP_ITEM) {
        if (bytes->size && bytes->size + request.bytes.size > PAGE_BYTES)
            ok = write_page(builder, &writer, err);
        tw_buffer_add_str(bytes, request.bytes);
    }
    tw_record_sorter_destroy(builder->by_start);
    builder->by_start = NULL;
    ok = ok && step == TW_STEP_END && write_page(builder, &writer, err) &&
         tw_segment_list_finish(writer.segments, &builder->result.segments, err) &&
         tw_span_stacker_finish(writer.stacker, builder->span, err);
    tw_span_page_free(&writer.page);
    tw_segment_list_writer_destroy(writer.segments);
    tw_span_stacker_destroy(writer.stacker);
    return ok;
}

static bool write_id_block(struct builder *builder, struct tw_error *err)
{
    struct tw_span_store *store = &builder->result.spans;

    if (!tw_buffer_check(&builder->record, err))
        return false;
    struct tw_id_block block = { tw_load64(tw_buffer_str(&builder->record).data),
                                 tw_store_append(store->store, tw_buffer_str(&builder->record),
                                                 err) };

    builder->record.size = 0;
    return block.block && (tw_array_push(&store->id_blocks, block) || tw_fail_memory(err));
}

static bool write_ids(struct builder *builder, struct tw_error *err)
{
    struct tw_sorted_record id;
    uint8_t high[sizeof id.key.high];
    enum tw_step step;

    while ((step = tw_record_sorter_next(builder->ids, &id, err)) == TW_STEP_ITEM) {
        if (builder->record.size + sizeof high + TW_VARINT_MAX_BYTES > TW_SMALL_BLOCK_BYTES &&
            !write_id_block(builder, err))
            return false;
        tw_store64(high, id.key.high);
        tw_buffer_add(&builder->record, high, sizeof high);
        tw_buffer_add_varint(&builder->record, id.key.low);
    }
    return step == TW_STEP_END && write_id_block(builder, err);
}

/* What is made of the segments and the stacks. */

static const struct tw_segment_list *list_of(const void *result, size_t number)
{
    (void)number;
    return &((const struct tw_span_result *)result)->segments;
}

static struct tw_segment_list_set segments_of(const struct tw_span_result *result)
{
    size_t key_limit = result->spans.operations.count;

    return (struct tw_segment_list_set){ result->spans.store, 1,
                                         key_limit,           key_limit,
                                         result->longest_ns,  .context = result,
                                         .list = list_of };
}

static bool open_stacks(struct tw_span_result *result, struct tw_error *err)
{
    result->state = tw_state_open(result->spans.store, err);
    return result->state &&
           tw_stacks_find(&result->stacks, result->state, &tw_span_stack_pattern, err);
}

/* Too many call paths cost the call graph, but not the trace. */
static bool write_summaries(struct builder *builder, struct tw_error *err)
{
    const struct tw_build *build = &builder->build;
    struct tw_span_result *result = &builder->result;
    struct tw_segment_list_set segments = segments_of(result);

    if (!tw_segment_index_build(&segments, build->store, DURATIONS_PART, 1, build->cancel, err) ||
        !open_stacks(result, err))
        return false;
    bool has_calls = tw_call_index_build(build, &result->stacks, err);

    if (!has_calls && err->code != TW_ERR_LIMIT)
        return false;
    if (!has_calls)
        tw_notes_warn_with(build->notes, TW_WARN_ANALYSIS_FAILED, 1,
                           TW_TIME(builder->span.start_ns), "%.200s", err->message);
    tw_segment_list_encode(&result->segments, &builder->record);
    tw_buffer_add_signed(&builder->record, result->longest_ns);
    tw_buffer_add_byte(&builder->record, has_calls);
    return tw_store_put(build->store, SEGMENTS_PART, &builder->record, err);
}

bool tw_spans_finish(void *state, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = state;

    builder->span = span;
    tw_map_free(&builder->operation_numbers);
    return (!builder->by_id || (assemble_requests(builder, err) && write_pages(builder, err) &&
                                write_ids(builder, err) && write_summaries(builder, err))) &&
           tw_span_store_save(&builder->result.spans, err);
}

struct opening {
    struct tw_span_result *result;
    bool has_calls;
};

static bool decode_segments(void *into, struct tw_decoder *in)
{
    struct opening *opening = into;

    opening->result->segments = tw_segment_list_decode(in);
    opening->result->longest_ns = tw_decode_signed(in);
    opening->has_calls = tw_decode_byte(in);
    return true;
}

static bool open_summaries(struct tw_span_result *result, struct tw_error *err)
{
    struct tw_store *store = result->spans.store;
    struct opening opening = { result };

    if (!tw_part_load(store, SEGMENTS_PART, decode_segments, &opening, err) ||
        !open_stacks(result, err))
        return false;
    struct tw_segment_list_set segments = segments_of(result);

    result->calls = opening.has_calls ? tw_call_index_open(store, &result->stacks, err) : NULL;
    return (result->calls || !opening.has_calls) &&
           tw_segment_index_open(&result->durations, &segments, store, DURATIONS_PART, err);
}

void *tw_spans_open(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_span_result *result = tw_alloc(1, sizeof *result, err);

    (void)sources;
    if (!result)
        return NULL;
    result->spans.store = store;
    if (tw_span_store_load(&result->spans, err) &&
        (!tw_has_spans(result) || open_summaries(result, err)))
        return result;
    tw_spans_close(result);
    return NULL;
}

void tw_spans_close(void *result)
{
    free_result(result);
    free(result);
}
