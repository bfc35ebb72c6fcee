/* A record is a time and a word of bit fields. Values may follow it, up to a multiple of 8 bytes.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/event/fields.h"
#include "readers/common/linux/tracepoints.h"
#include "readers/uftrace/records.h"

enum type { ENTRY, EXIT, LOST, EVENT };
enum { RECORD_BYTES = 16, ALIGNMENT = 8, MAX_VALUES_BYTES = 4096, MAGIC = 5 };
enum { DEPTH_RANGE = 1 << 10, MAX_DEPTH = 1 << 20, LOWEST_CODE_ADDRESS = 4096 };
enum { FIRST_BUILT_IN_EVENT = 100001, FIRST_USER_EVENT = 1000000 };

#define MAX_PAUSE_NS (INT64_C(1) << 47) /* 39 hours. */

struct tw_uftrace_frame {
    uint64_t address;
    int64_t depth;
};

struct record {
    int64_t ts_ns, depth;
    uint64_t address; /* Or an event's id, or how many records were lost. */
    enum type type;
    bool has_values, is_valid;
};

static struct record decode(const struct tw_uftrace *in, const char *bytes)
{
    uint64_t time = tw_uftrace_number(&in->folder, bytes, 8);
    uint64_t bits = tw_uftrace_number(&in->folder, bytes + 8, 8);

    return (struct record){ .ts_ns = (int64_t)time,
                            .depth = (int64_t)(bits >> 6) % DEPTH_RANGE,
                            .address = bits >> 16,
                            .type = bits & 3,
                            .has_values = bits >> 2 & 1,
                            .is_valid = (bits >> 3 & 7) == MAGIC && time <= TW_TIME_MAX };
}

/* Where the next record is not known to begin, it must also be soon after the last, and be of a
 * known function or event. */
static bool is_next_record(struct tw_uftrace *in, const char *bytes, bool is_expected,
                           struct tw_error *err)
{
    struct record record = decode(in, bytes);
    int64_t last_ns = in->file->task->records.end_ns;

    if (!record.is_valid || record.type == LOST)
        return record.is_valid && is_expected;
    if (record.ts_ns < last_ns || (last_ns > 0 && record.ts_ns - last_ns > MAX_PAUSE_NS))
        return false;
    if (is_expected && record.address >= LOWEST_CODE_ADDRESS)
        return true;
    if (record.type == EVENT)
        return record.address >= FIRST_BUILT_IN_EVENT && record.address < 2 * FIRST_USER_EVENT;
    return tw_uftrace_function_at(&in->tasks, &in->file->view, record.address, err) ||
           (in->file->stack.count && record.depth <= tw_array_last(&in->file->stack)->depth + 1 &&
            record.address >> 24 == tw_array_last(&in->file->stack)->address >> 24);
}

static inline struct tw_event *add_event(struct tw_uftrace *in, int64_t ts_ns, const char *name)
{
    struct tw_event *event = tw_batch_add(in->batch, ts_ns, tw_batch_constant(in->batch, name));

    event->tid = in->file->number;
    event->pid = in->file->task->pid;
    return event;
}

/* Ends the calls deeper than `depth` at the thread's last record, and tells how many they were. */
static inline size_t unwind_to(struct tw_uftrace *in, int64_t depth)
{
    size_t count = 0;

    for (; in->file->stack.count && tw_array_last(&in->file->stack)->depth > depth; count++) {
        struct tw_event *event = add_event(in, in->file->task->records.end_ns, "exit");

        event->kind = TW_EVENT_CALL_END;
        event->flags = TW_EVENT_DERIVED;
        in->file->stack.count--;
    }
    return count;
}

