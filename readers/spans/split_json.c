/* Walks the objects and arrays around the spans, in any number of documents. Each has a role, and a
 * table tells which members of it to enter, to give as a part, or to pass over. */
#include "base/text/json_scanner.h"
#include "readers/spans/parts.h"

/* Damage that has cost this much searching ends the file. */
#define MAX_WASTED_BYTES TW_MIB(512)

/* An array has the role of its elements. */
enum role { DOCUMENT, RESOURCE, SCOPE, TRACE, SPAN, SIGNAL, IGNORED };

struct rule {
    enum role within;
    const char *key;
    enum role role;
    enum tw_part_kind part; /* If set, the value is this part. */
};

static const struct rule rules[] = {
    { DOCUMENT, "resourceSpans", RESOURCE },
    { DOCUMENT, "resource_spans", RESOURCE },
    { DOCUMENT, "batches", RESOURCE }, /* These two are Tempo's. */
    { DOCUMENT, "trace", DOCUMENT },
    { DOCUMENT, "result", DOCUMENT }, /* Jaeger's API of version 3. */
    { DOCUMENT, "resourceLogs", SIGNAL },
    { DOCUMENT, "resource_logs", SIGNAL },
    { DOCUMENT, "resourceMetrics", SIGNAL },
    { DOCUMENT, "resource_metrics", SIGNAL },
    { RESOURCE, "resource", .part = TW_PART_CONTEXT },
    { RESOURCE, "scopeSpans", SCOPE },
    { RESOURCE, "scope_spans", SCOPE },
    { RESOURCE, "instrumentationLibrarySpans", SCOPE },
    { RESOURCE, "instrumentation_library_spans", SCOPE },
    { SCOPE, "scope", .part = TW_PART_SCOPE },
    { SCOPE, "instrumentationLibrary", .part = TW_PART_SCOPE },
    { SCOPE, "spans", SPAN },
    { TRACE, "data", TRACE },
    { TRACE, "traceID", .part = TW_PART_TRACE_ID },
    { TRACE, "processes", .part = TW_PART_CONTEXT },
    { TRACE, "spans", SPAN },
};

static const enum role outermost[] = {
    [TW_SYNTAX_OTLP] = DOCUMENT, [TW_SYNTAX_JAEGER] = TRACE, [TW_SYNTAX_ZIPKIN] = SPAN
};

enum outcome { FAILED, SOUND, DAMAGED };

static struct rule rule_for(enum role within, const struct tw_token *key)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(rules); i++) {
        if (rules[i].within == within && tw_token_is(key, tw_str_of(rules[i].key)))
            return rules[i];
    }
    return (struct rule){ .role = IGNORED };
}

/* Passes white space. `*next` is the byte after it, or -1 at the end. */
static bool look(struct tw_splitter *splitter, int *next, struct tw_error *err)
{
    for (;; splitter->at++) {
        if (splitter->at == splitter->window.size && !tw_splitter_fill(splitter, 1, err))
            return false;
        *next = splitter->at < splitter->window.size ? splitter->window.data[splitter->at] : -1;
        if (*next < 0 || !tw_is_json_space((char)*next))
            return true;
    }
}

/* Takes a whole value or, with its colon, a key. On damage it takes nothing. */
static enum outcome take(struct tw_splitter *splitter, bool is_key, struct tw_token *token,
                         struct tw_error *err)
{
    for (;;) {
        struct tw_str ahead = tw_splitter_ahead(splitter);
        struct tw_scanner scanner = tw_scanner_of(ahead);
        bool is_whole = is_key ? tw_scan_key(&scanner, token) : tw_scan_value(&scanner, token);
        size_t size = (size_t)(scanner.at - ahead.data);

        if (size < ahead.size || splitter->is_drained || size > TW_MAX_PART_BYTES) {
            splitter->at += is_whole ? size : 0;
            splitter->wasted_bytes += is_whole ? 0 : size;
            return is_whole ? SOUND : DAMAGED;
        }
        if (!tw_splitter_fill(splitter, 2 * size + 1, err))
            return FAILED;
    }
}

static enum outcome read_value(struct tw_splitter *splitter, struct rule rule, struct tw_part *part,
                               struct tw_error *err)
{
    struct tw_token token;
    int first;

    if (!look(splitter, &first, err))
        return FAILED;
    uint64_t offset = tw_splitter_offset(splitter);

    splitter->has_other_signals |= rule.role == SIGNAL;
    if (!rule.part && (first == '[' || (first == '{' && rule.role < SPAN))) {
        if (splitter->depth == TW_MAX_PART_DEPTH)
            return DAMAGED;
        splitter->levels[splitter->depth++] = (struct tw_part_level){ rule.role, first == '[' };
        splitter->at++;
        return SOUND;
    }
    enum outcome outcome = first < 0 ? DAMAGED : take(splitter, false, &token, err);

