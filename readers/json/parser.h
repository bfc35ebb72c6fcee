/* What the parts of the event parser share while they work on one chunk. */
#pragma once

#include "base/event/batch.h"
#include "readers/json/numbers.h"
#include "readers/json/record.h"

enum { TW_KNOWN_LAYOUTS = 64, TW_SLOT_ARGS = 2 };

/* Which fields of an event are in its slots. */
struct tw_json_layout {
    char phase;
    bool has_category, has_duration;
    size_t arg_count;
    struct tw_str arg_keys[TW_SLOT_ARGS];
    tw_name name;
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
    struct tw_json_layout layouts[TW_KNOWN_LAYOUTS]; /* A cache. */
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
