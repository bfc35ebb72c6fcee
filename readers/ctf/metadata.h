/* What must be known of a trace's `metadata` file before libbabeltrace2 may see it. */
#pragma once

#include "base/buffer.h"

#define TW_CTF_MAX_METADATA_BYTES TW_MIB(64)

/* The library decodes an array of characters one by one, which for thread names is half of its
 * work. So LTTng's short ones are declared to it as structures of little-endian words, whose
 * members have this name and a number. */
#define TW_CTF_PACKED_TEXT "tracewell_text_"
enum { TW_CTF_MAX_PACKED_BYTES = 64 };

struct tw_ctf_metadata {
    struct tw_buffer text; /* Without packets around it. */
    bool is_version_2;
    bool lost_epoch;     /* A clock's offset_s was out of range, and is 0 in `text`. */
    bool is_cut;         /* Then `text` ends with the last whole declaration. */
    size_t intact_bytes; /* Of the file. */
    char uuid[37];       /* The chunks of a rotated trace share it. May be empty. */
    /* Where the 64-bit content size and packet size lie in each packet; 0 unless its header is
     * exactly LTTng's. */
    unsigned sizes_at;
};

/* Whether a file that begins so is CTF metadata of any version. */
bool tw_ctf_is_metadata(struct tw_str head);
bool tw_ctf_is_version_2(struct tw_str head);

/* The caller frees `text`, which tells if memory ran out. */
struct tw_ctf_metadata tw_ctf_metadata_parse(struct tw_str file);
