#include "analyses/query/xml/child/compile_terms.h"

#include "analyses/query/xml/child/report.h"
#include "analyses/query/xml/child/scope.h"

struct tw_xml_term *tw_xml_term_create(const json_t *element)
{
    struct tw_xml_term *term = tw_xml_allocate(sizeof *term);

    term->line = tw_xml_line(element);
    return term;
}

static const char *needed_text(const json_t *element, const char *attribute)
{
    const char *text = tw_xml_expand(element, attribute);

    if (!*text)
        tw_xml_fail(tw_xml_line(element), "<%s> needs a '%s'", tw_xml_tag(element), attribute);
    return text;
}

/* `tag` is that of the children that its type has a use for, or "". */
static void refuse_other_children(const json_t *element, const char *tag)
{
    const json_t *child;

    for (size_t at = 0; (child = tw_xml_next(element, NULL, &at));) {
        if (!tw_xml_is(child, tag))
            tw_xml_fail(tw_xml_line(child), "<%s> is not supported in <%s type=\"%s\">",
                        tw_xml_tag(child), tw_xml_tag(element), tw_xml_attribute(element, "type"));
    }
}

/* The types that steps and values have in common. The others are left null. */
static struct tw_xml_term *compile_term(const json_t *element)
{
    struct tw_xml_term *term = tw_xml_term_create(element);
    bool peeks = tw_xml_says(element, "stack", "peek");

    if (peeks || tw_xml_says(element, "type", "query")) {
        term->kind = peeks ? TW_XML_PEEK : TW_XML_QUERY;
        term->parts = tw_xml_compile_path(element);
    } else if (tw_xml_says(element, "type", "eventField")) {
        term->kind = TW_XML_FIELD;
        term->field = tw_xml_field_create(needed_text(element, "value"));
    } else if (tw_xml_says(element, "type", "eventName")) {
        term->kind = TW_XML_EVENT_NAME;
    }
    refuse_other_children(element, term->parts                              ? "stateAttribute"
                                   : tw_xml_says(element, "type", "script") ? "stateValue"
                                                                            : "");
    return term;
}

static struct tw_xml_term *compile_step(const json_t *element)
{
    struct tw_xml_term *step = compile_term(element);

    if (tw_xml_says(element, "type", "constant")) {
        const char *name = needed_text(element, "value");

        step->kind = strcmp(name, "#CurrentScenario") == 0 ? TW_XML_SCENARIO : TW_XML_CONSTANT;
        step->constant = TW_STRING(tw_xml_name(name));
    } else if (tw_xml_says(element, "type", "location")) {
        step->kind = TW_XML_LOCATION;
        step->parts = tw_xml_resolve("location", 0, needed_text(element, "value"), element);
    } else if (tw_xml_says(element, "type", "pool")) {
        step->kind = TW_XML_POOL;
    }
    return step;
}

struct tw_xml_term *tw_xml_compile_path(const json_t *holder)
{
    struct tw_xml_term *first = NULL;
    struct tw_xml_term **link = &first;
    const json_t *step;

    for (size_t at = 0; (step = tw_xml_next(holder, "stateAttribute", &at)); link = &(*link)->next)
        *link = compile_step(step);
    if (!first)
        tw_xml_fail(tw_xml_line(holder), "<%s> needs <stateAttribute>", tw_xml_tag(holder));
    return first;
}

static void compile_script(const json_t *element, struct tw_xml_term *term)
{
    struct tw_xml_term *first = NULL;
    struct tw_xml_term **link = &first;
    const json_t *variable;

    for (size_t at = 0; (variable = tw_xml_next(element, NULL, &at)); link = &(*link)->next) {
        *link = tw_xml_compile_value(variable);
        (*link)->name = tw_xml_name(needed_text(variable, "id"));
    }
    term->kind = TW_XML_SCRIPT;
    term->parts = first;
    term->script = tw_xml_script_compile(needed_text(element, "value"), term->line);
}

