#include "server/commands/export_plan.h"

#include <semaphore.h>

#include "analyses/engine/stamp.h"
#include "server/cli/pipes.h"

/* Below this, starting a child program for each table would take longer than writing it. */
enum { FEWEST_EVENTS_APART = 200000 };

/* Which tables are large is not known. With a few more at once than there are processors, a large
 * one that comes late is not left to finish alone. */
enum { EXTRA_TABLES = 2 };

/* 0 if it cannot be told. */
static uint64_t stamp_of(const char *path, uint64_t seed)
{
    struct tw_stamp stamp;
    struct tw_error unreadable;

    return !tw_names_pipe(path) && tw_stamp_of(path, &stamp, &unreadable)
               ? tw_hash_pair(stamp.digest, seed, TW_HASH_STABLE)
               : 0;
}

bool tw_export_plan_start(struct tw_export_plan *plan, const struct tw_engine_options *options,
                          struct tw_error *err)
{
    if (!plan->datasets.count && !tw_datasets_add_all_tables(&plan->datasets, err))
        return false;
    for (size_t i = 0; i < options->symbol_files.count; i++)
        plan->symbols_stamp = stamp_of(options->symbol_files.items[i], plan->symbols_stamp);
    plan->least_types = tw_alloc(plan->datasets.count, sizeof *plan->least_types, err);
    if (plan->least_types)
        plan->pool = tw_pool_create(options->workers + (options->workers > 1 ? EXTRA_TABLES : 0),
                                    TW_POOL_FOREGROUND, err);
    return plan->pool;
}

void tw_export_plan_free(struct tw_export_plan *plan)
{
    tw_pool_destroy(plan->pool);
    free(plan->least_types);
    free(plan->datasets.items);
}

struct tw_export_input tw_export_plan_input(const struct tw_export_plan *plan,
                                            struct tw_dataset dataset,
                                            struct tw_experiment *experiment, const char *source)
{
    const struct tw_sql_limits whole = { TW_MAX_TIMEOUT_S, plan->limits.memory_mib,
                                         TW_MAX_LIMIT_MIB };

    return (struct tw_export_input){
        experiment, tw_sql_request_within(dataset.query ? plan->limits : whole, NULL), source
    };
}

void tw_exported_free(void *exported)
{
    free(((struct tw_exported *)exported)->files);
}

bool tw_exported_find(struct tw_exported *exported, const struct tw_export_plan *plan,
                      const char *source, uint64_t stamp, bool shares_name, struct tw_error *err)
{
    exported->files = tw_alloc(plan->datasets.count, sizeof *exported->files, err);
    while (exported->files && exported->count < plan->datasets.count) {
        const size_t place = exported->count++;
        struct tw_export_file *file = &exported->files[place];

        *file =
            (struct tw_export_file){ plan->to, plan->datasets.items[place],    source, shares_name,
                                     stamp,    plan->least_types[place].digits };
        if (!tw_export_file_find(file, err))
            return false;
        file->is_current &= !plan->rewrites;
    }
    return exported->files;
}

struct job {
    struct tw_job job;
    struct tw_export_file **files;
    size_t count;
    struct tw_export_input input;
    sem_t *ended;
    struct tw_error failure;
};

static void write_files(void *context)
{
    struct job *job = context;
    struct tw_error err;

    if (!tw_export_files_write(job->files, job->count, &job->input, &err))
        job->failure = err;
    sem_post(job->ended);
}

static bool is_small(const struct tw_experiment *experiment)
{
    uint64_t events = 0;

    for (size_t i = 0; i < experiment->trace_count; i++)
        events += tw_index_events(experiment->traces[i].index)->count;
    return events < FEWEST_EVENTS_APART;
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(struct tw_export_file *const *)left)->dataset.name,
                  (*(struct tw_export_file *const *)right)->dataset.name);
}

/* Gives the files that are not current to jobs, and returns how many those are. */
static size_t divide(const struct tw_exported *exported, bool tables_share,
                     struct tw_export_file **stale, struct job *jobs)
{
    size_t count = 0;

    for (struct tw_export_file *file = exported->files; file < exported->files + exported->count;
         file++) {
        if (file->is_current)
            continue;
        if (!count || !tables_share || file->dataset.query || stale[-1]->dataset.query)
            jobs[count++].files = stale;
        jobs[count - 1].count++;
        *stale++ = file;
    }
    return count;
}

bool tw_exported_write(struct tw_exported *exported, const struct tw_export_plan *plan,
                       struct tw_experiment *experiment, const char *query_source,
                       struct tw_error *err)
{
    struct tw_export_file **stale = tw_alloc(exported->count, sizeof(struct tw_export_file *), err);
    struct job *jobs = stale ? tw_alloc(exported->count, sizeof *jobs, err) : NULL;
    const size_t count = jobs ? divide(exported, is_small(experiment), stale, jobs) : 0;
    bool ok = jobs;
    sem_t ended;

    sem_init(&ended, 0, 0);
    for (size_t i = 0; i < count; i++) {
        /* A job holds a lock for each file, so all processes must take them in one order. */
        qsort(jobs[i].files, jobs[i].count, sizeof(struct tw_export_file *), by_name);
        jobs[i].job = (struct tw_job){ write_files, &jobs[i] };
        jobs[i].input =
            tw_export_plan_input(plan, jobs[i].files[0]->dataset, experiment, query_source);
        jobs[i].ended = &ended;
        tw_pool_submit(plan->pool, &jobs[i].job);
    }
    for (size_t left = count; left;)
        left -= sem_wait(&ended) == 0;
    for (size_t i = 0; i < count && !exported->is_unwritable; i++) {
        for (size_t file = 0; file < jobs[i].count; file++)
            exported->is_unwritable |= jobs[i].files[file]->is_unwritable;
        if (jobs[i].failure.code && (ok || exported->is_unwritable))
            *err = jobs[i].failure;
        ok &= !jobs[i].failure.code;
    }
    sem_destroy(&ended);
    free(jobs);
    free(stale);
    return ok;
}

bool tw_export_task(struct tw_exported *exported, const struct tw_export_plan *plan,
                    struct tw_task *task, bool shares_name, struct tw_error *err)
{
    const struct tw_named_trace *trace = task->trace;
    bool is_current = true;

    if (!tw_exported_find(exported, plan, trace->name, stamp_of(trace->path, plan->symbols_stamp),
                          shares_name, err))
        return false;
    for (size_t i = 0; i < exported->count; i++)
        is_current &= exported->files[i].is_current;
    return is_current || (tw_task_open(task, err) &&
                          tw_exported_write(exported, plan, task->experiment, trace->name, err));
}
