#include <inttypes.h>

#include "base/text/units.h"
#include "server/cli/each.h"
#include "server/commands/commands.h"

enum { AHEAD = 256 };

struct summary {
    uint64_t events;
    int64_t length_ns;
};

static bool build(void *context, struct tw_task *task, struct tw_error *err)
{
    (void)context;
    if (!tw_task_open(task, err))
        return false;
    const struct tw_event_index *events = tw_index_events(task->experiment->traces[0].index);

    *(struct summary *)task->result =
        (struct summary){ events->count, events->span.end_ns - events->span.start_ns };
    return true;
}

static bool print_summary(void *context, struct tw_task *task, struct tw_error *err)
{
    const struct tw_trace_list *list = context;
    const struct summary *summary = task->result;

    if (task->failure.code) {
        *err = task->failure;
        return list->traces.count > 1;
    }
    tw_print_plain(stdout, tw_str_of(task->trace->name), "");
    printf(": %" PRIu64 " events over %s\n", summary->events,
           tw_label_duration((double)summary->length_ns).text);
    return true;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    struct tw_trace_list list = { 0 };
    const struct tw_each each = { build, print_summary, .context = &list,
                                  .result_bytes = sizeof(struct summary), .ahead = AHEAD };
    size_t failures = 0;
    bool ok =
        tw_trace_list_add_all(&list, &invocation->engine, &invocation->operands, err) &&
        tw_each_run(&each, &list, &invocation->engine, &failures, err) &&
        (!failures || tw_fail(err, TW_ERR_UNREADABLE, "%zu of %zu traces could not be indexed",
                              failures, list.traces.count));

    tw_trace_list_free(&list);
    return ok;
}

const struct tw_command tw_index_command = {
    .name = "index",
    .operands = "TRACE...",
    .summary = "build indexes ahead of time",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