struct tw_xml_term *tw_xml_compile_value(const json_t *element)
{
    struct tw_xml_term *term = compile_term(element);
    enum tw_xml_type type = tw_xml_type_named(tw_xml_attribute(element, "type"));
    const char *mapping = tw_xml_attribute(element, "mappingGroup");

    if (term->kind == TW_XML_CONSTANT && type)
        term->constant =
            tw_xml_force(TW_STRING(tw_xml_name(tw_xml_expand(element, "value"))), type, term->line);
    else if (term->kind == TW_XML_CONSTANT && tw_xml_says(element, "type", "script"))
        compile_script(element, term);
    if (*mapping)
        term->mapping = tw_xml_resolve("mappingGroup", 0, mapping, element);
    term->type = tw_xml_type_named(tw_xml_attribute(element, "forcedType"));
    return term;
}

static size_t count_children(const json_t *element, const char *tag)
{
    size_t count = 0;

    for (size_t at = 0; tw_xml_next(element, tag, &at);)
        count++;
    return count;
}

static struct tw_xml_term *compile_mapping(const json_t *group)
{
    struct tw_xml_term *first = NULL;
    struct tw_xml_term **link = &first;
    const json_t *entry;
    const json_t *value;

    for (size_t at = 0; (entry = tw_xml_next(group, NULL, &at));) {
        if (count_children(entry, NULL) != 2)
            tw_xml_fail(tw_xml_line(entry), "<entry> needs two <stateValue>");
        for (size_t place = 0; (value = tw_xml_next(entry, NULL, &place)); link = &(*link)->next)
            *link = tw_xml_compile_value(value);
    }
    return first;
}

/* Each can refer only to those before it, so none refers to itself. */
void tw_xml_compile_definitions(const json_t *provider)
{
    const json_t *each;

    for (size_t at = 0; (each = tw_xml_next(provider, "definedValue", &at));)
        tw_xml_define("definedValue", 0, tw_xml_attribute(each, "name"),
                      (char *)tw_xml_attribute(each, "value"));
    for (size_t at = 0; (each = tw_xml_next(provider, "location", &at));)
        tw_xml_define("location", 0, tw_xml_attribute(each, "id"), tw_xml_compile_path(each));
    for (size_t at = 0; (each = tw_xml_next(provider, "mappingGroup", &at));)
        tw_xml_define("mappingGroup", 0, tw_xml_attribute(each, "id"), compile_mapping(each));
}

/* Conditions. */

struct tw_xml_condition *tw_xml_condition_create(const struct tw_xml_condition *like)
{
    return memcpy(tw_xml_allocate(sizeof *like), like, sizeof *like);
}

static const json_t *only_child(const json_t *element)
{
    if (count_children(element, NULL) != 1)
        tw_xml_fail(tw_xml_line(element), "<%s> needs exactly one element", tw_xml_tag(element));
    return tw_xml_child(element, NULL);
}

static unsigned orders_of(const char *name)
{
    static const struct {
        const char *name;
        unsigned orders;
    } operators[] = {
        { "ne", TW_XML_LESS | TW_XML_MORE },
        { "ge", TW_XML_EQUAL | TW_XML_MORE },
        { "le", TW_XML_LESS | TW_XML_EQUAL },
        { "gt", TW_XML_MORE },
        { "more", TW_XML_MORE },
        { "lt", TW_XML_LESS },
        { "less", TW_XML_LESS },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(operators); i++) {
        if (strcmp(name, operators[i].name) == 0)
            return operators[i].orders;
    }
    return TW_XML_EQUAL;
}

static int64_t time_in(const json_t *element, const char *attribute, const char *unit)
{
    int64_t scale = strcmp(unit, "s") == 0    ? 1000000000
                    : strcmp(unit, "ms") == 0 ? 1000000
                    : strcmp(unit, "us") == 0 ? 1000
                                              : 1;
    int64_t count = tw_xml_force(TW_STRING(tw_xml_name(tw_xml_attribute(element, attribute))),
                                 TW_XML_LONG, tw_xml_line(element))
                        .integer;

    return TW_MAX(-INT64_MAX / scale, TW_MIN(count, INT64_MAX / scale)) * scale;
}

