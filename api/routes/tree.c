#include "api/routes/tree.h"

#include "api/response/sink.h"
#include "api/response/table_lines.h"
#include "base/map.h"

/* Viewers lay out every expanded entry, and stall on many more than this. */
enum { MOST_EXPANDED_ENTRIES = 10000, COUNTED_DEPTHS = 8 };

struct tree {
    struct tw_json_sink writer;
    void (*write_entry)(struct tw_sink *sink, const struct tw_entry *entry);
    struct tw_map depths; /* Plus one, by trace and id. */
    size_t entries_at[COUNTED_DEPTHS];
};

static void count_entry(struct tw_sink *sink, const struct tw_entry *entry)
{
    struct tree *tree = (struct tree *)sink;
    uint32_t trace = tree->writer.part->number;
    uint32_t depth = tw_map_get(&tree->depths, trace, (uint64_t)entry->parent);

    tree->entries_at[TW_MIN(depth, COUNTED_DEPTHS - 1)]++;
    if (!tw_map_put(&tree->depths, trace, (uint64_t)entry->id, depth + 1))
        tree->writer.json->out.failed = true;
    tree->write_entry(sink, entry);
}

/* Entries at this depth and below start collapsed; -1 if none do. */
static int expand_level(const struct tree *tree, int wanted)
{
    size_t shown = tree->entries_at[0];

    for (int depth = 1; depth < COUNTED_DEPTHS && (!wanted || depth <= wanted); depth++) {
        shown += tree->entries_at[depth];
        if (shown > MOST_EXPANDED_ENTRIES)
            return depth - 1;
    }
    return wanted ? wanted : -1;
}

static void write_header(struct tw_json_sink *writer, const struct tw_column *column)
{
    tw_json_begin_object(writer->json, NULL);
    tw_json_text(writer->json, "name", column->name);
    tw_json_text(writer->json, "tooltip", column->description ? column->description : "");
    if (column->type != TW_DATA_STRING)
        tw_json_text(writer->json, "dataType", tw_data_type_name(column->type));
    tw_json_end_object(writer->json);
    writer->label_count++;
}

static void write_headers(struct tw_json_sink *writer, const struct tw_output_class *class)
{
    const struct tw_column *column = class->type == TW_OUTPUT_TABLE ? NULL : class->columns;

    tw_json_begin_array(writer->json, "headers");
    for (; column && column->name; column++)
        write_header(writer, column);
    tw_json_end_array(writer->json);
}

static bool write_columns(const tw_parts *parts, struct tw_json_sink *writer, struct tw_error *err)
{
    tw_table_columns columns = { 0 };
    struct tw_part whole = parts->items[0];
    bool ok = tw_table_list_columns(parts, &columns, err);

    whole.number = 0;
    whole.count = 1;
    writer->part = &whole;
    for (size_t i = 0; i < columns.count; i++)
        writer->sink.entry(
            &writer->sink,
            &(struct tw_entry){ (int32_t)columns.items[i].id, TW_NO_ENTRY,
                                .labels = { tw_str_of(columns.items[i].about.name) } });
    writer->part = NULL;
    free(columns.items);
    return ok;
}

static bool write_entries(const struct tw_data_request *request, struct tw_json_sink *writer,
                          struct tw_error *err)
{
    const struct tw_output_class *class = request->output.class;

    if (class->type == TW_OUTPUT_TABLE)
        return write_columns(&request->parts, writer, err);
    for (size_t i = 0; class->tree && i < request->parts.count; i++) {
        writer->part = &request->parts.items[i];
        if (!class->tree(&writer->part->view, &writer->sink, err))
            return false;
    }
    return true;
}

static bool write_tree(const struct tw_data_request *request, struct tw_error *err)
{
    const struct tw_output_class *class = request->output.class;
    struct tw_json *json = request->handler->json;
    struct tree tree = { .writer = tw_json_sink_of(json) };

    tree.write_entry = tree.writer.sink.entry;
    tree.writer.sink.entry = count_entry;
    tree.writer.with_spans = TW_TIME_GRAPHS & TW_TYPE(class->type) ||
                             strstr(request->handler->request->route->pattern, "/timeGraph/");
    tw_json_begin_object(json, NULL);
    write_headers(&tree.writer, class);
    tw_json_begin_array(json, "entries");
    bool ok = write_entries(request, &tree.writer, err);

    tw_json_end_array(json);
    tw_json_int(json, "autoExpandLevel", expand_level(&tree, class->auto_expand_level));
    tw_json_end_object(json);
    tw_map_free(&tree.depths);
    return ok;
}

bool tw_post_tree(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_data_request request;
    bool ok = tw_data_begin(&request, handler, TW_ANY_TYPE, err) &&
              tw_data_read_window(&request, false, err) &&
              (request.times.count != 1 ||
               tw_param_reject("requested_times", "none, or at least two times", err)) &&
              tw_param_bool(handler->params, "isFiltered", &request.is_filtered, err);

    /* Viewers never ask for a selection twice, so it must wait. */
    handler->must_wait = request.is_filtered;
    /* Editors name their axis, and nothing else. */
    request.wants_fit = request.has_range && json_object_size(handler->params) == 1;
    return tw_data_end(&request, ok && tw_data_split(&request, err) && write_tree(&request, err));
}
