#include "analyses/query/xml/child/compile.h"

#include "analyses/query/xml/child/compile_terms.h"
#include "analyses/query/xml/child/report.h"
#include "analyses/query/xml/child/scope.h"

/* Actions. */

static struct tw_xml_action *action_create(const struct tw_xml_action *like)
{
    return memcpy(tw_xml_allocate(sizeof *like), like, sizeof *like);
}

static const struct tw_xml_term *optional_value(const json_t *holder, const char *tag)
{
    const json_t *element = tw_xml_child(holder, tag);

    return element ? tw_xml_compile_value(element) : NULL;
}

static struct tw_xml_action *compile_assignment(const json_t *element)
{
    const json_t *value = tw_xml_child(element, "stateValue");
    struct tw_xml_action action = { tw_xml_says(value, "stack", "push")     ? TW_XML_PUSH
                                    : tw_xml_says(value, "stack", "pop")    ? TW_XML_POP
                                    : tw_xml_says(value, "stack", "popAll") ? TW_XML_POP_ALL
                                                                            : TW_XML_SET,
                                    tw_xml_line(element),
                                    .path = tw_xml_compile_path(element),
                                    .when = optional_value(element, "futureTime"),
                                    .value = tw_xml_compile_value(value),
                                    .increments = tw_xml_flag(value, "increment", false),
                                    .updates = tw_xml_flag(value, "update", false) };

    if ((action.increments || action.updates) && *tw_xml_attribute(value, "stack"))
        tw_xml_fail(tw_xml_line(value),
                    "<stateValue> cannot have 'stack' with 'increment' or 'update'");
    return action_create(&action);
}

static struct tw_xml_action *compile_change(const json_t *element)
{
    const json_t *test = tw_xml_child(element, "if");
    const json_t *then = tw_xml_child(element, "then");
    const json_t *otherwise = tw_xml_child(element, "else");
    bool assigns = tw_xml_child(element, "stateValue");

    if (assigns && !test && !then && !otherwise)
        return compile_assignment(element);
    if (assigns || !test || !then || tw_xml_child(element, "stateAttribute") ||
        tw_xml_child(element, "futureTime"))
        tw_xml_fail(tw_xml_line(element),
                    "<%s> needs either <stateAttribute> and <stateValue>, or <if> and <then>",
                    tw_xml_tag(element));
    struct tw_xml_action branch = { TW_XML_BRANCH, .condition = tw_xml_compile_if(test) };

    branch.then = compile_change(then);
    branch.otherwise = otherwise ? compile_change(otherwise) : NULL;
    return action_create(&branch);
}

static struct tw_xml_term *constant_of(const json_t *element, const char *text)
{
    struct tw_xml_term *term = tw_xml_term_create(element);

    term->constant = TW_STRING(tw_xml_name(text));
    return term;
}

static struct tw_xml_term *compile_field(const json_t *element)
{
    const char *text = tw_xml_expand(element, "value");
    enum tw_xml_type type = tw_xml_type_named(tw_xml_attribute(element, "type"));
    struct tw_xml_term *term = tw_xml_term_create(element);

    if (type && *text) {
        term->constant = tw_xml_force(TW_STRING(tw_xml_name(text)), type, term->line);
    } else if (type) {
        term->kind = TW_XML_CAST;
        term->type = type;
        term->parts = optional_value(element, "stateValue");
        if (!term->parts)
            tw_xml_fail(term->line, "<segField> needs a 'value' or a <stateValue>");
    }
    term->name = tw_xml_name(tw_xml_attribute(element, "name"));
    return term;
}