static struct tw_xml_condition *compile_timing(const json_t *element)
{
    const json_t *bound = only_child(element);
    const char *unit = tw_xml_attribute(element, "unit");

    if (tw_xml_is(element, "elapsedTime"))
        return tw_xml_condition_create(
            &(struct tw_xml_condition){ TW_XML_ELAPSED, orders_of(tw_xml_tag(bound)),
                                        .state = tw_xml_name(tw_xml_attribute(bound, "since")),
                                        .length_ns = time_in(bound, "value", unit) });
    struct tw_xml_condition *inside = tw_xml_condition_create(&(struct tw_xml_condition){
        TW_XML_IN_RANGE, .range = { time_in(bound, "begin", unit), time_in(bound, "end", unit) } });

    return tw_xml_is(bound, "in")
               ? inside
               : tw_xml_condition_create(&(struct tw_xml_condition){ TW_XML_NOT, .parts = inside });
}

static struct tw_xml_condition *compile_comparison(const json_t *element)
{
    const json_t *field = tw_xml_child(element, "field");
    bool has_path = tw_xml_child(element, "stateAttribute");
    size_t values = count_children(element, "stateValue");
    struct tw_xml_term *left = NULL;
    size_t at = 0;

    if (!values || values + has_path + (field != NULL) != 2)
        tw_xml_fail(tw_xml_line(element), "<condition> needs two <stateValue>, or one with a "
                                          "<field> or a path of <stateAttribute>");
    if (field) {
        left = tw_xml_term_create(field);
        left->kind = TW_XML_FIELD;
        left->field = tw_xml_field_create(needed_text(field, "name"));
    } else if (has_path) {
        left = tw_xml_term_create(element);
        left->kind = TW_XML_QUERY;
        left->parts = tw_xml_compile_path(element);
    } else {
        left = tw_xml_compile_value(tw_xml_next(element, "stateValue", &at));
    }
    return tw_xml_condition_create(&(struct tw_xml_condition){
        TW_XML_COMPARISON, orders_of(tw_xml_attribute(element, "operator")), .left = left,
        .right = tw_xml_compile_value(tw_xml_next(element, "stateValue", &at)) });
}

static struct tw_xml_condition *compile_condition(const json_t *element)
{
    struct tw_xml_condition *first = NULL;
    struct tw_xml_condition **link = &first;
    const json_t *part;

    if (tw_xml_child(element, "timerange") || tw_xml_child(element, "elapsedTime"))
        return compile_timing(only_child(element));
    if (tw_xml_is(element, "condition"))
        return compile_comparison(element);
    if (tw_xml_is(element, "not"))
        return tw_xml_condition_create(
            &(struct tw_xml_condition){ TW_XML_NOT, .parts = tw_xml_compile_if(element) });
    for (size_t at = 0; (part = tw_xml_next(element, NULL, &at)); link = &(*link)->next)
        *link = compile_condition(part);
    if (!first)
        tw_xml_fail(tw_xml_line(element), "<%s> needs a condition", tw_xml_tag(element));
    return tw_xml_condition_create(&(struct tw_xml_condition){
        tw_xml_is(element, "and") ? TW_XML_ALL : TW_XML_ANY_OF, .parts = first });
}

struct tw_xml_condition *tw_xml_compile_if(const json_t *element)
{
    return compile_condition(only_child(element));
}

struct tw_xml_condition *tw_xml_compile_names(const json_t *element, const char *attribute)
{
    struct tw_buffer pattern = { 0 };

    for (const char *at = tw_xml_attribute(element, attribute); *at; at++)
        tw_buffer_add_str(&pattern, *at == '*' ? TW_STR(".*") : (struct tw_str){ at, 1 });
    tw_xml_need(!pattern.failed);
    struct tw_xml_condition condition = {
        TW_XML_NAME, .names = tw_xml_name_test_create(tw_buffer_str(&pattern), tw_xml_line(element))
    };

    tw_buffer_free(&pattern);
    return tw_xml_condition_create(&condition);
}
