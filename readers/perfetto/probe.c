#include "readers/perfetto/probe.h"

#include "readers/perfetto/envelope.h"
#include "readers/perfetto/packets.h"

#define BIT(number) (UINT64_C(1) << (number))

enum { ENOUGH_PACKETS = 2, TIMESTAMP = 8, SEQUENCE = 10, FIRST_RARE_NUMBER = 33 };

/* Which fields of a message are numbers, and which are bytes. */
struct shape {
    uint64_t numbers, bytes;
    uint64_t timed_or_numbered; /* Those that are messages with a number in field 1. */
};

static const struct shape packet_shape = {
    BIT(3) | BIT(TIMESTAMP) | BIT(SEQUENCE) | BIT(13) | BIT(41) | BIT(42) | BIT(58),
    BIT(1) | BIT(2) | BIT(4) | BIT(5) | BIT(6) | BIT(7) | BIT(9) | BIT(11) | BIT(12),
};

/* The kinds of packet with low field numbers. Any other protobuf schema uses those numbers too, so
 * their contents are checked. */
static const struct shape data_shapes[] = {
    [TW_PACKET_FTRACE] = { BIT(1) | BIT(3) | BIT(5), BIT(2) | BIT(4), BIT(2) },
    [TW_PACKET_PROCESS_TREE] = { BIT(3), BIT(1) | BIT(2), BIT(1) | BIT(2) },
    [TW_PACKET_SNAPSHOT] = { BIT(2), BIT(1), BIT(1) },
    [TW_PACKET_TRACK_EVENT] = { BIT(1) | BIT(9) | BIT(10) | BIT(11), BIT(4) | BIT(6) | BIT(23) },
};

struct evidence {
    bool is_cut; /* The packet goes on after the bytes at hand. */
    bool is_for, is_against;
};

/* As tw_wire_next(), but it gives what there is of a field that is cut. */
static bool next_field(struct tw_wire *field, struct evidence *evidence)
{
    struct tw_decoder again = field->in;

    if (tw_wire_next(field))
        return true;
    if (!evidence->is_cut || !tw_decoder_left(&again) || field->type != TW_WIRE_BYTES)
        return false;
    tw_decode_varint(&again);
    tw_decode_varint(&again);
    field->bytes = tw_decode_bytes(&again, tw_decoder_left(&again));
    return true;
}

static uint64_t bit_of(const struct tw_wire *field)
{
    return field->number < 64 ? BIT(field->number) : 0;
}

static bool misfits(const struct tw_wire *field, const struct shape *shape)
{
    return (field->type != TW_WIRE_VARINT && shape->numbers & bit_of(field)) ||
           (field->type != TW_WIRE_BYTES && shape->bytes & bit_of(field));
}

static void weigh_data(const struct tw_wire *data, struct evidence *evidence)
{
    enum { COMPACT_SCHED = 4, EVENT_TYPE = 9 };
    const struct shape *shape = &data_shapes[data->number];
    bool malformed = false;

    for (struct tw_wire field = tw_wire_of(data->bytes, &malformed);
         next_field(&field, evidence);) {
        struct tw_wire first = tw_wire_of(field.bytes, &malformed);

        evidence->is_against |= misfits(&field, shape);
        if (shape->timed_or_numbered & bit_of(&field) && tw_wire_find(&first, 1))
            *(first.type == TW_WIRE_VARINT ? &evidence->is_for : &evidence->is_against) = true;
        evidence->is_for |= (data->number == TW_PACKET_FTRACE && field.number == COMPACT_SCHED) ||
                            (data->number == TW_PACKET_TRACK_EVENT && field.number == EVENT_TYPE);
    }
}

static void weigh_packet(struct tw_str bytes, struct evidence *evidence)
{
    bool malformed = false;
    uint64_t seen = 0;

    for (struct tw_wire field = tw_wire_of(bytes, &malformed); next_field(&field, evidence);) {
        bool is_common = field.number < FIRST_RARE_NUMBER;

        /* A real packet has no low field number outside `packet_shape`, and repeats none of its
         * messages. */
        evidence->is_against |=
            misfits(&field, &packet_shape) || seen & packet_shape.bytes & bit_of(&field) ||
            (is_common && !((packet_shape.numbers | packet_shape.bytes) & bit_of(&field)));
        evidence->is_for |= !is_common && field.type == TW_WIRE_BYTES;
        seen |= bit_of(&field);
        if (field.number < TW_ARRAY_LEN(data_shapes))
            weigh_data(&field, evidence);
    }
    evidence->is_for |= seen & packet_shape.bytes && seen & (BIT(TIMESTAMP) | BIT(SEQUENCE));
    evidence->is_against |= malformed && !evidence->is_cut;
}

static bool looks_like_text(struct tw_str head)
{
    for (size_t i = 0; i < TW_MIN(head.size, 256); i++) {
        uint8_t byte = (uint8_t)head.data[i];

        if (byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t')
            return false;
    }
    return true;
}

bool tw_perfetto_probe(struct tw_str head)
{
    struct tw_decoder in = tw_decoder_of(head);
    struct evidence evidence = { .is_against = looks_like_text(head) };
    size_t count = 0;

    while (!evidence.is_against && tw_decoder_left(&in) &&
           (count < ENOUGH_PACKETS || !evidence.is_for)) {
        if (tw_decode_byte(&in) != TW_PACKET_TAG)
            return false;
        uint64_t size = tw_decode_varint(&in);

        evidence.is_cut = size > tw_decoder_left(&in);
        if (evidence.is_cut && !count && (size > TW_MAX_PACKET_BYTES || head.size < TW_PROBE_BYTES))
            return false;
        weigh_packet(tw_decode_bytes(&in, TW_MIN(size, tw_decoder_left(&in))), &evidence);
        count += size > 0;
    }
    return evidence.is_for && !evidence.is_against;
}
