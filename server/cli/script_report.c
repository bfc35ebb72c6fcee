#include "server/cli/script_report.h"

#include "storage/state/state_walk.h"

enum { OWN_COLUMNS = 4 };

static const struct tw_report_column own_columns[][OWN_COLUMNS] = {
    [TW_ROWS_OF_ATTRIBUTES] = { { "attribute", "Attribute" },
                                { "intervals", "Intervals" },
                                { "total", "Total" } },
    [TW_ROWS_OF_INTERVALS] = { { "attribute", "Attribute" },
                               { "ts", "Start" },
                               { "dur", "Duration" },
                               { "value", "Value" } },
    [TW_ROWS_OF_SEGMENTS] = { { "name", "Name" },
                              { "ts", "Start" },
                              { "dur", "Duration" },
                              { "content", "Content" } },
};

static bool print_row(struct tw_script_report *report, const struct tw_cell own[OWN_COLUMNS],
                      struct tw_error *err)
{
    memcpy(report->cells + report->leading, own, OWN_COLUMNS * sizeof *own);
    return tw_report_row(report->report, report->cells, err);
}

static void add_path(const struct tw_state *state, tw_attr attr, struct tw_buffer *path)
{
    if (tw_state_parent(state, attr)) {
        add_path(state, tw_state_parent(state, attr), path);
        tw_buffer_add_byte(path, '/');
    }
    tw_buffer_add_str(path, tw_state_name(state, attr));
}

static bool print_attribute(struct tw_script_report *report, const struct tw_names *names,
                            struct tw_str path, struct tw_intervals *cursor, struct tw_error *err)
{
    const bool lists = report->rows == TW_ROWS_OF_INTERVALS;
    struct tw_interval interval;
    enum tw_step step;
    int64_t count = 0;
    int64_t total_ns = 0;

    while ((step = tw_intervals_next(cursor, &interval, err)) == TW_STEP_ITEM) {
        struct tw_cell row[] = { tw_cell_text(path), tw_cell_integer(interval.start_ns),
                                 tw_cell_duration(interval.end_ns - interval.start_ns),
                                 tw_script_cell(names, interval.value) };

        if (!interval.value.type)
            continue;
        count++;
        total_ns += interval.end_ns - interval.start_ns;
        if (lists && !print_row(report, row, err))
            return false;
    }
    struct tw_cell summary[OWN_COLUMNS] = { tw_cell_text(path), tw_cell_integer(count),
                                            tw_cell_duration(total_ns) };

    return step == TW_STEP_END && (lists || !count || print_row(report, summary, err));
}

static bool print_attributes(struct tw_script_report *report, const struct tw_state *state,
                             struct tw_error *err)
{
    struct tw_intervals cursor = { 0 };
    struct tw_buffer path = { 0 };
    bool ok = true;

    for (tw_attr attr = TW_ROOT_ATTR; ok && (attr = tw_state_walk(state, attr));) {
        tw_buffer_clear(&path);
        add_path(state, attr, &path);
        tw_intervals_seek(&cursor, state, attr, INT64_MIN);
        ok = tw_buffer_check(&path, err) &&
             print_attribute(report, tw_state_names(state), tw_buffer_str(&path), &cursor, err);
    }
    tw_intervals_free(&cursor);
    tw_buffer_free(&path);
    return ok;
}

static bool print_segments(struct tw_script_report *report,
                           const struct tw_script_segments *segments, struct tw_error *err)
{
    struct tw_segment_index_cursor cursor = { &segments->index };
    struct tw_content_page page = { 0 };
    const struct tw_segment *segment;
    enum tw_step step;

    while ((step = tw_segment_index_next(&cursor, &segment, err)) == TW_STEP_ITEM) {
        struct tw_cell row[] = { tw_cell_text(tw_names_text(&segments->names, segment->key)),
                                 tw_cell_integer(segment->start_ns),
                                 tw_cell_duration(segment->end_ns - segment->start_ns),
                                 tw_cell_text(TW_STR("")) };

        if (!tw_script_segment_content(segments, segment, &page, &row[3].text, err) ||
            !print_row(report, row, err))
            break;
    }
    tw_segment_index_cursor_free(&cursor);
    tw_buffer_free(&page.bytes);
    return step == TW_STEP_END;
}

static void lead_with(struct tw_script_report *report, const char *key, const char *title,
                      const char *text)
{
    report->columns[report->leading] = (struct tw_report_column){ key, title };
    report->cells[report->leading++] = tw_cell_text(tw_str_of(text));
}

bool tw_script_report_add(struct tw_script_report *report, const char *trace_name,
                          const char *analysis, const struct tw_script_result *result,
                          struct tw_error *err)
{
    const size_t own_count = OWN_COLUMNS - (report->rows == TW_ROWS_OF_ATTRIBUTES);

    report->leading = 0;
    if (report->names_traces)
        lead_with(report, "source", "Trace", trace_name);
    if (analysis)
        lead_with(report, "analysis", "Analysis", analysis);
    memcpy(report->columns + report->leading, own_columns[report->rows], sizeof own_columns[0]);
    if (!report->report)
        report->report = tw_report_create(stdout, report->form, report->columns,
                                          report->leading + own_count, err);
    return report->report &&
           (report->rows == TW_ROWS_OF_SEGMENTS ? print_segments(report, &result->segments, err)
                                                : print_attributes(report, result->state, err));
}

void tw_script_report_free(struct tw_script_report *report)
{
    tw_report_destroy(report->report);
}
