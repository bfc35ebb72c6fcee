/* The events that each record stands for. They are those of the same record in readers/perf. */
#include "base/event/fields.h"
#include "readers/common/linux/tracepoints.h"
#include "readers/perf/measures.h"
#include "readers/perf_data/decoder.h"

enum { MAX_COUNTS = 1 << 22 };

/* An event that holds only the record's time and thread. */
static struct tw_event origin_of(struct tw_pd_decoder *decoder, const struct tw_pd_sample *sample)
{
    struct tw_str comm = tw_pd_machine_comm(&decoder->machine, sample->tid);

    if (!comm.size || !tw_str_equal(comm, tw_batch_text(decoder->batch, decoder->latest_comm)))
        decoder->latest_comm = tw_batch_intern(decoder->batch, comm);
    return (struct tw_event){
        .ts_ns = decoder->ts_ns,
        .tid = sample->tid < 0 ? TW_NO_ID : sample->tid,
        .pid = sample->pid < 0 ? TW_NO_ID : sample->pid,
        .cpu = (int16_t)(sample->cpu >= 0 && sample->cpu < TW_MAX_CPUS ? sample->cpu : TW_NO_CPU),
        .comm = decoder->latest_comm,
    };
}

static struct tw_event *add_like(struct tw_batch *batch, const struct tw_event *like, tw_name name)
{
    struct tw_event *event = tw_batch_add(batch, like->ts_ns, name);

    event->tid = like->tid;
    event->pid = like->pid;
    event->cpu = like->cpu;
    event->comm = like->comm;
    event->flags = like->flags;
    return event;
}

/* An event that holds the name, measure and unit of an attribute's samples. */
static const struct tw_event *measure_of(struct tw_pd_decoder *decoder, size_t place,
                                         bool has_period)
{
    const struct tw_pd_attrs *attrs = &decoder->header.attrs;
    struct tw_pd_measure *known = &decoder->measures.items[place];

    if (known->batch_number == decoder->batch_number && known->has_period == has_period)
        return &known->event;
    struct tw_str name = tw_names_text(&attrs->names, attrs->list.items[place].name);

    *known = (struct tw_pd_measure){ decoder->batch_number, has_period };
    known->event.name = tw_batch_intern(decoder->batch, name);
    if (attrs->list.items[place].is_tracepoint) {
        struct tw_str subsystem = tw_str_take_until(&name, ':');

        name = tw_str_take_until(&name, ':');
        tw_perf_weigh_tracepoint(decoder->batch, &known->event, subsystem,
                                 tw_str_take_until(&name, '/'), 1);
    } else {
        tw_perf_weigh_sample(decoder->batch, &known->event, name, has_period);
    }
    return &known->event;
}

static void add_hex(struct tw_batch *batch, struct tw_str name, uint64_t value)
{
    if (value)
        tw_fields_add(batch, &(struct tw_field){ name, TW_FIELD_HEX, .bits = value });
}

/* Adds the sample of one counter, with the stack that was written last. */
static void add_weighed(struct tw_pd_decoder *decoder, const struct tw_pd_sample *sample,
                        const struct tw_event *like, const struct tw_pd_attr *attr, uint64_t period)
{
    struct tw_batch *batch = decoder->batch;
    size_t place = (size_t)(attr - decoder->header.attrs.list.items);
    const struct tw_event *measure = measure_of(decoder, place, period);
    struct tw_event *event = add_like(batch, like, measure->name);

    event->kind = TW_EVENT_SAMPLE;
    event->variant = measure->variant;
    event->sample.measure = measure->sample.measure;
    event->sample.stack = tw_batch_intern(batch, tw_buffer_str(&decoder->stack.text));
    event->sample.weight = (int64_t)TW_MIN(TW_MAX(period, 1), INT64_MAX);
    event->sample.declared = (int64_t)place + 1;
    if (like->flags & TW_EVENT_DERIVED)
        return;
    event->layout = tw_batch_constant(batch, period ? "period=n0 stack=s0" : "stack=s0");
    add_hex(batch, TW_STR("ip"), sample->ip);
    if (decoder->stack.innermost_path.size)
        tw_fields_add_text(batch, TW_STR("dso"), decoder->stack.innermost_path);
    add_hex(batch, TW_STR("addr"), sample->address);
    add_hex(batch, TW_STR("data_src"), sample->data_source);
    if (sample->weight)
        tw_fields_add_integer(batch, TW_STR("weight"), (int64_t)sample->weight);
}

