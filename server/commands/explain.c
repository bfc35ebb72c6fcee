#include <inttypes.h>
#include <math.h>

#include "analyses/common/causes/main_cause.h"
#include "analyses/explain/query.h"
#include "base/text/units.h"
#include "server/cli/offline.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"

enum { DEFAULT_TABLE_ROWS = 10, COMMON_COLUMNS = 11 };

#define NO_CALL_ID (-1)

struct settings {
    struct tw_subject_choice choice;
    int64_t top, max_steps;
    bool path;
    struct tw_report_form form;
};

static void print_heading(const struct tw_explanation *explanation)
{
    const struct tw_subject *subject = &explanation->subject;
    struct tw_buffer place = { 0 };

    if (*subject->work)
        tw_buffer_printf(&place, "%s on ", subject->work);
    tw_add_place_name(&place, explanation->name, explanation->tid);
    tw_print_plain(stdout, tw_buffer_str(&place), "");
    tw_buffer_free(&place);
    printf(", %" PRId64 ":%" PRId64 "\n%s", subject->range.start_ns, subject->range.end_ns,
           tw_label_duration((double)(subject->range.end_ns - subject->range.start_ns)).text);
    for (size_t activity = 0; explanation->is_scheduled && activity < TW_ACTIVITY_COUNT;
         activity++) {
        if (activity != TW_ACTIVITY_UNKNOWN || explanation->split.ns[activity])
            printf("%s %s %s", activity ? "," : ":", tw_activity_names[activity],
                   tw_label_duration((double)explanation->split.ns[activity]).text);
    }
    fputs("\n\n", stdout);
}

// clang-format off
#define COMMON_COLUMN_LIST                                                                         \
    { "tid", "TID" }, { "name", "Thread" }, { "state", "State" }, { "syscall", "In" },             \
    { "cause", "Until" }, { "device", NULL }, { "calls", "Calls" }, { "inferred", NULL },        \
    { "link", NULL }, { "trace", NULL }, { "fields", NULL }
// clang-format on

static const struct tw_report_column summary_columns[] = {
    { "total", "Time" }, { NULL, "%" }, { "steps", NULL }, COMMON_COLUMN_LIST
};
static const struct tw_report_column path_columns[] = {
    { "start", "Start" }, { "end", NULL }, { NULL, "Time" }, COMMON_COLUMN_LIST
};

enum { COLUMNS = TW_ARRAY_LEN(path_columns) };

/* Fills the first cells of a row, and returns its kind. */
static uint32_t begin_row(const struct tw_explanation *explanation, bool of_path, size_t row,
                          struct tw_cell *cells)
{
    if (of_path) {
        const struct tw_path_step *step = &explanation->path.steps.items[row];

        cells[0] = tw_cell_integer(step->times.start_ns);
        cells[1] = tw_cell_integer(step->times.end_ns);
        cells[2] = tw_cell_duration(step->times.end_ns - step->times.start_ns);
        return step->kind;
    }
    const struct tw_range range = explanation->subject.range;
    uint32_t number = explanation->path.longest_kinds.items[row];
    const struct tw_step_kind *kind = &explanation->path.kinds.items[number];

    cells[0] = tw_cell_duration(kind->total_ns);
    cells[1] = tw_cell_integer(
        llround(100 * (double)kind->total_ns / (double)(range.end_ns - range.start_ns)));
    cells[2] = tw_cell_integer(kind->count);
    return number;
}

/* Appends "key=value" for those that have no column of their own. */
static void join_fields(struct tw_decoder fields, struct tw_buffer *out)
{
    for (struct tw_step_field field; tw_step_field_next(&fields, &field);) {
        if (strcmp(field.key, "syscall") == 0 || strcmp(field.key, "device") == 0)
            continue;
        tw_buffer_printf(out, "%s%s=", out->size ? " " : "", field.key);
        tw_cell_format(field.value, out);
    }
}

