#include "readers/gecko/tables.h"

void tw_gecko_rows_begin(struct tw_gecko_rows *rows, struct tw_token table,
                         const char *const *names)
{
    enum { SCHEMA, DATA, COUNT };
    struct tw_token of[COUNT];

    tw_pick_members(table, (const char *const[]){ "schema", "data", NULL }, of);
    rows->is_raw = of[SCHEMA].type;
    rows->rows = tw_elements_of(of[DATA]);
    tw_pick_members(rows->is_raw ? of[SCHEMA] : table, names, rows->cells);
    for (rows->count = 0; names[rows->count]; rows->count++) {
        rows->columns[rows->count] = tw_elements_of(rows->cells[rows->count]);
        if (!tw_token_to_int(rows->cells[rows->count], &rows->places[rows->count]))
            rows->places[rows->count] = -1;
    }
}

bool tw_gecko_rows_next(struct tw_gecko_rows *rows, struct tw_profile *profile)
{
    struct tw_items *leader = rows->is_raw ? &rows->rows : &rows->columns[0];

    if (!tw_items_next(leader) || !tw_profile_goes_on(profile)) {
        tw_profile_check_items(profile, leader);
        return false;
    }
    for (size_t i = 0; i < rows->count; i++) {
        if (i && !rows->is_raw)
            tw_items_next(&rows->columns[i]);
        rows->cells[i] =
            rows->is_raw ? tw_element_of(leader->value, rows->places[i]) : rows->columns[i].value;
    }
    return true;
}

void tw_gecko_tables_free(struct tw_gecko_tables *tables)
{
    free(tables->strings.items);
    tw_stack_table_free(&tables->stacks);
}

tw_name tw_gecko_name_at(struct tw_profile *profile, const tw_gecko_names *names,
                         struct tw_token index)
{
    int64_t at;

    return tw_token_to_int(index, &at) && (uint64_t)at < names->count
               ? names->items[at]
               : tw_profile_missing_name(profile);
}

static bool append(struct tw_profile *profile, tw_gecko_names *names, tw_name name)
{
    return tw_profile_check_rows(profile, names->count) &&
           tw_profile_check_memory(profile, tw_array_push(names, name));
}

/* The name of each row of a table, whose `column` indexes `names`. The caller frees them. */
static tw_gecko_names follow(struct tw_profile *profile, struct tw_token table, const char *column,
                             const tw_gecko_names *names)
{
    tw_gecko_names found = { 0 };
    struct tw_gecko_rows rows;

    tw_gecko_rows_begin(&rows, table, (const char *const[]){ column, NULL });
    while (tw_gecko_rows_next(&rows, profile))
        append(profile, &found, tw_gecko_name_at(profile, names, rows.cells[0]));
    return found;
}

static void read_stacks(struct tw_stack_table *stacks, struct tw_token table,
                        const tw_gecko_names *frames)
{
    enum { FRAME, PREFIX, PREFIX_OFFSET };
    struct tw_gecko_rows rows;
    int64_t number;

    tw_gecko_rows_begin(&rows, table,
                        (const char *const[]){ "frame", "prefix", "prefixOffset", NULL });
    for (int64_t id = 0; tw_gecko_rows_next(&rows, stacks->profile); id++) {
        tw_stack_table_name(stacks, id,
                            tw_gecko_name_at(stacks->profile, frames, rows.cells[FRAME]));
        if (tw_token_to_int(rows.cells[PREFIX], &number) && number >= 0)
            tw_stack_table_link(stacks, id, number);
        else if (tw_token_to_int(rows.cells[PREFIX_OFFSET], &number) && number > 0)
            tw_stack_table_link(stacks, id, id - number);
        else if (!rows.cells[PREFIX].type && !rows.cells[PREFIX_OFFSET].type)
            tw_stack_table_link(stacks, id, -1); /* Its column is cut, so its caller is unknown. */
    }
}

void tw_gecko_tables_read(struct tw_gecko_tables *tables, struct tw_token owner,
                          const struct tw_gecko_tables *shared)
{
    enum { STRING_TABLE, STRING_ARRAY, FUNCTIONS, FRAMES, STACKS, COUNT };
    static const char *const keys[] = { "stringTable", "stringArray", "funcTable",
                                        "frameTable",  "stackTable",  NULL };
    struct tw_profile *profile = tables->stacks.profile;
    struct tw_token of[COUNT];

    tw_pick_members(owner, keys, of);
    struct tw_items texts = tw_elements_of(of[of[STRING_ARRAY].type ? STRING_ARRAY : STRING_TABLE]);

    while (tw_items_next(&texts) &&
           append(profile, &tables->strings,
                  tw_profile_json_name(profile, texts.value, "(anonymous)"))) {
    }
    const tw_gecko_names *strings = tables->strings.count ? &tables->strings : &shared->strings;
    tw_gecko_names functions = follow(profile, of[FUNCTIONS], "name", strings);
    tw_gecko_names frames = of[FUNCTIONS].type ? follow(profile, of[FRAMES], "func", &functions)
                                               : follow(profile, of[FRAMES], "location", strings);

    read_stacks(&tables->stacks, of[STACKS], &frames);
    free(functions.items);
    free(frames.items);
}