/* By how much a counter has grown since it was last read. */
static uint64_t growth_of(struct tw_pd_decoder *decoder, uint64_t id, int32_t tid, uint64_t count)
{
    uint32_t number = tw_map_get(&decoder->count_numbers, id, (uint32_t)tid);

    if (!number) {
        number = (uint32_t)decoder->counts.count + 1;
        if (number > MAX_COUNTS || !tw_array_push(&decoder->counts, 0) ||
            !tw_map_put(&decoder->count_numbers, id, (uint32_t)tid, number)) {
            decoder->machine.failed = true;
            return 0;
        }
    }
    uint64_t before = decoder->counts.items[number - 1];

    decoder->counts.items[number - 1] = count;
    return count >= before ? count - before : count;
}

/* In a group such as {cycles,instructions}:S, the leader's samples read all the counters. */
static void add_group(struct tw_pd_decoder *decoder, const struct tw_pd_sample *sample,
                      const struct tw_event *like)
{
    struct tw_pd_cursor all = tw_pd_cursor_of(sample->counts, sample->big_endian);
    uint64_t format = sample->attr->read_format;

    while (tw_decoder_left(&all.in)) {
        struct tw_pd_cursor in =
            tw_pd_cursor_of(tw_pd_bytes(&all, sample->count_bytes), all.big_endian);
        uint64_t count = tw_pd_u64(&in);

        if (!(format & TW_PD_READ_GROUP))
            tw_pd_bytes(&in, tw_pd_size_of(format, TW_PD_READ_TIMES));
        uint64_t id = tw_pd_u64(&in);
        const struct tw_pd_attr *attr = tw_pd_attr_with_id(&decoder->header.attrs, id);
        uint64_t growth =
            attr ? growth_of(decoder, id, attr->is_inherited ? sample->tid : 0, count) : 0;

        if (growth && !attr->is_tracepoint)
            add_weighed(decoder, sample, like, attr, growth);
    }
}

static bool add_tracepoint(struct tw_pd_decoder *decoder, const struct tw_pd_sample *sample,
                           const struct tw_event *origin, struct tw_str stack, struct tw_error *err)
{
    const struct tw_pd_attrs *attrs = &decoder->header.attrs;
    struct tw_batch *batch = decoder->batch;
    bool has_formats = decoder->header.tracing_data.size;

    if (decoder->add_tracepoint && has_formats && sample->raw.size)
        return decoder->add_tracepoint(&decoder->header, sample->raw, origin, stack, err);
    add_like(batch, origin,
             tw_batch_intern(batch, tw_names_text(&attrs->names, sample->attr->name)));
    if (sample->raw.size && has_formats)
        tw_notes_warn_with(&batch->notes, TW_WARN_UNREAD_SECTION, 1, TW_TIME(origin->ts_ns),
                           "the fields of tracepoints; install libtraceevent-dev and build again");
    else if (sample->raw.size)
        tw_notes_warn(&batch->notes, TW_WARN_UNKNOWN_EVENT, 1, TW_TIME(origin->ts_ns));
    return true;
}

static void name_process(struct tw_pd_decoder *decoder, const struct tw_pd_sample *sample,
                         const struct tw_event *origin)
{
    struct tw_str name =
        tw_pd_machine_new_process_name(&decoder->machine, sample->pid, sample->tid);

    if (!name.size)
        return;
    struct tw_event *event = add_like(decoder->batch, origin, TW_NO_NAME);

    event->kind = TW_EVENT_PROCESS_INFO;
    event->flags = TW_EVENT_DERIVED;
    event->info.name = tw_batch_intern(decoder->batch, name);
}

static bool add_sample(struct tw_pd_decoder *decoder, const struct tw_pd_sample *sample,
                       struct tw_error *err)
{
    const struct tw_pd_attr *attr = sample->attr;
    const struct tw_event origin = origin_of(decoder, sample);
    bool has_stack = !attr->is_tracepoint || attr->sample_type & TW_PD_HAS_CALLCHAIN;
    bool is_group = sample->counts.size && attr->read_format & TW_PD_READ_ID;
    struct tw_event like = origin;

