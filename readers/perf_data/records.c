#include "readers/perf_data/records.h"

#include <unistd.h>

#include "readers/common/input/input.h"

enum { PIECE_BYTES = 1 << 18, MAX_TRACING_DATA_BYTES = 64 << 20 };

enum framing { WHOLE, INCOMPLETE, DAMAGED };

void tw_pd_records_free(struct tw_pd_records *records)
{
    tw_buffer_free(&records->file.bytes);
    tw_buffer_free(&records->unpacked.bytes);
    ZSTD_freeDStream(records->zstd);
}

static struct tw_str unused(const struct tw_pd_window *window)
{
    return tw_str_skip(tw_buffer_str(&window->bytes), window->at);
}

/* Drops what is used up, and makes room after the rest. NULL if memory ran out. */
static uint8_t *slide(struct tw_pd_window *window, size_t room)
{
    struct tw_str rest = unused(window);

    if (rest.size)
        memmove(window->bytes.data, rest.data, rest.size);
    window->bytes.size = rest.size;
    window->at = 0;
    return tw_buffer_room(&window->bytes, room);
}

static enum framing take_record(struct tw_pd_window *window, bool big_endian,
                                struct tw_pd_record *record)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(unused(window), big_endian);

    record->type = tw_pd_u32(&in);
    record->misc = (uint16_t)tw_pd_number(&in, 2);
    size_t size = tw_pd_number(&in, 2);

    if (in.in.failed)
        return INCOMPLETE;
    if (size < TW_PD_RECORD_HEADER_BYTES || !record->type || record->type >= TW_PD_TYPE_LIMIT)
        return DAMAGED;
    record->body = tw_pd_bytes(&in, size - TW_PD_RECORD_HEADER_BYTES);
    if (in.in.failed)
        return INCOMPLETE;
    window->at += size;
    return WHOLE;
}

/* Reads on until the window holds `wanted` bytes, or all that are left. */
static bool fill(struct tw_pd_records *records, size_t wanted, struct tw_error *err)
{
    size_t held = unused(&records->file).size;
    uint64_t from = records->offset + held;

    if (held >= wanted || from >= records->header->data_end)
        return true;
    size_t size = TW_MIN(TW_MAX(wanted, PIECE_BYTES), records->header->data_end - from);
    uint8_t *room = slide(&records->file, size);

    if (!room)
        return tw_fail_memory(err);
    ssize_t got = pread(records->fd, room, size, (off_t)from);

    if (got < 0)
        return tw_fail_errno(err, TW_ERR_IO, "reading failed");
    records->file.bytes.size += (size_t)got;
    return true;
}

static enum tw_step stop(struct tw_notes *notes, enum framing framing, uint64_t offset)
{
    if (framing == DAMAGED)
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(offset),
                           "there is no record here, and all that follows was left out");
    else
        tw_notes_warn_with(notes, TW_WARN_CUT_SHORT, 1, TW_BYTE(offset),
                           "the data ends inside a record");
    return TW_STEP_END;
}

/* Two kinds of record are followed by bytes that their size leaves out. Those of the tracing data
 * become the record's body, and those of a hardware trace are passed over. */
static enum tw_step take_payload(struct tw_pd_records *records, struct tw_pd_record *record,
                                 struct tw_notes *notes, struct tw_error *err)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(record->body, records->header->big_endian);
    bool is_wanted = record->type == TW_PD_TRACING_DATA;
    uint64_t size = tw_pd_number(&in, is_wanted ? 4 : 8);

    if (is_wanted && size > MAX_TRACING_DATA_BYTES)
        return stop(notes, DAMAGED, record->offset);
    if (size > records->header->data_end - records->offset)
        return stop(notes, INCOMPLETE, record->offset);
    if (is_wanted && !fill(records, size, err))
        return TW_STEP_FAILED;
    record->body = unused(&records->file);
    record->body.size = TW_MIN(record->body.size, size);
    records->file.at += record->body.size;
    records->offset += size;
    return TW_STEP_ITEM;
}

static enum tw_step next_in_file(struct tw_pd_records *records, struct tw_pd_record *record,
                                 struct tw_notes *notes, struct tw_error *err)
{
    if (records->offset >= records->header->data_end)
        return unused(&records->unpacked).size ? stop(notes, INCOMPLETE, records->packed_offset)
                                               : TW_STEP_END;
    if (!fill(records, UINT16_MAX, err))
        return TW_STEP_FAILED;
    enum framing framing = take_record(&records->file, records->header->big_endian, record);

    if (framing != WHOLE)
        return stop(notes, framing, records->offset);
    record->offset = records->offset;
    records->offset += TW_PD_RECORD_HEADER_BYTES + record->body.size;
    if (record->type == TW_PD_TRACING_DATA || record->type == TW_PD_AUXTRACE)
        return take_payload(records, record, notes, err);
    return TW_STEP_ITEM;
}

static enum tw_step unpack(struct tw_pd_records *records, struct tw_notes *notes,
                           struct tw_error *err)
{
    ZSTD_outBuffer out = { slide(&records->unpacked, PIECE_BYTES), PIECE_BYTES };

    if (!records->zstd)
        records->zstd = ZSTD_createDStream();
    if (!out.dst || !records->zstd) {
        tw_fail_memory(err);
        return TW_STEP_FAILED;
    }
    size_t result = ZSTD_decompressStream(records->zstd, &out, &records->packed);

    records->unpacked.bytes.size += out.pos;
    records->unpacked_bytes += out.pos;
    records->may_unpack_more = records->packed.pos < records->packed.size || out.pos == out.size;
    if (ZSTD_isError(result))
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(records->packed_offset),
                           "the compressed records from here on were left out: %s",
                           ZSTD_getErrorName(result));
    else if (records->unpacked_bytes > TW_INPUT_FREE_BYTES &&
             records->unpacked_bytes / TW_INPUT_MAX_RATIO > records->header->data_end)
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(records->packed_offset),
                           "it expands to over %d times its size, and the rest was left out",
                           TW_INPUT_MAX_RATIO);
    else
        return TW_STEP_ITEM;
    return TW_STEP_END;
}

/* All compressed records form one zstd stream, and a record in it may span two of them. */
enum tw_step tw_pd_records_next(struct tw_pd_records *records, struct tw_pd_record *record,
                                struct tw_notes *notes, struct tw_error *err)
{
    bool big_endian = records->header->big_endian;
    enum tw_step step = TW_STEP_ITEM;

    while (step == TW_STEP_ITEM) {
        enum framing framing = take_record(&records->unpacked, big_endian, record);

        record->offset = records->packed_offset;
        if (framing != INCOMPLETE)
            return framing == WHOLE ? TW_STEP_ITEM : stop(notes, framing, record->offset);
        if (records->may_unpack_more) {
            step = unpack(records, notes, err);
            continue;
        }
        step = next_in_file(records, record, notes, err);
        if (step != TW_STEP_ITEM ||
            (record->type != TW_PD_COMPRESSED && record->type != TW_PD_COMPRESSED2))
            break;
        struct tw_pd_cursor in = tw_pd_cursor_of(record->body, big_endian);
        struct tw_str packed =
            record->type == TW_PD_COMPRESSED ? record->body : tw_pd_bytes(&in, tw_pd_u64(&in));

        if (in.in.failed)
            return stop(notes, DAMAGED, record->offset);
        records->packed = (ZSTD_inBuffer){ packed.data, packed.size };
        records->packed_offset = record->offset;
        records->may_unpack_more = packed.size;
    }
    return step;
}
