/* The elements and attributes that are supported: those of Trace Compass's schema, less the few
 * that it accepts and then ignores. The order of children is free. */
#include "analyses/query/xml/child/grammar.h"

#include "analyses/query/xml/child/report.h"
#include "analyses/query/xml/element.h"

/* Both lists have spaces between their items.
 *   attribute  NAME, then '!' if it is required, then perhaps '=' and its values with '|' between.
 *              A last '*' admits any others, where the schema leaves room for remarks.
 *   child      a count, then TAG, then ':' and the name of its rule if that is not the tag. The
 *              count is '1', '?' for at most one, '+' for at least one, or '*' for any. */
struct rule {
    const char *name, *attributes, *children;
};

#define BOOLEAN "=true|false|1|0"
#define UNIT "unit=ns|us|ms|s"
#define DEFINITIONS "?head *definedValue *location *mappingGroup "
#define CHANGE "*stateAttribute ?stateValue ?futureTime:stateValue ?if ?then:change ?else:change"
#define CONDITIONS "*condition *not:if *and *or:and"
#define POINTERS "?display:pointer ?name:pointer "

static const struct rule rules[] = {
    { "tmfxml", "", "*stateProvider *pattern *callstack *timeGraphView *xyView" },

    { "stateProvider", "id! version!", DEFINITIONS "+eventHandler" },
    { "head", "", "*traceType:reference ?label ?viewLabelPrefix:label" },
    { "reference", "id!", "" },
    { "label", "value", "" },
    { "definedValue", "name! value! color", "" },
    { "location", "id! *", "+stateAttribute" },
    { "mappingGroup", "id!", "+entry:mapping" },
    { "mapping", "", "+stateValue" },
    { "eventHandler", "eventName! *", "+stateChange:change" },
    { "change", "", CHANGE },
    { "stateAttribute", "type!=null|constant|eventField|eventName|location|query|pool value",
      "*stateAttribute" },
    { "stateValue",
      "type!=null|int|long|string|eventField|eventName|delete|query|script value id "
      "increment" BOOLEAN " update" BOOLEAN " stack=push|pop|popAll|peek mappingGroup "
      "forcedType=int|long|string|double scriptEngine=rhino|nashorn",
      "*stateAttribute *stateValue" },
    { "if", "*", CONDITIONS },
    { "and", "*", CONDITIONS },
    { "condition", "operator=eq|ne|ge|gt|le|lt",
      "*stateAttribute ?field *stateValue ?timerange ?elapsedTime" },
    { "field", "name!", "" },
    { "timerange", UNIT, "?in:range ?out:range" },
    { "range", "begin! end!", "" },
    { "elapsedTime", UNIT, "?less:elapsed ?equal:elapsed ?more:elapsed" },
    { "elapsed", "since! value!", "" },

    { "pattern", "id! version!", DEFINITIONS "*storedField 1patternHandler" },
    { "storedField", "id! alias", "" },
    { "patternHandler", "initial", "*test *action +fsm" },
    { "test", "id!", "1if" },
    { "action", "id!", "*stateChange:change *segment *action" },
    { "segment", "", "1segType ?segTime ?segContent" },
    { "segType", "segName", "?segName" },
    { "segName", "", "1stateValue" },
    { "segTime", "", "1begin:stateValue ?end:stateValue ?duration:stateValue" },
    { "segContent", "", "+segField" },
    { "segField", "name! type!=null|int|long|string value", "?stateValue" },
    { "fsm", "id! initial multiple" BOOLEAN " consuming" BOOLEAN,
      "*precondition ?initial ?initialState *state ?final:reference" },
    { "precondition", "event cond", "" },
    { "initial", "", "1transition" },
    { "initialState", "", "+transition" },
    { "state", "id!", "?onentry:actions ?onexit:actions *transition" },
    { "actions", "action!", "" },
    { "transition", "target! event cond action saveStoredFields clearStoredFields", "" },

    { "callstack", "id!", "+callstackGroup ?analysis:reference ?pattern ?stateProvider" },
    { "callstackGroup", "name", "+level ?thread" },
    { "level", "path!", "" },
    { "thread", "level type=name|value cpu", "" },

    { "timeGraphView", "id!", "?head:viewHead *definedValue *entry" },
    { "xyView", "id!", "?head:viewHead 1entry:series" },
    { "viewHead", "", "*analysis ?label" },
    { "analysis", "id! ssid", "" },
    { "entry", "path! analysisId displayText" BOOLEAN,
      POINTERS "?id:pointer ?parent:pointer *entry" },
    { "series", "path! displayType=absolute|delta", POINTERS },
    { "pointer", "type!=constant|self value reference=relative|absolute", "" },
};

