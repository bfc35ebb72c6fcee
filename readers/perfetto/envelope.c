#include "readers/perfetto/envelope.h"

enum {
    TIMESTAMP = 8,
    SEQUENCE = 10,
    INTERNED = 12,
    FLAGS = 13,
    STATE_CLEARED = 41,
    PREVIOUS_DROPPED = 42,
    DEFLATED_PACKETS = 50,
    CLOCK = 58,
    DEFAULTS = 59,
    TRUSTED_PID = 79,
    FIRST_ON_SEQUENCE = 87,
    MACHINE = 98,
    ZSTD_PACKETS = 133,
};

static inline void take_number(struct tw_envelope *packet, const struct tw_wire *field)
{
    switch (field->number) {
    case TIMESTAMP:
        packet->timestamp = field->value;
        packet->has_time = true;
        break;
    case SEQUENCE:
        packet->sequence = field->value;
        break;
    case FLAGS:
        packet->flags |= field->value;
        break;
    case STATE_CLEARED:
        packet->flags |= field->value ? TW_STATE_CLEARED : 0;
        break;
    case PREVIOUS_DROPPED:
        packet->follows_loss = field->value;
        break;
    case CLOCK:
        packet->clock = field->value;
        break;
    case FIRST_ON_SEQUENCE:
        packet->is_first = field->value;
        break;
    case TRUSTED_PID:
        packet->trusted_pid = (int32_t)field->value;
        break;
    case MACHINE:
        packet->machine = field->value;
        break;
    default:
        break;
    }
}

void tw_open_envelope(struct tw_envelope *packet, struct tw_str bytes)
{
    static const struct tw_envelope empty; /* Copying it is faster than the compiler's zeroing. */

    *packet = empty;
    for (struct tw_wire field = tw_wire_of(bytes, &packet->is_malformed); tw_wire_next(&field);) {
        uint32_t kind = field.number < TW_PACKET_KINDS ? field.number : 0;

        if (TW_UNLIKELY(kind == DEFLATED_PACKETS || kind == ZSTD_PACKETS) &&
            !packet->compressed.data) {
            packet->compressed = field.bytes;
            packet->is_zstd = kind == ZSTD_PACKETS;
        }
        if (field.type != TW_WIRE_BYTES) {
            take_number(packet, &field);
        } else if (kind == TW_PACKET_SNAPSHOT) {
            packet->snapshot = field.bytes;
        } else if (kind == INTERNED) {
            packet->interned = field.bytes;
        } else if (kind == DEFAULTS) {
            packet->defaults = field.bytes;
        } else if (!packet->kind) {
            packet->kind = kind;
            packet->data = field.bytes;
        }
    }
}
