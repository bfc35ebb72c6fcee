#include "readers/perfetto/packets.h"

#include "readers/perfetto/unpacker.h"

enum { STEP_BYTES = 1 << 18, LOOKED_AHEAD_BYTES = 2 << 20 };

struct tw_packets {
    struct tw_input *input;
    const atomic_bool *cancel;
    struct tw_buffer window; /* Consumed up to `at`. */
    size_t at;
    struct tw_unpacker unpacker;
    uint64_t looked_until; /* The packets before this offset have been shown to it. */
    struct tw_buffer unpacked;
    struct tw_decoder inner; /* What is left of `unpacked`. */
    uint64_t window_end;     /* In the file. */
    uint64_t offset, gaps, unpacked_bytes;
    bool input_ended, inner_is_cut;
};

struct tw_packets *tw_packets_open(const struct tw_source *source, struct tw_error *err)
{
    struct tw_packets *packets = tw_alloc(1, sizeof *packets, err);

    if (!packets)
        return NULL;
    packets->cancel = source->cancel;
    packets->input = tw_input_open(source, err);
    if (packets->input)
        return packets;
    free(packets);
    return NULL;
}

void tw_packets_close(struct tw_packets *packets)
{
    if (!packets)
        return;
    tw_unpacker_free(&packets->unpacker);
    tw_input_close(packets->input);
    tw_buffer_free(&packets->window);
    tw_buffer_free(&packets->unpacked);
    free(packets);
}

/* Fails if `bytes`, made from the file's first `offset`, are more than compression explains. */
static bool check_expansion(uint64_t bytes, uint64_t offset, struct tw_error *err)
{
    return bytes <= TW_INPUT_FREE_BYTES || bytes / TW_INPUT_MAX_RATIO <= offset ||
           tw_fail(err, TW_ERR_LIMIT, "the packets expand to more than %d times their size",
                   TW_INPUT_MAX_RATIO);
}

static struct tw_str unread(const struct tw_packets *packets)
{
    return tw_str_skip(tw_buffer_str(&packets->window), packets->at);
}

TW_RARE static bool refill(struct tw_packets *packets, size_t size, struct tw_error *err)
{
    struct tw_str rest = unread(packets);
    size_t wanted = size - rest.size + STEP_BYTES;

    if (rest.size)
        memmove(packets->window.data, rest.data, rest.size);
    packets->window.size = rest.size;
    packets->at = 0;
    if (!tw_go_on(packets->cancel, err) ||
        !tw_input_read(packets->input, wanted, &packets->window, err))
        return false;
    packets->window_end = tw_input_offset(packets->input);
    packets->input_ended = packets->window.size - rest.size < wanted;
    return true;
}

/* Makes `size` bytes unread, or all that the file has. */
static inline bool fill(struct tw_packets *packets, size_t size, struct tw_error *err)
{
    return unread(packets).size >= size || packets->input_ended || refill(packets, size, err);
}

/* The tracing service ends a packet with these bytes now and then. */
static bool skip_to_marker(struct tw_packets *packets, bool *found, struct tw_error *err)
{
    const struct tw_str marker =
        TW_STR("\x82\x47\x7a\x76\xb2\x8d\x42\xba\x81\xdc\x33\x32\x6d\x57\xa0\x79");

    while (fill(packets, marker.size, err)) {
        struct tw_str rest = unread(packets);
        const char *at = tw_str_find(rest, marker);

        *found = at;
        if (at || packets->input_ended) {
            packets->at += at ? (size_t)(at - rest.data) + marker.size : rest.size;
            return true;
        }
        packets->at += rest.size - (marker.size - 1);
    }
    return false;
}

static bool skip_damage(struct tw_packets *packets, bool passes_end, struct tw_notes *notes,
                        struct tw_error *err)
{
    bool found;

    packets->gaps++;
    if (!skip_to_marker(packets, &found, err))
        return false;
    if (passes_end && !found)
        tw_notes_warn(notes, TW_WARN_CUT_PACKET, 1, TW_BYTE(packets->offset));
    else
        tw_notes_warn(notes, TW_WARN_DAMAGED_FRAMING, 1, TW_BYTE(packets->offset));
    return true;
}

