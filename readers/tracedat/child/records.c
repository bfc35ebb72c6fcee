#include "readers/tracedat/child/records.h"

#include <stdio.h>

#include "readers/common/subprocess/bytes.h"
#include "readers/ftrace/prefix.h"
#include "readers/funcgraph/markers.h"

/* Every record begins with its type, its flags, a preemption count and its thread. */
enum { FLAGS_AT = 2, TID_AT = 4, COMMON_BYTES = 8 };

struct tw_dat_type {
    struct tw_shared_name name;
    struct tw_str subsystem;
    bool is_known, is_planned;
    TW_ARRAY(struct tw_dat_column) columns;
    struct tw_field *fields;      /* Of the record being added, and room for the extra ones. */
    struct tw_field *prev_state;  /* Of sched_switch. */
    struct tw_field *function;    /* Of function_graph's two types, */
    enum tw_event_kind call_kind; /* which are these. */
    struct tw_plan plan;
};

void tw_dat_records_begin(struct tw_dat_records *records, struct tep_handle *tep,
                          const struct tw_dat_layout *layout)
{
    const struct tep_event *entry = tep_find_event_by_name(tep, "ftrace", "funcgraph_entry");
    struct tw_str release = tw_str_of(layout->uname);

    tw_str_take_until(&release, ' ');
    tw_str_take_until(&release, ' ');
    records->tep = tep;
    records->big_endian = layout->big_endian;
    records->kernel.version = tw_kernel_version(release);
    records->function_graph_id = entry ? entry->id : -1;
}

/* 0, which no type has, if the record is too short to tell. */
static inline int id_of(const struct tw_dat_records *records, const struct tep_record *record)
{
    return record->size < COMMON_BYTES
               ? 0
               : (int)tw_load_unsigned(record->data, 2, records->big_endian);
}

bool tw_dat_is_function_graph(const struct tw_dat_records *records, const struct tep_record *record)
{
    return id_of(records, record) == records->function_graph_id;
}

static struct tw_field *field_named(struct tw_dat_type *type, const char *event, const char *name)
{
    for (size_t i = 0; i < type->columns.count && tw_str_equal(type->name.text, tw_str_of(event));
         i++) {
        if (tw_str_equal(type->fields[i].name, tw_str_of(name)))
            return &type->fields[i];
    }
    return NULL;
}

static bool describe_type(struct tw_dat_type *type, struct tep_event *format)
{
    type->is_known = format;
    type->subsystem = tw_str_of(format && format->system ? format->system : "");
    type->name.text = tw_str_of(format ? format->name : "unknown");
    for (struct tep_format_field *field = format ? format->format.fields : NULL; field;
         field = field->next) {
        if (!tw_array_push(&type->columns, tw_dat_column_of(field)))
            return false;
    }
    type->fields = calloc(type->columns.count + TW_DAT_MAX_EXTRA_FIELDS, sizeof *type->fields);
    if (!type->fields)
        return false;
    for (size_t i = 0; i < type->columns.count; i++) {
        const struct tw_dat_column *column = &type->columns.items[i];

        type->fields[i].name =
            tw_str_of(column->form == TW_DAT_MESSAGE ? "buf" : column->format->name);
    }
    type->prev_state = field_named(type, "sched_switch", "prev_state");
    type->function = field_named(type, "funcgraph_entry", "func");
    type->call_kind = type->function ? TW_EVENT_CALL_BEGIN : TW_EVENT_CALL_END;
    if (!type->function)
        type->function = field_named(type, "funcgraph_exit", "func");
    return true;
}

static inline struct tw_dat_type *type_of(struct tw_dat_records *records, int id)
{
    if (TW_UNLIKELY(!records->types[id])) {
        struct tw_dat_type *type = calloc(1, sizeof *type);

        if (type && describe_type(type, id ? tep_find_event(records->tep, id) : NULL))
            return records->types[id] = type;
        if (type)
            free(type->columns.items);
        free(type);
    }
    return records->types[id];
}

struct tw_str tw_dat_subsystem(struct tw_dat_records *records, const struct tep_record *record)
{
    const struct tw_dat_type *type = type_of(records, id_of(records, record));

    return type ? type->subsystem : TW_STR("");
}

/* The bits moved between kernels, but the file has its own table, in the format for printing. */
static void learn_letters(struct tw_dat_records *records, struct tep_record *record,
                          struct tw_dat_state *state)
{
    const struct tw_str key = TW_STR(" prev_state=");
    struct tw_str text = tw_dat_print(records->tep, record);

