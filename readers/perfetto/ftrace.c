/* Bundles of one CPU's kernel events, in full or in the scheduler's compact columns. */
#include <inttypes.h>

#include "base/event/fields.h"
#include "readers/perfetto/deferred.h"

enum {
    BUNDLE_CPU = 1,
    BUNDLE_EVENT = 2,
    BUNDLE_LOST = 3,
    BUNDLE_COMPACT = 4,
    BUNDLE_CLOCK = 5,
    BUNDLE_FTRACE_TIME = 6,
    BUNDLE_BOOT_TIME = 7,
    BUNDLE_ERROR = 8,
    BUNDLE_DESCRIPTOR = 11,
};
enum { FTRACE_CLOCK_MONO_RAW = 4 };
enum { EVENT_TIME = 1, EVENT_PID = 2, EVENT_FLAGS = 5 };
enum { PRINT = 3, SCHED_SWITCH = 4, SCHED_WAKEUP = 17, SCHED_WAKING = 20 };
enum { SCHED_WAKEUP_NEW = 114, GENERIC = 327 };
enum { RSS = 313, GPU_FREQUENCY = 332, GPU_MEMORY = 340, THROTTLED_RSS = 359, KPROBE = 542 };
enum { FLAG_HARDIRQ = 0x08, FLAG_SOFTIRQ = 0x10, FLAG_NMI = 0x40 };

#define NO_FLAGS (UINT64_C(1) << 32) /* Older recorders leave out `common_flags`. */

struct bundle {
    struct tw_perfetto *in;
    struct tw_traced_cpu *cpu;
    int16_t cpu_number;
    struct tw_reading zero; /* When the kernel's clock read 0. */
    struct tw_str bytes;
    bool defers;
};

struct task {
    tw_name comm;
    int64_t tid, prio;
};

static void mark_task_context(struct tw_event *event, uint64_t flags)
{
    if (event->kind == TW_EVENT_WAKEUP &&
        !(flags & (NO_FLAGS | FLAG_HARDIRQ | FLAG_SOFTIRQ | FLAG_NMI)))
        event->flags |= TW_EVENT_IN_TASK;
}

static inline struct tw_event *add_event(const struct bundle *bundle, uint64_t time, uint64_t flags)
{
    struct tw_reading reading = { bundle->zero.clock, bundle->zero.ns + time };
    struct tw_event *event =
        tw_batch_add(bundle->in->batch, tw_perfetto_time(bundle->in, reading), TW_NO_NAME);

    event->cpu = bundle->cpu_number;
    event->flags = (flags & (FLAG_HARDIRQ | FLAG_NMI) ? TW_EVENT_IN_HARDIRQ : 0) |
                   (flags & FLAG_SOFTIRQ ? TW_EVENT_IN_SOFTIRQ : 0);
    return event;
}

static void set_running(const struct bundle *bundle, struct task task)
{
    struct tw_traced_cpu *cpu = bundle->cpu;
    struct tw_str comm = tw_batch_text(bundle->in->batch, task.comm);

    cpu->is_known = true;
    cpu->tid = task.tid;
    cpu->prio = task.prio;
    cpu->comm_size = (uint8_t)TW_MIN(comm.size, sizeof cpu->comm);
    memcpy(cpu->comm, comm.data, cpu->comm_size);
}

/* A `prev.tid` of -1 is not known. */
static void make_switch(const struct bundle *bundle, struct tw_event *event, struct task prev,
                        uint64_t state, struct task next)
{
    struct tw_batch *batch = bundle->in->batch;

    event->kind = TW_EVENT_SWITCH;
    event->name = tw_batch_constant(batch, "sched_switch");
    event->sched_switch.prev_comm = prev.comm;
    event->sched_switch.prev_tid = prev.tid;
    event->sched_switch.prev_prio = prev.prio;
    event->sched_switch.next_comm = next.comm;
    event->sched_switch.next_tid = next.tid;
    event->sched_switch.next_prio = next.prio;
    tw_switch_set_bits(batch, event, state, bundle->in->kernel);
    tw_fields_add_integer(batch, TW_STR("prev_state"), (int64_t)state);
    event->layout = tw_batch_constant(
        batch, prev.tid < 0
                   ? "next_comm=s1 next_pid=n1 next_prio=n3"
                   : "prev_comm=s0 prev_pid=n0 prev_prio=n2 next_comm=s1 next_pid=n1 next_prio=n3");
}

