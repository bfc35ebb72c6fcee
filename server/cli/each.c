#include "server/cli/each.h"

#include <unistd.h>

#include "base/os/pool.h"

/* Each thread has an engine, since one builds only a few indexes at once. That has several workers
 * even when every processor has a trace, so that a large one among small ones is not left to one.
 */
enum { FEWEST_WORKERS = 4, REDRAW_MS = 200 };

#define LEAST_BUDGET_BYTES TW_MIB(16)

void tw_trace_list_free(struct tw_trace_list *list)
{
    for (size_t i = 0; i < list->traces.count; i++) {
        free(list->traces.items[i].name);
        free(list->traces.items[i].refusal);
    }
    free(list->traces.items);
    tw_names_free(&list->names);
    tw_operand_traces_free(&list->found);
}

/* `inner` is empty, or starts with a slash. */
static bool add_trace(struct tw_trace_list *list, const char *path, const char *name,
                      const char *inner, struct tw_error *err)
{
    const size_t next = tw_names_limit(&list->names);
    const bool has_two_slashes = *inner == '/' && tw_str_ends(tw_str_of(name), TW_STR("/"));
    const tw_name full_name = tw_names_printf(&list->names, "%s%s", name, inner + has_two_slashes);

    if (full_name != next)
        return tw_names_check(&list->names, err);
    const struct tw_named_trace trace = { path,
                                          strdup(tw_names_text(&list->names, full_name).data) };

    if (trace.name && tw_array_push(&list->traces, trace))
        return true;
    free(trace.name);
    return tw_fail_memory(err);
}

bool tw_trace_list_add(struct tw_trace_list *list, const struct tw_engine_options *options,
                       const char *path, const char *name, struct tw_error *err)
{
    struct tw_operand_traces *found = &list->found;
    const size_t first = found->paths.count;
    struct tw_error cause;

    if (!tw_operands_expand(options->data_folder, &(tw_words){ &path, 1, 1 }, true, found,
                            &cause)) {
        if (cause.code == TW_ERR_MEMORY || !add_trace(list, path, name, "", err))
            return tw_fail_memory(err);
        struct tw_named_trace *trace = tw_array_last(&list->traces);

        if (trace->path == path && !trace->refusal)
            trace->refusal = strdup(cause.message);
        return true;
    }
    for (size_t i = first; i < found->paths.count; i++) {
        const char *inner = found->names.items[i] + strlen(path);

        inner -= *inner && *inner != '/'; /* The slash is the last character of `path`. */
        if (!add_trace(list, found->paths.items[i], name, inner, err))
            return false;
    }
    return true;
}

bool tw_trace_list_add_all(struct tw_trace_list *list, const struct tw_engine_options *options,
                           const tw_words *operands, struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < operands->count; i++)
        ok = tw_trace_list_add(list, options, operands->items[i], operands->items[i], err);
    return ok;
}

bool tw_task_open(struct tw_task *task, struct tw_error *err)
{
    if (task->trace->refusal)
        return tw_fail(err, TW_ERR_UNREADABLE, "%s", task->trace->refusal);
    task->experiment = tw_offline_open_one(task->engine, task->trace->path, task->trace->name, err);
    if (task->experiment)
        tw_offline_list_notes(&task->experiment->traces[0], &task->notes);
    return task->experiment;
}

struct run {
    const struct tw_each *each;
    const struct tw_trace_list *list;
    struct tw_task *tasks; /* A ring. */
    char *results;
    size_t slot_count;
    bool draws;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t started, finished, taken;
    bool is_stopping;
};

struct worker {
    struct run *run;
    struct tw_engine *engine;
    struct tw_job job;
};

/* Call it with the lock. NULL if there is no more. */
static struct tw_task *start_task(struct run *run)
{
    const size_t count = run->list->traces.count;

    while (!run->is_stopping && run->started < count &&
           run->started - run->taken == run->slot_count)
        pthread_cond_wait(&run->changed, &run->lock);
    if (run->is_stopping || run->started == count)
        return NULL;
    const size_t number = run->started++;
    const size_t slot = number % run->slot_count;
    const size_t bytes = run->each->result_bytes;

    run->tasks[slot] = (struct tw_task){ &run->list->traces.items[number], number,
                                         memset(run->results + slot * bytes, 0, bytes) };
    return &run->tasks[slot];
}

static void work(void *context)
{
    const struct worker *worker = context;
    struct run *run = worker->run;

    pthread_mutex_lock(&run->lock);
    for (struct tw_task *task; (task = start_task(run));) {
        struct tw_error err;

        pthread_mutex_unlock(&run->lock);
        task->engine = worker->engine;
        if (!run->each->work(run->each->context, task, &err))
            task->failure = err;
        if (task->failure.code && !strstr(err.message, task->trace->name))
            tw_operand_reword(task->trace->name, task->trace->path, &task->failure);
        tw_experiment_release(task->experiment);
        task->experiment = NULL;
        pthread_mutex_lock(&run->lock);
        task->is_done = true;
        run->finished++;
        pthread_cond_broadcast(&run->changed);
    }
    pthread_mutex_unlock(&run->lock);
}