static struct tw_cell text_field(const struct tw_step_text *text, const char *key)
{
    struct tw_cell value = tw_step_field_find(text->fields, key);

    return value.type ? value : tw_cell_text(TW_STR(""));
}

static void add_awaited(const struct tw_step_text *text, const char *key, struct tw_buffer *out)
{
    const struct tw_cell name = text_field(text, key);

    if (name.type == TW_CELL_TEXT && name.text.size)
        tw_buffer_printf(out, "%s[for %s %.*s]", out->size ? " " : "", key, TW_STR_ARG(name.text));
}

static bool print_row(struct tw_report *report, const struct tw_explanation *explanation,
                      const struct settings *options, size_t row, struct tw_error *err)
{
    const struct tw_critical_path *path = &explanation->path;
    struct tw_cell cells[COLUMNS];
    const uint32_t number = begin_row(explanation, options->path, row, cells);
    const struct tw_step_kind *kind = &path->kinds.items[number];
    const struct tw_step_text text = tw_step_text_of(path, number);
    const struct tw_cell device = text_field(&text, "device");
    enum { NAME, STATE, CAUSE, CALLS, FIELDS, TEXTS };
    struct tw_buffer texts[TEXTS] = { 0 };
    bool ok = true;

    tw_buffer_add_str(&texts[NAME], text.name);
    tw_buffer_printf(&texts[STATE], "%s", tw_step_state_names[kind->state]);
    tw_buffer_add_str(&texts[CAUSE], text.cause);
    tw_step_text_join_calls(&text, &texts[CALLS]);
    join_fields(text.fields, &texts[FIELDS]);
    if (options->path)
        join_fields(tw_step_ids_of(path, &path->steps.items[row]), &texts[FIELDS]);
    if (!options->form.csv && kind->trace != explanation->subject.place.trace)
        tw_buffer_printf(&texts[NAME], " in %s", basename(kind->trace->name));
    if (!options->form.csv && kind->is_inferred)
        tw_buffer_add_str(&texts[STATE], TW_STR(" (inferred)"));
    if (!options->form.csv && device.type == TW_CELL_TEXT && device.text.size)
        tw_buffer_printf(&texts[CAUSE], " (%.*s)", TW_STR_ARG(device.text));
    if (!options->form.csv) {
        add_awaited(&text, "disk", &texts[CAUSE]);
        add_awaited(&text, "futex", &texts[CAUSE]);
    }
    const struct tw_cell common[COMMON_COLUMNS] = {
        text.tid.type ? text.tid : tw_cell_text(TW_STR("")),
        tw_cell_text(tw_buffer_str(&texts[NAME])),
        tw_cell_text(tw_buffer_str(&texts[STATE])),
        text_field(&text, "syscall"),
        tw_cell_text(tw_buffer_str(&texts[CAUSE])),
        device,
        tw_cell_text(tw_buffer_str(&texts[CALLS])),
        tw_cell_integer(kind->is_inferred),
        tw_cell_text(tw_str_of(kind->link ? kind->link : "")),
        tw_cell_text(tw_str_of(kind->trace->name)),
        tw_cell_text(tw_buffer_str(&texts[FIELDS])),
    };

    memcpy(cells + COLUMNS - COMMON_COLUMNS, common, sizeof common);
    for (size_t i = 0; i < TEXTS; i++)
        ok = ok && tw_buffer_check(&texts[i], err);
    ok = ok && tw_report_row(report, cells, err);
    for (size_t i = 0; i < TEXTS; i++)
        tw_buffer_free(&texts[i]);
    return ok;
}

static bool print_rows(const struct tw_explanation *explanation, const struct settings *options,
                       struct tw_error *err)
{
    size_t all = options->path ? explanation->path.steps.count : explanation->path.kinds.count;
    size_t usual = options->path || options->form.csv ? all : DEFAULT_TABLE_ROWS;
    size_t shown = TW_MIN(all, options->top ? (size_t)options->top : usual);

