/* A critical path laid out in rows, one for each place on it. The entry id of a thread of the
 * subject's trace is its number, and other places follow those as they join the path. */
#pragma once

#include "analyses/explain/explanation.h"
#include "base/map.h"

#define TW_NO_STEP UINT32_MAX

/* From this time on, until the next change, a row shows this step. Times are the trace's own. */
struct tw_row_change {
    int64_t ts_ns;
    uint32_t step;
};

typedef TW_ARRAY(struct tw_row_change) tw_row_changes;

struct tw_path_row {
    uint32_t entry;
    size_t trace; /* Its place in the experiment. */
    struct tw_cell tid;
    struct tw_str name;
    tw_row_changes changes; /* The last only ends the row. */
};

struct tw_path_layout {
    struct tw_explanation explanation;
    TW_ARRAY(struct tw_path_row) rows; /* The subject's, and the rest as they join the path. */
    TW_ARRAY(uint32_t) kind_rows;      /* By kind of step: its row, plus one. */
    struct tw_map entry_rows;          /* The same by entry id. */
    tw_row_changes moves;              /* The steps that are on another row than the last. */
};

/* The functions of the configuration type. What is built is a struct tw_path_layout. */
TW_NODISCARD bool tw_path_layout_check(const struct tw_question *question, struct tw_error *err);
void *tw_path_layout_build(const struct tw_view *view, struct tw_error *err);
void tw_path_layout_destroy(void *data);

static inline uint32_t tw_layout_kind_number(const struct tw_path_layout *built, uint32_t step)
{
    return built->explanation.path.steps.items[step].kind;
}

static inline const struct tw_step_kind *tw_layout_kind(const struct tw_path_layout *built,
                                                        uint32_t step)
{
    return &built->explanation.path.kinds.items[tw_layout_kind_number(built, step)];
}

static inline struct tw_step_text tw_layout_text(const struct tw_path_layout *built, uint32_t step)
{
    return tw_step_text_of(&built->explanation.path, tw_layout_kind_number(built, step));
}

static inline struct tw_path_row *tw_layout_row(const struct tw_path_layout *built, uint32_t step)
{
    return &built->rows.items[built->kind_rows.items[tw_layout_kind_number(built, step)] - 1];
}

static inline size_t tw_view_trace_number(const struct tw_view *view, const struct tw_trace *trace)
{
    return (size_t)(trace - view->experiment->traces);
}
