#include "analyses/common/symbols/table.h"

/* Past this, the next symbol is in another section or module, or those between were stripped. */
#define LONGEST_FUNCTION_BYTES (256 * 1024)

void tw_symbol_table_free(struct tw_symbol_table *table)
{
    free(table->symbols.items);
    free(table->segments.items);
    tw_names_free(&table->names);
    tw_buffer_free(&table->build_id);
}

/* The linker puts these where code ends, and nm lists them as code. */
static bool is_end_mark(struct tw_str name)
{
    return tw_str_starts(name, TW_STR("_"))
               ? tw_str_ends(name, TW_STR("_etext")) || tw_str_ends(name, TW_STR("_einittext")) ||
                     tw_str_ends(name, TW_STR("text_end"))
               : tw_str_equal(name, TW_STR("etext"));
}

void tw_symbol_table_note_start(struct tw_symbol_table *table, struct tw_str name, uint64_t address)
{
    if (tw_str_equal(name, TW_STR("_text")))
        table->text = address;
    else if (tw_str_equal(name, TW_STR("_stext")))
        table->stext = address;
}

/* perf takes the name that begins with fewer underscores, and then the longer. */
static uint32_t plainness_of(struct tw_str name)
{
    uint32_t underscores = 0;

    while (underscores < UINT8_MAX && tw_str_take_char(&name, '_'))
        underscores++;
    return (UINT8_MAX - underscores) << 16 | (uint32_t)TW_MIN(name.size, UINT16_MAX);
}

bool tw_symbol_table_add(struct tw_symbol_table *table, struct tw_symbol symbol, struct tw_str name,
                         struct tw_error *err)
{
    /* ARM marks its kinds of code with "$x" and the like; "@GLIBC_2.2.5" is a version. */
    if (!name.size || (name.data[0] == '$' && !table->is_jit_map))
        return true;
    if (!table->is_jit_map)
        name = tw_str_take_until(&name, '@');
    tw_symbol_table_note_start(table, name, symbol.address);
    if (!symbol.size && is_end_mark(name))
        symbol.rank = TW_SYMBOL_DATA;
    if (symbol.rank != TW_SYMBOL_DATA) {
        symbol.name = tw_names_intern(&table->names, name);
        symbol.plainness = table->chooses_as_perf ? plainness_of(name) : 0;
        table->function_count++;
        table->sized_count += symbol.size > 0;
    }
    return tw_names_check(&table->names, err) &&
           (tw_array_push(&table->symbols, symbol) || tw_fail_memory(err));
}

/* The best of one address comes last. */
static int by_address(const void *left, const void *right)
{
    const struct tw_symbol *a = left;
    const struct tw_symbol *b = right;

    if (a->address != b->address)
        return TW_COMPARE(a->address, b->address);
    if (!a->size != !b->size && a->name && b->name)
        return TW_COMPARE(a->size, b->size);
    if (a->rank != b->rank)
        return TW_COMPARE(a->rank, b->rank);
    return a->plainness != b->plainness ? TW_COMPARE(a->plainness, b->plainness)
                                        : TW_COMPARE(b->name, a->name);
}

void tw_symbol_table_sort(struct tw_symbol_table *table)
{
    tw_array_sort(&table->symbols, by_address);
}

const struct tw_symbol *tw_symbol_table_find(const struct tw_symbol_table *table, uint64_t address)
{
    size_t low = 0;

    for (size_t high = table->symbols.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (table->symbols.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    const struct tw_symbol *symbol = &table->symbols.items[low - 1];
    bool reaches_next = low < table->symbols.count &&
                        table->sized_count <= table->function_count / 2 &&
                        symbol[1].address - symbol->address <= LONGEST_FUNCTION_BYTES;
    bool holds = symbol->size ? address - symbol->address < symbol->size
                              : address == symbol->address || reaches_next;

    return holds && symbol->name ? symbol : NULL;
}

const struct tw_symbol *tw_symbol_table_find_offset(const struct tw_symbol_table *table,
                                                    uint64_t *place)
{
    for (size_t i = 0; i < table->segments.count; i++) {
        const struct tw_code_segment *segment = &table->segments.items[i];

        if (*place - segment->offset < segment->size) {
            *place += segment->address - segment->offset;
            return tw_symbol_table_find(table, *place);
        }
    }
    return NULL;
}

const struct tw_symbol *tw_symbol_table_find_in_kernel(const struct tw_symbol_table *table,
                                                       uint64_t start, uint64_t *address)
{
    if (!start)
        return NULL;
    if (start != table->text && start != table->stext) {
        if (!table->is_elf || !table->text)
            return NULL;
        *address += table->text - start;
    }
    return tw_symbol_table_find(table, *address);
}
