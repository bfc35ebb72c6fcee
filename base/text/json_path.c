#include "base/text/json_path.h"

bool tw_json_find_path(struct tw_scanner scanner, struct tw_str path, struct tw_token *value)
{
    struct tw_member member;

    if (!tw_scan_char(&scanner, '{'))
        return false;
    while (tw_scan_key(&scanner, &member.key)) {
        struct tw_str rest = path;
        bool leads_there = tw_str_take(&rest, member.key.text);

        if (leads_there && !rest.size)
            return tw_scan_value(&scanner, value);
        if (leads_there && tw_str_take_char(&rest, '.') && tw_scan_char(&scanner, '{'))
            path = rest;
        else if (!tw_scan_value(&scanner, &member.value) || !tw_scan_member_end(&scanner))
            return false;
    }
    return false;
}
