#include "readers/json/properties.h"

#include "readers/json/scanner.h"

enum { MAX_KEY_BYTES = 128 };

static void note_plain(struct tw_notes *notes, struct tw_str key, const struct tw_token *value)
{
    struct tw_buffer name = { 0 };
    struct tw_buffer scratch = { 0 };

    if (value->type == TW_TOKEN_NESTED || !tw_token_is_set(value) || key.size > MAX_KEY_BYTES)
        return;
    if (tw_str_equal(key, TW_STR("host_name")) || tw_str_equal(key, TW_STR("hostname")))
        tw_buffer_add_str(&name, TW_STR(TW_PROPERTY_HOST));
    else
        tw_buffer_printf(&name, "metadata.%.*s", TW_STR_ARG(key));
    tw_notes_set(notes, tw_buffer_str(&name), tw_token_text(value, &scratch));
    notes->failed |= name.failed || scratch.failed;
    tw_buffer_free(&name);
    tw_buffer_free(&scratch);
}

void tw_note_document_member(struct tw_notes *notes, struct tw_str key, struct tw_str value)
{
    struct tw_scanner scanner = tw_scanner_of(value);
    struct tw_member member;

    if ((tw_str_equal(key, TW_STR("metadata")) || tw_str_equal(key, TW_STR("otherData"))) &&
        tw_scan_char(&scanner, '{')) {
        while (tw_scan_member(&scanner, &member))
            note_plain(notes, member.key.text, &member.value);
    } else if (tw_scan_value(&scanner, &member.value)) {
        note_plain(notes, key, &member.value);
    }
}
