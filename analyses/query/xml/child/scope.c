#include "analyses/query/xml/child/scope.h"

#include "analyses/query/xml/child/report.h"
#include "analyses/query/xml/child/value.h"
#include "base/map.h"

static struct tw_map places; /* Plus one. */
static TW_ARRAY(void *) definitions;

void tw_xml_scope_begin(void)
{
    tw_map_clear(&places);
}

static uint64_t key_of(const char *tag, const char *id)
{
    uint64_t kind = tw_xml_name(tag);

    return kind << 32 | tw_xml_name(id);
}

void tw_xml_define(const char *tag, size_t owner, const char *id, void *definition)
{
    tw_xml_need(tw_array_push(&definitions, definition) &&
                tw_map_put(&places, key_of(tag, id), owner, (uint32_t)definitions.count));
}

void *tw_xml_lookup(const char *tag, size_t owner, const char *id)
{
    uint32_t place = tw_map_get(&places, key_of(tag, id), owner);

    return place ? definitions.items[place - 1] : NULL;
}

void *tw_xml_resolve(const char *tag, size_t owner, const char *id, const json_t *user)
{
    void *definition = tw_xml_lookup(tag, owner, id);

    if (!definition)
        tw_xml_fail(tw_xml_line(user), "<%s> refers to the <%s> '%.100s', which is not defined",
                    tw_xml_tag(user), tag, id);
    return definition;
}

const char *tw_xml_expand(const json_t *element, const char *attribute)
{
    const char *text = tw_xml_attribute(element, attribute);

    return *text == '$' ? tw_xml_resolve("definedValue", 0, text + 1, element) : text;
}

bool tw_xml_flag(const json_t *element, const char *attribute, bool by_default)
{
    const char *text = tw_xml_attribute(element, attribute);

    return *text ? strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0 : by_default;
}
