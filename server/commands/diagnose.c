#include <inttypes.h>

#include "analyses/explain/findings_query.h"
#include "server/cli/offline.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"

struct settings {
    struct tw_range range;
    struct tw_report_form form;
};

static bool print_row(struct tw_report *report, const struct tw_findings *findings,
                      const struct tw_listed_finding *finding, struct tw_error *err)
{
    char range[48];

    snprintf(range, sizeof range, "%" PRId64 ":%" PRId64, finding->range.start_ns,
             finding->range.end_ns);
    const struct tw_cell cells[] = {
        tw_cell_duration(finding->cost_ns),
        tw_cell_text(tw_str_of(finding->kind)),
        tw_cell_text(tw_str_of(basename(finding->place.trace->name))),
        tw_cell_text(tw_str_of(range)),
        tw_cell_text(tw_names_text(&findings->texts, finding->title)),
        tw_cell_integer(finding->count),
        tw_cell_integer(finding->is_inferred),
        tw_cell_text(tw_str_of(finding->place.trace->name)),
        tw_cell_integer(finding->range.start_ns),
        tw_cell_integer(finding->range.end_ns),
        finding->tid,
        finding->has_rank ? tw_cell_integer(finding->rank) : TW_NULL_CELL,
    };

    return tw_report_row(report, cells, err);
}

static bool print_rows(const struct tw_findings *findings, bool has_several_traces,
                       struct tw_report_form form, struct tw_error *err)
{
    const struct tw_report_column columns[] = {
        { "cost", "Cost" },
        { "kind" },
        { NULL, has_several_traces ? "Trace" : NULL },
        { NULL, "Range" },
        { "title", "Finding" },
        { "count" },
        { "inferred" },
        { "trace" },
        { "start" },
        { "end" },
        { "tid" },
        { "rank" },
    };

    if (!findings->list.count && !form.csv) {
        puts("Nothing stands out.");
        return true;
    }
    struct tw_report *report = tw_report_create(stdout, form, columns, TW_ARRAY_LEN(columns), err);
    bool ok = report;

    for (size_t i = 0; ok && i < findings->list.count; i++)
        ok = print_row(report, findings, &findings->list.items[i], err);
    ok = ok && tw_report_finish(report, err);
    tw_report_destroy(report);
    if (ok && findings->left_out)
        fprintf(stderr, "tracewell: cheaper findings that are left out: %zu\n", findings->left_out);
    return ok;
}

static bool print_json(const struct tw_findings *findings, struct tw_error *err)
{
    struct tw_json json = { 0 };

    tw_findings_write(findings, &json);
    return tw_print_json(&json, err);
}

static bool answer(const void *settings, struct tw_experiment *experiment, struct tw_error *err)
{
    const struct settings *options = settings;
    struct tw_findings findings = { 0 };
    bool ok = tw_findings_list(&findings, experiment, options->range, NULL, err) &&
              (options->form.json
                   ? print_json(&findings, err)
                   : print_rows(&findings, experiment->trace_count > 1, options->form, err));

    tw_findings_free(&findings);
    return ok;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *options = invocation->settings;

    return tw_report_form_check(options->form, err) && tw_offline_answer(invocation, answer, err);
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    { "--range", "START:END", "only what touches these times, in nanoseconds", TW_OPTION_RANGE,
      AT(range) },
    TW_REPORT_OPTIONS(AT(form)),
    { NULL },
};

static const struct settings defaults = { .range = { TW_TIME_MIN, TW_TIME_MAX } };

const struct tw_command tw_diagnose_command = {
    .name = "diagnose",
    .operands = "TRACE...",
    .summary = "list what cost the most time, and why",
    .least_operands = 1,
    .most_operands = TW_MAX_EXPERIMENT_TRACES,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run = run,
};