static struct tw_xml_action *compile_segment(const json_t *element)
{
    const json_t *type = tw_xml_child(element, "segType");
    const json_t *times = tw_xml_child(element, "segTime");
    const char *name = tw_xml_attribute(type, "segName");
    struct tw_xml_action action = {
        TW_XML_SEGMENT,
        tw_xml_line(element),
        .value = *name ? constant_of(type, name)
                       : optional_value(tw_xml_child(type, "segName"), "stateValue"),
        .begin = optional_value(times, "begin"),
        .end = optional_value(times, "end"),
        .duration = optional_value(times, "duration"),
    };
    struct tw_xml_term *fields = NULL;
    struct tw_xml_term **link = &fields;
    const json_t *field;

    if (!action.value)
        tw_xml_fail(tw_xml_line(type), "<segType> needs a 'segName' or a <segName>");
    if (times && !action.end == !action.duration)
        tw_xml_fail(tw_xml_line(times), "<segTime> needs either <end> or <duration>");
    for (size_t at = 0; (field = tw_xml_next(tw_xml_child(element, "segContent"), NULL, &at));
         link = &(*link)->next)
        *link = compile_field(field);
    action.fields = fields;
    return action_create(&action);
}

/* One action that does those of all the children. An <action> is also defined. */
static struct tw_xml_action *compile_group(const json_t *element)
{
    struct tw_xml_action *first = NULL;
    struct tw_xml_action **link = &first;
    const json_t *child;

    for (size_t at = 0; (child = tw_xml_next(element, NULL, &at)); link = &(*link)->next)
        *link = tw_xml_is(child, "segment")  ? compile_segment(child)
                : tw_xml_is(child, "action") ? compile_group(child)
                                             : compile_change(child);
    struct tw_xml_action group = { TW_XML_BRANCH, .then = first };

    if (tw_xml_is(element, "action"))
        tw_xml_define("action", 0, tw_xml_attribute(element, "id"), action_create(&group));
    return action_create(&group);
}

static const struct tw_xml_action *compile_handlers(const json_t *provider)
{
    struct tw_xml_action *first = NULL;
    struct tw_xml_action **link = &first;
    const json_t *handler;

    for (size_t at = 0; (handler = tw_xml_next(provider, "eventHandler", &at));
         link = &(*link)->next) {
        *link = compile_group(handler);
        (*link)->condition = tw_xml_compile_names(handler, "eventName");
    }
    return first;
}

/* State machines. */

static struct {
    struct tw_xml_action *save, *clear; /* Of all the pattern's <storedField>. */
    size_t machine;                     /* The number of the one in hand. */
    struct tw_xml_condition *names;     /* What its transitions ask of an event's name. */
} pattern;

/* What the next id in a list with ':' between them refers to. */
static void *take_reference(struct tw_str *list, const char *tag, const json_t *user)
{
    struct tw_str id = tw_str_take_until(list, ':');
    char *terminated = memcpy(tw_xml_allocate(id.size + 1), id.data, id.size);
    void *definition = tw_xml_resolve(tag, 0, terminated, user);

    free(terminated);
    return definition;
}

/* Those in its attribute "action", and then what it asks for the stored fields. */
static const struct tw_xml_action *compile_actions(const json_t *element)
{
    struct tw_str list = tw_str_of(tw_xml_attribute(element, "action"));
    struct tw_xml_action *first = NULL;
    struct tw_xml_action **link = &first;

    for (; list.size; link = &(*link)->next)
        *link = action_create(take_reference(&list, "action", element));
    if (tw_xml_flag(element, "saveStoredFields", false)) {
        *link = action_create(&(struct tw_xml_action){ TW_XML_BRANCH, .then = pattern.save });
        link = &(*link)->next;
    }
    if (tw_xml_flag(element, "clearStoredFields", false))
        *link = action_create(&(struct tw_xml_action){ TW_XML_BRANCH, .then = pattern.clear });
    return first;
}

/* Of its attributes "event" and "cond". */
static struct tw_xml_condition *compile_trigger(const json_t *element)
{
    struct tw_str list = tw_str_of(tw_xml_attribute(element, "cond"));
    struct tw_xml_condition *first =
        *tw_xml_attribute(element, "event") ? tw_xml_compile_names(element, "event") : NULL;

