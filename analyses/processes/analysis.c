/* The pass runs the tracker for all analyses, so there is nothing to do here until the end. */
#include "analyses/common/processes/model.h"
#include "analyses/processes/tables.h"

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    struct tw_build *copy = tw_alloc(1, sizeof *copy, err);

    if (copy)
        *copy = *build;
    return copy;
}

static bool consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    (void)builder, (void)feed, (void)err;
    return true;
}

static bool finish(void *builder, struct tw_range span, struct tw_error *err)
{
    const struct tw_build *build = builder;
    struct tw_buffer bytes = { 0 };

    (void)span;
    tw_processes_encode(build->processes, &bytes);
    bool ok = tw_store_put(build->store, "processes", &bytes, err);

    tw_buffer_free(&bytes);
    return ok;
}

static void close_model(void *result)
{
    tw_processes_free(result);
    free(result);
}

static void *open_model(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_processes *model = tw_alloc(1, sizeof *model, err);
    struct tw_buffer bytes = { 0 };

    (void)sources;
    if (!model)
        return NULL;
    bool ok = tw_store_get(store, "processes", &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    ok = ok && (tw_processes_decode(model, &in) || tw_fail_memory(err)) &&
         tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    if (ok)
        return model;
    close_model(model);
    return NULL;
}

const struct tw_analysis_class tw_processes_analysis = {
    .id = "processes",
    .version = 3,
    .begin = begin,
    .consume = consume,
    .finish = finish,
    .discard = free,
    .open = open_model,
    .close = close_model,
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_processes_table, &tw_sql_threads_table,
                                                    NULL },
};
