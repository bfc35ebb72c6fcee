/* Walks OTLP's TracesData, or the ExportTraceServiceRequest that has the same fields:
 *
 *   TracesData     1: ResourceSpans...
 *   ResourceSpans  1: Resource, 2: ScopeSpans... (once 1000)
 *   ScopeSpans     1: InstrumentationScope, 2: Span...
 *
 * Protobuf has no marks to find again, so damage to this nesting ends the file. */
#include "readers/common/protobuf.h"
#include "readers/spans/parts.h"

enum role { DATA, RESOURCE, SCOPE };
enum { CONTEXT_FIELD = 1, LIST_FIELD = 2, OLD_LIST_FIELD = 1000 };
enum { LONGEST_HEAD_BYTES = 2 * TW_VARINT_MAX_BYTES };

#define MAX_MESSAGE_BYTES (UINT64_C(1) << 48)

static void stop(struct tw_splitter *splitter, bool is_cut)
{
    tw_notes_warn(splitter->notes, is_cut ? TW_WARN_CUT_SHORT : TW_WARN_DAMAGED_SPANS, 1,
                  TW_BYTE(tw_splitter_offset(splitter)));
    splitter->has_ended = true;
}

static void enter(struct tw_splitter *splitter, enum role role, uint64_t size)
{
    splitter->levels[splitter->depth++] =
        (struct tw_part_level){ role, .end = tw_splitter_offset(splitter) + size };
}

static void begin_message(struct tw_splitter *splitter)
{
    struct tw_str ahead = tw_splitter_ahead(splitter);
    struct tw_decoder in = tw_decoder_of(ahead);
    uint64_t size = MAX_MESSAGE_BYTES;

    if (splitter->framing == TW_FRAMING_BIG_ENDIAN)
        size = __builtin_bswap32((uint32_t)tw_wire_fixed(&in, 4));
    else if (splitter->framing == TW_FRAMING_VARINT)
        size = tw_decode_varint(&in);
    if (in.failed || size > MAX_MESSAGE_BYTES) {
        stop(splitter, ahead.size < TW_VARINT_MAX_BYTES);
        return;
    }
    splitter->at += ahead.size - tw_decoder_left(&in);
    enter(splitter, DATA, size);
}

static bool pass(struct tw_splitter *splitter, uint64_t size, struct tw_error *err)
{
    while (size && !splitter->has_ended) {
        if (!tw_splitter_fill(splitter, 1, err))
            return false;
        size_t passed = TW_MIN(size, tw_splitter_ahead(splitter).size);

        if (!passed)
            stop(splitter, true);
        splitter->at += passed;
        size -= passed;
    }
    return true;
}

static bool take_part(struct tw_splitter *splitter, enum tw_part_kind kind, uint64_t size,
                      struct tw_part *part, struct tw_error *err)
{
    uint64_t offset = tw_splitter_offset(splitter);

    if (size > TW_MAX_PART_BYTES) {
        tw_notes_warn(splitter->notes, TW_WARN_OVERSIZED_EVENT, 1, TW_BYTE(offset));
        return pass(splitter, size, err);
    }
    if (!tw_splitter_fill(splitter, size, err))
        return false;
    struct tw_str ahead = tw_splitter_ahead(splitter);

    if (ahead.size >= size)
        *part = (struct tw_part){ kind, { ahead.data, size }, offset };
    return pass(splitter, size, err);
}

static bool read_field(struct tw_splitter *splitter, struct tw_part_level level,
                       struct tw_part *part, struct tw_error *err)
{
    struct tw_str ahead = tw_splitter_ahead(splitter);
    struct tw_decoder in = tw_decoder_of(ahead);
    uint64_t tag = tw_decode_varint(&in);
    uint64_t number = tag >> 3;
    unsigned type = tag & 7;
    bool is_fixed = type == TW_WIRE_64 || type == TW_WIRE_32;
    uint64_t value =
        is_fixed ? tw_wire_fixed(&in, type == TW_WIRE_64 ? 8 : 4) : tw_decode_varint(&in);
    uint64_t size = type == TW_WIRE_BYTES ? value : 0;
    size_t head_bytes = ahead.size - tw_decoder_left(&in);
    uint64_t room = level.end - tw_splitter_offset(splitter);

    if (in.failed || !number || !(is_fixed || type == TW_WIRE_VARINT || type == TW_WIRE_BYTES) ||
        head_bytes > room || size > room - head_bytes || (level.role == DATA && number != 1)) {
        stop(splitter, in.failed && ahead.size < LONGEST_HEAD_BYTES);
        return true;
    }
    splitter->at += head_bytes;
    if (type != TW_WIRE_BYTES)
        return true;
    if (level.role == DATA ||
        (level.role == RESOURCE && (number == LIST_FIELD || number == OLD_LIST_FIELD))) {
        enter(splitter, level.role + 1, size);
        return true;
    }
    if (number == CONTEXT_FIELD)
        return take_part(splitter, level.role == SCOPE ? TW_PART_SCOPE : TW_PART_CONTEXT, size,
                         part, err);
    return number == LIST_FIELD ? take_part(splitter, TW_PART_SPAN, size, part, err)
                                : pass(splitter, size, err);
}

enum tw_step tw_split_protobuf(struct tw_splitter *splitter, struct tw_part *part,
                               struct tw_error *err)
{
    *part = (struct tw_part){ .bytes = TW_STR_INIT("") };
    while (!part->kind && !splitter->has_ended) {
        if (!tw_splitter_fill(splitter, LONGEST_HEAD_BYTES, err))
            return TW_STEP_FAILED;
        const struct tw_part_level *level =
            splitter->depth ? &splitter->levels[splitter->depth - 1] : NULL;
        bool may_end = !level || (level->role == DATA && splitter->framing == TW_FRAMING_NONE);

        if (level && level->end == tw_splitter_offset(splitter)) {
            splitter->depth--;
            if (level->role != DATA)
                part->kind = level->role == SCOPE ? TW_PART_SCOPE : TW_PART_GROUP_END;
        } else if (may_end && !tw_splitter_ahead(splitter).size) {
            splitter->has_ended = true;
        } else if (!level) {
            begin_message(splitter);
        } else if (!read_field(splitter, *level, part, err)) {
            return TW_STEP_FAILED;
        }
    }
    return part->kind ? TW_STEP_ITEM : TW_STEP_END;
}