static enum tw_step next_in_file(struct tw_packets *packets, struct tw_str *bytes,
                                 struct tw_notes *notes, struct tw_error *err)
{
    while (fill(packets, 1 + TW_VARINT_MAX_BYTES, err)) {
        struct tw_str rest = unread(packets);
        struct tw_decoder in = tw_decoder_of(rest);

        if (!rest.size) {
            tw_input_warn(packets->input, notes);
            return TW_STEP_END;
        }
        bool has_tag = tw_decode_byte(&in) == TW_PACKET_TAG;
        uint64_t size = tw_decode_varint(&in);
        size_t header = rest.size - tw_decoder_left(&in);
        bool is_packet = has_tag && size <= TW_MAX_PACKET_BYTES;

        packets->offset = packets->window_end - rest.size;
        if (is_packet && !fill(packets, header + size, err))
            break;
        if (is_packet && !in.failed && unread(packets).size >= header + size) {
            *bytes = (struct tw_str){ unread(packets).data + header, size };
            packets->at += header + size;
            return TW_STEP_ITEM;
        }
        if (!skip_damage(packets, is_packet, notes, err))
            break;
    }
    return TW_STEP_FAILED;
}

static void warn_of_compressed(struct tw_packets *packets, struct tw_notes *notes)
{
    packets->gaps++;
    packets->inner_is_cut = false;
    tw_notes_warn(notes, TW_WARN_DAMAGED_COMPRESSED_PACKET, 1, TW_BYTE(packets->offset));
}

/* Shows the unpacker the compressed packets that come next. */
static bool look_ahead(struct tw_packets *packets, struct tw_error *err)
{
    if (unread(packets).size < LOOKED_AHEAD_BYTES / 2 && !fill(packets, LOOKED_AHEAD_BYTES, err))
        return false;
    const uint64_t waiting =
        packets->window_end -
        TW_MAX(packets->looked_until, packets->window_end - unread(packets).size);
    struct tw_decoder in =
        tw_decoder_of(tw_str_skip(unread(packets), unread(packets).size - waiting));

    for (struct tw_envelope next; tw_unpacker_has_room(&packets->unpacker);) {
        const uint64_t offset = packets->window_end - tw_decoder_left(&in);

        if (tw_decode_byte(&in) != TW_PACKET_TAG)
            break;
        tw_open_envelope(&next, tw_decode_sized(&in));
        if (in.failed)
            break;
        tw_unpack_ahead(&packets->unpacker, &next, offset);
        packets->looked_until = packets->window_end - tw_decoder_left(&in);
    }
    return true;
}

static bool unpack(struct tw_packets *packets, const struct tw_envelope *packet,
                   struct tw_error *err)
{
    struct tw_buffer *out = &packets->unpacked;

    packets->inner_is_cut = !tw_unpack_packet(&packets->unpacker, packet, packets->offset, out);
    packets->inner = tw_buffer_decoder(out);
    packets->unpacked_bytes += out->size;
    return tw_buffer_check(out, err) && tw_go_on(packets->cancel, err) &&
           check_expansion(packets->unpacked_bytes, packets->offset + packet->compressed.size,
                           err) &&
           look_ahead(packets, err);
}

static bool next_unpacked(struct tw_packets *packets, struct tw_str *bytes, struct tw_notes *notes)
{
    if (packets->inner.at == packets->inner.end && !packets->inner_is_cut)
        return false;
    if (tw_decode_byte(&packets->inner) != TW_PACKET_TAG)
        tw_decoder_fail(&packets->inner);
    *bytes = tw_decode_sized(&packets->inner);
    if (packets->inner.failed)
        warn_of_compressed(packets, notes);
    return !packets->inner.failed;
}

enum tw_step tw_packets_next(struct tw_packets *packets, struct tw_packet *packet,
                             struct tw_notes *notes, struct tw_error *err)
{
    for (;;) {
        bool is_inner = next_unpacked(packets, &packet->bytes, notes);
        enum tw_step step =
            is_inner ? TW_STEP_ITEM : next_in_file(packets, &packet->bytes, notes, err);

        if (step != TW_STEP_ITEM)
            return step;
        tw_open_envelope(&packet->envelope, packet->bytes);
        if (is_inner || !packet->envelope.compressed.data)
            break;
        if (!unpack(packets, &packet->envelope, err))
            return TW_STEP_FAILED;
    }
    packet->offset = packets->offset;
    packet->gaps = packets->gaps;
    return TW_STEP_ITEM;
}
