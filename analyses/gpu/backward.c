#include "analyses/gpu/backward.h"

struct tw_backward_thread {
    bool has_calls, has_launched, is_autograd;
    struct tw_range last_call; /* The last to begin. */
    tw_thread_number master;   /* Of an autograd thread: whose pass it last worked on. */
    int64_t idle_since_ns;     /* Of one too: the end of its calls so far. */
    /* Of a thread that may be waiting: the pass, and the thread on which it ends. */
    struct tw_range pass;
    tw_thread_number worker;
};

void tw_backward_free(struct tw_backward *backward)
{
    free(backward->threads.items);
}

static void end_pass(struct tw_backward *backward, tw_thread_number number, int64_t resumed_ns)
{
    struct tw_backward_thread *thread = &backward->threads.items[number];
    const struct tw_range pass = thread->pass;

    if (thread->worker && pass.end_ns <= resumed_ns &&
        pass.end_ns - pass.start_ns >= (resumed_ns - thread->last_call.end_ns) / 2)
        tw_wait_rows_add(backward->waits, backward->state, number, pass, TW_WAIT_BACKWARD,
                         thread->worker);
    thread->worker = 0;
}

/* An autograd thread begins a gradient, and is at work on no pass yet. */
static void join_pass(struct tw_backward *backward, tw_thread_number number, int64_t start_ns)
{
    struct tw_backward_thread *worker = &backward->threads.items[number];
    struct tw_backward_thread *master = &backward->threads.items[backward->last_launcher];

    if (!backward->last_launcher || master->last_call.end_ns > start_ns)
        return;
    if (!master->worker) {
        master->pass = (struct tw_range){ start_ns, start_ns };
        master->worker = number;
    }
    worker->master = backward->last_launcher;
    const struct tw_range idle = { worker->has_calls ? worker->idle_since_ns
                                                     : master->last_call.start_ns,
                                   master->pass.start_ns };

    tw_wait_rows_add(backward->waits, backward->state, number, idle, TW_WAIT_BACKWARD,
                     worker->master);
}

void tw_backward_follow(struct tw_backward *backward, tw_thread_number number, struct tw_range call,
                        enum tw_host_call kind)
{
    if (!tw_array_extend(&backward->threads, (size_t)number + 1)) {
        tw_state_fail_memory(backward->state);
        return;
    }
    struct tw_backward_thread *threads = backward->threads.items;
    struct tw_backward_thread *thread = &threads[number];

    end_pass(backward, number, call.start_ns);
    /* A thread that launches forward and also computes gradients waits for nobody. */
    if (kind == TW_HOST_GRADIENT && !thread->has_launched && !threads[thread->master].worker)
        join_pass(backward, number, call.start_ns);
    struct tw_backward_thread *master = &threads[thread->master];

    if (master->worker && call.end_ns > master->pass.end_ns) {
        master->pass.end_ns = call.end_ns;
        master->worker = number;
    }
    thread->is_autograd |= kind == TW_HOST_GRADIENT && !thread->has_launched;
    thread->has_launched |= kind == TW_HOST_LAUNCH && !thread->is_autograd;
    if (thread->has_launched)
        backward->last_launcher = number;
    thread->idle_since_ns =
        thread->has_calls ? TW_MAX(thread->idle_since_ns, call.end_ns) : call.end_ns;
    thread->last_call = call;
    thread->has_calls = true;
}

void tw_backward_finish(struct tw_backward *backward)
{
    for (tw_thread_number number = 1; number < backward->threads.count; number++)
        end_pass(backward, number, backward->threads.items[number].pass.end_ns);
}
