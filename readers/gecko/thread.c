#include "readers/gecko/thread.h"

/* The order in which measures are offered. */
enum { SAMPLES = -1, TIME = 1, CPU, BYTES };

struct thread {
    const struct tw_gecko_process *process;
    struct tw_profile *profile;
    uint32_t number;
    struct tw_stack_table *stacks;
    const tw_gecko_names *strings;
};

/* Leaves `*ts_ns` as it is on failure. */
static bool read_time(struct tw_token milliseconds, int64_t from_ns, int64_t *ts_ns)
{
    int64_t offset_ns;

    if (!tw_scaled_read(milliseconds.text, TW_NS_PER_MS, &offset_ns) ||
        !tw_time_is_valid(from_ns + offset_ns))
        return false;
    *ts_ns = from_ns + offset_ns;
    return true;
}

/* A table has times, or the delta of each from the one before. */
static bool follow_time(const struct tw_gecko_process *process, struct tw_token time,
                        struct tw_token delta, int64_t *ts_ns)
{
    if (read_time(time, process->start_ns, ts_ns) || read_time(delta, *ts_ns, ts_ns))
        return true;
    tw_profile_warn(process->profile, TW_WARN_BAD_TIME);
    return false;
}

static uint32_t series_of(const struct thread *thread, const char *measure, enum tw_unit unit,
                          int64_t declared, unsigned bits)
{
    return tw_profile_series(
        thread->profile, thread->number,
        tw_profile_measure(thread->profile, tw_str_of(measure), unit, declared), bits);
}

static void add(const struct thread *thread, struct tw_profile_sample sample, uint32_t series,
                struct tw_token weight, int64_t scale)
{
    struct tw_amount amount = { scale, 0 };

    if (tw_token_is_set(&weight) && !tw_amount_read(weight.text, scale, &amount)) {
        tw_profile_warn(thread->profile, TW_WARN_BAD_WEIGHT);
        return;
    }
    sample.series = series;
    sample.weight = amount.whole;
    sample.millionths = amount.millionths;
    tw_profile_add(thread->profile, sample);
}

/* `measure` names a table of allocations, or is NULL for the thread's own samples. */
static void read_samples(const struct thread *thread, struct tw_token table, const char *measure)
{
    enum { STACK, AT, DELTA, WEIGHT, CPU_DELTA };
    static const char *const columns[] = { "stack",  "time",           "timeDeltas",
                                           "weight", "threadCPUDelta", NULL };
    static const char *const measures[] = {
        [TW_UNIT_NS] = "time", [TW_UNIT_COUNT] = "samples", [TW_UNIT_BYTES] = "bytes"
    };
    const struct tw_gecko_process *process = thread->process;
    struct tw_profile_sample sample = { process->start_ns };
    struct tw_gecko_rows rows;
    enum tw_unit unit;
    enum tw_unit cpu_unit;
    int64_t scale = tw_unit_scale(tw_member_of(table, "weightType").text, &unit);
    struct tw_buffer scratch = { 0 };
    int64_t cpu_scale = tw_unit_scale(tw_token_text(&process->cpu_unit, &scratch), &cpu_unit);
    uint32_t weights = measure ? series_of(thread, measure, TW_UNIT_BYTES, BYTES, TW_SERIES_COUNTED)
                               : series_of(thread, measures[unit], unit, SAMPLES,
                                           TW_SERIES_COUNTED | TW_SERIES_CHARTED);
    uint32_t times = series_of(thread, "time", TW_UNIT_NS, TIME, 0);
    uint32_t cpu = series_of(thread, cpu_unit == TW_UNIT_NS ? "cpu" : "cycles", cpu_unit, CPU, 0);

    tw_buffer_free(&scratch);
    tw_gecko_rows_begin(&rows, table, columns);
    for (bool is_first = true; tw_gecko_rows_next(&rows, thread->profile); is_first = false) {
        int64_t stack;

        follow_time(process, rows.cells[AT], rows.cells[DELTA], &sample.ts_ns);
        sample.stack = tw_token_to_int(rows.cells[STACK], &stack)
                           ? tw_stack_table_resolve(thread->stacks, stack)
                           : TW_NO_STACK;
        add(thread, sample, weights, rows.cells[WEIGHT], scale);
        if (!measure && unit == TW_UNIT_COUNT)
            add(thread, sample, times, rows.cells[WEIGHT], process->interval_ns);
        /* The first delta is from before the profile. */
        if (!is_first && tw_token_is_set(&rows.cells[CPU_DELTA]))
            add(thread, sample, cpu, rows.cells[CPU_DELTA], cpu_scale);
    }
}

