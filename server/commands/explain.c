#include <inttypes.h>
#include <math.h>

#include "analyses/explain/calls.h"
#include "analyses/explain/query.h"
#include "base/text/units.h"
#include "server/cli/offline.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"

enum { DEFAULT_TABLE_ROWS = 10, MOST_LISTED_TIDS = 8, COMMON_COLUMNS = 8 };

struct settings {
    const char *thread, *call;
    struct tw_range range;
    int64_t top, max_steps;
    bool path;
    struct tw_report_form form;
};

/* Choosing the subject. */

static bool is_wanted(const struct tw_kernel_result *kernel, tw_thread_number number,
                      const char *wanted)
{
    const struct tw_thread *thread = tw_thread_at(kernel->processes, number);
    int64_t tid;

    if (!kernel->thread_attrs.items[number] || thread->idle_cpu != TW_NO_CPU)
        return false;
    if (!wanted)
        return true;
    return tw_str_to_int(tw_str_of(wanted), &tid)
               ? thread->tid.number == tid
               : tw_str_equal(tw_names_text(&kernel->processes->names, thread->name),
                              tw_str_of(wanted));
}

static bool find_longest(struct tw_subject *subject, struct tw_thread_calls *calls,
                         const struct settings *options, bool unfinished, struct tw_error *err)
{
    bool ok = true;

    subject->range = (struct tw_range){ 1, 0 };
    for (tw_thread_number number = 1; ok && number < subject->kernel->thread_attrs.count;
         number++) {
        bool found = false;

        ok = !is_wanted(subject->kernel, number, options->thread) ||
             tw_thread_calls_longest(calls, number, tw_str_of(options->call), unfinished,
                                     options->range, &subject->range, &found, err);
        subject->thread = found ? number : subject->thread;
    }
    return ok;
}

/* A call whose end was lost would outlast all others. */
static bool choose_by_call(struct tw_subject *subject, struct tw_experiment *experiment,
                           const struct settings *options, struct tw_error *err)
{
    struct tw_thread_calls *calls = tw_thread_calls_create(experiment, subject->trace, err);
    bool ok = calls && find_longest(subject, calls, options, false, err) &&
              (subject->thread || find_longest(subject, calls, options, true, err));

    tw_thread_calls_destroy(calls);
    return ok &&
           (subject->thread || tw_fail(err, TW_ERR_NOT_FOUND, "there is no call of '%.200s'%s",
                                       options->call, options->thread ? " on that thread" : ""));
}

static bool choose_by_thread(struct tw_subject *subject, struct tw_experiment *experiment,
                             const struct settings *options, struct tw_error *err)
{
    struct tw_buffer listed = { 0 };
    size_t count = 0;
    int64_t tid = 0;

    for (tw_thread_number number = 1; number < subject->kernel->thread_attrs.count; number++) {
        int64_t each = tw_thread_at(subject->kernel->processes, number)->tid.number;

        if (each == tid || !is_wanted(subject->kernel, number, options->thread))
            continue;
        tid = each;
        if (count++ < MOST_LISTED_TIDS)
            tw_buffer_printf(&listed, " %" PRId64, tid);
    }
    if (!count)
        tw_error_set(err, TW_ERR_NOT_FOUND, "there is no thread '%.200s'", options->thread);
    else if (count > 1)
        tw_error_set(err, TW_ERR_INVALID, "%zu threads are named '%.200s'; give a tid:%s%s", count,
                     options->thread, tw_buffer_str(&listed).data,
                     count > MOST_LISTED_TIDS ? " ..." : "");
    tw_buffer_free(&listed);
    return count == 1 && tw_subject_find(subject, experiment, NULL, tid, options->range, err);
}

static bool choose_subject(struct tw_subject *subject, struct tw_experiment *experiment,
                           const struct settings *options, struct tw_error *err)
{
    *subject = (struct tw_subject){ .trace = &experiment->traces[0] };
    subject->kernel = tw_index_result(subject->trace->index, &tw_kernel_analysis, err);
    if (!subject->kernel)
        return false;
    if (!subject->kernel->thread_attrs.count)
        return tw_fail(err, TW_ERR_NOT_FOUND, TW_NO_SCHEDULER_EVENTS);
    return (options->call ? choose_by_call : choose_by_thread)(subject, experiment, options, err);
}

/* Printing. */

static void print_heading(const struct tw_explanation *explanation, const char *call)
{
    const struct tw_subject *subject = &explanation->subject;
    const struct tw_processes *model = subject->kernel->processes;
    const struct tw_thread *thread = tw_thread_at(model, subject->thread);

    if (call) {
        tw_print_plain(stdout, tw_str_of(call), "");
        fputs(" on ", stdout);
    }
    tw_print_plain(stdout, tw_names_text(&model->names, thread->name), "");
    printf(" (%" PRId64 "), %" PRId64 ":%" PRId64 "\n%s", thread->tid.number,
           subject->range.start_ns, subject->range.end_ns,
           tw_label_duration((double)(subject->range.end_ns - subject->range.start_ns)).text);
    for (size_t activity = 0; activity < TW_ACTIVITY_COUNT; activity++) {
        if (activity != TW_ACTIVITY_UNKNOWN || explanation->split.ns[activity])
            printf("%s %s %s", activity ? "," : ":", tw_activity_names[activity],
                   tw_label_duration((double)explanation->split.ns[activity]).text);
    }
    fputs("\n\n", stdout);
}

