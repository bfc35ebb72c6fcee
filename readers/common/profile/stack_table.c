#include "readers/common/profile/stack_table.h"

struct tw_stack_row {
    int64_t caller_id;
    tw_name name;
    tw_stack_id stack;
    bool is_named, has_caller, is_on_path, is_resolved;
};

void tw_stack_table_free(struct tw_stack_table *table)
{
    free(table->rows.items);
    free(table->path.items);
    tw_map_free(&table->places);
    *table = (struct tw_stack_table){ table->profile };
}

/* Made if there is none. NULL on failure. */
static struct tw_stack_row *row_for(struct tw_stack_table *table, int64_t id)
{
    uint32_t place = tw_map_get(&table->places, (uint64_t)id, 0);

    if (place)
        return &table->rows.items[place - 1];
    place = (uint32_t)table->rows.count + 1;
    if (!tw_profile_check_rows(table->profile, place) ||
        !tw_profile_check_memory(table->profile,
                                 tw_array_extend(&table->rows, place) &&
                                     tw_map_put(&table->places, (uint64_t)id, 0, place)))
        return NULL;
    return tw_array_last(&table->rows);
}

void tw_stack_table_name(struct tw_stack_table *table, int64_t id, tw_name name)
{
    struct tw_stack_row *row = row_for(table, id);

    if (row) {
        row->name = name;
        row->is_named = true;
    }
}

void tw_stack_table_link(struct tw_stack_table *table, int64_t id, int64_t caller_id)
{
    struct tw_stack_row *row = row_for(table, id);

    if (row) {
        row->caller_id = caller_id;
        row->has_caller = true;
    }
}

/* Puts the unresolved rows from `id` outwards on the path, and returns the stack around them. */
static tw_stack_id climb(struct tw_stack_table *table, int64_t id)
{
    for (;;) {
        uint32_t place = tw_map_get(&table->places, (uint64_t)id, 0);
        struct tw_stack_row *row = place ? &table->rows.items[place - 1] : NULL;

        if (row && row->is_resolved)
            return row->stack;
        if (!row || row->is_on_path)
            return tw_profile_push(table->profile, TW_NO_STACK,
                                   tw_profile_missing_name(table->profile));
        row->is_on_path = true;
        if (!tw_profile_check_memory(table->profile, tw_array_push(&table->path, place - 1)) ||
            !row->has_caller)
            return TW_NO_STACK;
        id = row->caller_id;
    }
}

tw_stack_id tw_stack_table_resolve(struct tw_stack_table *table, int64_t id)
{
    tw_stack_id stack = climb(table, id);

    while (table->path.count) {
        struct tw_stack_row *row = &table->rows.items[table->path.items[--table->path.count]];
        tw_name name = row->is_named ? row->name : tw_profile_missing_name(table->profile);

        if (name)
            stack = tw_profile_push(table->profile, stack, name);
        row->stack = stack;
        row->is_resolved = true;
    }
    return stack;
}
