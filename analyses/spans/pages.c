#include "analyses/spans/pages.h"

#include "storage/store/part.h"

#define PART "spans"

void tw_span_store_free(struct tw_span_store *store)
{
    tw_names_free(&store->names);
    free(store->operations.items);
    free(store->pages.items);
    free(store->id_blocks.items);
}

bool tw_span_store_save(const struct tw_span_store *store, struct tw_error *err)
{
    struct tw_buffer out = { 0 };

    tw_names_encode(&store->names, &out);
    tw_buffer_add_varint(&out, store->operations.count);
    for (size_t i = 0; i < store->operations.count; i++) {
        tw_buffer_add_varint(&out, store->operations.items[i].service);
        tw_buffer_add_varint(&out, store->operations.items[i].name);
    }
    tw_buffer_add_varint(&out, store->pages.count);
    for (size_t i = 0; i < store->pages.count; i++) {
        const struct tw_page_summary *page = &store->pages.items[i];

        tw_buffer_add_varint(&out, page->block);
        tw_buffer_add_varint(&out, page->count);
        tw_buffer_add_signed(&out, page->range.start_ns);
        tw_buffer_add_signed(&out, page->range.end_ns);
        tw_buffer_add_signed(&out, page->longest_root_ns);
    }
    tw_buffer_add_varint(&out, store->id_blocks.count);
    for (size_t i = 0; i < store->id_blocks.count; i++) {
        tw_buffer_add_varint(&out, store->id_blocks.items[i].first_key);
        tw_buffer_add_varint(&out, store->id_blocks.items[i].block);
    }
    bool ok = tw_store_put(store->store, PART, &out, err);

    tw_buffer_free(&out);
    return ok;
}

static struct tw_page_summary decode_summary(struct tw_span_store *store, struct tw_decoder *in)
{
    struct tw_page_summary page = { tw_decode_below(in, UINT32_MAX), store->span_count };

    page.count = tw_decode_below(in, (size_t)TW_MAX_SPANS + 1 - store->span_count);
    page.range.start_ns = tw_decode_signed(in);
    page.range.end_ns = tw_decode_signed(in);
    page.longest_root_ns = tw_decode_signed(in);
    store->span_count += page.count;
    return page;
}

static bool decode_part(void *into, struct tw_decoder *in)
{
    struct tw_span_store *store = into;

    tw_names_decode(&store->names, in);
    bool ok = !store->names.bytes.failed;

    for (size_t left = tw_decode_count(in); ok && left; left--) {
        struct tw_operation operation = { tw_decode_below(in, tw_names_limit(&store->names)) };

        operation.name = tw_decode_below(in, tw_names_limit(&store->names));
        ok = tw_array_push(&store->operations, operation);
    }
    for (size_t left = tw_decode_count(in); ok && left; left--)
        ok = tw_array_push(&store->pages, decode_summary(store, in));
    for (size_t left = tw_decode_below(in, tw_decoder_left(in) + 1); ok && left; left--) {
        struct tw_id_block block = { tw_decode_varint(in) };

        block.block = tw_decode_below(in, UINT32_MAX);
        ok = tw_array_push(&store->id_blocks, block);
    }
    return ok;
}

bool tw_span_store_load(struct tw_span_store *store, struct tw_error *err)
{
    return tw_part_load(store->store, PART, decode_part, store, err);
}

void tw_operation_label(const struct tw_span_store *store, uint32_t operation,
                        struct tw_buffer *out)
{
    struct tw_str service = tw_service_name(store, operation);
    struct tw_str name = tw_operation_name(store, operation);

    tw_buffer_add_str(out, service);
    tw_buffer_add_str(out, service.size ? TW_STR(": ") : TW_STR(""));
    tw_buffer_add_str(out, name.size ? name : TW_STR("(unnamed)"));
}

void tw_span_page_free(struct tw_span_page *page)
{
    tw_buffer_free(&page->bytes);
    free(page->spans.items);
    free(page->requests.items);
    *page = (struct tw_span_page){ 0 };
}

static bool decode_request(struct tw_span_page *page, uint32_t first_number, struct tw_decoder *in)
{
    const struct tw_span_store *store = page->store;
    struct tw_request request = { tw_decode_sized(in),
                                  .first_number = first_number + (uint32_t)page->spans.count };

    request.count = tw_decode_count(in);
    if (!request.count || !store->operations.count) {
        tw_decoder_fail(in);
        return true;
    }
    if (!tw_array_reserve(&page->spans, page->spans.count + request.count))
        return false;
    struct tw_span *spans = page->spans.items + page->spans.count;

    for (uint32_t i = 0; i < request.count; i++) {
        tw_span_decode(spans, i, store->operations.count, in);
        spans[i].service = store->operations.items[spans[i].operation].service;
    }
    tw_spans_count_subtrees(spans, request.count);
    page->spans.count += request.count;
    return tw_array_push(&page->requests, request);
}

bool tw_span_page_decode(struct tw_span_page *page, const struct tw_span_store *store,
                         struct tw_str bytes, uint32_t first_number, struct tw_error *err)
{
    struct tw_decoder in = tw_decoder_of(bytes);

