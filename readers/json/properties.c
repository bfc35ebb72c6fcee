#include "readers/json/properties.h"

#include "base/range.h"
#include "base/text/json_scanner.h"
#include "base/text/units.h"
#include "readers/json/numbers.h"

enum { MAX_KEY_BYTES = 128, MAX_SHOWN_KEY_BYTES = 48, MAX_GROUPS = 32 };

static bool is_among(struct tw_str key, const char *const *keys)
{
    while (*keys && !tw_str_equal(key, tw_str_of(*keys)))
        keys++;
    return *keys;
}

static void note_time_base(struct tw_notes *notes, struct tw_time_base *base,
                           const struct tw_token *value, struct tw_place place)
{
    if (base->is_given)
        return;
    base->is_given = tw_whole_number(value->text, &base->ns);
    if (!base->is_given) {
        base->ns = 0;
        tw_notes_warn(notes, TW_WARN_BAD_TIME_BASE, 1, place);
    }
}

/* LLVM gives it in microseconds. */
static void note_origin(struct tw_notes *notes, const struct tw_token *value)
{
    int64_t origin_us;

    if (tw_whole_number(value->text, &origin_us) && origin_us > 0 &&
        origin_us <= TW_TIME_MAX / 1000)
        tw_notes_set(notes, TW_STR(TW_PROPERTY_ORIGIN),
                     tw_str_of(tw_label_integer(origin_us * 1000).text));
}

/* `group` is empty, or the object that holds the member. */
static void note_plain(struct tw_notes *notes, struct tw_time_base *base, struct tw_str group,
                       const struct tw_member *member, struct tw_place place)
{
    struct tw_str key = member->key.text;
    struct tw_buffer name = { 0 };
    struct tw_buffer scratch = { 0 };

    if (member->value.type == TW_TOKEN_NESTED || !tw_token_is_set(&member->value) ||
        key.size > MAX_KEY_BYTES)
        return;
    if (!group.size && tw_str_equal(key, TW_STR("baseTimeNanoseconds")))
        note_time_base(notes, base, &member->value, place);
    if (!group.size && tw_str_equal(key, TW_STR("beginningOfTime")))
        note_origin(notes, &member->value);
    if (tw_str_equal(key, TW_STR("host_name")) || tw_str_equal(key, TW_STR("hostname")))
        tw_buffer_add_str(&name, TW_STR(TW_PROPERTY_HOST));
    else
        tw_buffer_printf(&name, "metadata.%.*s%s%.*s", TW_STR_ARG(group), group.size ? "." : "",
                         TW_STR_ARG(key));
    tw_notes_set(notes, tw_buffer_str(&name), tw_token_text(&member->value, &scratch));
    notes->failed |= name.failed || scratch.failed;
    tw_buffer_free(&name);
    tw_buffer_free(&scratch);
}

static void warn_unread(struct tw_notes *notes, struct tw_str key, struct tw_place place)
{
    size_t size = 0;

    while (size < TW_MIN(key.size, MAX_SHOWN_KEY_BYTES) && key.data[size] >= ' ' &&
           key.data[size] <= '~')
        size++;
    tw_notes_warn_with(notes, TW_WARN_UNREAD_SECTION, 1, place,
                       "\"%.*s\" holds neither trace events nor ftrace text", (int)size, key.data);
}

/* Whether it is an object or array with something in it. */
static bool has_content(struct tw_str value)
{
    struct tw_scanner scanner = tw_scanner_of(value);

    return (tw_scan_char(&scanner, '[') && !tw_scan_char(&scanner, ']')) ||
           (tw_scan_char(&scanner, '{') && !tw_scan_char(&scanner, '}'));
}

void tw_note_document_member(struct tw_notes *notes, struct tw_time_base *base, struct tw_str key,
                             struct tw_str value, struct tw_place place)
{
    static const char *const metadata[] = { "metadata", "otherData", NULL };
    /* These tell of the machine, the tracer or the sources, not of what happened. */
    static const char *const descriptions[] = {
        "clientInfo", "computeProperties",  "deviceProperties", "distributedInfo",
        "INFO",       "viztracer_metadata", "file_info",        NULL
    };
    static const char *const texts[] = { "traceEvents", "powerTraceAsString", "androidProcessDump",
                                         NULL };
    struct tw_scanner scanner = tw_scanner_of(value);
    struct tw_member member = { { key, TW_TOKEN_STRING } };
    bool is_metadata = is_among(key, metadata);

    if (!has_content(value)) {
        bool is_whole = tw_scan_value(&scanner, &member.value);

        if (value.size > TW_MAX_PROPERTY_BYTES ||
            (is_among(key, texts) && member.value.type != TW_TOKEN_NESTED &&
             tw_token_is_set(&member.value)))
            warn_unread(notes, key, place);
        else if (is_whole)
            note_plain(notes, base, TW_STR(""), &member, place);
    } else if (!is_metadata && !is_among(key, descriptions)) {
        warn_unread(notes, key, place);
    } else if (tw_scan_char(&scanner, '{')) {
        while (tw_scan_member(&scanner, &member))
            note_plain(notes, base, is_metadata ? TW_STR("") : key, &member, place);
    }
}

static bool note_group(struct tw_notes *notes, struct tw_scanner *scanner)
{
    struct tw_str name = { 0 };
    struct tw_str size = { 0 };
    struct tw_str ranks = { 0 };
    struct tw_member member;
    struct tw_buffer key = { 0 };

    if (!tw_scan_char(scanner, '{'))
        return false;
    while (tw_scan_member(scanner, &member)) {
        name = tw_token_is(&member.key, TW_STR("pg_name")) ? member.value.text : name;
        size = tw_token_is(&member.key, TW_STR("pg_size")) ? member.value.text : size;
        ranks = tw_token_is(&member.key, TW_STR("ranks")) ? member.value.text : ranks;
    }
    if (name.size && name.size <= MAX_KEY_BYTES && size.size) {
        tw_buffer_printf(&key, TW_PROPERTY_GROUP "%.*s.pg_size", TW_STR_ARG(name));
        tw_notes_set(notes, tw_buffer_str(&key), size);
    }
    if (name.size && name.size <= MAX_KEY_BYTES && ranks.size) {
        key.size = 0;
        tw_buffer_printf(&key, TW_PROPERTY_GROUP "%.*s.ranks", TW_STR_ARG(name));
        tw_notes_set(notes, tw_buffer_str(&key), ranks);
    }
    notes->failed |= key.failed;
    tw_buffer_free(&key);
    return tw_scan_char(scanner, '}') && tw_scan_char(scanner, ',');
}

void tw_note_job_member(struct tw_notes *notes, struct tw_str key, struct tw_str value)
{
    struct tw_scanner scanner = tw_scanner_of(value);
    struct tw_member member = { { key, TW_TOKEN_STRING } };

    if (tw_str_equal(key, TW_STR("pg_config")) && tw_scan_char(&scanner, '[')) {
        for (size_t count = 0; count < MAX_GROUPS && note_group(notes, &scanner);)
            count++;
    } else if (tw_scan_value(&scanner, &member.value)) {
        note_plain(notes, &(struct tw_time_base){ 0 }, TW_STR("distributedInfo"), &member,
                   TW_BYTE(0));
    }
}