static void make_wakeup(struct tw_batch *batch, struct tw_event *event, enum tw_wakeup variant,
                        struct task task, int64_t target_cpu)
{
    event->kind = TW_EVENT_WAKEUP;
    event->variant = variant;
    event->name =
        tw_batch_constant(batch, variant == TW_WAKEUP_WAKING ? "sched_waking" : "sched_wakeup");
    event->task.comm = task.comm;
    event->task.tid = task.tid;
    event->task.prio = task.prio;
    event->task.target_cpu = target_cpu;
    event->layout = tw_batch_constant(batch, "comm=s0 pid=n0 prio=n1 target_cpu=n2");
}

/* A name, a pid and a priority, in fields that follow one another. */
static struct task task_at(struct tw_batch *batch, const struct tw_message *message, unsigned first)
{
    return (struct task){ tw_batch_intern(batch, tw_bytes(message, first)),
                          tw_int(message, first + 1), tw_int(message, first + 2) };
}

static void read_scheduling(const struct bundle *bundle, struct tw_event *event,
                            const struct tw_wire *body)
{
    enum { PREV = 1, PREV_STATE = 4, NEXT = 5, TASK = 1, SUCCESS = 4, TARGET_CPU = 5 };
    struct tw_batch *batch = bundle->in->batch;
    struct tw_message message;

    tw_message_read(&message, body->bytes, body->malformed);
    if (body->number == SCHED_SWITCH) {
        struct task prev = task_at(batch, &message, PREV);
        struct task next = task_at(batch, &message, NEXT);

        make_switch(bundle, event, prev, tw_uint(&message, PREV_STATE), next);
        set_running(bundle, next);
        return;
    }
    make_wakeup(batch, event, body->number == SCHED_WAKING ? TW_WAKEUP_WAKING : TW_WAKEUP_WOKEN,
                task_at(batch, &message, TASK), tw_int(&message, TARGET_CPU));
    if (tw_has(&message, SUCCESS))
        tw_fields_add_integer(batch, TW_STR("success"), tw_int(&message, SUCCESS));
}

static bool read_print(struct tw_perfetto *in, struct tw_event *event, struct tw_str body)
{
    enum { TEXT = 2 };
    struct tw_str text = TW_STR("");

    for (struct tw_wire field = tw_wire_of(body, &in->malformed); tw_wire_find(&field, TEXT);)
        text = field.bytes;
    text.size -= tw_str_ends(text, TW_STR("\n"));
    event->name = tw_batch_constant(in->batch, "print");
    tw_fields_add_text(in->batch, TW_STR("buf"), text);
    return tw_read_marker(in, event, text);
}

/* A tracepoint that the recorder had no message for, with the names of its fields in it. */
static bool read_generic(struct tw_perfetto *in, struct tw_event *event, struct tw_str body)
{
    enum { NAME = 1, FIELD = 2, TEXT = 3, SIGNED = 4, UNSIGNED = 5 };
    struct tw_message message;
    struct tw_message value;

    tw_message_read(&message, body, &in->malformed);
    event->name = tw_batch_intern(in->batch, tw_bytes(&message, NAME));
    for (struct tw_wire walk = tw_message_walk(&message, FIELD); tw_wire_find(&walk, FIELD);) {
        tw_message_read(&value, walk.bytes, &in->malformed);
        struct tw_field field = { tw_bytes(&value, NAME), TW_FIELD_TEXT,
                                  .text = tw_bytes(&value, TEXT) };

        if (tw_has(&value, SIGNED) || tw_has(&value, UNSIGNED)) {
            field.type = tw_has(&value, SIGNED) ? TW_FIELD_INTEGER : TW_FIELD_UNSIGNED;
            field.bits = tw_uint(&value, tw_has(&value, SIGNED) ? SIGNED : UNSIGNED);
        }
        tw_fields_add(in->batch, &field);
    }
    if (tw_is_typed_marker(tw_bytes(&message, NAME)))
        return tw_read_typed_marker(in, event);
    const struct tw_tracepoint *tracepoint = tw_tracepoint_find(tw_bytes(&message, NAME));

    return !tracepoint || tw_tracepoint_interpret(tracepoint, in->batch, in->kernel);
}

