#include "readers/ctf/records.h"

#include <inttypes.h>

#include "readers/ctf/decoder/decoder.h"

enum { CACHED_CLASS_BITS = 7 };

/* A class that this chunk has met. */
struct met_class {
    const struct tw_ctf_class *class;
    tw_name name;
    TW_ARRAY(struct tw_field) values; /* For its outputs, with their names. */
};

struct decoding {
    struct tw_batch *batch;
    bool lacks_event; /* The last record of one could not be decoded. */
    struct met_class met[1 << CACHED_CLASS_BITS];
    struct tw_ctf_decoder decoder;
};

TW_RARE static bool meet(struct met_class *met, const struct tw_ctf_class *class,
                         struct tw_batch *batch)
{
    if (!tw_array_extend(&met->values, TW_CTF_IDENTITY_CLUES + class->field_count))
        return false;
    memcpy(met->values.items + TW_CTF_IDENTITY_CLUES, class->fields,
           class->field_count * sizeof *class->fields);
    met->class = class;
    met->name = tw_batch_intern(batch, class->name);
    return true;
}

/* As text, an id cannot be taken for one of the trace's own host. */
static int64_t text_id(struct tw_batch *batch, int64_t id, const struct tw_ctf_record *record)
{
    const struct tw_ctf_trace *trace = record->event.class->trace;
    uint32_t pid_ns = record->event.ids.pid_ns;

    if (trace->is_other_host)
        return tw_names_printf(&batch->names, "%" PRId64 " on %.71s", id, trace->host);
    return pid_ns ? tw_names_printf(&batch->names, "%" PRId64 " in %" PRIu32, id, pid_ns)
                  : tw_names_printf(&batch->names, "%" PRId64 " in container", id);
}

/* For an event from a container or another host. */
TW_RARE static void set_apart(struct tw_batch *batch, struct tw_event *event,
                              const struct tw_ctf_record *record, const struct tw_field *identity)
{
    const struct tw_ctf_class *class = record->event.class;
    const struct tw_ctf_ids *ids = &record->event.ids;
    bool is_other_host = class->trace->is_other_host;

    if (ids->is_moved && tw_ctf_has_clue(&class->clues, TW_CLUE_TID))
        tw_fields_add_integer(batch, TW_STR("context.vtid"), identity[TW_CLUE_TID].integer);
    if (ids->is_moved && tw_ctf_has_clue(&class->clues, TW_CLUE_PID))
        tw_fields_add_integer(batch, TW_STR("context.vpid"), identity[TW_CLUE_PID].integer);
    if (ids->is_tid_apart || (is_other_host && ids->tid != TW_NO_ID)) {
        event->tid = text_id(batch, ids->tid, record);
        event->flags |= TW_EVENT_TEXT_TID;
    }
    if (ids->is_pid_apart || (is_other_host && ids->pid != TW_NO_ID)) {
        event->pid = text_id(batch, ids->pid, record);
        event->flags |= TW_EVENT_TEXT_PID | TW_EVENT_LOCAL_TID;
    }
}

static inline bool run(struct tw_ctf_decoder *decoder, const struct tw_ctf_record *record)
{
    const struct tw_ctf_class *class = record->event.class;
    const uint64_t *carried = (const uint64_t *)(record + 1);
    struct tw_ctf_cursor *cursor = &decoder->cursor;

    if (TW_UNLIKELY(class->carried_count))
        memcpy(cursor->slots + 1, carried, class->carried_count * sizeof *carried);
    cursor->bytes = (const uint8_t *)(carried + class->carried_count);
    cursor->first_byte = record->event.at / 8;
    cursor->at = record->event.at;
    cursor->end = record->event.at + record->event.bits;
    cursor->cost_left = record->event.cost;
    return tw_ctf_run(decoder, &class->decoding);
}

