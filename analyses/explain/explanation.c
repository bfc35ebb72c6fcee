#include "analyses/explain/explanation.h"

#include <inttypes.h>

#include "analyses/explain/calls.h"

/* Of the names in all steps, which deep stacks multiply. */
#define MAX_PATH_TEXT_BYTES TW_MIB(64)

/* A kind's key is this many numbers, and then the sized names of its calls. */
enum { KEY_FIELDS = 7 };

static bool is_all_time(struct tw_range range)
{
    return range.start_ns == TW_TIME_MIN && range.end_ns == TW_TIME_MAX;
}

/* Sets the subject's `thread`, which may be none, and its `range`. */
static void find_in_trace(struct tw_subject *subject, int64_t tid, struct tw_range range)
{
    int64_t offset_ns = tw_trace_offset_ns(subject->trace);

    subject->range = range;
    subject->thread =
        tw_kernel_find_thread(subject->kernel, tid,
                              (struct tw_range){ tw_time_clamp(range.start_ns - offset_ns),
                                                 tw_time_clamp(range.end_ns - offset_ns) });
    if (subject->thread && is_all_time(range))
        subject->range = tw_subject_life(subject);
}

struct tw_range tw_subject_life(const struct tw_subject *subject)
{
    struct tw_range life = tw_thread_at(subject->kernel->processes, subject->thread)->life;

    return (struct tw_range){ tw_time_clamp(life.start_ns + tw_trace_offset_ns(subject->trace)),
                              tw_time_clamp(life.end_ns + tw_trace_offset_ns(subject->trace)) };
}

static bool lives_in_range(const struct tw_subject *subject)
{
    struct tw_range life = tw_subject_life(subject);

    return life.start_ns <= subject->range.end_ns && life.end_ns >= subject->range.start_ns;
}

bool tw_subject_find(struct tw_subject *subject, struct tw_experiment *experiment,
                     const struct tw_trace *trace, int64_t tid, struct tw_range range,
                     struct tw_error *err)
{
    bool has_kernel = false;

    subject->thread = 0;
    for (size_t i = 0; i < experiment->trace_count; i++) {
        struct tw_subject found = { .trace = &experiment->traces[i] };

        if ((trace && trace != found.trace) ||
            tw_index_status(found.trace->index).state != TW_INDEX_READY)
            continue;
        found.kernel = tw_index_result(found.trace->index, &tw_kernel_analysis, err);
        if (!found.kernel)
            return false;
        has_kernel |= found.kernel->thread_attrs.count > 0;
        find_in_trace(&found, tid, range);
        if (found.thread &&
            (!subject->thread || (!lives_in_range(subject) && lives_in_range(&found))))
            *subject = found;
    }
    if (subject->thread)
        return true;
    if (!tw_experiment_check(experiment, err))
        return false;
    return has_kernel ? tw_fail(err, TW_ERR_NOT_FOUND, "No such thread: %" PRId64, tid)
                      : tw_fail(err, TW_ERR_NOT_FOUND, TW_NO_SCHEDULER_EVENTS);
}

struct explainer {
    struct tw_explanation *explanation;
    struct tw_thread_calls *calls;
    struct tw_buffer key;
    size_t text_bytes;
};

/* Without `calls`, the step names none. */
static bool add_step(struct explainer *explainer, const struct tw_path_step *step,
                     struct tw_thread_calls *calls, struct tw_error *err)
{
    struct tw_explanation *explanation = explainer->explanation;
    const uint32_t fields[KEY_FIELDS] = { step->thread,       step->activity,
                                          step->waker.cause,  step->waker.who,
                                          step->syscall.name, step->syscall.is_compat,
                                          step->is_inferred };
    struct tw_step_kind kind = { .thread = step->thread,
                                 .activity = step->activity,
                                 .waker = step->waker,
                                 .syscall = step->syscall,
                                 .is_inferred = step->is_inferred };

    tw_buffer_clear(&explainer->key);
    tw_buffer_add(&explainer->key, fields, sizeof fields);
    if ((calls && !tw_thread_calls_open(calls, step->thread, step->times, &explainer->key, err)) ||
        !tw_buffer_check(&explainer->key, err))
        return false;
    tw_name key = tw_names_intern(&explanation->keys, tw_buffer_str(&explainer->key));

    if (!tw_names_check(&explanation->keys, err))
        return false;
    if ((key > explanation->kinds.count && !tw_array_push(&explanation->kinds, kind)) ||
        !tw_array_push(&explanation->steps, (struct tw_explained_step){ step->times, key - 1 }))
        return tw_fail_memory(err);
    explanation->kinds.items[key - 1].total_ns += step->times.end_ns - step->times.start_ns;
    explanation->kinds.items[key - 1].count++;
    explainer->text_bytes += explainer->key.size;
    return true;
}