    for (struct tw_xml_condition **link = first ? &first->next : &first; list.size;
         link = &(*link)->next)
        *link = tw_xml_condition_create(take_reference(&list, "test", element));
    return tw_xml_condition_create(&(struct tw_xml_condition){ TW_XML_ALL, .parts = first });
}

static struct tw_xml_state *state_in(const json_t *element, const char *attribute)
{
    return tw_xml_resolve("state", pattern.machine, tw_xml_attribute(element, attribute), element);
}

static void note_name(const struct tw_xml_condition *trigger)
{
    const struct tw_xml_condition *first = trigger->parts;
    struct tw_xml_condition name = { TW_XML_ALL };

    if (first && first->kind == TW_XML_NAME)
        name = *first;
    name.next = pattern.names;
    pattern.names = tw_xml_condition_create(&name);
}

static const struct tw_xml_transition *compile_transitions(const json_t *state)
{
    struct tw_xml_transition *first = NULL;
    struct tw_xml_transition **link = &first;
    const json_t *each;

    for (size_t at = 0; (each = tw_xml_next(state, "transition", &at)); link = &(*link)->next) {
        *link = tw_xml_allocate(sizeof **link);
        (*link)->condition = compile_trigger(each);
        note_name((*link)->condition);
        (*link)->actions = compile_actions(each);
        (*link)->target = state_in(each, "target");
    }
    return first;
}

static struct tw_xml_state *state_create(const char *id)
{
    struct tw_xml_state *state = tw_xml_allocate(sizeof *state);

    state->id = tw_xml_name(id);
    return state;
}

static void define_state(const json_t *element)
{
    const char *id = tw_xml_attribute(element, "id");
    struct tw_xml_state *state = state_create(id);

    if (tw_xml_lookup("state", pattern.machine, id))
        tw_xml_fail(tw_xml_line(element), "the state '%.100s' is defined twice", id);
    state->on_entry = compile_actions(tw_xml_child(element, "onentry"));
    state->on_exit = compile_actions(tw_xml_child(element, "onexit"));
    tw_xml_define("state", pattern.machine, id, state);
}

/* In the order of precedence. Of the transition in <initial>, only the target counts. */
static const struct tw_xml_state *compile_initial(const json_t *machine)
{
    const json_t *own = tw_xml_child(machine, "initialState");
    const json_t *pointer = tw_xml_child(tw_xml_child(machine, "initial"), "transition");

    if (own) {
        struct tw_xml_state *state = state_create("initialState");

        state->transitions = compile_transitions(own);
        return state;
    }
    if (*tw_xml_attribute(machine, "initial"))
        return state_in(machine, "initial");
    if (!pointer && !tw_xml_child(machine, "state"))
        tw_xml_fail(tw_xml_line(machine), "<fsm> needs <state> or <initialState>");
    return pointer ? state_in(pointer, "target") : state_in(tw_xml_child(machine, "state"), "id");
}

static struct tw_xml_machine *compile_machine(const json_t *element)
{
    struct tw_xml_machine *machine = tw_xml_allocate(sizeof *machine);
    struct tw_xml_condition *first = NULL;
    struct tw_xml_condition **link = &first;
    const json_t *each;

    pattern.machine++;
    pattern.names = NULL;
    for (size_t at = 0; (each = tw_xml_next(element, NULL, &at));) {
        if (tw_xml_is(each, "state") || tw_xml_is(each, "final"))
            define_state(each);
    }
    for (size_t at = 0; (each = tw_xml_next(element, "state", &at));)
        state_in(each, "id")->transitions = compile_transitions(each);
    for (size_t at = 0; (each = tw_xml_next(element, "precondition", &at)); link = &(*link)->next)
        *link = compile_trigger(each);
    machine->id = tw_xml_name(tw_xml_attribute(element, "id"));
    machine->line = tw_xml_line(element);
    machine->initial = compile_initial(element);
    machine->may_react = tw_xml_condition_create(
        &(struct tw_xml_condition){ TW_XML_ANY_OF, .parts = pattern.names });
    machine->is_multiple = tw_xml_flag(element, "multiple", true);
    machine->is_consuming = tw_xml_flag(element, "consuming", true);
    if (first)
        machine->precondition =
            tw_xml_condition_create(&(struct tw_xml_condition){ TW_XML_ANY_OF, .parts = first });
    return machine;
}

