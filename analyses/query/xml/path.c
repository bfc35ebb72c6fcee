#include "analyses/query/xml/path.h"

#include "analyses/query/xml/element.h"

#define SPECIAL "\\^.|?*+()[]{}"

static void add_quoted(struct tw_buffer *pattern, struct tw_str text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] && strchr(SPECIAL "$", text.data[i]))
            tw_buffer_add_byte(pattern, '\\');
        tw_buffer_add_byte(pattern, (uint8_t)text.data[i]);
    }
}

static bool compile_part(struct tw_xml_path_part *part, struct tw_str written,
                         const struct tw_xml_groups *above, struct tw_error *err)
{
    bool is_plain = true;

    part->is_any = tw_str_equal(written, TW_STR("*"));
    for (size_t i = 0; i < written.size; i++)
        is_plain &= !strchr(SPECIAL, written.data[i]);
    for (const char *at = written.data; at < tw_str_end(written); at++) {
        if (*at == '$' && at + 1 < tw_str_end(written) && at[1] >= '1' && at[1] <= '9')
            (is_plain ? tw_buffer_add_str : add_quoted)(&part->text, above->items[*++at - '1']);
        else
            tw_buffer_add_str(&part->text, *at == '*' ? TW_STR("(.*)") : (struct tw_str){ at, 1 });
    }
    return tw_buffer_check(&part->text, err) &&
           (is_plain || part->is_any ||
            (part->regex = tw_regex_create_with(tw_buffer_str(&part->text), TW_REGEX_WHOLE, err)));
}

bool tw_xml_path_compile(tw_xml_path *path, const json_t *entry, const struct tw_xml_groups *above,
                         struct tw_error *err)
{
    const char *written = tw_xml_attribute(entry, "path");

    for (struct tw_str rest = tw_str_of(*written ? written : "*"); rest.size;) {
        if (!tw_array_extend(path, path->count + 1))
            return tw_fail_memory(err);
        struct tw_xml_path_part *part = tw_array_last(path);

        if (!compile_part(part, tw_str_take_until(&rest, '/'), above, err))
            return false;
        if (part->regex && !tw_regex_is_valid(part->regex))
            return tw_fail(err, TW_ERR_INVALID,
                           "line %d: the path of <entry> is not a regular expression",
                           tw_xml_line(entry));
    }
    return true;
}

void tw_xml_path_free(tw_xml_path *path)
{
    for (size_t i = 0; i < path->count; i++) {
        tw_regex_destroy(path->items[i].regex);
        tw_buffer_free(&path->items[i].text);
    }
    free(path->items);
}

static void add_group(struct tw_xml_groups *groups, struct tw_str text)
{
    if (groups->count < TW_XML_MAX_GROUPS)
        groups->items[groups->count++] = text;
}

enum tw_step tw_xml_path_part_match(const struct tw_xml_path_part *part, struct tw_str name,
                                    struct tw_xml_groups *groups)
{
    if (part->is_any)
        add_group(groups, name);
    if (!part->regex)
        return part->is_any || tw_str_equal(name, tw_buffer_str(&part->text)) ? TW_STEP_ITEM
                                                                              : TW_STEP_END;
    if (!tw_regex_finds(part->regex, name))
        return tw_regex_gave_up(part->regex) ? TW_STEP_FAILED : TW_STEP_END;
    for (size_t i = 1; i <= tw_regex_group_count(part->regex); i++)
        add_group(groups, tw_regex_group(part->regex, name, i));
    return TW_STEP_ITEM;
}