    for (const char *found; (found = tw_str_find(text, key));) {
        text = tw_str_between(found + key.size, tw_str_end(text));
        struct tw_str rest = text;
        struct tw_str letters = tw_str_take_until(&rest, ' ');

        if (letters.size && strchr("RSDITtPxXZ", letters.data[0]) &&
            tw_str_starts(rest, TW_STR("==> next"))) {
            snprintf(state->letters, sizeof state->letters, "%.*s", TW_STR_ARG(letters));
            return;
        }
    }
}

static inline void spell_state(struct tw_dat_records *records, struct tep_record *record,
                               struct tw_field *field)
{
    size_t at = 0;

    while (at < records->state_count && records->states[at].bits != field->bits)
        at++;
    if (at == TW_DAT_KNOWN_STATES)
        return;
    struct tw_dat_state *state = &records->states[at];

    if (at == records->state_count) {
        records->state_count++;
        state->bits = field->bits;
        learn_letters(records, record, state);
    }
    if (state->letters[0]) {
        field->type = TW_FIELD_TEXT;
        field->text = tw_str_of(state->letters);
    }
}

static inline tw_name comm_of(struct tw_dat_records *records, int64_t tid)
{
    struct tw_dat_thread *thread = &records->threads[(uint64_t)tid % TW_DAT_KNOWN_THREADS];

    if (tid <= 0)
        return TW_NO_NAME;
    if (TW_UNLIKELY(thread->tid != tid)) {
        const char *comm = tep_data_comm_from_pid(records->tep, (int)tid);

        *thread =
            (struct tw_dat_thread){ tid, { tw_str_of(strcmp(comm, "<...>") != 0 ? comm : "") } };
    }
    return tw_sender_name(records->sender, &thread->comm);
}

static inline void set_context(struct tw_dat_records *records, const struct tep_record *record,
                               struct tw_event *event)
{
    const uint8_t *common = record->data;

    event->cpu = (int16_t)record->cpu;
    if (record->size < COMMON_BYTES)
        return;
    event->tid = tw_load_signed(common + TID_AT, 4, records->big_endian);
    event->comm = comm_of(records, event->tid);
    event->flags = tw_ftrace_context_of_bits(common[FLAGS_AT]);
}

static inline void interpret(struct tw_dat_records *records, struct tw_dat_type *type, size_t count)
{
    struct tw_batch *batch = &records->sender->batch;
    size_t at = batch->events.count - 1;

    if (TW_UNLIKELY(!type->is_planned)) {
        tw_plan_compile(&type->plan, tw_tracepoint_find(type->name.text), records->kernel,
                        type->fields, type->columns.count);
        type->is_planned = true;
    }
    struct tw_event *event = &batch->events.items[at];

    if (type->function && type->function == type->fields && type->function->type == TW_FIELD_TEXT) {
        records->has_function_graph = true;
        event->kind = type->call_kind;
        event->call.name = tw_batch_intern(batch, type->function->text);
        event->layout = tw_batch_constant(batch, "func=s0");
        tw_plan_apply(&type->plan, batch, type->fields + 1, count - 1);
        return;
    }
    tw_plan_apply(&type->plan, batch, type->fields, count);
    if (records->has_function_graph)
        tw_move_marker_aside(batch, &batch->events.items[at]);
}

bool tw_dat_records_add(struct tw_dat_records *records, struct tep_record *record,
                        const struct tw_field *extra, size_t extra_count, struct tw_error *err)
{
    struct tw_batch *batch = &records->sender->batch;
    struct tw_dat_type *type = type_of(records, id_of(records, record));
    int64_t ts_ns = (int64_t)record->ts;

    if (!type)
        return tw_fail_memory(err);
    size_t count = type->columns.count;
    bool is_whole = true;

    for (size_t i = 0; i < count; i++)
        is_whole &= tw_dat_column_read(&type->columns.items[i], record, &type->fields[i]);
    if (type->prev_state && is_whole && type->prev_state->type != TW_FIELD_TEXT)
        spell_state(records, record, type->prev_state);
    TW_ASSERT(extra_count <= TW_DAT_MAX_EXTRA_FIELDS);
    for (size_t i = 0; i < extra_count; i++)
        type->fields[count++] = extra[i];
    set_context(records, record,
                tw_batch_add(batch, ts_ns, tw_sender_name(records->sender, &type->name)));
    if (batch->fields.failed)
        return tw_fail_memory(err);
    if (is_whole && type->is_known) {
        interpret(records, type, count);
        return true;
    }
    tw_plan_apply(&(struct tw_plan){ 0 }, batch, type->fields, count);
    if (type->is_known)
        tw_notes_warn(&batch->notes, TW_WARN_MALFORMED_EVENT, 1, TW_TIME(ts_ns));
    else
        tw_notes_warn(&batch->notes, TW_WARN_UNKNOWN_EVENT, 1, TW_TIME(ts_ns));
    return true;
}