/* An exec ends all calls of the program before. */
TW_RARE static void follow_view(struct tw_uftrace *in, int64_t ts_ns)
{
    uint32_t session = in->file->view.session;

    in->file->view = tw_uftrace_view_at(&in->tasks, in->file->task->pid, ts_ns);
    if (in->file->view.session == session)
        return;
    in->file->task->records.end_ns = ts_ns;
    unwind_to(in, INT64_MIN);
    struct tw_event *event = add_event(in, ts_ns, "session");

    event->flags = TW_EVENT_DERIVED;
    event->comm = tw_batch_intern(in->batch, in->file->view.program);
}

/* A record has only the depth's low bits. */
static int64_t full_depth(const struct tw_uftrace *in, const struct record *record)
{
    int64_t top = in->file->stack.count ? tw_array_last(&in->file->stack)->depth : 0;

    if (top < DEPTH_RANGE - 1)
        return record->depth;
    return top + 1 - (top + 1 - record->depth) % DEPTH_RANGE;
}

/* Depths show which calls never returned, because of a longjmp or lost records. This ends those
 * that the record shows, and tells whether it is the exit of the call that is then on top. */
static inline bool end_lost_calls(struct tw_uftrace *in, const struct record *record, int64_t depth)
{
    const struct tw_uftrace_file *file = in->file;
    size_t missing = unwind_to(in, record->type == ENTRY ? depth - 1 : depth);
    bool returns = record->type == EXIT && file->stack.count &&
                   tw_array_last(&file->stack)->depth == depth &&
                   tw_array_last(&file->stack)->address == record->address;

    if (!returns)
        missing += unwind_to(in, depth - 1);
    if (missing)
        tw_notes_warn(&in->batch->notes, TW_WARN_MISSING_END, missing,
                      TW_TIME(file->task->records.end_ns));
    return returns;
}

/* False for an exit whose entry was not seen. */
static bool follow_stack(struct tw_uftrace *in, const struct record *record, int64_t depth)
{
    bool returns = end_lost_calls(in, record, depth);

    in->file->stack.count -= returns;
    /* A forked child returns from calls that its parent made. */
    if (record->type == EXIT && !returns && (in->file->stack.count || !in->file->task->fork_ns))
        tw_notes_warn(&in->batch->notes, TW_WARN_UNMATCHED_END, 1, TW_TIME(record->ts_ns));
    return returns || record->type == ENTRY;
}

static void name_call(struct tw_uftrace *in, struct tw_event *event,
                      struct tw_uftrace_function *function)
{
    if (!function) {
        event->variant = TW_CALL_BY_ADDRESS;
        event->layout = tw_batch_constant(in->batch, "depth=n3");
        tw_fields_add(in->batch, &(struct tw_field){ TW_STR("addr"), TW_FIELD_HEX,
                                                     .integer = event->call.address });
        tw_notes_warn(&in->batch->notes, TW_WARN_UNKNOWN_ADDRESS, 1, TW_TIME(event->ts_ns));
        return;
    }
    if (function->batch != in->batch_number) {
        function->batch = in->batch_number;
        function->batch_name = tw_batch_intern(in->batch, function->name);
    }
    event->call.name = function->batch_name;
    event->layout = tw_batch_constant(in->batch, "func=s0 depth=n3");
}

static bool add_call(struct tw_uftrace *in, const struct record *record,
                     struct tw_uftrace_function *function, struct tw_error *err)
{
    int64_t depth = full_depth(in, record);
    bool is_paired = follow_stack(in, record, depth);
    struct tw_event *event = add_event(in, record->ts_ns, record->type == ENTRY ? "entry" : "exit");

    if (is_paired)
        event->kind = record->type == ENTRY ? TW_EVENT_CALL_BEGIN : TW_EVENT_CALL_END;
    event->call.address = function ? 0 : (int64_t)record->address;
    event->slot.number[3] = depth;
    name_call(in, event, function);
    if (!is_paired)
        event->variant = 0;
    if (record->type == EXIT)
        return true;
    if (depth > MAX_DEPTH)
        return tw_fail(err, TW_ERR_LIMIT, "a thread has more than %d nested calls", MAX_DEPTH);
    return tw_array_push(&in->file->stack, (struct tw_uftrace_frame){ record->address, depth }) ||
           tw_fail_memory(err);
}

