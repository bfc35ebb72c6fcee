#include "readers/perf/measures.h"

static bool is_among(struct tw_str word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (tw_str_equal(word, tw_str_of(words[i])))
            return true;
    }
    return false;
}

/* "pmu/counter,term=value/modifiers", "counter/term=value/" or "pmu/event=0x3c/". */
static struct tw_str counter_among_terms(struct tw_str name)
{
    static const char *const switches[] = { "inherit", "no-inherit", "overwrite", "no-overwrite",
                                            "percore", "aux-output", "time" };
    struct tw_str rest = name;
    struct tw_str first = tw_str_take_until(&rest, '/');
    struct tw_str terms = tw_str_take_until(&rest, '/');
    bool is_raw = false;

    while (terms.size) {
        struct tw_str term = tw_str_take_until(&terms, ',');

        if (tw_str_starts(term, TW_STR("event=")) || tw_str_starts(term, TW_STR("config=")))
            is_raw = true;
        else if (!is_raw && term.size && !memchr(term.data, '=', term.size) &&
                 !is_among(term, switches, TW_ARRAY_LEN(switches)))
            return term;
    }
    /* A raw code has a meaning only together with its PMU. */
    return is_raw ? (struct tw_str){ name.data, name.size - rest.size } : first;
}

static struct tw_str counter_of(struct tw_str name)
{
    static const char *const aliases[][2] = {
        { "cpu-cycles", "cycles" },         { "cpu_cycles", "cycles" },
        { "faults", "page-faults" },        { "cs", "context-switches" },
        { "migrations", "cpu-migrations" }, { "branch-instructions", "branches" },
    };

    if (tw_str_starts(name, TW_STR("mem:"))) /* A breakpoint is known by its address. */
        return name;
    if (memchr(name.data, '/', name.size))
        name = counter_among_terms(name);
    name = tw_str_take_until(&name, ':');
    for (size_t i = 0; i < TW_ARRAY_LEN(aliases); i++) {
        if (tw_str_equal(name, tw_str_of(aliases[i][0])))
            return tw_str_of(aliases[i][1]);
    }
    return name;
}

/* ":u" for "cycles:upp" or "cpu/cycles/u". Other modifiers do not change what is counted. */
static void spell_levels(struct tw_str name, char suffix[static sizeof TW_PRIVILEGE_LEVELS + 1])
{
    const char *mark = memrchr(name.data, '/', name.size);
    size_t size = 1;

    if (!mark)
        mark = memchr(name.data, ':', name.size);
    for (const char *level = TW_PRIVILEGE_LEVELS; mark && *level; level++) {
        if (memchr(mark, *level, (size_t)(tw_str_end(name) - mark)))
            suffix[size++] = *level;
    }
    suffix[size] = '\0';
    suffix[0] = size > 1 ? ':' : '\0';
}

static void weigh(struct tw_event *event, tw_name measure, enum tw_unit unit, int64_t period)
{
    event->kind = TW_EVENT_SAMPLE;
    event->variant = unit;
    event->sample.measure = measure;
    event->sample.weight = TW_MAX(period, 1);
}

void tw_perf_weigh_sample(struct tw_batch *batch, struct tw_event *event, struct tw_str name,
                          int64_t period)
{
    static const char *const clocks[] = { "cpu-clock", "task-clock" };
    struct tw_str counter = name.size ? counter_of(name) : name;
    char levels[sizeof TW_PRIVILEGE_LEVELS + 1] = "";

    if (!counter.size) {
        weigh(event, tw_batch_constant(batch, period ? "period" : "samples"), TW_UNIT_COUNT,
              period);
        return;
    }
    if (counter.size < name.size)
        spell_levels(name, levels);
    bool is_time = period && is_among(counter, clocks, TW_ARRAY_LEN(clocks));

    weigh(event,
          period && !*levels ? tw_batch_intern(batch, counter)
                             : tw_names_printf(&batch->names, "%.*s%s%s", TW_STR_ARG(counter),
                                               period ? "" : " samples", levels),
          is_time ? TW_UNIT_NS : TW_UNIT_COUNT, period);
}

void tw_perf_weigh_tracepoint(struct tw_batch *batch, struct tw_event *event,
                              struct tw_str subsystem, struct tw_str name, int64_t period)
{
    if (!subsystem.size)
        subsystem = TW_STR("tracepoint");
    weigh(event,
          tw_names_printf(&batch->names, "%.*s:%.*s", TW_STR_ARG(subsystem), TW_STR_ARG(name)),
          TW_UNIT_COUNT, period);
}

void tw_perf_give_thread(struct tw_batch *batch, struct tw_event *sample, bool has_exited)
{
    bool is_some_idle_thread = sample->tid == 0 && sample->cpu == TW_NO_CPU;

    if (sample->tid != TW_NO_ID && !is_some_idle_thread)
        return;
    sample->flags |= TW_EVENT_LOCAL_TID | TW_EVENT_TEXT_TID;
    sample->tid =
        sample->comm ? sample->comm : tw_batch_constant(batch, has_exited ? "exited" : "unknown");
    sample->comm = TW_NO_NAME;
    if (sample->pid == TW_NO_ID) {
        sample->flags |= TW_EVENT_TEXT_PID;
        sample->pid = sample->tid;
    }
}
