/* The kernel's perf records, each of which ends with a pid, a tid and a time. They cover only the
 * traced threads and so cannot show a CPU. As in uftrace's own reports, a thread's time off the CPU
 * is a call, which leaves its caller's self time as the time that it ran. */
#include "base/event/fields.h"
#include "readers/common/linux/tracepoints.h"
#include "readers/uftrace/records.h"

enum { LOST = 2, COMM = 3, EXIT = 4, FORK = 7, SWITCH = 14 };
enum { SWITCH_OUT = 1 << 13, SWITCH_PREEMPTED = 1 << 14 };
enum { HEADER_BYTES = 8, TRAILER_BYTES = 16, MAX_RECORD_BYTES = 1 << 16 };

struct record {
    uint64_t type, flags;
    struct tw_str body;
    int64_t pid, tid, ts_ns;
};

static int64_t id_at(const struct tw_uftrace *in, const char *bytes)
{
    return (int32_t)tw_uftrace_number(&in->folder, bytes, 4);
}

static struct tw_event *add_event(struct tw_uftrace *in, const struct record *record,
                                  const char *name)
{
    struct tw_event *event =
        tw_batch_add(in->batch, record->ts_ns, tw_batch_constant(in->batch, name));

    event->tid = record->tid > 0 ? record->tid : TW_NO_ID;
    event->pid = record->pid > 0 ? record->pid : TW_NO_ID;
    event->cpu = (int16_t)(in->file->number < TW_MAX_CPUS ? in->file->number : TW_NO_CPU);
    return event;
}

/* A thread ran at its first and last records, so the switches between them come in pairs. */
static void add_switch(struct tw_uftrace *in, const struct record *record)
{
    const struct tw_uftrace_task *task = tw_uftrace_task_find(&in->tasks, record->tid);
    bool is_out = record->flags & SWITCH_OUT;
    struct tw_event *event = add_event(in, record, is_out ? "linux:sched-out" : "linux:sched-in");

    if (is_out)
        tw_fields_add_integer(in->batch, TW_STR("preempted"),
                              (record->flags & SWITCH_PREEMPTED) != 0);
    if (!task || record->ts_ns < task->records.start_ns ||
        (record->ts_ns > task->records.end_ns && !task->has_more_records))
        return;
    event->kind = is_out ? TW_EVENT_CALL_BEGIN : TW_EVENT_CALL_END;
    event->call.name = tw_batch_constant(in->batch, "linux:schedule");
}

/* The calls that a thread is in when it exits end there. */
static void add_exit(struct tw_uftrace *in, const struct record *record)
{
    struct tw_uftrace_task *task = tw_uftrace_task_find(&in->tasks, record->tid);

    add_event(in, record, "linux:task-exit");
    for (; task && record->ts_ns >= task->records.end_ns && task->open_calls; task->open_calls--)
        tw_batch_add_derived(in->batch, TW_EVENT_CALL_END);
}

/* The bodies of these begin with a pid, and name their thread after it. */
static void add_task_record(struct tw_uftrace *in, struct record *record)
{
    enum { COMM_TID = 4, COMM_TEXT = 8, TASK_TID = 8, TASK_PARENT = 12, TASK_BYTES = 16 };
    struct tw_str body = record->body;

    if (body.size < TASK_BYTES)
        return;
    record->pid = id_at(in, body.data);
    record->tid = id_at(in, body.data + (record->type == COMM ? COMM_TID : TASK_TID));
    if (record->type == EXIT) {
        add_exit(in, record);
    } else if (record->type == FORK) {
        add_event(in, record, "linux:task-new");
        tw_fields_add_integer(in->batch, TW_STR("parent_tid"), id_at(in, body.data + TASK_PARENT));
    } else {
        struct tw_event *event = add_event(in, record, "linux:task-name");

        body = tw_str_skip(body, COMM_TEXT);
        event->kind = TW_EVENT_THREAD_INFO;
        event->info.name = tw_batch_intern(in->batch, tw_str_take_until(&body, '\0'));
        event->layout = tw_batch_constant(in->batch, "comm=s0");
    }
}

static bool add_record(struct tw_uftrace *in, struct tw_str bytes)
{
    enum { LOST_COUNT = 8, LOST_BYTES = 16 };

    if (bytes.size < HEADER_BYTES + TRAILER_BYTES)
        return false;
    const char *trailer = tw_str_end(bytes) - TRAILER_BYTES;
    struct record record = { tw_uftrace_number(&in->folder, bytes.data, 4),
                             tw_uftrace_number(&in->folder, bytes.data + 4, 2),
                             tw_str_between(bytes.data + HEADER_BYTES, trailer),
                             id_at(in, trailer),
                             id_at(in, trailer + 4),
                             (int64_t)tw_uftrace_number(&in->folder, trailer + 8, 8) };

    if (record.ts_ns < 0 || record.ts_ns > TW_TIME_MAX)
        return false;
    if (record.type == SWITCH) {
        add_switch(in, &record);
    } else if (record.type == COMM || record.type == EXIT || record.type == FORK) {
        add_task_record(in, &record);
    } else if (record.type == LOST && record.body.size >= LOST_BYTES) {
        tw_add_lost_events(
            in->batch, in->file->number,
            (int64_t)tw_uftrace_number(&in->folder, record.body.data + LOST_COUNT, 8),
            TW_TIME(record.ts_ns))
            ->variant = TW_LOST_OTHER;
    } else {
        add_event(in, &record, "perf_record");
        tw_fields_add_integer(in->batch, TW_STR("type"), (int64_t)record.type);
        tw_uftrace_add_bytes(in->batch, TW_STR("data"), record.body);
    }
    return true;
}

enum tw_step tw_uftrace_read_scheduling(struct tw_uftrace *in, int64_t until_ns,
                                        struct tw_error *err)
{
    while (!tw_batch_is_full(in->batch)) {
        struct tw_str bytes;

        if (!tw_uftrace_peek(&in->file->stream, MAX_RECORD_BYTES, &bytes, err))
            return TW_STEP_FAILED;
        size_t size = bytes.size < HEADER_BYTES
                          ? HEADER_BYTES
                          : (size_t)tw_uftrace_number(&in->folder, bytes.data + 6, 2);

        if (size > bytes.size)
            return tw_uftrace_end_file(in, bytes.size);
        if (size >= HEADER_BYTES + TRAILER_BYTES &&
            tw_uftrace_must_wait(
                in, (int64_t)tw_uftrace_number(&in->folder, bytes.data + size - 8, 8), until_ns))
            break;
        if (!add_record(in, (struct tw_str){ bytes.data, size })) {
            tw_uftrace_warn(&in->file->stream, in->batch, TW_WARN_DAMAGED_SCHEDULING);
            return TW_STEP_END;
        }
        tw_uftrace_consume(&in->file->stream, size);
    }
    return TW_STEP_ITEM;
}