/* The specs are trusted if a valid record follows where they say that the values end. Otherwise, as
 * for a C++ name that no spec matches, the values run up to the next thing that looks like a
 * record. */
TW_RARE static size_t add_values(struct tw_uftrace *in, struct tw_str specs, struct tw_str bytes,
                                 struct tw_error *err)
{
    size_t size = tw_uftrace_read_values(&in->folder, specs, bytes, NULL);

    if (size &&
        (bytes.size - size < RECORD_BYTES || is_next_record(in, bytes.data + size, true, err)))
        return tw_uftrace_read_values(&in->folder, specs, bytes, in->batch);
    for (size = 0; size + RECORD_BYTES <= bytes.size; size += ALIGNMENT) {
        if (is_next_record(in, bytes.data + size, false, err))
            break;
    }
    size = size + RECORD_BYTES <= bytes.size ? size : bytes.size / ALIGNMENT * ALIGNMENT;
    tw_uftrace_add_bytes(in->batch, TW_STR("data"), (struct tw_str){ bytes.data, size });
    return size;
}

/* What `-T function@read=...` and `-W` record, by id. */
static const struct {
    const char *name, *specs;
} built_in_events[] = {
    { "read:proc/statm", "vmsize_kb/i64,vmrss_kb/i64,shared_kb/i64" },
    { "read:page-fault", "major/i64,minor/i64" },
    { "diff:proc/statm", "vmsize_kb/i64,vmrss_kb/i64,shared_kb/i64" },
    { "diff:page-fault", "major/i64,minor/i64" },
    { "read:pmu-cycle", "cycles/i64,instructions/i64" },
    { "diff:pmu-cycle", "cycles/i64,instructions/i64" },
    { "read:pmu-cache", "references/i64,misses/i64" },
    { "diff:pmu-cache", "references/i64,misses/i64" },
    { "read:pmu-branch", "branches/i64,misses/i64" },
    { "diff:pmu-branch", "branches/i64,misses/i64" },
    { "watch:cpu", "cpu/i32" },
    { "watch:var", "" },
};

static tw_name name_of_event(struct tw_uftrace *in, uint64_t id)
{
    char key[40];

    if (id - FIRST_BUILT_IN_EVENT < TW_ARRAY_LEN(built_in_events))
        return tw_batch_constant(in->batch, built_in_events[id - FIRST_BUILT_IN_EVENT].name);
    snprintf(key, sizeof key, "EVENT: %" PRIu64 " ", id);
    struct tw_str name = tw_uftrace_value(tw_buffer_str(&in->event_names), key);

    return name.size ? tw_batch_intern(in->batch, name)
                     : tw_names_printf(&in->batch->names, "event %" PRIu64, id);
}

/* An event's data has a length before it. Returns how many bytes they take. */
TW_RARE static size_t add_instant(struct tw_uftrace *in, const struct record *record,
                                  struct tw_str bytes)
{
    enum { LENGTH_BYTES = 2 };
    struct tw_event *event = add_event(in, record->ts_ns, "event");
    uint64_t known = record->address - FIRST_BUILT_IN_EVENT;

    event->kind = TW_EVENT_INSTANT;
    event->name = event->instant.name = name_of_event(in, record->address);
    if (!record->has_values || bytes.size < LENGTH_BYTES)
        return 0;
    size_t length = (size_t)tw_uftrace_number(&in->folder, bytes.data, LENGTH_BYTES);
    struct tw_str data = { bytes.data + LENGTH_BYTES, TW_MIN(length, bytes.size - LENGTH_BYTES) };

