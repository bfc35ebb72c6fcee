/* The columns are "Trace", "Parent", those of the tree as text, and then its metadata that are
 * numbers. A first pass over the entries finds which those are. */
#include "api/routes/tree_export.h"

#include "api/request/data_request.h"
#include "api/routes/export.h"
#include "base/map.h"
#include "base/names.h"

enum { TRACE_COLUMN, PARENT_COLUMN, FIRST_LABEL, MAX_KEYS = 16 };
enum { MAX_COLUMNS = FIRST_LABEL + TW_MAX_LABELS + MAX_KEYS };

struct tree_export {
    struct tw_sink sink;
    struct tw_data_request request;
    const struct tw_part *part;
    const struct tw_sql_sink *out;
    size_t label_count;
    struct tw_names keys;
    struct tw_names names;    /* The entries' first labels. */
    struct tw_map name_of_id; /* By trace and entry. */
    struct tw_error failure;  /* The first, if its code is set. */
};

static size_t key_count(const struct tree_export *export)
{
    return TW_MIN(tw_names_limit(&export->keys) - 1, MAX_KEYS);
}

static void survey_entry(struct tw_sink *sink, const struct tw_entry *entry)
{
    struct tree_export *export = (struct tree_export *)sink;

    for (size_t i = 0; i < TW_MAX_METADATA && entry->metadata[i].key; i++) {
        if (!entry->metadata[i].text.data)
            (void)tw_names_intern(&export->keys, tw_str_of(entry->metadata[i].key));
    }
    if (!tw_map_put(&export->name_of_id, export->part->number, (uint64_t)entry->id,
                    tw_names_intern(&export->names, entry->labels[0])))
        tw_fail_memory(&export->failure);
}

static void give_entry(struct tw_sink *sink, const struct tw_entry *entry)
{
    struct tree_export *export = (struct tree_export *)sink;
    const tw_name parent =
        tw_map_get(&export->name_of_id, export->part->number, (uint64_t)entry->parent);
    const size_t first_key = FIRST_LABEL + export->label_count;
    struct tw_cell cells[MAX_COLUMNS];

    for (size_t i = 0; i < MAX_COLUMNS; i++)
        cells[i] = TW_NULL_CELL;
    cells[TRACE_COLUMN] = tw_cell_text(tw_str_of(export->part->view.trace_name));
    if (parent)
        cells[PARENT_COLUMN] = tw_cell_text(tw_names_text(&export->names, parent));
    for (size_t i = 0; i < export->label_count && entry->labels[i].data; i++)
        cells[FIRST_LABEL + i] = tw_cell_text(entry->labels[i]);
    for (const struct tw_metadata *each = entry->metadata;
         each < entry->metadata + TW_MAX_METADATA && each->key; each++) {
        const tw_name key =
            each->text.data ? 0 : tw_names_intern(&export->keys, tw_str_of(each->key));

        if (key && key <= key_count(export))
            cells[first_key + key - 1] = tw_cell_integer(each->number);
    }
    if (!export->failure.code)
        (void)export->out->row(export->out->context, cells, first_key + key_count(export),
                               &export->failure);
}

static bool visit_entries(struct tree_export *export,
                          void (*visit)(struct tw_sink *sink, const struct tw_entry *entry),
                          struct tw_error *err)
{
    export->sink.entry = visit;
    for (size_t i = 0; i < export->request.parts.count; i++) {
        export->part = &export->request.parts.items[i];
        if (!export->part->view.output->tree(&export->part->view, &export->sink, err))
            return false;
    }
    if (export->failure.code)
        *err = export->failure;
    return !export->failure.code && tw_names_check(&export->keys, err) &&
           tw_names_check(&export->names, err);
}

static bool give_rows(void *context, const struct tw_sql_sink *out, struct tw_error *err)
{
    static const struct tw_column only_name[] = { { "Name" }, { NULL } };
    struct tree_export *export = context;
    const struct tw_column *columns = export->request.output.class->columns;
    struct tw_cell names[MAX_COLUMNS] = { tw_cell_text(TW_STR("Trace")),
                                          tw_cell_text(TW_STR("Parent")) };
    size_t count = FIRST_LABEL;

    if (!visit_entries(export, survey_entry, err))
        return false;
    for (columns = columns ? columns : only_name;
         export->label_count < TW_MAX_LABELS && columns[export->label_count].name;)
        names[count++] = tw_cell_text(tw_str_of(columns[export->label_count++].name));
    for (tw_name key = 1; key <= key_count(export); key++)
        names[count++] = tw_cell_text(tw_names_text(&export->keys, key));
    export->out = out;
    return out->columns(out->context, names, count, err) && visit_entries(export, give_entry, err);
}

bool tw_post_tree_export(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tree_export export = { 0 };
    struct tw_data_request *request = &export.request;
    bool ok = tw_data_begin(request, handler, TW_TYPE(TW_OUTPUT_DATA_TREE), err) &&
              tw_data_read_window(request, false, err) &&
              tw_param_bool(handler->params, "isFiltered", &request->is_filtered, err) &&
              tw_data_split(request, err) && tw_answer_with_rows(handler, give_rows, &export, err);

    tw_names_free(&export.keys);
    tw_names_free(&export.names);
    tw_map_free(&export.name_of_id);
    return tw_data_end(request, ok);
}
