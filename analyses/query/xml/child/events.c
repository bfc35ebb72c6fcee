#include "analyses/query/xml/child/events.h"

#include <math.h>

#include "analyses/query/scripts/vocabulary.h"
#include "analyses/query/xml/child/report.h"
#include "base/os/child.h"
#include "base/text/json_path.h"
#include "base/text/regex.h"

static struct {
    struct tw_event_index index;
    struct tw_script_events *events;
    struct tw_event_filter filter;
    struct tw_event_place next;
    struct tw_script_event event;
    int64_t now_ns;
    struct tw_names kinds; /* The names of events, apart so that their numbers are small. */
    struct tw_name_map kinds_of_block;
    uint32_t mapped_block; /* Plus one. */
    tw_name kind, host;
    bool calls_tids_pids; /* As ftrace does. */
    struct tw_value threads[TW_MAX_CPUS];
    struct tw_buffer contents;
} trace;

const struct tw_event_index *tw_xml_events_open(struct tw_str trace_name)
{
    static const char *const of_ftrace[] = { "ftrace-text", "function-graph", "trace-dat",
                                             "systrace-html" };
    struct tw_store *store = tw_store_adopt(TW_CHILD_FIRST_FILE, "events", &tw_xml_error);

    if (store && tw_event_index_load(&trace.index, store, &tw_xml_error))
        trace.events = tw_script_events_create(store, &trace.index, true, &tw_xml_error);
    tw_xml_check(trace.events, 0);
    const char *host = tw_notes_get(&trace.index.notes, TW_PROPERTY_HOST);
    const char *format = tw_notes_get(&trace.index.notes, TW_PROPERTY_FORMAT);

    trace.host = tw_xml_intern(host ? tw_str_of(host) : trace_name);
    for (size_t i = 0; format && i < TW_ARRAY_LEN(of_ftrace); i++)
        trace.calls_tids_pids |= strcmp(format, of_ftrace[i]) == 0;
    trace.filter.range = TW_ALL_TIME;
    trace.now_ns = trace.index.span.start_ns;
    return &trace.index;
}

static void follow_threads(const struct tw_script_event *event)
{
    const struct tw_event *record = event->record;

    if (record->cpu == TW_NO_CPU)
        return;
    if (event->meaning->kind == TW_EVENT_SWITCH)
        trace.threads[record->cpu] = TW_INTEGER(event->meaning->sched_switch.next_tid);
    else if (record->tid != TW_NO_ID && !(record->flags & TW_EVENT_TEXT_TID))
        trace.threads[record->cpu] = TW_INTEGER(record->tid);
}

bool tw_xml_events_next(void)
{
    struct tw_script_event *event = &trace.event;
    enum tw_step step =
        tw_script_events_find(trace.events, &trace.filter, UINT32_MAX, &trace.next, &tw_xml_error);

    if (step == TW_STEP_END)
        return false;
    tw_xml_check(step == TW_STEP_ITEM &&
                     tw_script_events_get(trace.events, trace.next, event, &tw_xml_error),
                 0);
    if (trace.mapped_block != trace.next.block + 1)
        tw_xml_need(tw_name_map_bind(&trace.kinds_of_block, &event->batch->names, &trace.kinds));
    trace.mapped_block = trace.next.block + 1;
    trace.next.at++;
    trace.kind = tw_name_map_get(&trace.kinds_of_block, event->record->name);
    tw_xml_check(trace.kind || tw_names_check(&trace.kinds, &tw_xml_error), 0);
    trace.now_ns = TW_MIN(TW_MAX(trace.now_ns, event->record->ts_ns), trace.index.span.end_ns);
    follow_threads(event);
    return true;
}

int64_t tw_xml_now_ns(void)
{
    return trace.now_ns;
}

struct tw_value tw_xml_event_name(void)
{
    return TW_STRING(tw_xml_intern(tw_names_text(&trace.kinds, trace.kind)));
}

struct tw_str tw_xml_event_contents(void)
{
    struct tw_fields fields = tw_fields_of(trace.event.batch, trace.event.record);