    page->store = store;
    page->summary = NULL;
    page->spans.count = page->requests.count = 0;
    while (tw_decoder_left(&in)) {
        if (!decode_request(page, first_number, &in))
            return tw_fail_memory(err);
    }
    for (size_t i = 0; i < page->requests.count; i++) {
        struct tw_request *request = &page->requests.items[i];

        request->spans = page->spans.items + (request->first_number - first_number);
    }
    return tw_store_check_decoded(store->store, &in, err);
}

static bool fail_damaged(const struct tw_span_store *store, struct tw_error *err)
{
    return tw_store_check_decoded(store->store, &(struct tw_decoder){ .failed = true }, err);
}

bool tw_span_page_read(struct tw_span_page *page, const struct tw_span_store *store, size_t place,
                       struct tw_error *err)
{
    const struct tw_page_summary *summary = &store->pages.items[place];

    if (page->summary == summary)
        return true;
    page->summary = NULL;
    if (!tw_store_read(store->store, summary->block, &page->bytes, err) ||
        !tw_span_page_decode(page, store, tw_buffer_str(&page->bytes), summary->first_number, err))
        return false;
    if (page->spans.count != summary->count)
        return fail_damaged(store, err);
    page->summary = summary;
    return true;
}

/* The last of `count` items, which rise, whose `member` is at most `value`; or else the first. */
#define LAST_AT_MOST(found, array, member, value)                                                  \
    for (size_t high = (array).count; (found) + 1 < high;) {                                       \
        size_t middle = ((found) + high) / 2;                                                      \
                                                                                                   \
        *((array).items[middle].member <= (value) ? &(found) : &high) = middle;                    \
    }

size_t tw_span_page_of(const struct tw_span_store *store, uint32_t number)
{
    size_t place = 0;

    LAST_AT_MOST(place, store->pages, first_number, number)
    return place;
}

const struct tw_request *tw_request_of_span(struct tw_span_page *page,
                                            const struct tw_span_store *store, uint32_t number,
                                            struct tw_error *err)
{
    size_t place = 0;

    if (number >= store->span_count
            ? !fail_damaged(store, err)
            : !tw_span_page_read(page, store, tw_span_page_of(store, number), err))
        return NULL;
    LAST_AT_MOST(place, page->requests, first_number, number)
    return &page->requests.items[place];
}

bool tw_request_find(struct tw_span_page *page, const struct tw_span_store *store,
                     struct tw_str trace_id, const struct tw_request **request,
                     struct tw_error *err)
{
    struct tw_sort_key key = tw_trace_id_key(trace_id);
    struct tw_buffer bytes = { 0 };
    size_t place = 0;

    *request = NULL;
    if (!store->id_blocks.count)
        return true;
    LAST_AT_MOST(place, store->id_blocks, first_key, key.high)
    bool ok = tw_store_read(store->store, store->id_blocks.items[place].block, &bytes, err);

    for (struct tw_decoder in = tw_buffer_decoder(&bytes);
         ok && !*request && tw_decoder_left(&in);) {
        struct tw_str high = tw_decode_bytes(&in, sizeof key.high);
        uint32_t number = tw_decode_below(&in, store->span_count);

        ok = tw_store_check_decoded(store->store, &in, err);
        if (!ok || tw_load64(high.data) != key.high)
            continue;
        const struct tw_request *found = tw_request_of_span(page, store, number, err);

        ok = found;
        if (found && tw_trace_id_key(found->trace_id).low == key.low)
            *request = found;
    }
    tw_buffer_free(&bytes);
    return ok;
}

bool tw_request_named(struct tw_span_page *page, const struct tw_span_store *store,
                      const char *trace_id, const struct tw_request **request, struct tw_error *err)
{
    char lower[32];
    size_t size = strlen(trace_id);

    if (!tw_request_find(page, store, tw_str_of(trace_id), request, err))
        return false;
    if (*request || (size != 16 && size != 32) || strspn(trace_id, "0123456789ABCDEF") != size)
        return true;
    for (size_t i = 0; i < size; i++)
        lower[i] = (char)(trace_id[i] | ('a' - 'A'));
    return tw_request_find(page, store, (struct tw_str){ lower, size }, request, err);
}

enum tw_step tw_request_next(struct tw_request_cursor *cursor, const struct tw_request **request,
                             struct tw_error *err)
{
    while (cursor->next_request == cursor->page.requests.count) {
        if (cursor->next_page == cursor->store->pages.count)
            return TW_STEP_END;
        const struct tw_page_summary *summary = &cursor->store->pages.items[cursor->next_page++];

        if (!tw_ranges_touch(summary->range, cursor->range) ||
            summary->longest_root_ns < cursor->least_root_ns)
            continue;
        if (!tw_go_on(cursor->cancel, err) ||
            !tw_span_page_read(&cursor->page, cursor->store, cursor->next_page - 1, err))
            return TW_STEP_FAILED;
        cursor->next_request = 0;
    }
    *request = &cursor->page.requests.items[cursor->next_request++];
    return TW_STEP_ITEM;
}