    if (!tw_array_extend(&decoder->measures, decoder->header.attrs.list.count))
        return tw_fail_memory(err);
    if (!attr->is_tracepoint)
        name_process(decoder, sample, &origin);
    tw_perf_give_thread(decoder->batch, &like, attr->sample_type & TW_PD_HAS_TID);
    if (has_stack || is_group)
        tw_pd_stack_write(&decoder->stack, sample, &like, decoder->batch);
    if (attr->is_tracepoint) {
        if (!add_tracepoint(decoder, sample, &origin,
                            has_stack ? tw_buffer_str(&decoder->stack.text) : TW_STR(""), err))
            return false;
        like.flags |= TW_EVENT_DERIVED;
    }
    if (attr->is_tracepoint ? has_stack : !is_group)
        add_weighed(decoder, sample, &like, attr, sample->period);
    like.flags &= ~TW_EVENT_DERIVED;
    if (is_group)
        add_group(decoder, sample, &like);
    return true;
}

/* At the end, perf 6.1 and later add up each counter's losses, which the kernel has mostly reported
 * already. Those records have the time 0. */
static void add_lost(struct tw_pd_decoder *decoder, const struct tw_pd_sample *origin)
{
    const struct tw_pd_record *record = &decoder->record;
    struct tw_pd_cursor in = tw_pd_cursor_of(record->body, decoder->header.big_endian);

    if (record->type == TW_PD_LOST)
        tw_pd_u64(&in); /* id */
    uint64_t count = tw_pd_u64(&in);

    count = TW_MIN(count, UINT64_C(1) << 48);
    if (record->type == TW_PD_LOST) {
        decoder->reported_lost += count;
    } else if (record->misc & TW_PD_LOST_BY_FILTER) {
        return;
    } else if (!origin->time) {
        uint64_t repeated = TW_MIN(count, decoder->reported_lost);

        decoder->reported_lost -= repeated;
        count -= repeated;
    }
    if (count)
        tw_add_lost_events(decoder->batch, origin->time ? origin->cpu : TW_NO_CPU, (int64_t)count,
                           TW_TIME(decoder->ts_ns))
            ->variant = decoder->header.attrs.has_tracepoints ? TW_LOST_ANY : TW_LOST_OTHER;
}

static void add_switch(struct tw_pd_decoder *decoder, const struct tw_pd_sample *sample)
{
    const struct tw_event origin = origin_of(decoder, sample);
    struct tw_batch *batch = decoder->batch;

    add_like(batch, &origin, tw_batch_constant(batch, "PERF_RECORD_SWITCH"));
    tw_fields_add_text(batch, TW_STR("text"),
                       decoder->record.misc & TW_PD_SWITCH_OUT ? TW_STR("OUT") : TW_STR("IN"));
}

bool tw_pd_decoder_add(struct tw_pd_decoder *decoder, struct tw_error *err)
{
    const struct tw_pd_record *record = &decoder->record;
    bool big_endian = decoder->header.big_endian;
    const struct tw_pd_attr *attr = tw_pd_attr_of(&decoder->header.attrs, record, big_endian);
    struct tw_notes *notes = &decoder->batch->notes;
    struct tw_pd_sample sample;
    bool is_whole = attr;

    switch (attr ? record->type : 0) {
    case TW_PD_SAMPLE:
        is_whole = tw_pd_sample_read(&sample, attr, record, big_endian);
        if (is_whole && !add_sample(decoder, &sample, err))
            return false;
        break;
    case TW_PD_LOST:
    case TW_PD_LOST_SAMPLES:
        tw_pd_sample_read_origin(&sample, attr, record, big_endian);
        add_lost(decoder, &sample);
        break;
    case TW_PD_SWITCH:
    case TW_PD_SWITCH_CPU_WIDE:
        tw_pd_sample_read_origin(&sample, attr, record, big_endian);
        add_switch(decoder, &sample);
        break;
    case TW_PD_MMAP:
    case TW_PD_MMAP2:
    case TW_PD_KSYMBOL:
    case TW_PD_COMM:
    case TW_PD_FORK:
    case TW_PD_EXIT:
        is_whole = tw_pd_machine_follow(&decoder->machine, record, notes);
        break;
    default:
        break;
    }
    if (!is_whole)
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(record->offset),
                           "records that are too short for their fields were left out");
    return (!decoder->machine.failed || tw_fail_memory(err)) &&
           tw_names_check(&decoder->header.texts, err) &&
           tw_names_check(&decoder->machine.comms, err);
}