    tw_buffer_clear(&trace.contents);
    for (struct tw_field field; tw_fields_next(&fields, &field);) {
        tw_buffer_printf(&trace.contents, "%s%.*s=", trace.contents.size ? ", " : "",
                         TW_STR_ARG(field.name));
        tw_field_format(&field, &trace.contents);
    }
    tw_xml_need(!trace.contents.failed);
    return tw_buffer_str(&trace.contents);
}

struct tw_value tw_xml_thread_on(struct tw_value cpu)
{
    bool exists = cpu.type == TW_VALUE_INTEGER && (uint64_t)cpu.integer < TW_MAX_CPUS;

    return exists ? trace.threads[cpu.integer] : TW_NULL;
}

/* Fields. */

/* Beside those of enum tw_event_property. */
enum { ASPECT_HOST = TW_EVENT_PROPERTY_COUNT, ASPECT_CONTENTS, NO_ASPECT };

static const struct {
    const char *name;
    int aspect;
} aspects[] = {
    { "cpu", TW_SCRIPT_EVENT_CPU },         { "timestamp", TW_SCRIPT_EVENT_TIME },
    { "tid", TW_SCRIPT_EVENT_TID },         { "pid", TW_SCRIPT_EVENT_PID },
    { "event type", TW_SCRIPT_EVENT_NAME }, { "hostId", ASPECT_HOST },
    { "contents", ASPECT_CONTENTS },
};

/* Trace Compass's prefixes of fields, and what they are here. */
static const struct tw_str prefixes[][2] = {
    { TW_STR_INIT("context._"), TW_STR_INIT("context.") },
    { TW_STR_INIT("args/"), TW_STR_INIT("") },
};

/* LTTng's contexts that are no fields here. */
static const struct {
    const char *name;
    enum tw_event_property property;
} contexts[] = {
    { "context.tid", TW_SCRIPT_EVENT_TID },       { "context.vtid", TW_SCRIPT_EVENT_TID },
    { "context.pid", TW_SCRIPT_EVENT_PID },       { "context.vpid", TW_SCRIPT_EVENT_PID },
    { "context.procname", TW_SCRIPT_EVENT_COMM }, { "context.cpu_id", TW_SCRIPT_EVENT_CPU },
};

struct tw_xml_field {
    struct tw_buffer name;
    int aspect;
};

const struct tw_xml_field *tw_xml_field_create(const char *name)
{
    struct tw_xml_field *field = tw_xml_allocate(sizeof *field);
    struct tw_str rest = tw_str_of(name);

    for (size_t i = 0; i < TW_ARRAY_LEN(prefixes); i++) {
        if (tw_str_take(&rest, prefixes[i][0]))
            tw_buffer_add_str(&field->name, prefixes[i][1]);
    }
    tw_buffer_add_str(&field->name, rest);
    tw_xml_need(!field->name.failed);
    field->aspect = NO_ASPECT;
    for (size_t i = 0; i < TW_ARRAY_LEN(aspects); i++) {
        if (strcasecmp(name, aspects[i].name) == 0)
            field->aspect = aspects[i].aspect;
    }
    for (size_t i = 0; i < TW_ARRAY_LEN(contexts); i++) {
        if (tw_str_equal(tw_buffer_str(&field->name), tw_str_of(contexts[i].name)))
            field->aspect = (int)contexts[i].property;
    }
    if (trace.calls_tids_pids && strcmp(name, "pid") == 0)
        field->aspect = TW_SCRIPT_EVENT_TID;
    return field;
}

/* An unsigned number keeps its bits, as a long in Java does. */
static struct tw_value value_of(const struct tw_field *field)
{
    if (tw_field_holds_text(field->type))
        return TW_STRING(tw_xml_intern(field->text));
    if (field->type == TW_FIELD_REAL)
        return isfinite(field->real) ? TW_REAL(field->real) : TW_NULL;
    return TW_INTEGER(field->integer);
}

static struct tw_value read_aspect(int aspect)
{
    if (aspect >= ASPECT_HOST)
        return aspect == NO_ASPECT
                   ? TW_NULL
                   : TW_STRING(aspect == ASPECT_HOST ? trace.host
                                                     : tw_xml_intern(tw_xml_event_contents()));
    struct tw_cell cell = tw_script_property(&trace.event, (enum tw_event_property)aspect);

