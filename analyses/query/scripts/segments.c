/* Contents are seldom alike, so they are not interned, but stored as sized texts in blocks, the
 * pages. A segment's `owner` is its page plus one, or 0 for no content, and its `value` is the
 * offset there. The part "script.segments" has the list, the longest duration, the count of pages,
 * their ids and the names. */
#include "analyses/query/scripts/segments.h"

#include "storage/store/part.h"

#define PART "script.segments"
#define INDEX_PART "script.segment_index"

enum { COLUMN_NAME, COLUMN_CONTENT };

void tw_script_content_add(struct tw_buffer *content, struct tw_str name, struct tw_cell value)
{
    if (!value.type)
        return;
    if (content->size)
        tw_buffer_add_str(content, TW_STR(", "));
    tw_buffer_add_str(content, name);
    tw_buffer_add_byte(content, '=');
    tw_cell_format(value, content);
}

void tw_script_segments_writer_free(struct tw_script_segments_writer *writer)
{
    tw_segment_list_writer_destroy(writer->list);
    tw_names_free(&writer->names);
    tw_buffer_free(&writer->page);
    tw_buffer_free(&writer->page_ids);
}

static bool store_page(struct tw_script_segments_writer *writer, struct tw_error *err)
{
    if (!writer->page.size)
        return true;
    tw_block_id id = tw_store_append(writer->store, tw_buffer_str(&writer->page), err);

    tw_buffer_add_varint(&writer->page_ids, id);
    tw_buffer_clear(&writer->page);
    writer->page_count++;
    return id && tw_buffer_check(&writer->page_ids, err);
}

bool tw_script_segments_add(struct tw_script_segments_writer *writer, struct tw_str name,
                            struct tw_range times, struct tw_str content, struct tw_error *err)
{
    struct tw_segment segment = { times.start_ns, times.end_ns,
                                  tw_names_intern(&writer->names, name) };

    if (!writer->list && !(writer->list = tw_segment_list_writer_create(writer->store, NULL, err)))
        return false;
    if (content.size) {
        if (writer->page.size + TW_VARINT_MAX_BYTES + content.size > TW_SMALL_BLOCK_BYTES &&
            !store_page(writer, err))
            return false;
        segment.owner = writer->page_count + 1;
        segment.value = (int64_t)writer->page.size;
        tw_buffer_add_sized(&writer->page, content);
        writer->content_bytes += content.size;
    }
    writer->longest_ns = TW_MAX(writer->longest_ns, times.end_ns - times.start_ns);
    return tw_names_check(&writer->names, err) && tw_buffer_check(&writer->page, err) &&
           tw_segment_list_add(writer->list, &segment, err);
}

static const struct tw_segment_list *only_list(const void *list, size_t number)
{
    (void)number;
    return list;
}

static struct tw_segment_list_set set_of(struct tw_store *store, const struct tw_segment_list *list,
                                         const struct tw_names *names, int64_t longest_ns)
{
    return (struct tw_segment_list_set){ .store = store,
                                         .list_count = 1,
                                         .stored_key_limit = tw_names_limit(names),
                                         .key_limit = tw_names_limit(names),
                                         .longest_ns = longest_ns,
                                         .context = list,
                                         .list = only_list };
}

bool tw_script_segments_finish(struct tw_script_segments_writer *writer, const atomic_bool *cancel,
                               struct tw_error *err)
{
    struct tw_segment_list list = { 0 };
    struct tw_segment_list_set set =
        set_of(writer->store, &list, &writer->names, writer->longest_ns);
    struct tw_buffer out = { 0 };

    if (!store_page(writer, err) ||
        (writer->list && !tw_segment_list_finish(writer->list, &list, err)))
        return false;
    tw_segment_list_encode(&list, &out);
    tw_buffer_add_varint(&out, (uint64_t)writer->longest_ns);
    tw_buffer_add_varint(&out, writer->page_count);
    tw_buffer_add_str(&out, tw_buffer_str(&writer->page_ids));
    tw_names_encode(&writer->names, &out);
    bool ok = tw_store_put(writer->store, PART, &out, err) &&
              tw_segment_index_build(&set, writer->store, INDEX_PART, 1, cancel, err);

