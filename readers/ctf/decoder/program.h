/* Scopes, compiled to the steps that decode them. A program gives the values of the members that
 * were asked for. Of all else it reads only lengths, selectors and fields with roles.
 *
 * Fields of fixed sizes that follow each other form a block. One step checks its bounds and passes
 * it, and the next ones load what is wanted of it from known offsets. */
#pragma once

#include "readers/ctf/decoder/field.h"

enum tw_ctf_operation {
    TW_CTF_BLOCK,
    /* Within the last block. The numbers are plain integers, and the text is UTF-8. */
    TW_CTF_LOAD_KEPT, /* For its slot and roles. */
    TW_CTF_LOAD_NUMBER,
    TW_CTF_LOAD_TEXT,
    /* At the cursor. */
    TW_CTF_SKIP_ARRAY, /* Of fixed elements. */
    TW_CTF_SKIP_TEXT,
    TW_CTF_READ_KEPT,
    TW_CTF_MARK_UUID,
    TW_CTF_REPEAT, /* The one branch, for each element. */
    TW_CTF_CHOOSE, /* A branch for each option. */
    TW_CTF_GIVE_NUMBER,
    TW_CTF_GIVE_TEXT, /* In UTF-8. */
    TW_CTF_GIVE_OTHER,
};

struct tw_ctf_step {
    enum tw_ctf_operation operation;
    uint32_t align_mask; /* Applied first, except by a load. */
    const struct tw_ctf_field *field;
    uint64_t bits; /* A block's size, or a load's offset in its block; otherwise 0. */
    union {
        const struct tw_ctf_program *branches;
        size_t output; /* Its place among the decoder's values. */
    };
};

struct tw_ctf_program {
    const struct tw_ctf_step *steps;
    size_t count;
    uint64_t cost; /* That of its fields. */
};

/* A member of a scope whose value is wanted. */
struct tw_ctf_output {
    const struct tw_ctf_field *field;
    size_t place;
    bool is_numeric; /* An enumeration gives its number, and not its label. */
};

/* `roots` are scopes that follow each other; any may be NULL. `outputs` are in the order of their
 * fields, and end with one that has none. */
TW_NODISCARD bool tw_ctf_compile(struct tw_ctf_program *program, struct tw_ctf_field *const *roots,
                                 size_t root_count, const struct tw_ctf_output *outputs,
                                 struct tw_ctf_arena *arena, struct tw_error *err);

/* The type of the values that an output gives; TW_FIELD_JSON also where that may vary. */
enum tw_field_type tw_ctf_output_type(const struct tw_ctf_output *output);