enum phase { INSTANT, INTERVAL, INTERVAL_START, INTERVAL_END };

/* Before markers had a phase, their data told of an interval. */
static int64_t old_phase(struct tw_token data, struct tw_token *start, struct tw_token *end)
{
    enum { START, END, EDGE, COUNT };
    struct tw_token of[COUNT];

    tw_pick_members(data, (const char *const[]){ "startTime", "endTime", "interval", NULL }, of);
    if (of[START].type && of[END].type) {
        *start = of[START];
        *end = of[END];
        return INTERVAL;
    }
    *end = *start;
    if (tw_token_is(&of[EDGE], TW_STR("start")))
        return INTERVAL_START;
    return tw_token_is(&of[EDGE], TW_STR("end")) ? INTERVAL_END : INSTANT;
}

static void add_mark(const struct thread *thread, struct tw_profile_mark mark,
                     enum tw_event_kind kind, struct tw_token time)
{
    mark.kind = kind;
    if (read_time(time, thread->process->start_ns, &mark.ts_ns))
        tw_profile_add_mark(thread->profile, mark);
    else
        tw_profile_warn(thread->profile, TW_WARN_BAD_TIMESTAMP);
}

/* Intervals overlap freely, so they are async spans. A start and an end pair by thread and name. */
static void read_markers(const struct thread *thread, struct tw_token table)
{
    enum { NAME, AT, START, END, PHASE, DATA };
    static const char *const columns[] = { "name",  "time", "startTime", "endTime",
                                           "phase", "data", NULL };
    struct tw_profile *profile = thread->profile;
    struct tw_buffer labels = { 0 };
    struct tw_gecko_rows rows;

    tw_gecko_rows_begin(&rows, table, columns);
    while (tw_gecko_rows_next(&rows, profile)) {
        struct tw_profile_mark mark = { .id = thread->number, .thread = thread->number };
        struct tw_token start = rows.cells[rows.cells[AT].type ? AT : START];
        struct tw_token end = rows.cells[END];
        int64_t phase;

        if (!tw_token_to_int(rows.cells[PHASE], &phase))
            phase = old_phase(rows.cells[DATA], &start, &end);
        tw_buffer_clear(&labels);
        if (tw_token_is_set(&rows.cells[DATA]))
            tw_profile_add_label(&labels, TW_STR("data"), rows.cells[DATA].text);
        mark.name = tw_gecko_name_at(profile, thread->strings, rows.cells[NAME]);
        mark.labels = tw_profile_labels(profile, &labels);
        if (phase == INTERVAL)
            mark.id = TW_MAX_PROFILE_ROWS + 1 + (int64_t)profile->marks.count;
        if (phase != INTERVAL_END)
            add_mark(thread, mark,
                     phase == INTERVAL || phase == INTERVAL_START ? TW_EVENT_ASYNC_BEGIN
                                                                  : TW_EVENT_INSTANT,
                     start);
        if (phase == INTERVAL)
            mark.labels = TW_NO_NAME;
        if (phase == INTERVAL || phase == INTERVAL_END)
            add_mark(thread, mark, TW_EVENT_ASYNC_END, end);
    }
    tw_buffer_free(&labels);
}

uint32_t tw_gecko_read_thread(struct tw_gecko_process *process, struct tw_token object)
{
    enum { NAME, PROCESS_NAME, PID, TID, OWN_SAMPLES, JS, NATIVE, MARKERS, COUNT };
    static const char *const keys[] = {
        "name",          "processName",       "pid",     "tid", "samples",
        "jsAllocations", "nativeAllocations", "markers", NULL
    };
    struct tw_profile *profile = process->profile;
    struct tw_gecko_tables own = { .stacks = { profile } };
    struct tw_token of[COUNT];

    tw_pick_members(object, keys, of);
    tw_gecko_tables_read(&own, object, &process->shared);
    struct tw_profile_thread identity = tw_profile_json_thread(profile, of[PID], of[TID]);

    if (!tw_token_is_set(&of[TID])) {
        identity.tid = (int64_t)profile->threads.count + 1;
        identity.flags &= ~(unsigned)TW_EVENT_TEXT_TID;
    }
    identity.name = tw_profile_json_name(profile, of[NAME], "");
    identity.process_name = tw_token_is_set(&of[PROCESS_NAME])
                                ? tw_profile_json_name(profile, of[PROCESS_NAME], "")
                                : process->product;
    struct thread thread = { process, profile, tw_profile_thread(profile, identity),
                             own.stacks.rows.count ? &own.stacks : &process->shared.stacks,
                             own.strings.count ? &own.strings : &process->shared.strings };

    read_samples(&thread, of[OWN_SAMPLES], NULL);
    read_samples(&thread, of[JS], "js-allocations");
    read_samples(&thread, of[NATIVE], "native-allocations");
    read_markers(&thread, of[MARKERS]);
    tw_gecko_tables_free(&own);
    return thread.number;
}