    tw_buffer_free(&out);
    return ok;
}

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_script_segments *segments = into;

    segments->list = tw_segment_list_decode(in);
    segments->longest_ns = (int64_t)(tw_decode_varint(in) & INT64_MAX);
    for (uint32_t count = tw_decode_count(in); count; count--) {
        if (!tw_array_push(&segments->pages, tw_decode_below(in, UINT32_MAX)))
            return false;
    }
    tw_names_decode(&segments->names, in);
    return true;
}

bool tw_script_segments_open(struct tw_script_segments *segments, struct tw_store *store,
                             struct tw_error *err)
{
    if (!tw_part_load(store, PART, decode, segments, err) || !tw_names_check(&segments->names, err))
        return false;
    struct tw_segment_list_set set =
        set_of(store, &segments->list, &segments->names, segments->longest_ns);

    return tw_segment_index_open(&segments->index, &set, store, INDEX_PART, err);
}

void tw_script_segments_free(struct tw_script_segments *segments)
{
    tw_segment_index_free(&segments->index);
    tw_names_free(&segments->names);
    free(segments->pages.items);
}

bool tw_script_segment_content(const struct tw_script_segments *segments,
                               const struct tw_segment *segment, struct tw_content_page *page,
                               struct tw_str *content, struct tw_error *err)
{
    struct tw_store *store = segments->index.store;

    *content = TW_STR("");
    if (!segment->owner || segment->owner > segments->pages.count)
        return true;
    if (page->owner != segment->owner) {
        page->owner = 0;
        if (!tw_store_read(store, segments->pages.items[segment->owner - 1], &page->bytes, err))
            return false;
        page->owner = segment->owner;
    }
    struct tw_decoder in = tw_buffer_decoder(&page->bytes);

    tw_decode_bytes(&in, (uint64_t)segment->value);
    *content = tw_decode_sized(&in);
    return !in.failed || tw_store_check_decoded(store, &in, err);
}

const struct tw_column tw_script_segment_columns[] = {
    TW_SEGMENT_COLUMNS,
    { "Name", TW_DATA_STRING, NULL },
    { "Content", TW_DATA_STRING, "The segment's fields" },
    { NULL },
};

static const struct tw_segment_index *index_of(const void *segments)
{
    return &((const struct tw_script_segments *)segments)->index;
}

static const void *open_page(const struct tw_view *view, struct tw_error *err)
{
    (void)view;
    return tw_alloc(1, sizeof(struct tw_content_page), err);
}

static void close_page(const void *opened)
{
    struct tw_content_page *page = (struct tw_content_page *)opened;

    tw_buffer_free(&page->bytes);
    free(page);
}

static void add_name(const struct tw_segment_source *source, uint32_t key, struct tw_buffer *text)
{
    const struct tw_script_segments *segments = source->view->result;

    tw_buffer_add_str(text, tw_names_text(&segments->names, key));
}

static void add_cell(const struct tw_segment_source *source, const struct tw_segment *segment,
                     size_t column, struct tw_buffer *text)
{
    struct tw_str content;
    struct tw_error err;

    if (column == COLUMN_NAME)
        add_name(source, segment->key, text);
    else if (tw_script_segment_content(source->view->result, segment,
                                       (struct tw_content_page *)source->opened, &content, &err))
        tw_buffer_add_str(text, content);
    else /* A cell cannot fail. */
        tw_buffer_printf(text, "(%s)", err.message);
}

const struct tw_segment_class tw_script_segment_class = {
    .segment_index = index_of,
    .open = open_page,
    .close = close_page,
    .name = add_name,
    .cell = add_cell,
};
