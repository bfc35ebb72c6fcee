#include "analyses/latency/outputs.h"

#include <inttypes.h>

#include "analyses/common/segments/outputs.h"
#include "analyses/kernel/syscalls.h"
#include "analyses/latency/analysis.h"

#define SYSCALL_ID ":" TW_TRACE_COMPASS "analysis.os.linux.latency.syscall"
#define SYSCALL_NAME "System Call Latency - "
#define WAKEUP_ID ":" TW_TRACE_COMPASS "analysis.os.linux.core.swslatency.sws"
#define WAKEUP_NAME "Scheduler Wakeup to Scheduler Switch Latency - "
#define PRIORITY_ID TW_TRACE_COMPASS "internal.analysis.os.linux.core.segmentstore.Priority"

static const struct tw_kernel_result *kernel_of(const struct tw_segment_source *source)
{
    return ((const struct tw_latency_result *)source->view->result)->kernel;
}

static void write_tid(const struct tw_segment_source *source, tw_thread_number thread,
                      struct tw_buffer *text)
{
    if (thread)
        tw_buffer_printf(text, "%" PRId64,
                         tw_thread_at(kernel_of(source)->processes, thread)->tid.number);
}

/* System calls. */

enum { SYSCALL_NAME_COLUMN, SYSCALL_TID_COLUMN, SYSCALL_RESULT_COLUMN };

static const struct tw_column syscall_columns[] = {
    TW_SEGMENT_COLUMNS,
    { "System Call", TW_DATA_STRING, NULL },
    { "TID", TW_DATA_NUMBER, NULL },
    { "Return value", TW_DATA_NUMBER, NULL },
    { NULL },
};

static bool has_syscalls(const void *kernel)
{
    return ((const struct tw_kernel_result *)kernel)
        ->latencies.lists[TW_SEGMENT_LIST_SYSCALLS]
        .count;
}

static const struct tw_segment_index *syscall_segment_index(const void *result)
{
    return &((const struct tw_latency_result *)result)->syscalls;
}

static void write_syscall_name(const struct tw_segment_source *source, uint32_t key,
                               struct tw_buffer *text)
{
    const struct tw_kernel_result *kernel = kernel_of(source);
    const struct tw_syscall_namer namer = tw_syscall_namer_of(kernel, source->view->index);

    tw_buffer_add_str(text,
                      tw_syscall_label(&namer, tw_latencies_syscall(&kernel->latencies, key)));
}

static void write_syscall_cell(const struct tw_segment_source *source,
                               const struct tw_segment *call, size_t column, struct tw_buffer *text)
{
    if (column == SYSCALL_NAME_COLUMN)
        write_syscall_name(source, call->key, text);
    else if (column == SYSCALL_TID_COLUMN)
        write_tid(source, call->owner, text);
    else
        tw_buffer_printf(text, "%" PRId64, call->value);
}

static const struct tw_segment_class syscalls = { .segment_index = syscall_segment_index,
                                                  .name = write_syscall_name,
                                                  .cell = write_syscall_cell,
                                                  .locate = tw_segment_locate_owner,
                                                  .is_last_resort = true };

/* Wakeups. */

enum { WOKEN_NAME_COLUMN, WOKEN_TID_COLUMN, PRIORITY_COLUMN, WAKER_COLUMN, INFERRED_COLUMN };

static const struct tw_column wakeup_columns[] = {
    TW_SEGMENT_COLUMNS,
    { "Exec_Name", TW_DATA_STRING, NULL },
    { "TID", TW_DATA_NUMBER, NULL },
    { "Priority", TW_DATA_NUMBER, NULL },
    { "Waker TID", TW_DATA_NUMBER, "Empty unless a thread woke it" },
    { "Inferred", TW_DATA_STRING, "The waker is a guess, or events were lost meanwhile" },
    { NULL },
};

static bool has_wakeups(const void *kernel)
{
    const struct tw_segment_list *lists =
        ((const struct tw_kernel_result *)kernel)->latencies.lists;

    return lists[TW_SEGMENT_LIST_THREAD_WAKEUPS].count ||
           lists[TW_SEGMENT_LIST_OTHER_WAKEUPS].count;
}

static const struct tw_segment_index *wakeup_segment_index(const void *result)
{
    return &((const struct tw_latency_result *)result)->wakeups;
}

