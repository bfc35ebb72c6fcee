#include "analyses/explain/layout.h"

#include <unistd.h>

enum { PENDING_POLL_US = 20000 };

static bool read_choice(const json_t *params, struct tw_subject_choice *choice,
                        struct tw_error *err)
{
    struct tw_range *range = &choice->request.range;

    *choice = (struct tw_subject_choice){ .request.range = TW_ALL_TIME };
    return tw_subject_choice_read(choice, params, err) &&
           tw_param_time(params, "start", &range->start_ns, err) &&
           tw_param_time(params, "end", &range->end_ns, err) &&
           (range->start_ns <= range->end_ns || tw_param_reject("end", "after the start", err));
}

bool tw_path_layout_check(const struct tw_question *question, struct tw_error *err)
{
    struct tw_cause_sources sources = { question->experiment, &question->experiment->cancel };
    struct tw_subject_choice choice;
    struct tw_subject subject;
    bool ok = read_choice(question->params, &choice, err) &&
              tw_subject_find(&sources, &choice, &subject, err);

    tw_cause_sources_free(&sources);
    return ok;
}

void tw_path_layout_destroy(void *data)
{
    struct tw_path_layout *built = data;

    for (size_t i = 0; i < built->rows.count; i++)
        free(built->rows.items[i].changes.items);
    free(built->rows.items);
    free(built->kind_rows.items);
    free(built->moves.items);
    tw_map_free(&built->entry_rows);
    tw_explanation_free(&built->explanation);
    free(built);
}

/* A change at the time of the last one replaces it. */
static bool add_change(tw_row_changes *row, struct tw_row_change change)
{
    row->count -= row->count && tw_array_last(row)->ts_ns == change.ts_ns;
    return tw_array_push(row, change);
}

struct layout {
    struct tw_path_layout *built;
    const struct tw_view *view;
    struct tw_range all;
    struct tw_names places; /* A key for each row. */
    struct tw_buffer key;
};

/* The row of a place plus one, or 0 if memory ran out. `thread` is 0 at any other place. */
static uint32_t add_row(struct layout *layout, struct tw_path_row row, tw_thread_number thread)
{
    const struct tw_processes *model = layout->view->result;
    struct tw_path_layout *built = layout->built;

    layout->key.size = 0;
    tw_buffer_add_varint(&layout->key, row.trace);
    tw_buffer_add_varint(&layout->key, thread);
    tw_buffer_add_str(&layout->key, row.name);
    tw_name number = tw_names_intern(&layout->places, tw_buffer_str(&layout->key));

    if (layout->key.failed || number <= built->rows.count)
        return layout->key.failed ? 0 : number;
    row.entry = thread && row.trace == tw_view_trace_number(layout->view, layout->view->trace)
                    ? thread
                    : (uint32_t)model->threads.count + number;
    return tw_array_push(&built->rows, row) &&
                   tw_map_put(&built->entry_rows, row.entry, 0, number) &&
                   add_change(&tw_array_last(&built->rows)->changes,
                              (struct tw_row_change){ layout->all.start_ns, TW_NO_STEP })
               ? number
               : 0;
}

static bool add_step(struct layout *layout, uint32_t step)
{
    struct tw_path_layout *built = layout->built;
    const struct tw_range times =
        tw_view_own_range(layout->view, built->explanation.path.steps.items[step].times);
    uint32_t *number = &built->kind_rows.items[tw_layout_kind_number(built, step)];

    if (!*number) {
        const struct tw_step_kind *kind = tw_layout_kind(built, step);
        const struct tw_step_text text = tw_layout_text(built, step);

        *number = add_row(layout,
                          (struct tw_path_row){ 0, tw_view_trace_number(layout->view, kind->trace),
                                                text.tid, text.name },
                          kind->thread);
    }
    return *number &&
           add_change(&tw_layout_row(built, step)->changes,
                      (struct tw_row_change){ times.start_ns, step }) &&
           add_change(&tw_layout_row(built, step)->changes,
                      (struct tw_row_change){ times.end_ns, TW_NO_STEP }) &&
           (!step || tw_layout_row(built, step - 1) == tw_layout_row(built, step) ||
            tw_array_push(&built->moves, (struct tw_row_change){ times.start_ns, step }));
}

static bool lay_out(struct tw_path_layout *built, const struct tw_view *view)
{
    const struct tw_explanation *explanation = &built->explanation;
    const struct tw_path_place subject = explanation->subject.place;
    struct layout layout = { built, view, tw_view_own_range(view, explanation->subject.range) };
    bool ok = tw_array_extend(&built->kind_rows, explanation->path.kinds.count) &&
              add_row(&layout,
                      (struct tw_path_row){ 0, tw_view_trace_number(view, subject.trace),
                                            explanation->tid, explanation->name },
                      subject.owner ? 0 : (tw_thread_number)subject.id);

    for (uint32_t step = 0; ok && step < explanation->path.steps.count; step++)
        ok = add_step(&layout, step);
    for (size_t i = 0; ok && i < built->rows.count; i++)
        ok = add_change(&built->rows.items[i].changes,
                        (struct tw_row_change){ layout.all.end_ns, TW_NO_STEP });
    tw_names_free(&layout.places);
    tw_buffer_free(&layout.key);
    return ok;
}

/* A path is shown under its subject's trace, or under the one that the parameters name. A thread
 * is looked for in each trace. */
static bool fill(struct tw_path_layout *built, const struct tw_view *view,
                 struct tw_cause_sources *sources, struct tw_error *err)
{
    struct tw_subject *subject = &built->explanation.subject;
    struct tw_subject_choice choice;

    if (!read_choice(view->params, &choice, err))
        return false;
    const bool is_thread = tw_subject_choice_is_thread(&choice);
    const bool is_confined = choice.trace;

    if (is_thread)
        choice.trace = view->trace->uuid.text;
    if (!tw_subject_find(sources, &choice, subject, err))
        return err->code == TW_ERR_NOT_FOUND;
    if (subject->place.trace != view->trace && !is_confined)
        return true;
    if (is_thread && choice.request.range.start_ns == TW_TIME_MIN)
        subject->range.start_ns =
            TW_MIN(tw_subject_life(sources, subject).start_ns, subject->range.end_ns);
    if (is_thread && choice.request.range.end_ns == TW_TIME_MAX)
        subject->range.end_ns =
            TW_MAX(tw_subject_life(sources, subject).end_ns, subject->range.start_ns);
    return tw_explain_subject(&built->explanation, sources, TW_MAX_PATH_STEPS, err) &&
           (lay_out(built, view) || tw_fail_memory(err));
}

/* A build is not tried again, so it waits here for any source whose analysis is deferred. */
static bool open_sources(struct tw_cause_sources *sources, struct tw_error *err)
{
    for (size_t i = 0; i < sources->experiment->trace_count; i++) {
        while (!tw_cause_sources_of(sources, &sources->experiment->traces[i], err)) {
            if (err->code != TW_ERR_PENDING || !tw_go_on(sources->cancel, err))
                return false;
            usleep(PENDING_POLL_US);
        }
        tw_cause_sources_leave(sources, &sources->experiment->traces[i]);
    }
    return true;
}

void *tw_path_layout_build(const struct tw_view *view, struct tw_error *err)
{
    struct tw_cause_sources sources = { view->experiment, view->cancel };
    struct tw_path_layout *built = tw_alloc(1, sizeof *built, err);

    if (built && !(open_sources(&sources, err) && fill(built, view, &sources, err))) {
        tw_path_layout_destroy(built);
        built = NULL;
    }
    tw_cause_sources_free(&sources);
    return built;
}