/* The line of progress stands only while nothing else is printed. */
static struct tw_task *wait_for_next(struct run *run, int64_t *draw_ms)
{
    struct tw_task *task = &run->tasks[run->taken % run->slot_count];
    bool has_drawn = false;

    pthread_mutex_lock(&run->lock);
    while (run->taken == run->started || !task->is_done) {
        if (tw_engine_now_ms() >= *draw_ms) {
            if (run->draws)
                fprintf(stderr, "\r%zu of %zu traces\r", run->finished, run->list->traces.count);
            *draw_ms = tw_engine_now_ms() + REDRAW_MS;
            has_drawn = run->draws;
        }
        tw_engine_wait_until(&run->changed, &run->lock, *draw_ms);
    }
    pthread_mutex_unlock(&run->lock);
    if (has_drawn) {
        fputs("\033[K", stderr);
        *draw_ms = 0;
    }
    return task;
}

static void print_outcome(const struct tw_task *task)
{
    const struct tw_error *failure = &task->failure;
    struct tw_error named;

    tw_print_notes(task->trace->name, &task->notes);
    if (!failure->code)
        return;
    tw_error_set(&named, failure->code, "%.200s: %s", task->trace->name, failure->message);
    tw_print_error(strstr(failure->message, task->trace->name) ? failure : &named);
}

static void end_task(struct run *run, struct tw_task *task)
{
    if (run->each->free_result)
        run->each->free_result(task->result);
    tw_buffer_free(&task->notes);
    pthread_mutex_lock(&run->lock);
    run->taken++;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->lock);
}

static bool take_all(struct run *run, size_t *failures, struct tw_error *err)
{
    int64_t draw_ms = tw_engine_now_ms() + REDRAW_MS;
    bool ok = true;

    while (ok && run->taken < run->list->traces.count) {
        struct tw_task *task = wait_for_next(run, &draw_ms);

        ok = run->each->take(run->each->context, task, err);
        if (ok && !run->each->is_quiet)
            print_outcome(task);
        *failures += task->failure.code != TW_OK;
        end_task(run, task);
    }
    return ok;
}

static bool start_workers(struct run *run, struct worker *workers, unsigned count,
                          struct tw_engine_options options, struct tw_pool *pool,
                          struct tw_error *err)
{
    options.workers = TW_MIN(options.workers, TW_MAX(options.workers / count, FEWEST_WORKERS));
    options.budget_bytes =
        TW_MIN(options.budget_bytes, TW_MAX(options.budget_bytes / count, LEAST_BUDGET_BYTES));
    for (struct worker *worker = workers; worker < workers + count; worker++) {
        *worker = (struct worker){ run, tw_engine_create(&options, err), { work, worker } };
        if (!worker->engine)
            return false;
        tw_pool_submit(pool, &worker->job);
    }
    return true;
}

bool tw_each_run(const struct tw_each *each, const struct tw_trace_list *list,
                 const struct tw_engine_options *options, size_t *failures, struct tw_error *err)
{
    const unsigned threads = (unsigned)TW_MAX(TW_MIN(options->workers, list->traces.count), 1);
    struct run run = { each,
                       list,
                       .slot_count = (size_t)threads * (each->ahead + 1),
                       .draws = !each->is_quiet && isatty(STDERR_FILENO),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER };
    struct worker *workers = tw_alloc(threads, sizeof *workers, err);

    run.tasks = tw_alloc(run.slot_count, sizeof *run.tasks, err);
    run.results = tw_alloc(run.slot_count, TW_MAX(each->result_bytes, 1), err);
    struct tw_pool *pool = workers && run.tasks && run.results
                               ? tw_pool_create(threads, TW_POOL_FOREGROUND, err)
                               : NULL;
    bool ok = pool && start_workers(&run, workers, threads, *options, pool, err) &&
              take_all(&run, failures, err);

    pthread_mutex_lock(&run.lock);
    run.is_stopping = true;
    pthread_cond_broadcast(&run.changed);
    pthread_mutex_unlock(&run.lock);
    tw_pool_destroy(pool);
    while (run.taken < run.started)
        end_task(&run, &run.tasks[run.taken % run.slot_count]);
    for (unsigned i = 0; workers && i < threads; i++)
        tw_engine_destroy(workers[i].engine);
    free(run.results);
    free(run.tasks);
    free(workers);
    return ok;
}

int tw_each_status(bool ok, size_t failures, size_t count, struct tw_error *err)
{
    if (!ok)
        return EXIT_FAILURE;
    if (!failures)
        return EXIT_SUCCESS;
    fflush(stdout);
    tw_error_set(err, TW_ERR_UNREADABLE, "%zu of %zu traces could not be used", failures, count);
    return TW_EXIT_UNUSABLE;
}