static void make_graph_call(struct tw_perfetto *in, struct tw_event *event, bool is_entry)
{
    struct tw_field function;

    if (!tw_fields_find(in->batch, event, TW_STR("func"), &function))
        return;
    in->has_function_graph = true;
    event->kind = is_entry ? TW_EVENT_CALL_BEGIN : TW_EVENT_CALL_END;
    if (function.type == TW_FIELD_TEXT) {
        event->call.name = tw_batch_intern(in->batch, function.text);
    } else {
        event->variant = TW_CALL_BY_ADDRESS;
        event->call.address = function.integer;
    }
}

/* A probe on a function's entry and on its return make a call. */
static void make_probed_call(struct tw_perfetto *in, struct tw_event *event, struct tw_str body)
{
    enum { NAME = 1, TYPE = 2, BEGIN = 1, END = 2, INSTANT = 3 };
    struct tw_message probe;

    tw_message_read(&probe, body, &in->malformed);
    uint64_t type = tw_uint(&probe, TYPE);
    tw_name name = tw_batch_intern(in->batch, tw_bytes(&probe, NAME));

    if (type == INSTANT) {
        event->kind = TW_EVENT_INSTANT;
        event->instant.name = name;
    } else if (type == BEGIN || type == END) {
        event->kind = type == BEGIN ? TW_EVENT_CALL_BEGIN : TW_EVENT_CALL_END;
        event->call.name = name;
    }
}

/* Adds the counter that some tracepoints stand for, after `event`, which that moves. */
static void derive_counter(struct tw_perfetto *in, const struct tw_event *event, uint32_t number,
                           struct tw_str body)
{
    size_t count = in->batch->events.count;

    if (number == RSS || number == THROTTLED_RSS)
        tw_derive_rss(in, event->tid, body, number == THROTTLED_RSS);
    else if (number == GPU_MEMORY)
        tw_add_gpu_memory(in, event->ts_ns, body);
    else if (number == GPU_FREQUENCY)
        tw_add_gpu_frequency(in, event->ts_ns, body);
    if (in->batch->events.count > count)
        tw_array_last(&in->batch->events)->flags |= TW_EVENT_DERIVED;
}

static bool is_graph_call(const struct tw_schema *schema)
{
    return tw_str_starts(schema->name, TW_STR("funcgraph_"));
}

static tw_name name_of(struct tw_perfetto *in, struct tw_schema *schema)
{
    if (schema->batch != in->batch_number) {
        schema->batch_name = tw_batch_intern(in->batch, schema->name);
        schema->batch = in->batch_number;
    }
    return schema->batch_name;
}

static bool read_by_schema(struct tw_perfetto *in, struct tw_event *event, uint32_t number,
                           struct tw_str body)
{
    struct tw_schema *schema = tw_schema_for(in, TW_IN_FTRACE_EVENT, number);
    unsigned free = 0;

    if (!schema) {
        event->name = tw_names_printf(&in->batch->names, "ftrace_%" PRIu32, number);
        tw_add_message_fields(in, NULL, body, &free);
        return true;
    }
    event->name = name_of(in, schema);
    if (!schema->tracepoint && !schema->is_marker && !is_graph_call(schema) && number != KPROBE)
        free = TW_NAME_SLOTS | TW_NUMBER_SLOTS;
    tw_add_message_fields(in, schema, body, &free);
    if (is_graph_call(schema))
        make_graph_call(in, event, tw_str_ends(schema->name, TW_STR("entry")));
    else if (schema->is_marker)
        return tw_read_typed_marker(in, event);
    else if (schema->tracepoint)
        return tw_tracepoint_interpret(schema->tracepoint, in->batch, in->kernel);
    else if (number == KPROBE)
        make_probed_call(in, event, body);
    return true;
}

void tw_read_ftrace_body(struct tw_perfetto *in, struct tw_event *event, uint32_t number,
                         struct tw_str body)
{
    if (!(number == PRINT     ? read_print(in, event, body)
          : number == GENERIC ? read_generic(in, event, body)
                              : read_by_schema(in, event, number, body)))
        tw_perfetto_warn(in, TW_WARN_MALFORMED_EVENT);
}

/* Whether the body means the same whatever came before it, and changes nothing for what follows.
 * It may name the event, for those that are derived from it. */
