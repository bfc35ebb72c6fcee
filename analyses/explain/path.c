#include "analyses/explain/path.h"

#include "analyses/explain/readers.h"
#include "analyses/kernel/syscalls.h"

/* A thread that is followed on behalf of the one below it on the stack. */
struct frame {
    tw_thread_number thread;
    int64_t until_ns;
    int64_t woke_ns; /* When it woke that one, which may be after the range. */
    bool is_inferred;
};

struct tw_path_walk {
    const struct tw_kernel_result *kernel;
    const atomic_bool *cancel;
    int64_t at_ns;
    TW_ARRAY(struct frame) stack;
    bool *is_on_stack; /* By thread number. */
    struct tw_path_step ahead;
    bool has_ahead;
    struct tw_state_readers readers;
};

static bool push(struct tw_path_walk *walk, struct frame frame, struct tw_error *err)
{
    walk->is_on_stack[frame.thread] = true;
    return tw_array_push(&walk->stack, frame) || tw_fail_memory(err);
}

struct tw_path_walk *tw_path_walk_create(const struct tw_kernel_result *kernel,
                                         tw_thread_number thread, struct tw_range range,
                                         const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_path_walk *walk = tw_alloc(1, sizeof *walk, err);

    if (!walk)
        return NULL;
    walk->kernel = kernel;
    walk->cancel = cancel;
    walk->at_ns = range.start_ns;
    walk->is_on_stack = tw_alloc(kernel->thread_attrs.count, sizeof *walk->is_on_stack, err);
    if (walk->is_on_stack &&
        push(walk, (struct frame){ thread, range.end_ns, INT64_MAX, false }, err))
        return walk;
    tw_path_walk_destroy(walk);
    return NULL;
}

void tw_path_walk_destroy(struct tw_path_walk *walk)
{
    if (!walk)
        return;
    tw_state_readers_free(&walk->readers);
    free(walk->stack.items);
    free(walk->is_on_stack);
    free(walk);
}

/* The thread that the top one waited for during `interval`, or 0. A trace that lost events can show
 * a waker asleep when it woke another, or threads that woke each other: such links are dropped. */
static tw_thread_number awaited(const struct tw_path_walk *walk, const struct tw_interval *interval)
{
    const struct tw_kernel_result *kernel = walk->kernel;
    const struct frame *top = tw_array_last(&walk->stack);
    struct tw_waker waker = tw_waker_of(interval);
    uint64_t thread = waker.cause == TW_CAUSE_THREAD ? waker.who : 0;

    if (interval->start_ns == INT64_MIN)
        thread = (uint64_t)tw_state_fact(kernel->state, kernel->thread_attrs.items[top->thread],
                                         "started_by")
                     .integer;
    if (thread >= kernel->thread_attrs.count || !kernel->thread_attrs.items[thread] ||
        walk->is_on_stack[thread] || interval->end_ns > top->woke_ns)
        return 0;
    return (tw_thread_number)thread;
}

static bool is_inferred(const struct tw_kernel_result *kernel, tw_thread_number thread,
                        const struct tw_interval *interval)
{
    if (interval->start_ns != INT64_MIN)
        return tw_kernel_is_inferred(kernel, interval);
    struct tw_value doubts =
        tw_state_fact(kernel->state, kernel->thread_attrs.items[thread], "start_doubts");

    return tw_evidence_doubts(&kernel->evidence, (unsigned)doubts.integer,
                              (struct tw_range){ interval->end_ns, interval->end_ns });
}

static bool describe_sleep(struct tw_path_walk *walk, const struct tw_interval *sleep,
                           struct tw_path_step *step, struct tw_error *err)
{
    struct tw_interval before;

    if (!tw_state_readers_before(&walk->readers, walk->kernel->state,
                                 walk->kernel->thread_attrs.items[step->thread], sleep, &before,
                                 err))
        return false;
    if (tw_status_of(&before) == TW_STATUS_SYSCALL)
        step->syscall =
            tw_syscall_at(walk->kernel, step->thread, before.start_ns, before.detail.second);
    if (tw_waker_of(sleep).cause != TW_CAUSE_THREAD)
        step->waker = tw_waker_of(sleep);
    return true;
}

/* The next state of the path, which may go on in the one after it. */
static enum tw_step next_piece(struct tw_path_walk *walk, struct tw_path_step *piece,
                               struct tw_error *err)
{
    const struct tw_kernel_result *kernel = walk->kernel;
    const int64_t first_ns = tw_state_span(kernel->state).start_ns;

    while (walk->stack.count) {
        const struct frame top = *tw_array_last(&walk->stack);
        struct tw_interval interval = { .end_ns = first_ns }; /* Before the trace. */

        if (walk->at_ns >= top.until_ns) {
            walk->is_on_stack[top.thread] = false;
            walk->stack.count--;
            continue;
        }
        if (!tw_go_on(walk->cancel, err) ||
            (walk->at_ns >= first_ns && !tw_state_readers_at(&walk->readers, kernel->state,
                                                             kernel->thread_attrs.items[top.thread],
                                                             walk->at_ns, &interval, err)))
            return TW_STEP_FAILED;
        tw_kernel_revise(kernel, &interval);
        struct frame waker = { awaited(walk, &interval), TW_MIN(interval.end_ns, top.until_ns),
                               interval.end_ns,
                               top.is_inferred || is_inferred(kernel, top.thread, &interval) };

        if (waker.thread) {
            if (!push(walk, waker, err))
                return TW_STEP_FAILED;
            continue;
        }
        *piece = (struct tw_path_step){ .times = { walk->at_ns, waker.until_ns },
                                        .thread = top.thread,
                                        .activity = tw_activity_of(&interval),
                                        .is_inferred = waker.is_inferred };
        walk->at_ns = waker.until_ns;
        return piece->activity != TW_BLOCKED || describe_sleep(walk, &interval, piece, err)
                   ? TW_STEP_ITEM
                   : TW_STEP_FAILED;
    }
    return TW_STEP_END;
}

enum tw_step tw_path_walk_next(struct tw_path_walk *walk, struct tw_path_step *step,
                               struct tw_error *err)
{
    enum tw_step result = walk->has_ahead ? TW_STEP_ITEM : next_piece(walk, &walk->ahead, err);

    if (result != TW_STEP_ITEM)
        return result;
    *step = walk->ahead;
    while ((result = next_piece(walk, &walk->ahead, err)) == TW_STEP_ITEM &&
           walk->ahead.thread == step->thread && walk->ahead.activity == step->activity &&
           walk->ahead.is_inferred == step->is_inferred && step->activity != TW_BLOCKED)
        step->times.end_ns = walk->ahead.times.end_ns;
    walk->has_ahead = result == TW_STEP_ITEM;
    return result == TW_STEP_FAILED ? result : TW_STEP_ITEM;
}
