#include "analyses/query/scripts/vocabulary.h"

enum reading { TEXT, NUMBER, UNLESS_ZERO, COUNTER_VALUE };

struct word {
    struct tw_str name;
    enum reading reading;
    size_t offset; /* In the event. */
};

#define WORD(name, reading, member)                                                                \
    {                                                                                              \
        TW_STR_INIT(name), reading, offsetof(struct tw_event, member)                              \
    }
#define WORDS(...) ((const struct word[]){ __VA_ARGS__, { .name = { NULL } } })

/* Linux's tracepoints call a thread's id its pid, and LTTng calls it its tid. */
#define TASK                                                                                       \
    WORD("tid", NUMBER, task.tid), WORD("pid", NUMBER, task.tid), WORD("comm", TEXT, task.comm)
#define TARGET_CPU WORD("target_cpu", NUMBER, task.target_cpu)
#define VECTOR WORD("vector", NUMBER, irq.vector)
#define CALL WORD("name", TEXT, call.name), WORD("address", UNLESS_ZERO, call.address)
#define ASYNC WORD("name", TEXT, async.name), WORD("id", NUMBER, async.id)

/* What a script can read of a kind, beside the event's own fields. A kind need have none. */
static const struct word *const words_of[TW_EVENT_KIND_COUNT] = {
    [TW_EVENT_SWITCH] = WORDS(WORD("next_tid", NUMBER, sched_switch.next_tid),
                              WORD("prev_tid", NUMBER, sched_switch.prev_tid),
                              WORD("next_pid", NUMBER, sched_switch.next_tid),
                              WORD("prev_pid", NUMBER, sched_switch.prev_tid),
                              WORD("next_comm", TEXT, sched_switch.next_comm),
                              WORD("prev_comm", TEXT, sched_switch.prev_comm),
                              WORD("prev_letters", TEXT, sched_switch.prev_state)),
    [TW_EVENT_WAKEUP] = WORDS(TASK, TARGET_CPU),
    [TW_EVENT_MIGRATE] = WORDS(TASK, TARGET_CPU),
    [TW_EVENT_FORK] = WORDS(WORD("child_tid", NUMBER, fork.child_tid),
                            WORD("parent_tid", UNLESS_ZERO, fork.parent_tid),
                            WORD("child_comm", TEXT, fork.child_comm)),
    [TW_EVENT_EXIT] = WORDS(TASK),
    [TW_EVENT_FREE] = WORDS(TASK),
    [TW_EVENT_RENAME] = WORDS(TASK),
    [TW_EVENT_BLOCKED_REASON] =
        WORDS(WORD("tid", NUMBER, blocked.tid), WORD("caller", TEXT, blocked.caller)),
    [TW_EVENT_SYSCALL_ENTRY] = WORDS(WORD("syscall", TEXT, syscall.name)),
    [TW_EVENT_SYSCALL_EXIT] =
        WORDS(WORD("syscall", TEXT, syscall.name), WORD("ret", NUMBER, syscall.result)),
    [TW_EVENT_IRQ_ENTRY] = WORDS(VECTOR, WORD("name", TEXT, irq.handler)),
    [TW_EVENT_IRQ_EXIT] = WORDS(VECTOR),
    [TW_EVENT_SOFTIRQ_RAISE] = WORDS(VECTOR),
    [TW_EVENT_SOFTIRQ_ENTRY] = WORDS(VECTOR),
    [TW_EVENT_SOFTIRQ_EXIT] = WORDS(VECTOR),
    [TW_EVENT_CPU_FREQUENCY] =
        WORDS(WORD("cpu_id", NUMBER, frequency.cpu), WORD("khz", NUMBER, frequency.khz)),
    [TW_EVENT_THREAD_INFO] = WORDS(WORD("name", TEXT, info.name)),
    [TW_EVENT_PROCESS_INFO] = WORDS(WORD("name", TEXT, info.name)),
    [TW_EVENT_CALL_BEGIN] = WORDS(CALL),
    [TW_EVENT_CALL_END] = WORDS(CALL),
    [TW_EVENT_CALL_COMPLETE] = WORDS(CALL, WORD("duration_ns", NUMBER, call.duration_ns)),
    [TW_EVENT_ASYNC_BEGIN] = WORDS(ASYNC),
    [TW_EVENT_ASYNC_END] = WORDS(ASYNC),
    [TW_EVENT_INSTANT] = WORDS(WORD("name", TEXT, instant.name)),
    [TW_EVENT_COUNTER] =
        WORDS(WORD("name", TEXT, counter.name), WORD("value", COUNTER_VALUE, counter.integer)),
    [TW_EVENT_FLOW] = WORDS(WORD("name", TEXT, flow.name), WORD("id", NUMBER, flow.id)),
    [TW_EVENT_SAMPLE] =
        WORDS(WORD("stack", TEXT, sample.stack), WORD("weight", NUMBER, sample.weight)),
    [TW_EVENT_MAPPING] = WORDS(WORD("path", TEXT, mapping.path)),
    [TW_EVENT_LOST] = WORDS(WORD("count", UNLESS_ZERO, lost.count)),
};