static const struct rule *rule_named(struct tw_str name)
{
    const struct rule *rule = rules;

    while (!tw_str_equal(name, tw_str_of(rule->name)))
        rule++;
    return rule;
}

struct attribute {
    struct tw_str name, values;
    bool is_required;
};

static struct attribute take_attribute(struct tw_str *list)
{
    struct attribute attribute = { .values = tw_str_take_until(list, ' ') };

    attribute.name = tw_str_take_until(&attribute.values, '=');
    attribute.is_required = tw_str_ends(attribute.name, TW_STR("!"));
    attribute.name.size -= attribute.is_required;
    return attribute;
}

static bool allows(struct tw_str values, const char *value)
{
    bool found = !values.size;

    while (!found && values.size)
        found = tw_str_equal(tw_str_take_until(&values, '|'), tw_str_of(value));
    return found;
}

static void check_attribute(const json_t *element, const struct rule *rule, const char *name)
{
    for (struct tw_str list = tw_str_of(rule->attributes); list.size;) {
        struct attribute attribute = take_attribute(&list);

        if (!tw_str_equal(attribute.name, tw_str_of(name)) &&
            !tw_str_equal(attribute.name, TW_STR("*")))
            continue;
        if (!allows(attribute.values, tw_xml_attribute(element, name)))
            tw_xml_fail(tw_xml_line(element), "<%s %s=\"%.100s\"> is not supported: use %.*s",
                        tw_xml_tag(element), name, tw_xml_attribute(element, name),
                        TW_STR_ARG(attribute.values));
        return;
    }
    tw_xml_fail(tw_xml_line(element), "the attribute '%.100s' of <%s> is not supported", name,
                tw_xml_tag(element));
}

static void check_attributes(const json_t *element, const struct rule *rule)
{
    json_t *given = json_object_get(element, "attributes");

    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at))
        check_attribute(element, rule, json_object_iter_key(at));
    for (struct tw_str list = tw_str_of(rule->attributes); list.size;) {
        struct attribute attribute = take_attribute(&list);

        if (attribute.is_required &&
            !json_object_getn(given, attribute.name.data, attribute.name.size))
            tw_xml_fail(tw_xml_line(element), "<%s> needs the attribute '%.*s'",
                        tw_xml_tag(element), TW_STR_ARG(attribute.name));
    }
}

struct child {
    char count;
    struct tw_str tag, rule;
};

static struct child take_child(struct tw_str *list)
{
    struct child child = { *list->data, .rule = tw_str_skip(tw_str_take_until(list, ' '), 1) };

    child.tag = tw_str_take_until(&child.rule, ':');
    if (!child.rule.size)
        child.rule = child.tag;
    return child;
}

static const struct rule *rule_of(const json_t *element, const json_t *parent,
                                  const struct rule *parent_rule)
{
    for (struct tw_str list = tw_str_of(parent_rule->children); list.size;) {
        struct child child = take_child(&list);

        if (tw_str_equal(child.tag, tw_str_of(tw_xml_tag(element))))
            return rule_named(child.rule);
    }
    if (tw_xml_is(element, "#text"))
        tw_xml_fail(tw_xml_line(parent), "<%s> must not hold text", tw_xml_tag(parent));
    tw_xml_fail(tw_xml_line(element), "<%.100s> is not supported in <%s>", tw_xml_tag(element),
                tw_xml_tag(parent));
}

static void check_count(const json_t *parent, struct child child)
{
    const json_t *each;
    size_t count = 0;

    for (size_t at = 0; (each = tw_xml_next(parent, NULL, &at));) {
        if (tw_str_equal(child.tag, tw_str_of(tw_xml_tag(each))) && ++count > 1 &&
            strchr("1?", child.count))
            tw_xml_fail(tw_xml_line(each), "<%s> may have only one <%s>", tw_xml_tag(parent),
                        tw_xml_tag(each));
    }
    if (!count && strchr("1+", child.count))
        tw_xml_fail(tw_xml_line(parent), "<%s> needs <%.*s>", tw_xml_tag(parent),
                    TW_STR_ARG(child.tag));
}

static void check_element(const json_t *element, const struct rule *rule)
{
    const json_t *child;

    check_attributes(element, rule);
    for (size_t at = 0; (child = tw_xml_next(element, NULL, &at));)
        check_element(child, rule_of(child, element, rule));
    for (struct tw_str list = tw_str_of(rule->children); list.size;)
        check_count(element, take_child(&list));
}

void tw_xml_check_grammar(const json_t *root)
{
    if (!tw_xml_is(root, rules[0].name))
        tw_xml_fail(tw_xml_line(root), "<%.100s> is not supported: the root must be <tmfxml>",
                    tw_xml_tag(root));
    check_element(root, rules);
}
