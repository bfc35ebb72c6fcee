/* Names the futex that a sleep on the critical path was for. */
#include "analyses/common/causes/readers.h"
#include "analyses/common/causes/source.h"
#include "analyses/common/processes/thread_attrs.h"
#include "analyses/futexes/analysis.h"

struct source {
    const struct tw_futexes *futexes;
    struct tw_state_readers readers;
};

static bool applies(const void *futexes)
{
    return ((const struct tw_futexes *)futexes)->thread_attrs.count;
}

static void *open_source(struct tw_experiment *experiment, const struct tw_trace *trace,
                         const void *futexes, struct tw_error *err)
{
    struct source *source = tw_alloc(1, sizeof *source, err);

    (void)experiment;
    (void)trace;
    if (source)
        source->futexes = futexes;
    return source;
}

static void close_source(void *state)
{
    tw_state_readers_free(&((struct source *)state)->readers);
    free(state);
}

static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
{
    struct source *source = state;
    const struct tw_futexes *futexes = source->futexes;
    const tw_attr attr = tw_thread_attr(&futexes->thread_attrs, query->place.id);
    struct tw_interval wait;

    if (!tw_cause_is_sleep(query) || !attr)
        return true;
    if (!tw_state_readers_at(&source->readers, futexes->state, attr, query->at_ns - 1, &wait, err))
        return false;
    if (wait.value.type == TW_VALUE_INTEGER)
        tw_cause_name_awaited(query, "futex", tw_futex_address_label(wait.value.integer));
    return true;
}

const struct tw_cause_source tw_futex_causes = {
    .rank = TW_RANK_HINT,
    .applies = applies,
    .open = open_source,
    .close = close_source,
    .explain = explain,
};
