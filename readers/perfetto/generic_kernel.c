/* The scheduler of a kernel that has no ftrace, such as QNX. It tells each task's new state, from
 * which switches and wakeups follow. */
#include "base/event/fields.h"
#include "readers/perfetto/decoder.h"

enum state { CREATED = 1, RUNNABLE, RUNNING, SLEEPING, BLOCKED, STOPPED, DEAD, DESTROYED, STATES };

static const char *const letters[STATES] = {
    [RUNNABLE] = "R", [SLEEPING] = "S", [BLOCKED] = "D",
    [STOPPED] = "T",  [DEAD] = "Z",     [DESTROYED] = "X",
};

struct task {
    int64_t tid, prio;
    tw_name comm;
};

static struct tw_event *add_event(struct tw_perfetto *in, const char *name)
{
    return tw_batch_add(in->batch, tw_packet_time(in), tw_batch_constant(in->batch, name));
}

/* The task that was on the CPU leaves it in `state`. */
static void make_switch(struct tw_perfetto *in, struct tw_event *event, uint64_t number,
                        enum state state, struct task next)
{
    struct tw_traced_cpu *cpu = tw_perfetto_cpu(in, number);

    if (!cpu) {
        in->malformed = true;
        return;
    }
    event->kind = TW_EVENT_SWITCH;
    event->cpu = (int16_t)number;
    event->tid = cpu->is_known ? cpu->tid : TW_NO_ID;
    event->sched_switch.prev_tid = cpu->is_known ? cpu->tid : -1;
    event->sched_switch.prev_prio = cpu->prio;
    event->sched_switch.next_tid = next.tid;
    event->sched_switch.next_prio = next.prio;
    event->sched_switch.next_comm = next.comm;
    tw_switch_set_letters(in->batch, event, tw_str_of(letters[state]));
    if (tw_perfetto_known(in, TW_KNOWN_CPU_OF_TASK, (uint64_t)cpu->tid, 0) == number + 1)
        tw_perfetto_remember(in, TW_KNOWN_CPU_OF_TASK, (uint64_t)cpu->tid, 0, 0);
    if (next.tid)
        tw_perfetto_remember(in, TW_KNOWN_CPU_OF_TASK, (uint64_t)next.tid, 0, number + 1);
    cpu->is_known = true;
    cpu->tid = next.tid;
    cpu->prio = next.prio;
}

static void make_task_event(struct tw_event *event, enum tw_event_kind kind, struct task task)
{
    event->kind = kind;
    event->task.comm = task.comm;
    event->task.tid = task.tid;
    event->task.prio = task.prio;
    event->task.target_cpu = TW_NO_CPU;
}

void tw_read_task_state(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { CPU = 1, COMM = 2, TID = 3, STATE = 4, PRIO = 5 };
    struct tw_message change;

    tw_message_read(&change, bytes, &in->malformed);
    const struct task task = { tw_int(&change, TID), (int32_t)tw_uint(&change, PRIO),
                               tw_batch_intern(in->batch, tw_bytes(&change, COMM)) };
    uint64_t state = tw_uint(&change, STATE);
    uint64_t runs_on = tw_perfetto_known(in, TW_KNOWN_CPU_OF_TASK, (uint64_t)task.tid, 0);
    struct tw_event *event = add_event(in, "task_state");

    tw_fields_add_text(in->batch, TW_STR("comm"), tw_bytes(&change, COMM));
    tw_fields_add_integer(in->batch, TW_STR("tid"), task.tid);
    tw_fields_add_integer(in->batch, TW_STR("state"), (int64_t)state);
    if (!state || state >= STATES || task.tid < 0 || event->ts_ns == TW_TIME_LOST) {
        tw_perfetto_warn(in, TW_WARN_MALFORMED_EVENT);
    } else if (state == RUNNING) {
        make_switch(in, event, tw_uint(&change, CPU), RUNNABLE, task);
    } else if (runs_on && letters[state]) {
        make_switch(in, event, runs_on - 1, (enum state)state, (struct task){ 0 });
    } else if (state == RUNNABLE) {
        make_task_event(event, TW_EVENT_WAKEUP, task);
        event->variant = TW_WAKEUP_WOKEN;
    } else if (state == DESTROYED) {
        make_task_event(event, TW_EVENT_FREE, task);
    }
}

void tw_read_task_rename(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { TID = 1, COMM = 2 };
    struct tw_message rename;

    tw_message_read(&rename, bytes, &in->malformed);
    tw_name comm = tw_batch_intern(in->batch, tw_bytes(&rename, COMM));
    struct tw_event *event = add_event(in, "task_rename");

    make_task_event(event, TW_EVENT_RENAME, (struct task){ tw_int(&rename, TID), 0, comm });
    event->layout = tw_batch_constant(in->batch, "pid=n0 newcomm=s0");
}

void tw_read_cpu_frequency(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { CPU = 1, HZ = 2, HZ_PER_KHZ = 1000 };
    struct tw_message change;

    tw_message_read(&change, bytes, &in->malformed);
    if (tw_uint(&change, CPU) >= TW_MAX_CPUS) {
        in->malformed = true;
        return;
    }
    struct tw_event *event = add_event(in, "cpu_frequency");

    event->kind = TW_EVENT_CPU_FREQUENCY;
    event->frequency.cpu = tw_int(&change, CPU);
    event->frequency.khz = tw_int(&change, HZ) / HZ_PER_KHZ;
    event->layout = tw_batch_constant(in->batch, "cpu_id=n0 state=n1");
}
