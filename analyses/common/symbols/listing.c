/* A line is ADDRESS [SIZE] TYPE NAME, and after a tab perhaps a module or a source line. In a
 * perf-PID.map it is ADDRESS SIZE NAME. */
#include "analyses/common/symbols/table.h"

enum { PIECE_BYTES = 1 << 20 }; /* Also bounds a line. */

static enum tw_symbol_rank rank_of(char type)
{
    switch (type) {
    case 'T':
        return TW_SYMBOL_GLOBAL;
    case 'W':
    case 'w':
    case 'i':
        return TW_SYMBOL_WEAK;
    case 't':
        return TW_SYMBOL_LOCAL;
    default:
        return TW_SYMBOL_DATA;
    }
}

static bool starts_with_type(struct tw_str text)
{
    return text.size > 2 && (text.data[1] == ' ' || text.data[1] == '\t');
}

/* Other lines are passed over: `nm` also prints undefined symbols and the names of files. */
static bool read_line(struct tw_str line, struct tw_symbol_table *table, struct tw_error *err)
{
    struct tw_symbol symbol = { 0 };

    line = tw_str_trim(line);
    if (!tw_str_take_hex(&line, &symbol.address) || !tw_str_take_blanks(&line))
        return true;
    if (table->is_jit_map) {
        symbol.rank = TW_SYMBOL_GLOBAL;
        return !tw_str_take_hex(&line, &symbol.size) || !tw_str_take_blanks(&line) ||
               tw_symbol_table_add(table, symbol, line, err);
    }
    if (!starts_with_type(line) && !(tw_str_take_hex(&line, &symbol.size) &&
                                     tw_str_take_blanks(&line) && starts_with_type(line)))
        return true;
    char type = line.data[0];

    if (type == 'A' || type == 'a' || type == 'N') /* Constants and debugging, not places. */
        return true;
    symbol.rank = rank_of(type);
    line = tw_str_trim(tw_str_skip(line, 1));
    return tw_symbol_table_add(table, symbol, tw_str_take_until(&line, '\t'), err);
}

bool tw_read_listing(struct tw_input *input, struct tw_symbol_table *table, struct tw_error *err)
{
    struct tw_buffer piece = { 0 };
    bool ok = true;

    for (bool at_end = false; ok && !at_end;) {
        ok = tw_input_read(input, PIECE_BYTES - piece.size, &piece, err);
        at_end = piece.size < PIECE_BYTES;
        struct tw_str text = tw_buffer_str(&piece);

        while (ok && text.size && (at_end || memchr(text.data, '\n', text.size)))
            ok = read_line(tw_str_take_until(&text, '\n'), table, err);
        if (ok && text.size == PIECE_BYTES)
            ok = tw_fail(err, TW_ERR_UNSUPPORTED, "it is neither an ELF file nor an nm listing");
        if (ok && !at_end)
            memmove(piece.data, text.data, text.size);
        piece.size = text.size;
    }
    tw_buffer_free(&piece);
    return ok && (table->function_count ||
                  tw_fail(err, TW_ERR_UNSUPPORTED,
                          "it is neither an ELF file nor an nm listing with a function in it"));
}