static bool stands_alone(struct tw_perfetto *in, struct tw_event *event, uint32_t number)
{
    if (number == PRINT)
        return tw_markers_stand_alone(in);
    struct tw_schema *schema =
        number == GENERIC ? NULL : tw_schema_for(in, TW_IN_FTRACE_EVENT, number);

    if (schema)
        event->name = name_of(in, schema);
    /* A wakeup's context is marked once its kind is known. */
    return schema && schema->stands_alone && !is_graph_call(schema) && number != SCHED_WAKEUP_NEW &&
           (!schema->is_marker || tw_markers_stand_alone(in));
}

static void read_body(const struct bundle *bundle, struct tw_event *event,
                      const struct tw_wire *body)
{
    if (body->number == SCHED_SWITCH || body->number == SCHED_WAKING ||
        body->number == SCHED_WAKEUP)
        read_scheduling(bundle, event, body);
    else if (bundle->defers && stands_alone(bundle->in, event, body->number))
        tw_defer(event, body->number, body->bytes, bundle->bytes);
    else
        tw_read_ftrace_body(bundle->in, event, body->number, body->bytes);
}

static void read_event(const struct bundle *bundle, struct tw_str bytes)
{
    struct tw_perfetto *in = bundle->in;
    struct tw_wire body = tw_wire_of(TW_STR(""), &in->malformed);
    uint64_t time = (uint64_t)INT64_MAX;
    uint64_t flags = NO_FLAGS;
    int64_t tid = TW_NO_ID;

    body.bytes = TW_STR("");
    for (struct tw_wire field = tw_wire_of(bytes, &in->malformed); tw_wire_next(&field);) {
        if (field.type == TW_WIRE_BYTES) {
            body.number = field.number;
            body.bytes = field.bytes;
        } else if (field.number == EVENT_TIME) {
            time = field.value;
        } else if (field.number == EVENT_PID) {
            tid = (int32_t)field.value;
        } else if (field.number == EVENT_FLAGS) {
            flags = field.value;
        }
    }
    struct tw_event *event = add_event(bundle, time, flags);

    event->tid = tid;
    read_body(bundle, event, &body);
    mark_task_context(event, flags);
    derive_counter(in, event, body.number, body.bytes);
}

/* The columns of one kind of compact event, at one row. */
enum column { TIME, PID, PRIO, COMM, STATE_OR_CPU, FLAGS, COLUMN_COUNT };

struct rows {
    struct tw_numbers columns[COLUMN_COUNT];
    uint64_t values[COLUMN_COUNT];
    bool has_row;
};

static void next_row(struct tw_perfetto *in, struct rows *rows)
{
    uint64_t time = rows->values[TIME];
    size_t found = 0;

#pragma GCC unroll 5
    for (size_t i = 0; i < FLAGS; i++)
        found += tw_numbers_next(&rows->columns[i], &rows->values[i]);
    if (!tw_numbers_next(&rows->columns[FLAGS], &rows->values[FLAGS]))
        rows->values[FLAGS] = NO_FLAGS;
    rows->values[TIME] += time;
    rows->has_row = found == FLAGS;
    in->malformed |= found && !rows->has_row;
}

static void open_rows(struct tw_perfetto *in, struct rows *rows, const struct tw_message *compact,
                      const unsigned numbers[COLUMN_COUNT])
{
    *rows = (struct rows){ .has_row = false };
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        rows->columns[i] = tw_numbers_of(compact, numbers[i], false);
    next_row(in, rows);
}

static struct task task_of_row(struct tw_perfetto *in, const struct rows *rows)
{
    bool has_comm = rows->values[COMM] < in->comms.count;

    in->malformed |= !has_comm;
    return (struct task){ has_comm ? in->comms.items[rows->values[COMM]] : TW_NO_NAME,
                          (int32_t)rows->values[PID], (int32_t)rows->values[PRIO] };
}

static bool read_comms(struct tw_perfetto *in, const struct tw_message *compact)
{
    enum { NAME = 5 };

    in->comms.count = 0;
    for (struct tw_wire walk = tw_message_walk(compact, NAME); tw_wire_find(&walk, NAME);) {
        if (!tw_array_push(&in->comms, tw_batch_intern(in->batch, walk.bytes)))
            return tw_fail_memory(&in->err);
    }
    return true;
}

