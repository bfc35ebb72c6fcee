#include "readers/common/profile/json.h"

static struct tw_items items_of(struct tw_token token, char opener, char closer)
{
    struct tw_items items = { tw_scanner_of(token.text), TW_NO_TOKEN, TW_NO_TOKEN, 0, true };

    if (token.type == TW_TOKEN_NESTED && tw_scan_char(&items.scanner, opener)) {
        items.closer = closer;
        items.is_whole = false;
    }
    return items;
}

struct tw_items tw_members_of(struct tw_token object)
{
    return items_of(object, '{', '}');
}

struct tw_items tw_elements_of(struct tw_token array)
{
    return items_of(array, '[', ']');
}

static bool take_item(struct tw_items *items)
{
    struct tw_scanner *scanner = &items->scanner;
    char closer = items->closer;

    items->closer = 0;
    if (!closer || scanner->at >= scanner->end)
        return false;
    items->is_whole = tw_scan_next(scanner) == closer;
    if (items->is_whole || (closer == '}' && !tw_scan_key(scanner, &items->key)))
        return false;
    if (tw_scan_value(scanner, &items->value) &&
        (tw_scan_char(scanner, ',') || *scanner->at == closer)) {
        items->closer = closer;
        return true;
    }
    /* A word before a fault may have lost its end. */
    return items->value.type == TW_TOKEN_NESTED;
}

bool tw_items_next(struct tw_items *items)
{
    items->value = TW_NO_TOKEN;
    if (take_item(items))
        return true;
    items->value = TW_NO_TOKEN;
    return false;
}

void tw_pick_members(struct tw_token object, const char *const *keys, struct tw_token *values)
{
    size_t missing = 0;

    for (; keys[missing]; missing++)
        values[missing] = TW_NO_TOKEN;
    for (struct tw_items members = tw_members_of(object); missing && tw_items_next(&members);) {
        for (size_t i = 0; keys[i]; i++) {
            if (!values[i].type && tw_token_is(&members.key, tw_str_of(keys[i]))) {
                values[i] = members.value;
                missing--;
            }
        }
    }
}

struct tw_token tw_member_of(struct tw_token object, const char *key)
{
    struct tw_token value;

    tw_pick_members(object, (const char *const[]){ key, NULL }, &value);
    return value;
}

struct tw_token tw_element_of(struct tw_token array, int64_t index)
{
    struct tw_items elements = tw_elements_of(array);

    while (index-- >= 0 && tw_items_next(&elements)) {
    }
    return elements.value;
}

void tw_profile_check_items(struct tw_profile *profile, const struct tw_items *items)
{
    if (!items->is_whole && !items->closer && items->scanner.at < items->scanner.end)
        tw_notes_warn_with(&profile->notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(0),
                           "a table was read only up to a fault in its JSON");
}

struct tw_token tw_profile_json_root(struct tw_profile *profile, struct tw_str padded)
{
    struct tw_token root = { padded, TW_TOKEN_NESTED };
    struct tw_items members = tw_members_of(root);

    while (tw_items_next(&members)) {
    }
    members.scanner.at += members.is_whole && members.scanner.at < members.scanner.end;
    tw_scan_next(&members.scanner);
    struct tw_place place = TW_BYTE(members.scanner.at - padded.data);

    if (members.scanner.at < members.scanner.end)
        tw_notes_warn_with(&profile->notes, TW_WARN_DAMAGED_DATA, 1, place,
                           "all after a fault in its JSON was left out");
    else if (!members.is_whole)
        tw_notes_warn_with(&profile->notes, TW_WARN_CUT_SHORT, 1, place,
                           "its JSON object is not closed");
    return root;
}

bool tw_profile_json_probe(const struct tw_probe *probe,
                           bool (*fits)(struct tw_token root, bool is_cut))
{
    struct tw_buffer padded = { 0 };
    struct tw_error err;

    if (!tw_str_starts(tw_str_trim(probe->head), TW_STR("{")))
        return false;
    tw_buffer_add_str(&padded, probe->head);
    bool is_found = tw_scanner_pad(&padded, &err);
    struct tw_token root = { tw_buffer_str(&padded), TW_TOKEN_NESTED };

    is_found = is_found && !tw_member_of(root, "traceEvents").type &&
               !tw_member_of(root, "ph").type && fits(root, probe->head.size >= TW_PROBE_BYTES);
    tw_buffer_free(&padded);
    return is_found;
}

tw_name tw_profile_json_name(struct tw_profile *profile, struct tw_token token,
                             const char *otherwise)
{
    struct tw_buffer scratch = { 0 };

    if (!tw_token_is_set(&token))
        return *otherwise ? tw_profile_name(profile, tw_str_of(otherwise)) : TW_NO_NAME;
    tw_name name = tw_profile_name(profile, tw_token_text(&token, &scratch));

    tw_profile_check_memory(profile, !scratch.failed);
    tw_buffer_free(&scratch);
    return name;
}

bool tw_token_is_id(struct tw_token token, int64_t *id)
{
    if (token.type == TW_TOKEN_WORD && tw_str_ends(token.text, TW_STR(".0")))
        token.text.size -= 2;
    return tw_str_to_int(token.text, id);
}

struct tw_profile_thread tw_profile_json_thread(struct tw_profile *profile, struct tw_token pid,
                                                struct tw_token tid)
{
    struct tw_profile_thread thread = { 0 };

    if (!tw_token_is_set(&tid))
        tid = pid;
    if (tw_token_is_set(&pid) && !tw_token_is_id(pid, &thread.pid)) {
        thread.pid = tw_profile_json_name(profile, pid, "");
        thread.flags |= TW_EVENT_TEXT_PID;
    }
    if (tw_token_is_set(&tid) && !tw_token_is_id(tid, &thread.tid)) {
        thread.tid = tw_profile_json_name(profile, tid, "");
        thread.flags |= TW_EVENT_TEXT_TID;
    }
    return thread;
}
