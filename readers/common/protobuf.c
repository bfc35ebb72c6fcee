#include "readers/common/protobuf.h"

void tw_message_read(struct tw_message *message, struct tw_str bytes, bool *malformed)
{
    uint64_t present = 0;

    for (struct tw_wire field = tw_wire_of(bytes, malformed); tw_wire_next(&field);) {
        size_t at = field.number < TW_ARRAY_LEN(message->fields) ? field.number : 0;
        bool is_bytes = field.type == TW_WIRE_BYTES;

        present |= UINT64_C(1) << at;
        message->fields[at] = (struct tw_wire_value){ is_bytes ? field.bytes.data : NULL,
                                                      is_bytes ? field.bytes.size : field.value };
    }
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