static bool follow_path(struct explainer *explainer, struct tw_path_walk *walk, size_t max_steps,
                        struct tw_error *err)
{
    struct tw_explanation *explanation = explainer->explanation;
    const struct tw_subject *subject = &explanation->subject;
    struct tw_path_step step;
    enum tw_step result;

    while ((result = tw_path_walk_next(walk, &step, err)) == TW_STEP_ITEM) {
        step.times.start_ns += tw_trace_offset_ns(subject->trace);
        step.times.end_ns += tw_trace_offset_ns(subject->trace);
        explanation->is_truncated = step.times.end_ns < subject->range.end_ns &&
                                    (explanation->steps.count + 1 >= max_steps ||
                                     explainer->text_bytes > MAX_PATH_TEXT_BYTES);
        if (explanation->is_truncated) {
            step = (struct tw_path_step){ .times = { step.times.start_ns, subject->range.end_ns },
                                          .thread = subject->thread,
                                          .activity = TW_ACTIVITY_UNKNOWN };
            return add_step(explainer, &step, NULL, err);
        }
        if (!add_step(explainer, &step, explainer->calls, err))
            return false;
    }
    return result == TW_STEP_END;
}

static int by_falling_total(const void *left, const void *right, void *context)
{
    const struct tw_step_kind *kinds = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;

    return kinds[a].total_ns != kinds[b].total_ns ? TW_COMPARE(kinds[b].total_ns, kinds[a].total_ns)
                                                  : TW_COMPARE(a, b);
}

static bool rank_kinds(struct tw_explanation *explanation, struct tw_error *err)
{
    for (uint32_t kind = 0; kind < explanation->kinds.count; kind++) {
        if (!tw_array_push(&explanation->longest_kinds, kind))
            return tw_fail_memory(err);
    }
    if (explanation->longest_kinds.items)
        qsort_r(explanation->longest_kinds.items, explanation->kinds.count, sizeof(uint32_t),
                by_falling_total, explanation->kinds.items);
    return true;
}

bool tw_explain(struct tw_explanation *explanation, struct tw_experiment *experiment,
                const struct tw_subject *subject, size_t max_steps, const atomic_bool *cancel,
                struct tw_error *err)
{
    const struct tw_trace *trace = subject->trace;
    /* Not clamped, so that the steps tile the range whatever the offset. */
    const struct tw_range own = { subject->range.start_ns - tw_trace_offset_ns(trace),
                                  subject->range.end_ns - tw_trace_offset_ns(trace) };
    struct explainer explainer = { .explanation = explanation,
                                   .calls = tw_thread_calls_create(experiment, trace, err) };
    struct tw_path_walk *walk =
        explainer.calls ? tw_path_walk_create(subject->kernel, subject->thread, own, cancel, err)
                        : NULL;

    explanation->subject = *subject;
    explanation->syscalls = tw_syscall_namer_of(subject->kernel, trace->index);
    bool ok =
        walk &&
        tw_split_time(subject->kernel, subject->thread, own, cancel, &explanation->split, err) &&
        follow_path(&explainer, walk, max_steps, err) && rank_kinds(explanation, err);

    tw_path_walk_destroy(walk);
    tw_thread_calls_destroy(explainer.calls);
    tw_buffer_free(&explainer.key);
    return ok;
}

void tw_explanation_free(struct tw_explanation *explanation)
{
    free(explanation->steps.items);
    free(explanation->kinds.items);
    free(explanation->longest_kinds.items);
    tw_names_free(&explanation->keys);
}

struct tw_step_text tw_explanation_text(const struct tw_explanation *explanation, uint32_t kind)
{
    const struct tw_step_kind *step = &explanation->kinds.items[kind];
    const struct tw_kernel_result *kernel = explanation->subject.kernel;
    const struct tw_thread *thread = tw_thread_at(kernel->processes, step->thread);
    const char *cause = tw_cause_name(step->waker.cause);

    return (struct tw_step_text){
        .tid = thread->tid.number,
        .name = tw_names_text(&kernel->processes->names, thread->name),
        .state = tw_str_of(tw_activity_names[step->activity]),
        .cause = tw_str_of(cause ? cause : ""),
        .device = tw_kernel_device(kernel, step->waker),
        .syscall = tw_syscall_label(&explanation->syscalls, step->syscall),
        .calls = tw_decoder_of(tw_str_skip(tw_names_text(&explanation->keys, kind + 1),
                                           KEY_FIELDS * sizeof(uint32_t))),
        .is_inferred = step->is_inferred,
    };
}

void tw_step_text_join_calls(const struct tw_step_text *text, struct tw_buffer *out)
{
    for (struct tw_decoder calls = text->calls; tw_decoder_left(&calls);) {
        if (calls.at != text->calls.at)
            tw_buffer_add_str(out, TW_STR(" > "));
        tw_buffer_add_str(out, tw_decode_sized(&calls));
    }
}
