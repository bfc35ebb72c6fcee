#include "readers/common/protobuf.h"

void tw_message_read(struct tw_message *message, struct tw_str bytes, bool *malformed)
{
    struct tw_wire field = tw_wire_of(bytes, malformed);
    uint64_t present = 0, repeated = 0;

    for (const uint8_t *from = field.in.at; tw_wire_next(&field); from = field.in.at) {
        size_t at = field.number < TW_ARRAY_LEN(message->fields) ? field.number : 0;
        bool is_bytes = field.type == TW_WIRE_BYTES;

        repeated |= present & UINT64_C(1) << at;
        present |= UINT64_C(1) << at;
        message->fields[at] =
            (struct tw_wire_value){ is_bytes ? field.bytes.data : NULL,
                                    is_bytes ? field.bytes.size : field.value, from, field.in.at };
    }
    message->repeated = repeated;
    message->whole = bytes;
    message->malformed = malformed;
    message->present = present;
}

bool tw_wire_is_message(struct tw_str bytes)
{
    bool malformed = false;

    for (struct tw_wire field = tw_wire_of(bytes, &malformed); tw_wire_next(&field);) {
    }
    return !malformed;
}
