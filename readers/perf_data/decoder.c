#include "readers/perf_data/decoder.h"

bool tw_pd_decoder_open(struct tw_pd_decoder *decoder, int fd, struct tw_error *err)
{
    decoder->batch_number = 1;
    decoder->machine.header = &decoder->header;
    decoder->stack.machine = &decoder->machine;
    if (!tw_pd_header_read(&decoder->header, fd, &decoder->batch->notes, err))
        return false;
    decoder->records = (struct tw_pd_records){ fd, &decoder->header, decoder->header.data_offset };
    return true;
}

void tw_pd_decoder_free(struct tw_pd_decoder *decoder)
{
    tw_pd_header_free(&decoder->header);
    tw_pd_records_free(&decoder->records);
    tw_pd_queue_free(&decoder->queue);
    tw_pd_machine_free(&decoder->machine);
    tw_pd_stack_free(&decoder->stack);
    free(decoder->measures.items);
    free(decoder->counts.items);
    tw_map_free(&decoder->count_numbers);
}

/* A record with no time stays where it is among the others. */
static uint64_t time_of(struct tw_pd_decoder *decoder, const struct tw_pd_attr *attr,
                        const struct tw_pd_record *record)
{
    struct tw_notes *notes = &decoder->batch->notes;
    bool is_sample = record->type == TW_PD_SAMPLE;
    struct tw_pd_sample origin;

    if (!tw_pd_sample_read_origin(&origin, attr, record, decoder->header.big_endian)) {
        if (is_sample && !(attr->sample_type & TW_PD_HAS_TIME)) {
            decoder->latest_time += tw_time_is_valid((int64_t)decoder->latest_time + 1);
            tw_notes_warn_with(notes, TW_WARN_INVENTED_TIMES, 1, TW_BYTE(record->offset),
                               "records are placed in the file's order; record with -T");
        }
    } else if (origin.time > INT64_MAX || !tw_time_is_valid((int64_t)origin.time)) {
        tw_notes_warn(notes, TW_WARN_BAD_TIME, is_sample, TW_BYTE(record->offset));
    } else if (origin.time) {
        decoder->latest_time = origin.time;
    } else if (record->type != TW_PD_LOST_SAMPLES) {
        return 0; /* perf describes what was there before it began. */
    } else {
        return decoder->queue.newest; /* Its totals come after all else. */
    }
    return decoder->latest_time;
}

static bool enqueue(struct tw_pd_decoder *decoder, const struct tw_pd_record *record,
                    struct tw_error *err)
{
    const struct tw_pd_attr *attr =
        tw_pd_attr_of(&decoder->header.attrs, record, decoder->header.big_endian);
    struct tw_notes *notes = &decoder->batch->notes;

    if (!attr) {
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(record->offset),
                           "records of no event that the file declares were left out");
        return true;
    }
    uint64_t time = time_of(decoder, attr, record);

    if (time && time < decoder->queue.forced_until && record->type != TW_PD_SAMPLE)
        tw_notes_warn(notes, TW_WARN_LATE_RECORD, 1, TW_BYTE(record->offset));
    return tw_pd_queue_add(&decoder->queue, record, time) || tw_fail_memory(err);
}

static const char *name_if_unread(uint32_t type)
{
    switch (type) {
    case TW_PD_AUXTRACE:
        return "a hardware trace; turn it into samples with `perf inject --itrace`";
    case TW_PD_STAT:
        return "the counts of `perf stat record`";
    case TW_PD_CALLCHAIN_DEFERRED:
        return "deferred call chains; record with --call-graph fp";
    default:
        return NULL;
    }
}

static bool take_in(struct tw_pd_decoder *decoder, const struct tw_pd_record *record,
                    struct tw_error *err)
{
    struct tw_notes *notes = &decoder->batch->notes;
    const char *unread = name_if_unread(record->type);

    if (unread)
        tw_notes_warn_with(notes, TW_WARN_UNREAD_SECTION, 1, TW_BYTE(record->offset), "%s", unread);
    else if (record->type == TW_PD_FINISHED_ROUND)
        tw_pd_queue_end_round(&decoder->queue);
    else if (record->type >= TW_PD_ATTR)
        return tw_pd_header_add(&decoder->header, record, notes, err);
    else
        return enqueue(decoder, record, err);
    return true;
}

enum tw_step tw_pd_decoder_advance(struct tw_pd_decoder *decoder, struct tw_error *err)
{
    struct tw_notes *notes = &decoder->batch->notes;
    uint64_t time;

    while (!tw_pd_queue_take(&decoder->queue, &decoder->record, &time)) {
        struct tw_pd_record record;

        if (decoder->has_ended)
            return TW_STEP_END;
        enum tw_step step = tw_pd_records_next(&decoder->records, &record, notes, err);

        if (step == TW_STEP_ITEM && take_in(decoder, &record, err))
            continue;
        if (step == TW_STEP_FAILED || (step == TW_STEP_ITEM && err->code == TW_ERR_MEMORY))
            return TW_STEP_FAILED;
        if (step == TW_STEP_ITEM)
            tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(record.offset),
                               "all from here on was left out: %s", err->message);
        decoder->has_ended = true;
        tw_pd_queue_end(&decoder->queue);
    }
    decoder->ts_ns = (int64_t)time;
    return TW_STEP_ITEM;
}
