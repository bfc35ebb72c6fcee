#include "analyses/common/causes/path.h"

const char *const tw_step_state_names[TW_STATE_COUNT] = {
    "running", "runnable", "blocked", "unknown", "active", "idle", "queued", "transfer",
};

void tw_critical_path_free(struct tw_critical_path *path)
{
    free(path->steps.items);
    free(path->kinds.items);
    free(path->longest_kinds.items);
    tw_names_free(&path->notes);
    tw_names_free(&path->keys);
    tw_names_free(&path->ids);
    *path = (struct tw_critical_path){ 0 };
}

/* Fields: for each its type, its key with the NUL, and its value. A null type ends them. */

void tw_step_fields_encode(const struct tw_step_field *fields, bool ids, struct tw_buffer *out)
{
    for (const struct tw_step_field *each = fields; each < fields + TW_MAX_STEP_FIELDS; each++) {
        bool is_text = each->value.type == TW_CELL_TEXT;

        if (!each->key || each->is_id != ids || !each->value.type ||
            (is_text && !each->value.text.size))
            continue;
        tw_buffer_add_byte(out, is_text ? TW_CELL_TEXT : TW_CELL_INTEGER);
        tw_buffer_add_sized(out, (struct tw_str){ each->key, strlen(each->key) + 1 });
        if (is_text)
            tw_buffer_add_sized(out, each->value.text);
        else
            tw_buffer_add_signed(out, each->value.integer);
    }
    tw_buffer_add_byte(out, TW_CELL_NULL);
}

bool tw_step_field_next(struct tw_decoder *fields, struct tw_step_field *field)
{
    uint8_t type = tw_decode_byte(fields);

    if (type == TW_CELL_NULL)
        return false;
    field->key = tw_decode_sized(fields).data;
    field->value = type == TW_CELL_TEXT ? tw_cell_text(tw_decode_sized(fields))
                                        : tw_cell_integer(tw_decode_signed(fields));
    return true;
}

struct tw_cell tw_step_field_find(struct tw_decoder fields, const char *key)
{
    for (struct tw_step_field field; tw_step_field_next(&fields, &field);) {
        if (strcmp(field.key, key) == 0)
            return field.value;
    }
    return TW_NULL_CELL;
}

void tw_step_fields_write(struct tw_decoder fields, struct tw_json *json)
{
    for (struct tw_step_field field; tw_step_field_next(&fields, &field);) {
        tw_json_key(json, field.key);
        tw_cell_write(field.value, json);
    }
}

/* Kinds. */

enum { KEY_NUMBERS = 2 };

void tw_step_kind_encode(const struct tw_step_kind *kind, const struct tw_cause_step *step,
                         struct tw_buffer *key)
{
    const uint64_t numbers[KEY_NUMBERS] = { (uintptr_t)kind->trace, (uint64_t)kind->thread << 32 |
                                                                        kind->state << 1 |
                                                                        kind->is_inferred };

    tw_buffer_add(key, numbers, sizeof numbers);
    tw_buffer_add_sized(key, tw_str_of(kind->link ? kind->link : ""));
    tw_buffer_add_sized(key, step->name);
    tw_buffer_add_sized(key, step->cause);
    tw_step_fields_encode(step->fields, false, key);
}

struct tw_cell tw_thread_id_cell(const struct tw_processes *model, tw_thread_number thread)
{
    struct tw_id tid = tw_thread_at(model, thread)->tid;

    if (tid.number != TW_NO_ID)
        return tw_cell_integer(tid.number);
    return tid.text ? tw_cell_text(tw_names_text(&model->names, tid.text)) : TW_NULL_CELL;
}

struct tw_step_text tw_step_text_of(const struct tw_critical_path *path, uint32_t kind)
{
    const struct tw_step_kind *step = &path->kinds.items[kind];
    struct tw_decoder key = tw_decoder_of(tw_names_text(&path->keys, kind + 1));
    struct tw_step_text text = { 0 };

    tw_decode_bytes(&key, KEY_NUMBERS * sizeof(uint64_t));
    tw_decode_sized(&key);
    text.name = tw_decode_sized(&key);
    text.cause = tw_decode_sized(&key);
    text.fields = key;
    for (struct tw_step_field field; tw_step_field_next(&key, &field);)
        ;
    text.calls = key;
    if (step->thread) {
        text.tid = tw_thread_id_cell(step->processes, step->thread);
        text.name = tw_names_text(&step->processes->names,
                                  tw_thread_at(step->processes, step->thread)->name);
    }
    return text;
}

struct tw_decoder tw_step_ids_of(const struct tw_critical_path *path,
                                 const struct tw_path_step *step)
{
    return tw_decoder_of(tw_names_text(&path->ids, step->ids));
}

void tw_step_text_join_calls(const struct tw_step_text *text, struct tw_buffer *out)
{
    for (struct tw_decoder calls = text->calls; tw_decoder_left(&calls);) {
        if (calls.at != text->calls.at)
            tw_buffer_add_str(out, TW_STR(" > "));
        tw_buffer_add_str(out, tw_decode_sized(&calls));
    }
}

bool tw_critical_path_add(struct tw_critical_path *path, struct tw_range times,
                          const struct tw_step_kind *kind, struct tw_str key, struct tw_str ids,
                          struct tw_error *err)
{
    tw_name number = tw_names_intern(&path->keys, key);
    struct tw_path_step step = { times, number - 1, tw_names_intern(&path->ids, ids) };

    if (!tw_names_check(&path->keys, err) || !tw_names_check(&path->ids, err))
        return false;
    if ((number > path->kinds.count && !tw_array_push(&path->kinds, *kind)) ||
        !tw_array_push(&path->steps, step))
        return tw_fail_memory(err);
    path->kinds.items[step.kind].total_ns += times.end_ns - times.start_ns;
    path->kinds.items[step.kind].count++;
    path->kinds.items[step.kind].first_ns = times.start_ns;
    return true;
}

static int by_falling_total(const void *left, const void *right, void *kinds)
{
    const struct tw_step_kind *a = (const struct tw_step_kind *)kinds + *(const uint32_t *)left;
    const struct tw_step_kind *b = (const struct tw_step_kind *)kinds + *(const uint32_t *)right;

    return a->total_ns != b->total_ns ? TW_COMPARE(b->total_ns, a->total_ns)
                                      : TW_COMPARE(a->first_ns, b->first_ns);
}

bool tw_critical_path_finish(struct tw_critical_path *path, struct tw_error *err)
{
    for (size_t i = 0; i < path->steps.count / 2; i++) {
        struct tw_path_step later = path->steps.items[i];

        path->steps.items[i] = path->steps.items[path->steps.count - 1 - i];
        path->steps.items[path->steps.count - 1 - i] = later;
    }
    for (uint32_t kind = 0; kind < path->kinds.count; kind++) {
        if (!tw_array_push(&path->longest_kinds, kind))
            return tw_fail_memory(err);
    }
    if (path->longest_kinds.items)
        qsort_r(path->longest_kinds.items, path->kinds.count, sizeof(uint32_t), by_falling_total,
                path->kinds.items);
    return tw_names_check(&path->notes, err);
}
