#include "analyses/query/xml/entries.h"

#include "analyses/query/xml/element.h"
#include "analyses/query/xml/path.h"
#include "analyses/query/xml/sources.h"
#include "base/map.h"

enum { MAX_ROWS = 1 << 20 };

/* An attribute that an entry has reached, and the groups on the way there. */
struct match {
    const struct tw_state *state;
    tw_attr attr;
    struct tw_xml_groups groups;
};

/* Of one row, for <parent> to find among the rows of the same entry. */
struct kin {
    uint32_t row;
    tw_name id, parent_id;
};

/* The matching of one entry under one row. */
struct level {
    const json_t *entry;
    uint32_t parent;
    TW_ARRAY(struct kin) made;
};

struct maker {
    struct tw_xml_rows *rows;
    const struct tw_view *view;
    struct tw_buffer text;
    struct tw_intervals cursor;
    struct tw_error *err;
};

/* False if <display>, <name>, <id> or <parent> leads to no attribute. */
static bool follow(const struct match *match, const json_t *pointer, tw_attr *attr)
{
    *attr = match->attr;
    if (tw_xml_says(pointer, "type", "constant"))
        *attr = tw_state_find(match->state,
                              tw_xml_says(pointer, "reference", "absolute") ? TW_ROOT_ATTR : *attr,
                              tw_xml_attribute(pointer, "value"));
    return pointer && *attr;
}

/* The first value that the attribute ever has, as text; or TW_NO_NAME. */
static bool read_first(struct maker *maker, const struct match *match, const json_t *pointer,
                       tw_name *name)
{
    struct tw_interval interval;
    tw_attr attr;

    *name = TW_NO_NAME;
    if (!follow(match, pointer, &attr))
        return true;
    tw_intervals_seek_valued(&maker->cursor, match->state, attr);
    enum tw_step step = tw_intervals_next(&maker->cursor, &interval, maker->err);

    if (step != TW_STEP_ITEM)
        return step == TW_STEP_END;
    tw_buffer_clear(&maker->text);
    tw_state_format(match->state, interval.value, &maker->text);
    *name = tw_names_intern(&maker->rows->names, tw_buffer_str(&maker->text));
    return tw_buffer_check(&maker->text, maker->err);
}

/* From the attribute's first value to the end of its last; all the time if it has none. */
static bool read_span(const struct match *match, struct tw_range *span, struct tw_error *err)
{
    struct tw_range whole = *span = tw_state_span(match->state);
    struct tw_interval first;
    struct tw_interval last;

    if (!tw_state_at(match->state, match->attr, whole.start_ns, &first, err) ||
        !tw_state_at(match->state, match->attr, whole.end_ns - 1, &last, err))
        return false;
    if (!first.value.type && first.end_ns < whole.end_ns)
        span->start_ns = first.end_ns;
    if (!last.value.type && last.start_ns > whole.start_ns)
        span->end_ns = last.start_ns;
    return true;
}

static bool add_entries(struct maker *maker, const json_t *holder, const struct match *above,
                        uint32_t parent);

static bool add_row(struct maker *maker, struct level *level, const struct match *match)
{
    struct tw_xml_rows *rows = maker->rows;
    const json_t *display = tw_xml_child(level->entry, "display");
    const json_t *id = tw_xml_child(level->entry, "id");
    struct tw_xml_row row = { .parent = level->parent,
                              .state = match->state,
                              .is_delta = tw_xml_says(level->entry, "displayType", "delta") };
    struct kin kin = { (uint32_t)rows->rows.count };

    if (display && !follow(match, display, &row.shown))
        return true;
    if (kin.row >= TW_MIN(MAX_ROWS, maker->view->id_limit))
        return tw_fail(maker->err, TW_ERR_LIMIT, "line %d: the view has more than %u rows",
                       tw_xml_line(level->entry), kin.row);
    if (!read_span(match, &row.span, maker->err) ||
        !read_first(maker, match, tw_xml_child(level->entry, "name"), &row.name) ||
        !read_first(maker, match, id, &kin.id) ||
        !read_first(maker, match, tw_xml_child(level->entry, "parent"), &kin.parent_id))
        return false;
    if (!row.name)
        row.name = tw_names_intern(&rows->names, tw_state_name(match->state, match->attr));
    if (!id)
        kin.id = row.name;
    if (!tw_array_push(&rows->rows, row) || !tw_array_push(&level->made, kin))
        return tw_fail_memory(maker->err);
    return add_entries(maker, level->entry, match, kin.row);
}

