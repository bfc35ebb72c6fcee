#include "analyses/futexes/analysis.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyses/common/processes/thread_attrs.h"
#include "analyses/futexes/recorder.h"

struct tw_str tw_futex_command_name(int64_t op)
{
    static const char *const names[TW_FUTEX_COMMAND_COUNT] = {
        "WAIT",           "WAKE",        "FD",          "REQUEUE",
        "CMP_REQUEUE",    "WAKE_OP",     "LOCK_PI",     "UNLOCK_PI",
        "TRYLOCK_PI",     "WAIT_BITSET", "WAKE_BITSET", "WAIT_REQUEUE_PI",
        "CMP_REQUEUE_PI", "LOCK_PI2",
    };

    return tw_str_of(names[tw_futex_command_of(op) % TW_FUTEX_COMMAND_COUNT]);
}

struct tw_label tw_futex_address_label(int64_t address)
{
    struct tw_label label;

    snprintf(label.text, sizeof label.text, "0x%" PRIx64, (uint64_t)address);
    return label;
}

static void close_result(void *result)
{
    struct tw_futexes *futexes = result;

    for (size_t i = 0; i < TW_FUTEX_LOGS; i++)
        tw_segment_log_free(&futexes->logs[i]);
    tw_state_destroy(futexes->state);
    free(futexes->thread_attrs.items);
    free(futexes);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_futexes *futexes = tw_alloc(1, sizeof *futexes, err);

    if (!futexes)
        return NULL;
    futexes->processes = sources[0];
    futexes->state = tw_state_open(store, err);
    bool ok = futexes->state &&
              tw_thread_attrs_find(futexes->state, futexes->processes, &futexes->thread_attrs, err);

    for (size_t i = 0; ok && i < TW_FUTEX_LOGS; i++)
        ok = tw_segment_log_open(&futexes->logs[i], store, TW_FUTEX_PARTS[i], err);
    if (ok)
        return futexes;
    close_result(futexes);
    return NULL;
}

const struct tw_analysis_class tw_futexes_analysis = {
    .id = "futexes",
    .version = 2,
    .sources = { &tw_processes_analysis },
    .begin = tw_futex_recorder_begin,
    .consume = tw_futex_recorder_consume,
    .finish = tw_futex_recorder_finish,
    .discard = tw_futex_recorder_discard,
    .open = open_result,
    .close = close_result,
    .outputs = tw_futex_outputs,
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_futex_calls_table, NULL },
    .causes = &tw_futex_causes,
    .findings = &tw_futex_finder,
};