const char *tw_kind_name(enum tw_event_kind kind)
{
#define NAME(kind, name, group, unused) [kind] = (name),
    static const char *const names[] = { TW_EACH_KIND(NAME, 0) };
#undef NAME

    return names[kind];
}

bool tw_filter_add_kind(struct tw_event_filter *filter, struct tw_str name, struct tw_error *err)
{
    for (enum tw_event_kind kind = 0; kind < TW_EVENT_KIND_COUNT; kind++) {
        if (tw_str_equal(name, tw_str_of(tw_kind_name(kind)))) {
            filter->kinds |= TW_KIND(kind);
            return true;
        }
    }
    return tw_fail(err, TW_ERR_INVALID, "there is no kind of event called '%.*s'",
                   (int)TW_MIN(name.size, 100), name.data);
}

const char *const tw_event_property_names[TW_EVENT_PROPERTY_COUNT] = {
    [TW_SCRIPT_EVENT_TIME] = "time", [TW_SCRIPT_EVENT_NAME] = "name",
    [TW_SCRIPT_EVENT_KIND] = "kind", [TW_SCRIPT_EVENT_CPU] = "cpu",
    [TW_SCRIPT_EVENT_TID] = "tid",   [TW_SCRIPT_EVENT_PID] = "pid",
    [TW_SCRIPT_EVENT_COMM] = "comm",
};

static struct tw_cell id_cell(const struct tw_batch *batch, int64_t id, bool is_text)
{
    if (is_text)
        return tw_cell_text(tw_batch_text(batch, (tw_name)id));
    return id == TW_NO_ID ? TW_NULL_CELL : tw_cell_integer(id);
}

struct tw_cell tw_script_property(const struct tw_script_event *event,
                                  enum tw_event_property property)
{
    const struct tw_event *record = event->record;

    switch (property) {
    case TW_SCRIPT_EVENT_TIME:
        return tw_cell_integer(record->ts_ns);
    case TW_SCRIPT_EVENT_NAME:
        return tw_cell_text(tw_batch_text(event->batch, record->name));
    case TW_SCRIPT_EVENT_KIND:
        return tw_cell_text(tw_str_of(tw_kind_name(event->meaning->kind)));
    case TW_SCRIPT_EVENT_CPU:
        return record->cpu == TW_NO_CPU ? TW_NULL_CELL : tw_cell_integer(record->cpu);
    case TW_SCRIPT_EVENT_TID:
        return id_cell(event->batch, record->tid, record->flags & TW_EVENT_TEXT_TID);
    case TW_SCRIPT_EVENT_PID:
        return id_cell(event->batch, record->pid, record->flags & TW_EVENT_TEXT_PID);
    default:
        return record->comm ? tw_cell_text(tw_batch_text(event->batch, record->comm))
                            : TW_NULL_CELL;
    }
}

/* False if the event does not tell. */
static bool read_word(const struct tw_script_event *event, const struct word *word,
                      struct tw_field *field)
{
    const char *slot = (const char *)event->meaning + word->offset;
    tw_name name;

    field->name = word->name;
    if (word->reading == TEXT) {
        memcpy(&name, slot, sizeof name);
        field->type = TW_FIELD_TEXT;
        field->text = tw_batch_text(event->meaning_batch, name);
        return name;
    }
    memcpy(&field->integer, slot, sizeof field->integer);
    field->type = word->reading == COUNTER_VALUE && event->meaning->variant & TW_COUNTER_REAL
                      ? TW_FIELD_REAL
                      : TW_FIELD_INTEGER;
    return field->integer || word->reading != UNLESS_ZERO;
}

bool tw_script_field(const struct tw_script_event *event, struct tw_str name,
                     struct tw_field *field)
{
    if (tw_fields_find(event->batch, event->record, name, field))
        return true;
    for (const struct word *word = words_of[event->meaning->kind]; word && word->name.data;
         word++) {
        if (tw_str_equal(word->name, name))
            return read_word(event, word, field);
    }
    return false;
}

struct tw_script_fields tw_script_fields_of(const struct tw_script_event *event)
{
    return (struct tw_script_fields){ event, tw_fields_of(event->batch, event->record), 0 };
}

bool tw_script_fields_next(struct tw_script_fields *fields, struct tw_field *field)
{
    const struct word *words = words_of[fields->event->meaning->kind];

    if (tw_fields_next(&fields->own, field))
        return true;
    while (words && words[fields->next_word].name.data) {
        const struct word *word = &words[fields->next_word++];

        if (!tw_fields_find(fields->event->batch, fields->event->record, word->name, field) &&
            read_word(fields->event, word, field))
            return true;
    }
    return false;
}
