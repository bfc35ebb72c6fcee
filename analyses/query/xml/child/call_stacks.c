#include "analyses/query/xml/child/call_stacks.h"

#include "analyses/query/xml/child/attributes.h"
#include "analyses/query/xml/child/events.h"
#include "analyses/query/xml/child/report.h"
#include "analyses/query/xml/element.h"

#define ANY_NAME UINT32_MAX

typedef TW_ARRAY(tw_name) path;

struct group {
    path parts;                  /* Of all its levels. */
    TW_ARRAY(size_t) level_ends; /* How many parts lead to each level. */
    enum { NO_THREAD, BY_NAME, BY_VALUE, BY_CPU } thread;
    size_t thread_level;
    path cpu; /* From the last level. */
};

/* What is known of an attribute that was pushed on. */
struct stack {
    const struct group *group; /* NULL if it is no call stack. */
    bool is_matched, has_many_threads;
    struct tw_value tid;
};

static TW_ARRAY(struct group) groups;
static TW_ARRAY(struct stack) stacks; /* By handle. */

static void add_parts(path *parts, const json_t *element, const char *attribute)
{
    for (struct tw_str rest = tw_str_of(tw_xml_attribute(element, attribute)); rest.size;) {
        struct tw_str part = tw_str_take_until(&rest, '/');
        bool is_any = tw_str_equal(part, TW_STR("*"));

        if (tw_str_equal(part, TW_STR("..")) || (is_any && tw_xml_is(element, "thread")))
            tw_xml_fail(tw_xml_line(element), "'%.*s' is not supported in the '%s' of <%s>",
                        TW_STR_ARG(part), attribute, tw_xml_tag(element));
        tw_xml_need(tw_array_push(parts, is_any ? ANY_NAME : tw_xml_intern(part)));
    }
}

static struct group compile_group(const json_t *element)
{
    const json_t *thread = tw_xml_child(element, "thread");
    const char *number = tw_xml_attribute(thread, "level");
    struct group group = { 0 };
    const json_t *level;

    for (size_t at = 0; (level = tw_xml_next(element, "level", &at));) {
        add_parts(&group.parts, level, "path");
        tw_xml_need(tw_array_push(&group.level_ends, group.parts.count));
    }
    add_parts(&group.cpu, thread, "cpu");
    if (group.cpu.count) {
        group.thread = BY_CPU;
    } else if (*number) {
        group.thread_level =
            (size_t)tw_xml_force(TW_STRING(tw_xml_name(number)), TW_XML_INT, tw_xml_line(thread))
                .integer;
        if (group.thread_level < group.level_ends.count) /* Else Trace Compass finds none. */
            group.thread = tw_xml_says(thread, "type", "value") ? BY_VALUE : BY_NAME;
    }
    return group;
}

static bool leads_to(const path *parts, tw_handle attribute)
{
    for (size_t i = parts->count; i--; attribute = tw_xml_parent_of(attribute)) {
        if (!attribute ||
            (parts->items[i] != ANY_NAME && parts->items[i] != tw_xml_name_of(attribute)))
            return false;
    }
    return attribute == TW_XML_ROOT;
}

static struct stack *stack_of(tw_handle attribute)
{
    tw_xml_need(tw_array_extend(&stacks, (size_t)attribute + 1));
    struct stack *stack = &stacks.items[attribute];

    if (stack->is_matched)
        return stack;
    stack->is_matched = true;
    for (size_t i = groups.count; i-- && tw_xml_name_of(attribute) == tw_xml_name("CallStack");) {
        if (leads_to(&groups.items[i].parts, tw_xml_parent_of(attribute)))
            stack->group = &groups.items[i];
    }
    return stack;
}

static tw_handle level_of(const struct group *group, tw_handle stack, size_t level)
{
    for (size_t i = group->level_ends.items[level]; i <= group->parts.count; i++)
        stack = tw_xml_parent_of(stack);
    return stack;
}

static struct tw_value thread_of(const struct group *group, tw_handle stack)
{
    tw_handle at = group->thread == BY_CPU ? tw_xml_parent_of(stack)
                                           : level_of(group, stack, group->thread_level);

    for (size_t i = 0; at && i < group->cpu.count; i++)
        at = tw_xml_find_child(at, group->cpu.items[i]);
    struct tw_value value =
        group->thread == BY_NAME ? TW_STRING(tw_xml_name_of(at)) : tw_xml_get(at);

    if (!tw_xml_convert(&value, TW_XML_LONG))
        return TW_NULL;
    return group->thread == BY_CPU ? tw_xml_thread_on(value) : value;
}

/* A row has one thread for all time, so a stack that serves several in turn has none. */
static void note_thread(tw_handle attribute)
{
    struct stack *stack = stack_of(attribute);
    struct tw_value tid =
        stack->group && stack->group->thread ? thread_of(stack->group, attribute) : TW_NULL;

    if (!tid.type)
        return;
    stack->has_many_threads |= stack->tid.type && !tw_xml_same(stack->tid, tid);
    stack->tid = tid;
}

void tw_xml_call_stacks_compile(const json_t *callstack)
{
    const json_t *group;

    for (size_t at = 0; (group = tw_xml_next(callstack, "callstackGroup", &at));)
        tw_xml_need(tw_array_push(&groups, compile_group(group)));
    tw_xml_watch_stacks(note_thread);
}

void tw_xml_call_stacks_finish(struct tw_script_writer *writer)
{
    bool *is_identified = tw_xml_allocate(tw_xml_attribute_limit());

    for (tw_handle attribute = 1; attribute < tw_xml_attribute_limit(); attribute++) {
        const struct stack *stack = stack_of(attribute);

        if (!stack->group)
            continue;
        size_t levels = stack->group->level_ends.count;
        tw_handle thread = tw_xml_parent_of(attribute);
        tw_handle process = levels > 1 ? level_of(stack->group, attribute, levels - 2) : 0;

        if (!stack->tid.type) /* Its levels may have been set, not pushed. */
            note_thread(attribute);
        process = process == thread ? TW_XML_ROOT : process;
        tw_script_mark_stack(writer, attribute, thread, process);
        if (thread && !is_identified[thread])
            tw_script_identify(writer, thread,
                               tw_xml_cell(stack->has_many_threads ? TW_NULL : stack->tid));
        if (process && !is_identified[process])
            tw_script_identify(writer, process, TW_NULL_CELL);
        is_identified[thread] = is_identified[process] = true;
    }
    free(is_identified);
}