/* Compact events do not say who was running: it is whoever the switch before brought in. */
static void read_compact(const struct bundle *bundle, const struct tw_message *compact)
{
    struct tw_perfetto *in = bundle->in;
    const struct tw_traced_cpu *cpu = bundle->cpu;
    struct task running = { .tid = -1 };
    struct rows switches;
    struct rows wakings;
    bool has_switched = false;

    if (!read_comms(in, compact))
        return;
    if (cpu->is_known)
        running =
            (struct task){ tw_batch_intern(in->batch, (struct tw_str){ cpu->comm, cpu->comm_size }),
                           cpu->tid, cpu->prio };
    open_rows(in, &switches, compact, (const unsigned[]){ 1, 3, 4, 6, 2, 63 /* None. */ });
    open_rows(in, &wakings, compact, (const unsigned[]){ 7, 8, 10, 11, 9, 12 });
    while ((switches.has_row || wakings.has_row) && tw_perfetto_has_room(in)) {
        bool is_waking =
            wakings.has_row && (!switches.has_row || wakings.values[TIME] <= switches.values[TIME]);
        struct rows *rows = is_waking ? &wakings : &switches;
        struct tw_event *event = add_event(bundle, rows->values[TIME], rows->values[FLAGS]);
        struct task task = task_of_row(in, rows);

        event->tid = running.tid < 0 ? TW_NO_ID : running.tid;
        event->comm = running.comm;
        if (is_waking) {
            make_wakeup(in->batch, event, TW_WAKEUP_WAKING, task,
                        (int32_t)rows->values[STATE_OR_CPU]);
            mark_task_context(event, rows->values[FLAGS]);
        } else {
            make_switch(bundle, event, running, rows->values[STATE_OR_CPU], task);
            running = task;
            has_switched = true;
        }
        next_row(in, rows);
    }
    if (has_switched)
        set_running(bundle, running);
}

static struct tw_reading zero_of(const struct tw_message *bundle)
{
    if (tw_uint(bundle, BUNDLE_CLOCK) == FTRACE_CLOCK_MONO_RAW)
        return (struct tw_reading){ TW_CLOCK_MONOTONIC_RAW, 0 };
    return (struct tw_reading){ TW_CLOCK_BOOTTIME, tw_uint(bundle, BUNDLE_BOOT_TIME) -
                                                       tw_uint(bundle, BUNDLE_FTRACE_TIME) };
}

static void learn_schemas(struct tw_perfetto *in, const struct tw_message *bundle)
{
    enum { NUMBER = 1, DESCRIPTOR = 2 };
    struct tw_wire walk = tw_message_walk(bundle, BUNDLE_DESCRIPTOR);

    for (struct tw_message described; tw_wire_find(&walk, BUNDLE_DESCRIPTOR);) {
        tw_message_read(&described, walk.bytes, &in->malformed);
        tw_schema_learn(in, (uint32_t)tw_uint(&described, NUMBER),
                        tw_bytes(&described, DESCRIPTOR));
    }
}

void tw_read_ftrace_bundle(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message message;
    struct tw_message compact;

    tw_message_read(&message, bytes, &in->malformed);
    uint64_t cpu = tw_uint(&message, BUNDLE_CPU);
    struct bundle bundle = { in, tw_perfetto_cpu(in, cpu), (int16_t)cpu, zero_of(&message), bytes };

    if (!bundle.cpu) {
        in->malformed = true;
        return;
    }
    learn_schemas(in, &message);
    if (tw_uint(&message, BUNDLE_LOST)) {
        tw_add_lost_events(in->batch, bundle.cpu_number, 0, TW_BYTE(in->offset));
        bundle.cpu->is_known = false;
    }
    if (tw_has(&message, BUNDLE_ERROR))
        tw_perfetto_warn(in, TW_WARN_RECORDER_ERROR);
    bundle.defers = tw_has(&message, BUNDLE_EVENT) && tw_begin_deferring(in, bytes);
    for (struct tw_wire walk = tw_message_walk(&message, BUNDLE_EVENT);
         tw_wire_find(&walk, BUNDLE_EVENT) && tw_perfetto_has_room(in);)
        read_event(&bundle, walk.bytes);
    tw_message_enter(&compact, &message, BUNDLE_COMPACT);
    read_compact(&bundle, &compact);
}
