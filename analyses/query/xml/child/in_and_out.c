/* An event that matches a specifier's `inRegex` pushes its label on the stack
 * Processes/CLASSIFIER/CONTEXT/CallStack. One that matches its `outRegex` pops that stack, unless
 * it is empty. The first specifier that does either decides. */
#include "analyses/query/xml/child/in_and_out.h"

#include "analyses/query/xml/child/attributes.h"
#include "analyses/query/xml/child/events.h"
#include "analyses/query/xml/child/report.h"
#include "base/text/params.h"
#include "base/text/regex.h"

/* A label of "{0}" to "{3}" numbers these. */
enum expression { IN, OUT, CONTEXT_IN, CONTEXT_OUT, EXPRESSIONS };

static const char *const keys[EXPRESSIONS] = { "inRegex", "outRegex", "contextInRegex",
                                               "contextOutRegex" };

struct specifier {
    struct tw_xml_name_test *begins, *ends;
    struct tw_regex *regexes[EXPRESSIONS]; /* NULL for one that is blank or "all". */
    tw_name label;
    enum expression label_source;          /* EXPRESSIONS for a fixed label. */
    const struct tw_xml_field *classifier; /* NULL puts all in one group. */
    bool is_by_thread, is_by_process;
};

static const char *text_in(const json_t *given, const char *key)
{
    return json_string_value(tw_param(given, key));
}

static struct specifier compile(const json_t *given)
{
    const char *label = text_in(given, "label");
    const char *classifier = text_in(given, "classifier");
    struct specifier made = {
        tw_xml_name_test_create(tw_str_of(text_in(given, keys[IN])), 0),
        tw_xml_name_test_create(tw_str_of(text_in(given, keys[OUT])), 0),
        .label = tw_xml_name(label),
        .label_source = EXPRESSIONS,
        .classifier = *classifier ? tw_xml_field_create(classifier) : NULL,
        .is_by_thread = strcasecmp(classifier, "tid") == 0,
        .is_by_process = strcasecmp(classifier, "pid") == 0,
    };

    for (enum expression i = 0; i < EXPRESSIONS; i++) {
        const char *pattern = text_in(given, keys[i]);

        if (strcmp(label, (char[]){ '{', (char)('0' + i), '}', '\0' }) == 0)
            made.label_source = i;
        if (!tw_str_trim(tw_str_of(pattern)).size || strcasecmp(pattern, "all") == 0)
            continue;
        made.regexes[i] = tw_regex_create(tw_str_of(pattern), &tw_xml_error);
        tw_xml_check(made.regexes[i], 0);
    }
    return made;
}

/* The first group of an expression, or with none its match, in the event's name or fields. */
static struct tw_value capture(const struct specifier *specifier, enum expression which)
{
    static struct tw_buffer name; /* Interned text would move when a part of it is interned. */
    struct tw_regex *regex = which < EXPRESSIONS ? specifier->regexes[which] : NULL;

    if (!regex)
        return TW_NULL;
    tw_buffer_clear(&name);
    if (which < CONTEXT_IN)
        tw_buffer_add_str(&name, tw_xml_text(tw_xml_event_name().string));
    tw_xml_need(!name.failed);
    struct tw_str text = which < CONTEXT_IN ? tw_buffer_str(&name) : tw_xml_event_contents();
    struct tw_str found = { NULL, 0 };

    if (tw_regex_finds(regex, text))
        found = tw_regex_group(regex, text, tw_regex_group_count(regex) > 0);
    if (tw_regex_gave_up(regex))
        tw_xml_fail(0, "%s takes too long to match", keys[which]);
    return found.data ? TW_STRING(tw_xml_intern(found)) : TW_NULL;
}

/* Null unless its name is a number. */
static struct tw_cell number_in(tw_handle attribute)
{
    struct tw_value name = TW_STRING(tw_xml_name_of(attribute));

    return tw_xml_convert(&name, TW_XML_LONG) ? tw_xml_cell(name) : TW_NULL_CELL;
}

/* As in Trace Compass, a context that is a number is taken for a thread. */
static tw_handle make_stack(const struct specifier *specifier, const tw_name path[3],
                            struct tw_script_writer *writer)
{
    tw_handle known = tw_xml_attribute_limit();
    tw_handle process = tw_xml_child_named(tw_xml_child_named(TW_XML_ROOT, TW_STRING(path[0]), 0),
                                           TW_STRING(path[1]), 0);
    tw_handle thread = tw_xml_child_named(process, TW_STRING(path[2]), 0);
    tw_handle stack = tw_xml_child_named(thread, TW_STRING(tw_xml_name("CallStack")), 0);

    if (process >= known)
        tw_script_identify(writer, process,
                           specifier->is_by_process ? number_in(process) : TW_NULL_CELL);
    tw_script_identify(writer, thread, number_in(specifier->is_by_thread ? process : thread));
    tw_script_mark_stack(writer, stack, thread, process);
    return stack;
}

/* True if the event began or ended a call. */
static bool apply(const struct specifier *specifier, bool begins, struct tw_script_writer *writer)
{
    struct tw_value group = specifier->classifier ? tw_xml_aspect_read(specifier->classifier)
                                                  : TW_STRING(tw_xml_name("all"));

    if (!group.type)
        return false;
    struct tw_value context = capture(specifier, begins ? CONTEXT_IN : CONTEXT_OUT);
    const tw_name path[] = { tw_xml_name("Processes"), tw_xml_to_text(group),
                             context.type ? context.string : tw_xml_name("no context"),
                             tw_xml_name("CallStack") };
    tw_handle stack = tw_xml_find_child(TW_XML_ROOT, path[0]);

    for (size_t i = 1; stack && i < TW_ARRAY_LEN(path); i++)
        stack = tw_xml_find_child(stack, path[i]);
    if (!begins) {
        if (!stack || !tw_xml_depth(stack, 0))
            return false;
        tw_xml_pop(stack, tw_xml_now_ns(), 0);
        return true;
    }
    struct tw_value label = capture(specifier, specifier->label_source);

    tw_xml_push(stack ? stack : make_stack(specifier, path, writer), tw_xml_now_ns(),
                label.type ? label : TW_STRING(specifier->label), 0);
    return true;
}

void tw_in_and_out_run(const json_t *specifiers, struct tw_script_writer *writer)
{
    static TW_ARRAY(struct specifier) all;

    for (size_t i = 0; i < json_array_size(specifiers); i++)
        tw_xml_need(tw_array_push(&all, compile(json_array_get(specifiers, i))));
    while (tw_xml_events_next()) {
        for (size_t i = 0; i < all.count; i++) {
            const struct specifier *specifier = &all.items[i];

            if ((tw_xml_name_passes(specifier->begins) && apply(specifier, true, writer)) ||
                (tw_xml_name_passes(specifier->ends) && apply(specifier, false, writer)))
                break;
        }
    }
}