    if (known < TW_ARRAY_LEN(built_in_events) && built_in_events[known].specs[0])
        tw_uftrace_read_values(&in->folder, tw_str_of(built_in_events[known].specs), data,
                               in->batch);
    else
        tw_uftrace_add_bytes(in->batch, TW_STR("data"), data);
    return TW_MIN(LENGTH_BYTES + length + ALIGNMENT - 1, bytes.size) / ALIGNMENT * ALIGNMENT;
}

/* `after` is what follows the record. Adds to `*size` what of that belongs to it. */
static bool add_record(struct tw_uftrace *in, const struct record *record, struct tw_str after,
                       size_t *size, struct tw_error *err)
{
    struct tw_range *times = &in->file->task->records;
    struct tw_uftrace_function *function = NULL;

    if (record->ts_ns >= in->file->view.until_ns)
        follow_view(in, record->ts_ns);
    if (record->type == EVENT) {
        *size += add_instant(in, record, after);
    } else {
        function = tw_uftrace_function_at(&in->tasks, &in->file->view, record->address, err);
        if (err->code || !add_call(in, record, function, err))
            return false;
    }
    *times = (struct tw_range){ TW_MIN(times->start_ns, record->ts_ns), record->ts_ns };
    if (record->type != EVENT && record->has_values)
        *size += add_values(
            in,
            function ? tw_uftrace_specs_of(&in->specs, function, record->type == EXIT) : TW_STR(""),
            after, err);
    return !err->code;
}

TW_RARE static bool skip_damage(struct tw_uftrace *in, struct tw_error *err)
{
    struct tw_str bytes = TW_STR("");

    tw_uftrace_warn(&in->file->stream, in->batch, TW_WARN_DAMAGED_RECORD);
    do {
        tw_uftrace_consume(&in->file->stream, ALIGNMENT);
        if (!tw_go_on(in->cancel, err) ||
            !tw_uftrace_peek(&in->file->stream, RECORD_BYTES, &bytes, err))
            return false;
    } while (bytes.size >= RECORD_BYTES && !is_next_record(in, bytes.data, false, err));
    if (bytes.size < RECORD_BYTES)
        tw_uftrace_consume(&in->file->stream, bytes.size);
    return !err->code;
}

TW_HOT enum tw_step tw_uftrace_read_calls(struct tw_uftrace *in, int64_t until_ns,
                                          struct tw_error *err)
{
    const size_t window = 2 * RECORD_BYTES + MAX_VALUES_BYTES;

    while (!tw_batch_is_full(in->batch)) {
        struct tw_str bytes;

        if (!tw_uftrace_peek(&in->file->stream, window, &bytes, err))
            return TW_STEP_FAILED;
        if (bytes.size < RECORD_BYTES) {
            in->file->task->has_more_records = false;
            in->file->task->open_calls = in->file->stack.count;
            return tw_uftrace_end_file(in, bytes.size);
        }
        struct record record = decode(in, bytes.data);
        struct tw_str after = { bytes.data + RECORD_BYTES,
                                TW_MIN(bytes.size, window) - RECORD_BYTES };
        size_t size = RECORD_BYTES;

        if (!record.is_valid) {
            if (!skip_damage(in, err))
                return TW_STEP_FAILED;
            continue;
        }
        if (record.type != LOST && tw_uftrace_must_wait(in, record.ts_ns, until_ns)) {
            /* Their ends belong at the last record's time, which other threads are about to pass.
             */
            if (record.type != EVENT && record.ts_ns < in->file->view.until_ns)
                end_lost_calls(in, &record, full_depth(in, &record));
            break;
        }
        if (record.type == LOST)
            tw_add_lost_events(in->batch, TW_NO_CPU, (int64_t)record.address,
                               TW_TIME(TW_MAX(in->file->task->records.end_ns, 0)))
                ->variant = TW_LOST_OTHER;
        else if (!add_record(in, &record, after, &size, err))
            return TW_STEP_FAILED;
        tw_uftrace_consume(&in->file->stream, size);
    }
    return TW_STEP_ITEM;
}
