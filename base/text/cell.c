#include "base/text/cell.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void format_real(double value, struct tw_buffer *out)
{
    char text[32];

    if (!isfinite(value)) {
        tw_buffer_printf(out, "%s", isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    /* The point keeps a whole number from being read back as an integer. */
    tw_buffer_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void format_blob(struct tw_str bytes, struct tw_buffer *out)
{
    static const char digits[] = "0123456789ABCDEF";

    tw_buffer_add_str(out, TW_STR("X'"));
    for (size_t i = 0; i < bytes.size; i++) {
        tw_buffer_add_byte(out, digits[(uint8_t)bytes.data[i] >> 4]);
        tw_buffer_add_byte(out, digits[bytes.data[i] & 0x0f]);
    }
    tw_buffer_add_byte(out, '\'');
}

void tw_cell_format(struct tw_cell cell, struct tw_buffer *out)
{
    if (cell.type == TW_CELL_TEXT)
        tw_buffer_add_str(out, cell.text);
    else if (cell.type == TW_CELL_BLOB)
        format_blob(cell.text, out);
    else if (cell.type == TW_CELL_REAL)
        format_real(cell.real, out);
    else if (cell.type != TW_CELL_NULL)
        tw_buffer_printf(out, "%" PRId64, cell.integer);
}

void tw_cell_write(struct tw_cell cell, struct tw_json *json)
{
    if (cell.type == TW_CELL_NULL) {
        tw_json_raw(json, NULL, TW_STR("null"));
    } else if (cell.type == TW_CELL_TEXT) {
        tw_json_str(json, NULL, cell.text);
    } else if (cell.type == TW_CELL_REAL || cell.type == TW_CELL_BLOB) {
        struct tw_str quote =
            cell.type == TW_CELL_REAL && isfinite(cell.real) ? TW_STR("") : TW_STR("\"");

        tw_json_raw(json, NULL, quote);
        tw_cell_format(cell, &json->out);
        tw_buffer_add_str(&json->out, quote);
    } else {
        tw_json_int(json, NULL, cell.integer);
    }
}

void tw_cell_write_key(struct tw_str key, struct tw_json *json)
{
    tw_json_str(json, NULL, key);
    tw_buffer_add_byte(&json->out, ':');
    json->needs_comma = false;
}