/* A row has the change since the row before, unless the counter says that it is not `relative`. */
void tw_gecko_read_counter(const struct tw_gecko_process *process, uint32_t number,
                           struct tw_token counter)
{
    enum { NAME, PID, RELATIVE, TABLE, RAW_GROUPS, GROUPS, COUNT };
    enum { CHANGE, AT, DELTA };
    static const char *const keys[] = { "name",          "pid",          "relative", "samples",
                                        "sample_groups", "sampleGroups", NULL };
    struct tw_profile *profile = process->profile;
    struct tw_profile_mark mark = { process->start_ns, .thread = number, .kind = TW_EVENT_COUNTER };
    struct tw_token of[COUNT];
    struct tw_gecko_rows rows;
    int64_t change;

    tw_pick_members(counter, keys, of);
    /* Older versions have the table in a group, which may be the only one of a list. */
    struct tw_token group = of[of[GROUPS].type ? GROUPS : RAW_GROUPS];

    if (tw_element_of(group, 1).type)
        tw_notes_warn_with(&profile->notes, TW_WARN_UNREAD_SECTION, 1, TW_BYTE(0),
                           "a counter's further groups of samples");
    if (tw_element_of(group, 0).type)
        group = tw_element_of(group, 0);
    if (tw_token_is_set(&of[PID]))
        mark.thread =
            tw_profile_thread(profile, tw_profile_json_thread(profile, of[PID], TW_NO_TOKEN));
    mark.name = tw_profile_json_name(profile, of[NAME], "counter");
    tw_gecko_rows_begin(&rows, of[TABLE].type ? of[TABLE] : tw_member_of(group, "samples"),
                        (const char *const[]){ "count", "time", "timeDeltas", NULL });
    while (tw_gecko_rows_next(&rows, profile)) {
        if (!follow_time(process, rows.cells[AT], rows.cells[DELTA], &mark.ts_ns) ||
            !tw_token_to_int(rows.cells[CHANGE], &change))
            continue;
        mark.value = tw_token_is(&of[RELATIVE], TW_STR("false"))
                         ? change
                         : tw_add_saturating(mark.value, change);
        tw_profile_add_mark(profile, mark);
    }
}

void tw_gecko_read_recorded_allocations(const struct tw_gecko_process *process, uint32_t number,
                                        struct tw_token allocations)
{
    enum { SITE, AT, SIZE };
    struct tw_profile *profile = process->profile;
    struct tw_stack_table stacks = { profile };
    const struct thread thread = { process, profile, number };
    struct tw_items frames = tw_elements_of(tw_member_of(allocations, "frames"));
    struct tw_profile_sample sample = { process->start_ns };
    struct tw_gecko_rows rows;
    int64_t id;

    /* The first frame is null: it stands for no caller, and for no stack. */
    for (int64_t at = 0; tw_profile_goes_on(profile) && tw_items_next(&frames); at++) {
        struct tw_token name = tw_member_of(frames.value, "functionDisplayName");

        tw_stack_table_name(&stacks, at,
                            tw_profile_json_name(profile, name, at ? "(anonymous)" : "(root)"));
        if (tw_token_to_int(tw_member_of(frames.value, "parent"), &id))
            tw_stack_table_link(&stacks, at, id);
    }
    tw_gecko_rows_begin(&rows, allocations,
                        (const char *const[]){ "sites", "timestamps", "sizes", NULL });
    while (tw_gecko_rows_next(&rows, profile)) {
        read_time(rows.cells[AT], process->start_ns, &sample.ts_ns);
        sample.stack =
            tw_stack_table_resolve(&stacks, tw_token_to_int(rows.cells[SITE], &id) ? id : -1);
        add(&thread, sample,
            series_of(&thread, "js-allocations", TW_UNIT_BYTES, BYTES, TW_SERIES_COUNTED),
            rows.cells[SIZE], 1);
    }
    tw_stack_table_free(&stacks);
}