/* A field is kept in the scenario's "storedFields/ALIAS", by the events that have it. */
static void compile_stored_field(const json_t *element)
{
    const char *id = tw_xml_attribute(element, "id");
    const char *alias = tw_xml_attribute(element, "alias");
    struct tw_xml_term *path = tw_xml_term_create(element);
    struct tw_xml_term *field = tw_xml_term_create(element);
    struct tw_xml_term *null = tw_xml_term_create(element);
    struct tw_xml_action set = { TW_XML_SET, path->line, .path = path, .value = field };

    path->kind = TW_XML_SCENARIO;
    path->next = constant_of(element, "storedFields");
    path->next->next = constant_of(element, *alias ? alias : id);
    field->kind = TW_XML_FIELD;
    field->field = tw_xml_field_create(id);
    struct tw_xml_condition is_present = { TW_XML_COMPARISON, TW_XML_LESS | TW_XML_MORE,
                                           .left = field, .right = null };

    pattern.save = action_create(
        &(struct tw_xml_action){ TW_XML_BRANCH, .condition = tw_xml_condition_create(&is_present),
                                 .then = action_create(&set), .next = pattern.save });
    set.value = null;
    set.next = pattern.clear;
    pattern.clear = action_create(&set);
}

static bool is_started(const json_t *handler, const char *id)
{
    struct tw_str list = tw_str_of(tw_xml_attribute(handler, "initial"));
    bool found = !list.size;

    while (!found && list.size)
        found = tw_str_equal(tw_str_take_until(&list, ':'), tw_str_of(id));
    return found;
}

static const struct tw_xml_machine *compile_pattern(const json_t *element)
{
    const json_t *handler = tw_xml_child(element, "patternHandler");
    struct tw_xml_machine *first = NULL;
    struct tw_xml_machine **link = &first;
    const json_t *each;

    pattern.save = pattern.clear = NULL;
    for (size_t at = 0; (each = tw_xml_next(element, "storedField", &at));)
        compile_stored_field(each);
    for (size_t at = 0; (each = tw_xml_next(handler, "test", &at));)
        tw_xml_define("test", 0, tw_xml_attribute(each, "id"),
                      tw_xml_compile_if(tw_xml_child(each, "if")));
    for (size_t at = 0; (each = tw_xml_next(handler, "action", &at));)
        compile_group(each);
    for (size_t at = 0; (each = tw_xml_next(handler, "fsm", &at));) {
        const char *id = tw_xml_attribute(each, "id");
        struct tw_xml_machine *machine = compile_machine(each);

        if (tw_xml_lookup("fsm", 0, id))
            tw_xml_fail(machine->line, "the <fsm> '%.100s' is defined twice", id);
        tw_xml_define("fsm", 0, id, machine);
        if (is_started(handler, id)) {
            *link = machine;
            link = &machine->next;
        }
    }
    for (struct tw_str list = tw_str_of(tw_xml_attribute(handler, "initial")); list.size;)
        take_reference(&list, "fsm", handler);
    return first;
}

struct tw_xml_model tw_xml_compile(const json_t *provider)
{
    tw_xml_scope_begin();
    tw_xml_compile_definitions(provider);
    if (tw_xml_is(provider, "pattern"))
        return (struct tw_xml_model){ .machines = compile_pattern(provider) };
    return (struct tw_xml_model){ .handlers = compile_handlers(provider) };
}
