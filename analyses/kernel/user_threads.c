#include "analyses/kernel/user_threads.h"

#include <stdio.h>

#include "readers/common/linux/host_threads.h"

struct tw_user_threads {
    const struct tw_kernel_result *kernel;
    struct tw_host_threads hosts; /* Numbered as the kernel's threads are. */
    bool is_filled, is_whole;     /* Most experiments never need them. */
};

struct tw_user_threads *tw_user_threads_create(const struct tw_kernel_result *kernel,
                                               struct tw_error *err)
{
    struct tw_user_threads *threads = tw_alloc(1, sizeof *threads, err);

    if (threads)
        threads->kernel = kernel;
    return threads;
}

void tw_user_threads_destroy(struct tw_user_threads *threads)
{
    if (threads)
        tw_host_threads_free(&threads->hosts);
    free(threads);
}

static int64_t known_pid(const struct tw_processes *model, tw_thread_number number)
{
    const struct tw_process *process = tw_process_of(model, number);

    return process->assumed ? 0 : TW_MAX(process->pid.number, 0);
}

static bool fill(struct tw_host_threads *hosts, const struct tw_kernel_result *kernel)
{
    const struct tw_processes *model = kernel->processes;
    int64_t end_ns = tw_state_span(kernel->state).end_ns;

    for (tw_thread_number number = 1; number < model->threads.count; number++) {
        const struct tw_thread *thread = tw_thread_at(model, number);

        if (!tw_host_threads_add(hosts, thread->tid.number) ||
            !tw_host_threads_set_inner(hosts, number, thread->inner_tid, thread->pid_ns))
            return false;
        struct tw_host_thread *host = tw_host_thread_at(hosts, number);

        host->pid = known_pid(model, number);
        host->end_ns = thread->life.end_ns < end_ns ? thread->life.end_ns : TW_TIME_MAX;
        tw_host_thread_rename(host, tw_names_text(&model->names, thread->name));
    }
    return true;
}

static void ask_cpu(const struct tw_kernel_result *kernel, int cpu, struct tw_sighting *seen)
{
    char name[16];
    struct tw_interval run;
    struct tw_error unreadable;

    snprintf(name, sizeof name, "%d", cpu);
    tw_attr attr = tw_state_find(kernel->state, TW_ROOT_ATTR, "CPUs");

    attr = attr ? tw_state_find(kernel->state, attr, name) : 0;
    attr = attr ? tw_state_find(kernel->state, attr, "Current_thread") : 0;
    if (attr && tw_state_at(kernel->state, attr, seen->ts_ns, &run, &unreadable) &&
        run.value.type && run.detail.first < kernel->processes->threads.count) {
        seen->running = run.detail.first;
        seen->rules_out_others = true;
    }
}

/* If the user trace names no CPU, it is still evidence that the host's thread of that id was
 * running. */
static void ask_namesake(const struct tw_kernel_result *kernel, struct tw_sighting *seen)
{
    tw_thread_number number = tw_kernel_find_thread(kernel, seen->inner_tid,
                                                    (struct tw_range){ seen->ts_ns, seen->ts_ns });
    struct tw_interval status;
    struct tw_error unreadable;

    if (number &&
        tw_state_at(kernel->state, kernel->thread_attrs.items[number], seen->ts_ns, &status,
                    &unreadable) &&
        tw_status_is_on_cpu(tw_status_of(&status)))
        seen->running = number;
}

tw_thread_number tw_user_threads_find(struct tw_user_threads *threads,
                                      const struct tw_processes *user, tw_thread_number number,
                                      int64_t born_ns)
{
    const struct tw_kernel_result *kernel = threads->kernel;
    const struct tw_thread *thread = tw_thread_at(user, number);
    struct tw_sighting seen = { born_ns, thread->inner_tid, known_pid(user, number), thread->pid_ns,
                                tw_names_text(&user->names, thread->name) };

    if (!threads->is_filled) {
        threads->is_filled = true;
        threads->is_whole = fill(&threads->hosts, kernel);
    }
    if (!threads->is_whole)
        return 0;
    ask_cpu(kernel, thread->first_cpu, &seen);
    if (thread->first_cpu == TW_NO_CPU)
        ask_namesake(kernel, &seen);
    return tw_host_threads_find(&threads->hosts, &seen);
}