// clang-format off
#define COMMON_COLUMN_LIST                                                                         \
    { "tid", "TID" }, { "name", "Thread" }, { "state", "State" }, { "syscall", "In" },             \
    { "cause", "Until" }, { "device", NULL }, { "calls", "Calls" }, { "inferred", NULL }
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
        const struct tw_explained_step *step = &explanation->steps.items[row];

        cells[0] = tw_cell_integer(step->times.start_ns);
        cells[1] = tw_cell_integer(step->times.end_ns);
        cells[2] = tw_cell_duration(step->times.end_ns - step->times.start_ns);
        return step->kind;
    }
    const struct tw_range range = explanation->subject.range;
    uint32_t number = explanation->longest_kinds.items[row];
    const struct tw_step_kind *kind = &explanation->kinds.items[number];

    cells[0] = tw_cell_duration(kind->total_ns);
    cells[1] = tw_cell_integer(
        llround(100 * (double)kind->total_ns / (double)(range.end_ns - range.start_ns)));
    cells[2] = tw_cell_integer(kind->count);
    return number;
}

static bool print_row(struct tw_report *report, const struct tw_explanation *explanation,
                      const struct settings *options, size_t row, struct tw_error *err)
{
    struct tw_cell cells[COLUMNS];
    struct tw_step_text text =
        tw_explanation_text(explanation, begin_row(explanation, options->path, row, cells));
    struct tw_buffer calls = { 0 };
    struct tw_buffer cause = { 0 };
    struct tw_buffer state = { 0 };

    tw_step_text_join_calls(&text, &calls);
    tw_buffer_add_str(&cause, text.cause);
    if (text.device.size && !options->form.csv)
        tw_buffer_printf(&cause, " (%s)", text.device.data);
    tw_buffer_add_str(&state, text.state);
    if (text.is_inferred && !options->form.csv)
        tw_buffer_add_str(&state, TW_STR(" (inferred)"));
    const struct tw_cell common[COMMON_COLUMNS] = {
        tw_cell_integer(text.tid),           tw_cell_text(text.name),
        tw_cell_text(tw_buffer_str(&state)), tw_cell_text(text.syscall),
        tw_cell_text(tw_buffer_str(&cause)), tw_cell_text(text.device),
        tw_cell_text(tw_buffer_str(&calls)), tw_cell_integer(text.is_inferred),
    };

    memcpy(cells + COLUMNS - COMMON_COLUMNS, common, sizeof common);
    bool ok = tw_buffer_check(&calls, err) && tw_buffer_check(&cause, err) &&
              tw_buffer_check(&state, err) && tw_report_row(report, cells, err);

    tw_buffer_free(&calls);
    tw_buffer_free(&cause);
    tw_buffer_free(&state);
    return ok;
}

static bool print_rows(const struct tw_explanation *explanation, const struct settings *options,
                       struct tw_error *err)
{
    size_t all = options->path ? explanation->steps.count : explanation->kinds.count;
    size_t usual = options->path || options->form.csv ? all : DEFAULT_TABLE_ROWS;
    size_t shown = TW_MIN(all, options->top ? (size_t)options->top : usual);

    if (!options->form.csv)
        print_heading(explanation, options->call);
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
    tw_buffer_add_byte(&json.out, '\n');
    bool ok = tw_buffer_check(&json.out, err);

    if (ok)
        fwrite(json.out.data, 1, json.out.size, stdout);
    tw_buffer_free(&json.out);
    return ok;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *options = invocation->settings;
    struct tw_explanation explanation = { 0 };
    struct tw_subject subject;

    if (!tw_report_form_check(options->form, err))
        return false;
    if (!options->thread && !options->call)
        return tw_fail(err, TW_ERR_INVALID, "say what to explain, with --thread or --call");
    struct tw_engine *engine = tw_engine_create(&invocation->engine, err);
    struct tw_experiment *experiment =
        engine ? tw_offline_open(engine, invocation->operands.items[0], err) : NULL;
    bool ok =
        experiment && choose_subject(&subject, experiment, options, err) &&
        tw_explain(&explanation, experiment, &subject, (size_t)options->max_steps, NULL, err) &&
        (options->form.json ? print_json(&explanation, err)
                            : print_rows(&explanation, options, err));

    if (ok && explanation.is_truncated)
        fprintf(stderr, "tracewell: the path is cut after %zu steps; narrow it with --range\n",
                explanation.steps.count - 1);
    tw_explanation_free(&explanation);
    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
    return ok;
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    { "--thread", "THREAD", "the thread, by tid or by name", TW_OPTION_TEXT, AT(thread) },
    { "--call", "FUNCTION", "explain the longest call of this function", TW_OPTION_TEXT, AT(call) },
    { "--range", "START:END", "the times to explain, or to find the call in, in nanoseconds",
      TW_OPTION_RANGE, AT(range) },
    { "--path", NULL, "list each step in order, not their totals", TW_OPTION_SWITCH, AT(path) },
    { "--top", "N", "print only N rows (default: 10 in a table of totals)", TW_OPTION_NUMBER,
      AT(top), 1, INT64_MAX },
    { "--max-steps", "N", "follow the path for N steps (default: 1000000)", TW_OPTION_NUMBER,
      AT(max_steps), 1, TW_MAX_PATH_STEPS },
    TW_REPORT_OPTIONS(AT(form)),
    { NULL },
};

static const struct settings defaults = { .range = { TW_TIME_MIN, TW_TIME_MAX },
                                          .max_steps = TW_MAX_PATH_STEPS };

const struct tw_command tw_explain_command = {
    .name = "explain",
    .operands = "TRACE",
    .summary = "show what a thread or a call waited for",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run = run,
};
