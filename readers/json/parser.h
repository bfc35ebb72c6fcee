/* What the parts of the event parser share while they work on one chunk. */
#pragma once

#include "base/event/layouts.h"
#include "readers/json/numbers.h"
#include "readers/json/record.h"

enum { TW_LOGGED_FIELDS = 26 };

/* How a member of the record became a field. */
struct tw_json_field {
    const struct tw_token *key; /* NULL if it is `dur`. */
    const struct tw_token *value;
    bool is_arg;
    bool is_added;
    unsigned
        slot; /* Otherwise its TW_NAME_SLOT() or TW_NUMBER_SLOT(); 0 if the layout spells it. */
};

struct tw_json_parser {
    struct tw_batch *batch;
    struct tw_record record;
    uint64_t offset;            /* Of the record in the source. */
    struct tw_buffer key, text; /* Scratch. */
    bool has_time;              /* Whether any record so far had one; the latest is `ts_ns`. */
    int64_t ts_ns;
    struct tw_fine_time start; /* Of the record, if it has a time. */
    struct {
        struct tw_str spelling;
        tw_name name;
        bool may_be_gpu, is_label;
    } category;         /* The latest, which the next event mostly repeats. */
    uint64_t named_gpu; /* The last whose process was given a name, plus one. */
    /* The first of the record's fields, without `ph` and `cat`, for the fast path to learn from. */
    struct tw_json_field fields[TW_LOGGED_FIELDS];
    size_t field_count; /* Of all. */
    bool adds_category; /* It is in no slot. */
    struct tw_layouts layouts;
};

static inline void tw_json_warn(struct tw_json_parser *parser, enum tw_warning_kind kind)
{
    tw_notes_warn(&parser->batch->notes, kind, 1, TW_BYTE(parser->offset));
}

static inline tw_name tw_json_intern(struct tw_json_parser *parser, const struct tw_token *token)
{
    return tw_batch_intern(parser->batch, tw_token_text(token, &parser->text));
}

/* A member of the record that has no place of its own there. */
static inline const struct tw_token *tw_json_other(const struct tw_json_parser *parser,
                                                   const char *key)
{
    return tw_members_find(&parser->record.others, tw_str_of(key));
}

static inline const struct tw_token *tw_json_arg(const struct tw_json_parser *parser,
                                                 const char *key)
{
    return tw_members_find(&parser->record.args, tw_str_of(key));
}