    if (!options->form.csv)
        print_heading(explanation);
    struct tw_report *report = tw_report_create(
        stdout, options->form, options->path ? path_columns : summary_columns, COLUMNS, err);
    bool ok = report;

    for (size_t row = 0; ok && row < shown; row++)
        ok = print_row(report, explanation, options, row, err);
    ok = ok && tw_report_finish(report, err);
    tw_report_destroy(report);
    if (ok && shown < all && !options->form.csv)
        printf("... and %zu more\n", all - shown);
    return ok;
}

static bool print_json(const struct tw_explanation *explanation, struct tw_error *err)
{
    struct tw_json json = { 0 };

    tw_explanation_write(explanation, &json);
    return tw_print_json(&json, err);
}

static void print_notes(const struct tw_critical_path *path)
{
    for (tw_name note = 1; note < tw_names_limit(&path->notes); note++) {
        fputs("tracewell: ", stderr);
        tw_print_plain(stderr, tw_names_text(&path->notes, note), "");
        fputc('\n', stderr);
    }
    if (path->is_truncated)
        fprintf(stderr, "tracewell: the path is cut after %zu steps; narrow it with --range\n",
                path->steps.count - 1);
}

static bool answer(const void *settings, struct tw_experiment *experiment, struct tw_error *err)
{
    const struct settings *options = settings;
    struct tw_subject_choice choice = options->choice;
    struct tw_explanation explanation = { 0 };

    choice.request.has_call_id = choice.request.call_id != NO_CALL_ID;
    bool ok = tw_explain(&explanation, experiment, &choice, (size_t)options->max_steps, err) &&
              (options->form.json ? print_json(&explanation, err)
                                  : print_rows(&explanation, options, err));

    if (ok)
        print_notes(&explanation.path);
    tw_explanation_free(&explanation);
    return ok;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *options = invocation->settings;

    return tw_report_form_check(options->form, err) && tw_offline_answer(invocation, answer, err);
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    { "--thread", "THREAD", "the thread, by tid or by name", TW_OPTION_TEXT,
      AT(choice.request.thread) },
    { "--call", "FUNCTION", "explain the longest call of this function", TW_OPTION_TEXT,
      AT(choice.request.call) },
    { "--call-id", "ID", "explain the call with this id in the table calls", TW_OPTION_NUMBER,
      AT(choice.request.call_id), 0, INT64_MAX },
    { "--span", "ID", "explain the span with this id", TW_OPTION_TEXT, AT(choice.request.span) },
    { "--trace-id", "ID", "the request that the span is of; alone, its root span", TW_OPTION_TEXT,
      AT(choice.request.trace_id) },
    { "--trace", "TRACE", "look for the thread, call or span only in this trace", TW_OPTION_TEXT,
      AT(choice.trace) },
    { "--range", "START:END", "the times to explain, or to find the call in, in nanoseconds",
      TW_OPTION_RANGE, AT(choice.request.range) },
    { "--path", NULL, "list each step in order, not their totals", TW_OPTION_SWITCH, AT(path) },
    { "--top", "N", "print only N rows (default: 10 in a table of totals)", TW_OPTION_NUMBER,
      AT(top), 1, INT64_MAX },
    { "--max-steps", "N", "follow the path for N steps (default: 1000000)", TW_OPTION_NUMBER,
      AT(max_steps), 1, TW_MAX_PATH_STEPS },
    TW_REPORT_OPTIONS(AT(form)),
    { NULL },
};

static const struct settings defaults = { .choice.request = { .range = { TW_TIME_MIN, TW_TIME_MAX },
                                                              .call_id = NO_CALL_ID },
                                          .max_steps = TW_MAX_PATH_STEPS };

const struct tw_command tw_explain_command = {
    .name = "explain",
    .operands = "TRACE...",
    .summary = "show what a thread, a call or a span waited for",
    .least_operands = 1,
    .most_operands = TW_MAX_EXPERIMENT_TRACES,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run = run,
};