/* False if memory ran out. */
static inline bool add_event(struct decoding *decoding, const struct tw_ctf_record *record)
{
    const struct tw_ctf_class *class = record->event.class;
    struct met_class *met =
        &decoding->met[(uintptr_t) class * TW_HASH_STABLE >> (64 - CACHED_CLASS_BITS)];
    struct tw_batch *batch = decoding->batch;
    size_t at = batch->events.count;

    if (TW_UNLIKELY(met->class != class) && !meet(met, class, batch))
        return false;
    const struct tw_field *identity = decoding->decoder.values = met->values.items;
    const struct tw_field *fields = identity + TW_CTF_IDENTITY_CLUES;

    /* It has been framed, so this fails only for too many escapes, or for a length in an option
     * that the event does not have. */
    if (TW_UNLIKELY(!run(&decoding->decoder, record))) {
        tw_notes_warn_with(&batch->notes, TW_WARN_DAMAGED_DATA, 1, TW_TIME(record->ts_ns),
                           "an event was left out: %s",
                           tw_ctf_fault_text(decoding->decoder.cursor.fault));
        decoding->lacks_event = true;
        return decoding->decoder.cursor.fault != TW_CTF_NO_MEMORY;
    }
    struct tw_event *event = tw_batch_add(batch, record->ts_ns, met->name);

    if (batch->events.count == at)
        return false;
    decoding->lacks_event = false;
    event->cpu = record->cpu;
    event->tid = record->event.ids.tid;
    event->pid = record->event.ids.pid;
    if (tw_ctf_has_clue(&class->clues, TW_CLUE_COMM))
        event->comm = tw_batch_intern(batch, identity[TW_CLUE_COMM].text);
    tw_plan_apply(&class->plan, batch, fields, class->field_count);
    if (class->clues.is_kernel)
        return true;
    event->flags |= event->tid != TW_NO_ID ? TW_EVENT_LOCAL_TID : 0;
    tw_ust_apply(&class->ust, batch, event, fields);
    if (TW_UNLIKELY(record->event.ids.is_moved || class->trace->is_other_host))
        set_apart(batch, event, record, identity);
    return true;
}

static void add_inner_ids(struct tw_batch *batch, const struct tw_ctf_inner_ids *ids)
{
    struct tw_event *info = tw_batch_add_derived(batch, TW_EVENT_THREAD_INFO);

    info->info.inner_tid = ids->inner_tid;
    info->info.pid_ns = ids->pid_ns;
    if (ids->tid == TW_NO_ID)
        return;
    info->tid = ids->tid;
    info->pid = TW_NO_ID;
    info->cpu = TW_NO_CPU;
    info->comm = TW_NO_NAME;
}

static void add_loss(struct tw_batch *batch, const struct tw_ctf_record *record)
{
    struct tw_event *event =
        record->loss.is_damage ? tw_batch_add_untimed(batch, TW_EVENT_LOST)
                               : tw_add_lost_events(batch, record->cpu, (int64_t)record->loss.count,
                                                    TW_TIME(record->ts_ns));

    event->cpu = record->cpu;
    event->variant = record->loss.is_kernel ? TW_LOST_ANY : TW_LOST_OTHER;
    if (record->loss.has_times) {
        event->flags &= ~TW_EVENT_UNTIMED;
        event->ts_ns = record->ts_ns;
        event->lost.duration_ns = record->loss.duration_ns;
    }
}

TW_HOT bool tw_ctf_decode_records(const struct tw_buffer *records, struct tw_batch *batch,
                                  struct tw_error *err)
{
    struct decoding *decoding = tw_alloc(1, sizeof *decoding, err);
    bool ok = true;

    if (!decoding)
        return false;
    decoding->batch = batch;
    for (size_t at = 0; ok && at < records->size;) {
        const struct tw_ctf_record *record = (const struct tw_ctf_record *)(records->data + at);

        if (record->kind == TW_RECORD_EVENT)
            ok = add_event(decoding, record);
        else if (record->kind == TW_RECORD_LOSS)
            add_loss(batch, record);
        else if (!decoding->lacks_event)
            add_inner_ids(batch, &record->inner_ids);
        at += record->bytes;
    }
    for (size_t i = 0; i < TW_ARRAY_LEN(decoding->met); i++)
        free(decoding->met[i].values.items);
    tw_ctf_formatter_free(&decoding->decoder.formatter);
    free(decoding);
    return ok || tw_fail_memory(err);
}