    if (outcome != SOUND)
        return outcome;
    if (rule.role == SIGNAL)
        tw_notes_warn(splitter->notes, TW_WARN_UNREAD_TELEMETRY, 1, TW_BYTE(offset));
    else if ((rule.part || rule.role == SPAN) && tw_token_is_set(&token))
        *part = (struct tw_part){ rule.part ? rule.part : TW_PART_SPAN, token.text, offset };
    return SOUND;
}

static void leave(struct tw_splitter *splitter, struct tw_part *part)
{
    struct tw_part_level level = splitter->levels[--splitter->depth];

    splitter->at++;
    if (!level.is_array && level.role != DOCUMENT)
        part->kind = level.role == SCOPE ? TW_PART_SCOPE : TW_PART_GROUP_END;
}

/* Reads the next comma, member, element or closing bracket of the innermost level. */
static enum outcome read_inside(struct tw_splitter *splitter, int next, struct tw_part *part,
                                struct tw_error *err)
{
    struct tw_part_level *level = &splitter->levels[splitter->depth - 1];
    struct tw_token key;

    if (next == (level->is_array ? ']' : '}')) {
        leave(splitter, part);
        return SOUND;
    }
    if (next < 0 || level->needs_comma != (next == ','))
        return DAMAGED;
    level->needs_comma = next != ',';
    if (next == ',') {
        splitter->at++;
        return SOUND;
    }
    if (level->is_array)
        return read_value(splitter, (struct rule){ .role = level->role }, part, err);
    enum outcome outcome = take(splitter, true, &key, err);

    return outcome == SOUND ? read_value(splitter, rule_for(level->role, &key), part, err)
                            : outcome;
}

/* Moves to the next line that opens a document, or to the end. */
static bool find_document(struct tw_splitter *splitter, struct tw_error *err)
{
    for (;;) {
        if (!tw_splitter_fill(splitter, 2, err))
            return false;
        struct tw_str ahead = tw_splitter_ahead(splitter);

        if (ahead.size < 2) {
            splitter->has_ended = true;
            return true;
        }
        const char *line_end = memchr(ahead.data, '\n', ahead.size - 1);

        splitter->at += line_end ? (size_t)(line_end + 1 - ahead.data) : ahead.size - 1;
        if (line_end && (line_end[1] == '{' || line_end[1] == '['))
            return true;
    }
}

/* Whether the fault is only that the input ran out. */
static bool is_cut(const struct tw_splitter *splitter)
{
    struct tw_scanner scanner = tw_scanner_of(tw_splitter_ahead(splitter));
    struct tw_token token;

    tw_scan_value(&scanner, &token);
    return splitter->is_drained && scanner.at == scanner.end;
}

static bool recover(struct tw_splitter *splitter, struct tw_error *err)
{
    struct tw_place place = TW_BYTE(tw_splitter_offset(splitter));
    /* A document that was cut between two spans is found out at the start of the next line. */
    bool is_at_line = splitter->depth && splitter->at && splitter->at < splitter->window.size &&
                      splitter->window.data[splitter->at - 1] == '\n' &&
                      splitter->window.data[splitter->at] == '{';
    bool was_cut = is_cut(splitter);

    splitter->depth = 0;
    splitter->has_ended = !splitter->input || splitter->wasted_bytes > MAX_WASTED_BYTES;
    if (!splitter->has_ended && !is_at_line && !find_document(splitter, err))
        return false;
    if (was_cut && splitter->has_ended)
        tw_notes_warn(splitter->notes, TW_WARN_CUT_SHORT, 1, place);
    else
        tw_notes_warn(splitter->notes, TW_WARN_DAMAGED_SPANS, 1, place);
    return true;
}

enum tw_step tw_split_json(struct tw_splitter *splitter, struct tw_part *part, struct tw_error *err)
{
    *part = (struct tw_part){ .bytes = TW_STR_INIT("") };
    while (!part->kind && !splitter->has_ended) {
        enum outcome outcome = DAMAGED;
        int next;

        if (!look(splitter, &next, err))
            return TW_STEP_FAILED;
        if (splitter->depth)
            outcome = read_inside(splitter, next, part, err);
        else if (next < 0)
            break;
        else if (next == '{' || next == '[')
            outcome = read_value(splitter, (struct rule){ .role = outermost[splitter->syntax] },
                                 part, err);
        if (outcome == FAILED || (outcome == DAMAGED && !recover(splitter, err)))
            return TW_STEP_FAILED;
        if (outcome == DAMAGED)
            part->kind = TW_PART_GROUP_END;
    }
    return part->kind ? TW_STEP_ITEM : TW_STEP_END;
}
