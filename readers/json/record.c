#include "readers/json/record.h"

void tw_record_free(struct tw_record *record)
{
    free(record->args.items);
    free(record->others.items);
}

/* The padding makes it safe to compare past the end. */
static inline bool take_literal(struct tw_scanner *scanner, struct tw_str literal)
{
    if (memcmp(scanner->at, literal.data, literal.size) != 0)
        return false;
    scanner->at += literal.size;
    return true;
}

#define TAKE_KEY(scanner, key) take_literal(scanner, TW_STR("\"" key "\""))

/* Takes the name of a member that has its own place in the record. Otherwise gives NULL. */
static inline struct tw_token *take_usual_key(struct tw_record *record, struct tw_scanner *scanner)
{
    if (TAKE_KEY(scanner, "ph"))
        return &record->ph;
    if (TAKE_KEY(scanner, "ts"))
        return &record->ts;
    if (TAKE_KEY(scanner, "pid"))
        return &record->pid;
    if (TAKE_KEY(scanner, "tid"))
        return &record->tid;
    if (TAKE_KEY(scanner, "name"))
        return &record->name;
    if (TAKE_KEY(scanner, "cat"))
        return &record->cat;
    return TAKE_KEY(scanner, "dur") ? &record->dur : NULL;
}

/* The phase as nearly all write it, with no search for the string's end. */
static inline bool take_letter_phase(struct tw_record *record, struct tw_scanner *scanner)
{
    const struct tw_str lead = TW_STR("\"ph\":\"");
    const char *letter = scanner->at + lead.size;

    if (memcmp(scanner->at, lead.data, lead.size) != 0 || letter[1] != '"' || letter[0] == '"' ||
        letter[0] == '\\')
        return false;
    record->ph = (struct tw_token){ { letter, 1 }, TW_TOKEN_STRING };
    scanner->at = letter + 2;
    return true;
}

/* Where the next member goes: a new place in `members`, or else `spare`. */
static inline struct tw_member *next_place(struct tw_record *record, tw_members *members,
                                           struct tw_member *spare)
{
    if (TW_UNLIKELY(members->count == TW_MAX_MEMBERS))
        record->too_many_members = true;
    else if (tw_array_reserve(members, members->count + 1))
        return &members->items[members->count++];
    else
        record->out_of_memory = true;
    return spare;
}

static inline bool scan_args(struct tw_record *record, struct tw_scanner *scanner)
{
    struct tw_member spare;

    while (tw_scan_next(scanner) != '}') {
        if (!tw_scan_member(scanner, next_place(record, &record->args, &spare)))
            return false;
    }
    scanner->at++;
    return true;
}

static inline bool scan_member(struct tw_record *record, struct tw_scanner *scanner)
{
    if (take_letter_phase(record, scanner))
        return true;
    struct tw_token *value = take_usual_key(record, scanner);
    struct tw_token key = { TW_STR_INIT("args"), TW_TOKEN_STRING };
    bool is_args = !value && TAKE_KEY(scanner, "args");
    struct tw_member spare;

    if (!(value || is_args ? tw_scan_char(scanner, ':') : tw_scan_key(scanner, &key)))
        return false;
    if (is_args && tw_scan_char(scanner, '{'))
        return scan_args(record, scanner);
    if (!value) {
        struct tw_member *other = next_place(record, &record->others, &spare);

        other->key = key;
        value = &other->value;
    }
    return tw_scan_value(scanner, value);
}

bool tw_record_scan(struct tw_record *record, struct tw_scanner *scanner)
{
    struct tw_scanner local = *scanner; /* So that it can live in registers. */
    bool sound = tw_scan_char(&local, '{');

    record->ph.type = record->name.type = record->cat.type = record->pid.type = TW_TOKEN_ABSENT;
    record->tid.type = record->ts.type = record->dur.type = TW_TOKEN_ABSENT;
    record->args.count = record->others.count = 0;
    record->too_many_members = false;
    while (sound && tw_scan_next(&local) != '}')
        sound = scan_member(record, &local) && tw_scan_member_end(&local);
    scanner->at = local.at + sound;
    return sound;
}

const struct tw_token *tw_members_find(const tw_members *members, struct tw_str key)
{
    static const struct tw_token absent = { TW_STR_INIT(""), TW_TOKEN_ABSENT };

    for (size_t i = 0; i < members->count; i++) {
        if (tw_str_equal(members->items[i].key.text, key))
            return &members->items[i].value;
    }
    return &absent;
}

/* An object with members, which is neither a member's value nor the first of an inner array. */
static bool may_open_event(struct tw_str text, const char *brace)
{
    const char *before = brace;
    const char *after = brace + 1;

    while (before > text.data && tw_is_json_space(before[-1]))
        before--;
    while (tw_is_json_space(*after))
        after++;
    return *after == '"' && (before == text.data || (before[-1] != ':' && before[-1] != '['));
}

const char *tw_record_guess_start(struct tw_str text)
{
    struct tw_str rest = text;

    for (const char *phase; (phase = tw_str_find(rest, TW_STR("\"ph\"")));) {
        for (const char *brace = phase;
             (brace = memrchr(rest.data, '{', (size_t)(brace - rest.data)));) {
            if (may_open_event(text, brace))
                return brace;
        }
        rest = tw_str_between(phase + 1, tw_str_end(text));
    }
    return NULL;
}
