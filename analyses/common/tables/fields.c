#include "analyses/common/tables/fields.h"

#include "analyses/common/tables/columns.h"
#include "base/text/json_validator.h"

static void write_field(const struct tw_field *field, struct tw_json *json,
                        struct tw_buffer *scratch)
{
    struct tw_cell cell;

    /* Tracers write NaN, bad escapes and bad bytes, and SQLite refuses a whole document for one. */
    if (field->type == TW_FIELD_JSON && tw_json_is_valid(field->text)) {
        tw_cell_write_key(field->name, json);
        tw_json_raw(json, NULL, field->text);
        return;
    }
    if (field->type == TW_FIELD_TEXT || field->type == TW_FIELD_JSON) {
        cell = tw_cell_text(field->text);
    } else if (field->type == TW_FIELD_REAL) {
        cell = tw_cell_real(field->real);
    } else if (field->type == TW_FIELD_INTEGER ||
               (field->type == TW_FIELD_UNSIGNED && field->bits <= INT64_MAX)) {
        cell = tw_cell_integer(field->integer);
    } else { /* SQLite would round it to a real. */
        tw_buffer_clear(scratch);
        tw_field_format(field, scratch);
        json->out.failed |= scratch->failed;
        cell = tw_cell_text(tw_buffer_str(scratch));
    }
    tw_cell_write_key(field->name, json);
    tw_cell_write(cell, json);
}

bool tw_sql_is_new_field(void *taken, struct tw_str name)
{
    size_t next = tw_names_limit(taken);

    return tw_names_intern(taken, name) == next || !name.size;
}

void tw_sql_add_fields(struct tw_sql_row *row, struct tw_fields *fields,
                       bool (*wanted)(void *context, struct tw_str name), void *context)
{
    struct tw_buffer scratch = { 0 };

    for (struct tw_field field; tw_fields_next(fields, &field);) {
        if (!wanted || wanted(context, field.name))
            write_field(&field, &row->text, &scratch);
    }
    tw_buffer_free(&scratch);
}

struct tw_cell tw_sql_one_field(struct tw_sql_row *row, const struct tw_field *field)
{
    struct tw_buffer scratch = { 0 };

    tw_json_begin_object(&row->text, NULL);
    write_field(field, &row->text, &scratch);
    tw_json_end_object(&row->text);
    tw_buffer_free(&scratch);
    return tw_sql_written(row);
}