    if (cell.type == TW_CELL_TEXT)
        return TW_STRING(tw_xml_intern(cell.text));
    return cell.type ? TW_INTEGER(cell.integer) : TW_NULL;
}

/* Null for null, an array or an object. */
static struct tw_value value_of_token(const struct tw_token *token)
{
    static struct tw_buffer text;
    const struct tw_field word = { .type = TW_FIELD_JSON, .text = token->text };
    int64_t integer;
    double real;

    if (token->type == TW_TOKEN_NESTED)
        return TW_NULL;
    if (token->type != TW_TOKEN_WORD || tw_str_equal(token->text, TW_STR("true")) ||
        tw_str_equal(token->text, TW_STR("false"))) {
        tw_buffer_clear(&text);
        tw_token_append(token, &text);
        tw_xml_need(!text.failed);
        return TW_STRING(tw_xml_intern(tw_buffer_str(&text)));
    }
    if (tw_field_to_integer(&word, &integer))
        return TW_INTEGER(integer);
    return tw_field_to_real(&word, &real) && isfinite(real) ? TW_REAL(real) : TW_NULL;
}

/* Of a name such as "args.size", whose first part is a field that holds JSON. */
static struct tw_value read_member(struct tw_str path)
{
    static struct tw_buffer padded;
    struct tw_field field;
    struct tw_token token;

    if (!tw_str_find(path, TW_STR(".")) ||
        !tw_fields_find(trace.event.batch, trace.event.record, tw_str_take_until(&path, '.'),
                        &field) ||
        field.type != TW_FIELD_JSON)
        return TW_NULL;
    tw_buffer_clear(&padded);
    tw_buffer_add_str(&padded, field.text);
    tw_xml_check(tw_scanner_pad(&padded, &tw_xml_error), 0);
    return tw_json_find_path(tw_scanner_of(tw_buffer_str(&padded)), path, &token)
               ? value_of_token(&token)
               : TW_NULL;
}

struct tw_value tw_xml_field_read(const struct tw_xml_field *field)
{
    struct tw_str name = tw_buffer_str(&field->name);
    struct tw_field found;

    if (tw_fields_find(trace.event.batch, trace.event.record, name, &found))
        return value_of(&found);
    if (field->aspect != NO_ASPECT)
        return read_aspect(field->aspect);
    return tw_script_field(&trace.event, name, &found) ? value_of(&found) : read_member(name);
}

struct tw_value tw_xml_aspect_read(const struct tw_xml_field *field)
{
    return field->aspect == NO_ASPECT ? tw_xml_field_read(field) : read_aspect(field->aspect);
}

/* Names. */

enum verdict { UNTRIED, FAILS, PASSES };

struct tw_xml_name_test {
    struct tw_regex *regex;
    int line;
    TW_ARRAY(uint8_t) verdicts; /* By the number of a name. */
};

struct tw_xml_name_test *tw_xml_name_test_create(struct tw_str pattern, int line)
{
    struct tw_xml_name_test *test = tw_xml_allocate(sizeof *test);

    test->line = line;
    test->regex = tw_regex_create_with(pattern, TW_REGEX_WHOLE, &tw_xml_error);
    tw_xml_check(test->regex, 0);
    if (!tw_regex_is_valid(test->regex))
        tw_xml_fail(line, "the name of the event is not a regular expression");
    return test;
}

bool tw_xml_name_passes(struct tw_xml_name_test *test)
{
    tw_xml_need(tw_array_extend(&test->verdicts, (size_t)trace.kind + 1));
    uint8_t *verdict = &test->verdicts.items[trace.kind];

    if (*verdict == UNTRIED) {
        struct tw_str name = tw_names_text(&trace.kinds, trace.kind);

        *verdict = tw_regex_finds(test->regex, name) ? PASSES : FAILS;
        if (tw_regex_gave_up(test->regex))
            tw_xml_fail(test->line, "it takes too long to match the name '%.100s'", name.data);
    }
    return *verdict == PASSES;
}
