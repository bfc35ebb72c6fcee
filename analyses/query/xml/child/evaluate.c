#include "analyses/query/xml/child/evaluate.h"

#include "analyses/query/scripts/segments.h"
#include "analyses/query/xml/child/future.h"
#include "analyses/query/xml/child/report.h"

static struct tw_value evaluate(const struct tw_xml_term *term, struct tw_xml_scenario *scenario);

static tw_handle pooled(tw_handle parent, struct tw_xml_scenario *scenario, int line)
{
    for (size_t i = 0; i < scenario->borrowed.count; i++) {
        if (tw_xml_parent_of(scenario->borrowed.items[i]) == parent)
            return scenario->borrowed.items[i];
    }
    tw_handle child = tw_xml_borrow_child(parent, true, line);

    tw_xml_need(tw_array_push(&scenario->borrowed, child));
    return child;
}

/* Moves `at` along a path, and makes what is missing. False if a step is null. */
static bool walk(const struct tw_xml_term *step, struct tw_xml_scenario *scenario, tw_handle *at)
{
    for (; step; step = step->next) {
        struct tw_value name;

        if (step->kind == TW_XML_SCENARIO) {
            *at = scenario->attribute;
        } else if (step->kind == TW_XML_POOL) {
            *at = pooled(*at, scenario, step->line);
        } else if (step->kind == TW_XML_LOCATION) {
            if (!walk(step->parts, scenario, at))
                return false;
        } else {
            name = evaluate(step, scenario);
            if (!name.type)
                return false;
            *at = tw_xml_child_named(*at, name, step->line);
        }
    }
    return true;
}

/* All are evaluated before any is set, since a variable may itself be a script. */
static void set_variables(const struct tw_xml_term *variable, struct tw_xml_scenario *scenario)
{
    if (!variable)
        return;
    struct tw_value value = evaluate(variable, scenario);

    set_variables(variable->next, scenario);
    tw_xml_script_set(variable->name, value);
}

static struct tw_value read_term(const struct tw_xml_term *term, struct tw_xml_scenario *scenario)
{
    tw_handle at = TW_XML_ROOT;

    switch (term->kind) {
    case TW_XML_FIELD:
        return tw_xml_field_read(term->field);
    case TW_XML_EVENT_NAME:
        return tw_xml_event_name();
    case TW_XML_QUERY:
        return walk(term->parts, scenario, &at) ? tw_xml_get(at) : TW_NULL;
    case TW_XML_PEEK:
        return walk(term->parts, scenario, &at) ? tw_xml_peek(at, term->line) : TW_NULL;
    case TW_XML_SCRIPT:
        set_variables(term->parts, scenario);
        return tw_xml_script_run(term->script);
    case TW_XML_CAST:
        return evaluate(term->parts, scenario);
    default:
        return term->constant;
    }
}

static struct tw_value evaluate(const struct tw_xml_term *term, struct tw_xml_scenario *scenario)
{
    struct tw_value value = read_term(term, scenario);
    const struct tw_xml_term *key = term->mapping;

    while (key && !tw_xml_same(evaluate(key, scenario), value))
        key = key->next->next;
    if (term->mapping)
        value = key ? evaluate(key->next, scenario) : TW_NULL;
    return term->type ? tw_xml_force(value, term->type, term->line) : value;
}

tw_handle tw_xml_entry_time(const struct tw_xml_scenario *scenario, tw_name state, int line)
{
    tw_handle states =
        tw_xml_child_named(scenario->attribute, TW_STRING(tw_xml_name("state")), line);

    return tw_xml_child_named(tw_xml_child_named(states, TW_STRING(state), line),
                              TW_STRING(tw_xml_name("startTime")), line);
}

static bool is_among(int order, unsigned orders)
{
    return orders & (order < 0 ? TW_XML_LESS : order > 0 ? TW_XML_MORE : TW_XML_EQUAL);
}

static bool has_elapsed(const struct tw_xml_condition *condition,
                        const struct tw_xml_scenario *scenario)
{
    struct tw_value since =
        scenario->state ? tw_xml_get(tw_xml_entry_time(scenario, condition->state, 0)) : TW_NULL;

    return since.type == TW_VALUE_INTEGER &&
           is_among(
               TW_COMPARE(tw_xml_now_ns() - tw_time_clamp(since.integer), condition->length_ns),
               condition->orders);
}

bool tw_xml_holds(const struct tw_xml_condition *condition, struct tw_xml_scenario *scenario)
{
    const struct tw_xml_condition *part = condition->parts;
    struct tw_value left;

    switch (condition->kind) {
    case TW_XML_ALL:
        while (part && tw_xml_holds(part, scenario))
            part = part->next;
        return !part;
    case TW_XML_ANY_OF:
        while (part && !tw_xml_holds(part, scenario))
            part = part->next;
        return part;
    case TW_XML_NOT:
        return !tw_xml_holds(part, scenario);
    case TW_XML_NAME:
        return tw_xml_name_passes(condition->names);
    case TW_XML_COMPARISON:
        left = evaluate(condition->left, scenario);
        return is_among(tw_xml_compare(left, evaluate(condition->right, scenario)),
                        condition->orders);
    case TW_XML_IN_RANGE:
        return tw_xml_now_ns() >= condition->range.start_ns &&
               tw_xml_now_ns() <= condition->range.end_ns;
    default:
        return has_elapsed(condition, scenario);
    }
}