static const struct tw_wakeup_kind *kind_of(const struct tw_segment_source *source, uint32_t key)
{
    return &kernel_of(source)->latencies.wakeup_kinds.items[key];
}

static void write_woken_name(const struct tw_segment_source *source, uint32_t key,
                             struct tw_buffer *text)
{
    struct tw_str name =
        tw_names_text(tw_state_names(kernel_of(source)->state), kind_of(source, key)->name);

    tw_buffer_add_str(text, name.size ? name : TW_STR("UNKNOWN"));
}

static void write_priority(const struct tw_segment_source *source, uint32_t key,
                           struct tw_buffer *text)
{
    tw_buffer_printf(text, "Prio: %" PRId64, kind_of(source, key)->priority);
}

static void write_priority_and_name(const struct tw_segment_source *source, uint32_t key,
                                    struct tw_buffer *text)
{
    write_priority(source, key, text);
    tw_buffer_add_str(text, TW_STR("; "));
    write_woken_name(source, key, text);
}

static void write_wakeup_cell(const struct tw_segment_source *source,
                              const struct tw_segment *wakeup, size_t column,
                              struct tw_buffer *text)
{
    if (column == WOKEN_NAME_COLUMN)
        write_woken_name(source, wakeup->key, text);
    else if (column == PRIORITY_COLUMN)
        tw_buffer_printf(text, "%" PRId64, kind_of(source, wakeup->key)->priority);
    else if (column == INFERRED_COLUMN)
        tw_buffer_add_str(text, tw_wakeup_is_inferred(wakeup->value) ? TW_STR("yes") : TW_STR(""));
    else
        write_tid(source, column == WAKER_COLUMN ? tw_wakeup_waker(wakeup->value) : wakeup->owner,
                  text);
}

static const struct tw_segment_class wakeups = { .segment_index = wakeup_segment_index,
                                                 .name = write_woken_name,
                                                 .cell = write_wakeup_cell };
static const struct tw_segment_class by_priority = { .segment_index = wakeup_segment_index,
                                                     .name = write_priority };
static const struct tw_segment_class by_priority_and_name = { .segment_index = wakeup_segment_index,
                                                              .name = write_priority_and_name };

#define OUTPUT(condition, class, ...)                                                              \
    &(const struct tw_output_class)                                                                \
    {                                                                                              \
        .analysis = &tw_latency_analysis, .applies = (condition), .context = &(class), __VA_ARGS__ \
    }

const struct tw_output_class *const tw_latency_outputs[] = {
    OUTPUT(has_syscalls, syscalls, TW_SEGMENT_STATISTICS(SYSCALL_ID, SYSCALL_NAME)),
    OUTPUT(has_syscalls, syscalls, TW_SEGMENT_TABLE(SYSCALL_ID, SYSCALL_NAME),
           .columns = syscall_columns),
    OUTPUT(has_syscalls, syscalls, TW_SEGMENT_SCATTER(SYSCALL_ID, SYSCALL_NAME)),
    OUTPUT(has_syscalls, syscalls, TW_SEGMENT_DENSITY(SYSCALL_ID, SYSCALL_NAME)),
    OUTPUT(has_wakeups, wakeups, TW_SEGMENT_STATISTICS(WAKEUP_ID, WAKEUP_NAME)),
    OUTPUT(has_wakeups, wakeups, TW_SEGMENT_TABLE(WAKEUP_ID, WAKEUP_NAME),
           .columns = wakeup_columns),
    OUTPUT(has_wakeups, wakeups, TW_SEGMENT_SCATTER(WAKEUP_ID, WAKEUP_NAME)),
    OUTPUT(has_wakeups, wakeups, TW_SEGMENT_DENSITY(WAKEUP_ID, WAKEUP_NAME)),
    OUTPUT(has_wakeups, by_priority, .id = PRIORITY_ID "StatisticsDataProvider" WAKEUP_ID,
           .name = WAKEUP_NAME "Priority Statistics Table",
           .description = "Wakeup latency for each priority", TW_SEGMENT_STATISTICS_MEMBERS),
    OUTPUT(has_wakeups, by_priority_and_name,
           .id = PRIORITY_ID "ThreadNameStatisticsDataProvider" WAKEUP_ID,
           .name = WAKEUP_NAME "Priority/Thread name Statistics Table",
           .description = "Wakeup latency for each priority and thread name",
           TW_SEGMENT_STATISTICS_MEMBERS),
    NULL,
};