static bool descend(struct maker *maker, struct level *level, const struct tw_xml_path_part *part,
                    const struct tw_xml_path_part *end, const struct match *above)
{
    if (part == end)
        return add_row(maker, level, above);
    for (tw_attr attr = tw_state_first_child(above->state, above->attr); attr;
         attr = tw_state_next_sibling(above->state, attr)) {
        struct match match = { above->state, attr, above->groups };
        enum tw_step step =
            tw_xml_path_part_match(part, tw_state_name(above->state, attr), &match.groups);

        if (step == TW_STEP_FAILED)
            return tw_fail(maker->err, TW_ERR_LIMIT, "line %d: the path takes too long to match",
                           tw_xml_line(level->entry));
        if (!tw_go_on(maker->view->cancel, maker->err) ||
            (step == TW_STEP_ITEM && !descend(maker, level, part + 1, end, &match)))
            return false;
    }
    return true;
}

static bool lies_under(const struct tw_xml_row *rows, uint32_t row, uint32_t ancestor)
{
    while (row && row != ancestor)
        row = rows[row].parent;
    return row;
}

/* A row moves under the one whose id it names, if they lived at the same time. */
static bool adopt(struct maker *maker, const struct level *level)
{
    struct tw_xml_row *rows = maker->rows->rows.items;
    struct tw_map by_id = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < level->made.count; i++)
        ok = tw_map_put(&by_id, level->made.items[i].id, 0, level->made.items[i].row) ||
             tw_fail_memory(maker->err);
    for (size_t i = 0; ok && i < level->made.count; i++) {
        struct kin kin = level->made.items[i];
        uint32_t parent = kin.parent_id ? tw_map_get(&by_id, kin.parent_id, 0) : 0;

        if (parent && rows[kin.row].span.start_ns <= rows[parent].span.end_ns &&
            rows[kin.row].span.end_ns >= rows[parent].span.start_ns &&
            !lies_under(rows, parent, kin.row))
            rows[kin.row].parent = parent;
    }
    tw_map_free(&by_id);
    return ok;
}

static bool add_entry(struct maker *maker, const json_t *entry, struct match base, uint32_t parent)
{
    const char *source = tw_xml_attribute(entry, "analysisId");
    struct level level = { entry, parent };
    tw_xml_path path = { 0 };

    if (*source) {
        base.attr = TW_ROOT_ATTR;
        if (!tw_xml_source_open(maker->view, source, &maker->rows->sources, &base.state,
                                maker->err))
            return false;
    }
    bool ok = !base.state || (tw_xml_path_compile(&path, entry, &base.groups, maker->err) &&
                              descend(maker, &level, path.items, path.items + path.count, &base) &&
                              (!tw_xml_child(entry, "parent") || adopt(maker, &level)));

    tw_xml_path_free(&path);
    free(level.made.items);
    return ok;
}

static bool add_entries(struct maker *maker, const json_t *holder, const struct match *above,
                        uint32_t parent)
{
    const json_t *entry;

    for (size_t at = 0; (entry = tw_xml_next(holder, "entry", &at));) {
        if (!add_entry(maker, entry, *above, parent))
            return false;
    }
    return true;
}

bool tw_xml_rows_make(struct tw_xml_rows *rows, const struct tw_view *view, const json_t *element,
                      const json_t *analyses, struct tw_error *err)
{
    struct maker maker = { rows, view, .err = err };
    bool ok = tw_array_extend(&rows->rows, 1) || tw_fail_memory(err);

    for (size_t i = 0; ok && i < json_array_size(analyses); i++) {
        struct match root = { 0 };

        ok = tw_xml_source_open(view, json_string_value(json_array_get(analyses, i)),
                                &rows->sources, &root.state, err) &&
             (!root.state || add_entries(&maker, element, &root, TW_ROOT_ENTRY));
    }
    for (size_t place = rows->rows.count; ok && --place;) {
        struct tw_xml_row *row = &rows->rows.items[place];

        row->next_sibling = rows->rows.items[row->parent].first_child;
        rows->rows.items[row->parent].first_child = (uint32_t)place;
    }
    tw_buffer_free(&maker.text);
    tw_intervals_free(&maker.cursor);
    return ok && tw_names_check(&rows->names, err);
}

void tw_xml_rows_free(struct tw_xml_rows *rows)
{
    tw_configs_free(&rows->sources);
    tw_names_free(&rows->names);
    free(rows->rows.items);
}