/* Null counts as 0. An amount that is no number replaces the value. */
static struct tw_value incremented(struct tw_value old, struct tw_value amount, int line)
{
    if (!old.type || !tw_xml_is_number(amount))
        return amount;
    if (!tw_xml_is_number(old))
        tw_xml_fail(line, "the attribute holds text, which cannot be incremented");
    if (old.type == TW_VALUE_INTEGER && amount.type == TW_VALUE_INTEGER)
        return TW_INTEGER(tw_advance(old.integer, (uint64_t)amount.integer));
    return TW_REAL(tw_xml_force(old, TW_XML_DOUBLE, line).real +
                   tw_xml_force(amount, TW_XML_DOUBLE, line).real);
}

/* What is no number stands for now. */
static int64_t time_of_change(const struct tw_xml_action *action, struct tw_xml_scenario *scenario)
{
    struct tw_value when = action->when ? evaluate(action->when, scenario) : TW_NULL;
    bool is_number = tw_xml_convert(&when, TW_XML_LONG) ||
                     (tw_xml_convert(&when, TW_XML_DOUBLE) && tw_xml_convert(&when, TW_XML_LONG));

    return when.type && is_number ? when.integer : tw_xml_now_ns();
}

static void change(const struct tw_xml_action *action, struct tw_xml_scenario *scenario)
{
    struct tw_xml_change change = { action->kind, action->line, TW_XML_ROOT };
    uint32_t count = 1;

    if (!walk(action->path, scenario, &change.attribute))
        return;
    if (change.attribute == TW_XML_ROOT)
        tw_xml_fail(action->line, "outside a scenario, #CurrentScenario is no attribute");
    change.value = evaluate(action->value, scenario);
    change.ts_ns = time_of_change(action, scenario);
    if (action->increments)
        change.value = incremented(tw_xml_get(change.attribute), change.value, action->line);
    if (action->kind == TW_XML_POP_ALL)
        count = tw_xml_depth(change.attribute, action->line);
    if (action->updates)
        tw_xml_update(change.attribute, change.value, action->line);
    else
        while (count--)
            tw_xml_schedule(change);
}

/* Leaves the time alone if the term is absent or null. */
static bool read_time(const struct tw_xml_term *term, struct tw_xml_scenario *scenario,
                      int64_t *ts_ns)
{
    struct tw_value value =
        term ? tw_xml_force(evaluate(term, scenario), TW_XML_LONG, term->line) : TW_NULL;

    if (value.type)
        *ts_ns = tw_time_clamp(value.integer);
    return value.type;
}

static void add_segment(const struct tw_xml_action *action, struct tw_xml_scenario *scenario,
                        struct tw_script_writer *writer)
{
    static struct tw_buffer content;
    struct tw_change change = { TW_CHANGE_SEGMENT, .end_ns = tw_xml_now_ns(),
                                .ts_ns =
                                    scenario->has_started ? scenario->start_ns : tw_xml_now_ns() };
    tw_name name = tw_xml_to_text(evaluate(action->value, scenario));
    int64_t end_ns = INT64_MIN;

    tw_buffer_clear(&content);
    for (const struct tw_xml_term *field = action->fields; field; field = field->next) {
        struct tw_value value = evaluate(field, scenario);

        tw_script_content_add(&content, tw_xml_text(field->name), tw_xml_cell(value));
    }
    tw_xml_need(!content.failed);
    read_time(action->begin, scenario, &change.ts_ns);
    read_time(action->end, scenario, &end_ns);
    if (read_time(action->duration, scenario, &end_ns))
        end_ns += change.ts_ns;
    if (end_ns >= change.ts_ns)
        change.end_ns = end_ns;
    change.value = tw_cell_text(tw_xml_text(name));
    change.content = tw_buffer_str(&content);
    tw_xml_check(tw_script_apply(writer, &change, &tw_xml_error), action->line);
}

void tw_xml_act(const struct tw_xml_action *actions, struct tw_xml_scenario *scenario,
                struct tw_script_writer *writer)
{
    for (const struct tw_xml_action *action = actions; action; action = action->next) {
        if (action->kind == TW_XML_SEGMENT)
            add_segment(action, scenario, writer);
        else if (action->kind != TW_XML_BRANCH)
            change(action, scenario);
        else if (!action->condition || tw_xml_holds(action->condition, scenario))
            tw_xml_act(action->then, scenario, writer);
        else if (action->otherwise)
            tw_xml_act(action->otherwise, scenario, writer);
    }
}
