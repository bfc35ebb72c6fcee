/* The program that checks an XML file, or runs one analysis on one trace. See wire.h. */
#include <stdio.h>

#include "analyses/query/xml/child/attributes.h"
#include "analyses/query/xml/child/call_stacks.h"
#include "analyses/query/xml/child/compile.h"
#include "analyses/query/xml/child/grammar.h"
#include "analyses/query/xml/child/in_and_out.h"
#include "analyses/query/xml/child/machines.h"
#include "analyses/query/xml/child/parse.h"
#include "analyses/query/xml/child/report.h"
#include "analyses/query/xml/element.h"
#include "analyses/query/xml/path.h"
#include "analyses/query/xml/wire.h"
#include "base/os/child_main.h"
#include "base/os/files.h"

/* State machines record their own states, beside what a file asks for. */
enum { CHANGES_PER_SCRIPT_CHANGE = 8 };

static struct tw_buffer request;

static void check_entries(const json_t *holder)
{
    const json_t *entry;

    for (size_t at = 0; (entry = tw_xml_next(holder, "entry", &at));) {
        tw_xml_path path = { 0 };

        tw_xml_check(tw_xml_path_compile(&path, entry, &(struct tw_xml_groups){ 0 }, &tw_xml_error),
                     0);
        tw_xml_path_free(&path);
        check_entries(entry);
    }
}

static void check_call_stack(const json_t *element)
{
    const json_t *child;
    size_t sources = 0;

    tw_xml_call_stacks_compile(element);
    for (size_t at = 0; (child = tw_xml_next(element, NULL, &at));) {
        sources += !tw_xml_is(child, "callstackGroup");
        if (tw_xml_is(child, "pattern") || tw_xml_is(child, "stateProvider"))
            tw_xml_compile(child);
    }
    if (sources != 1)
        tw_xml_fail(tw_xml_line(element),
                    "<callstack> needs one of <pattern>, <stateProvider> and <analysis>");
}

static bool is_view(const json_t *element)
{
    return tw_xml_is(element, "timeGraphView") || tw_xml_is(element, "xyView");
}

/* `place` is that after the element, among the root's children. */
static void check_id(const json_t *root, const json_t *element, size_t place)
{
    const char *id = tw_xml_attribute(element, "id");
    int line = tw_xml_line(element);

    if (place > TW_XML_MAX_PER_FILE)
        tw_xml_fail(line, "a file may have %d analyses and views", TW_XML_MAX_PER_FILE);
    if (!*id || strlen(id) > TW_XML_MAX_ID_BYTES)
        tw_xml_fail(line, "the id of <%s> must have from 1 to %d bytes", tw_xml_tag(element),
                    TW_XML_MAX_ID_BYTES);
    for (size_t at = 0; at + 1 < place;) {
        const json_t *earlier = tw_xml_next(root, NULL, &at);

        if (is_view(earlier) == is_view(element) && tw_xml_says(earlier, "id", id))
            tw_xml_fail(line, "the id '%s' of <%s> is already used in line %d", id,
                        tw_xml_tag(element), tw_xml_line(earlier));
    }
}

static void load(struct tw_str bytes)
{
    json_t *root = tw_xml_parse(bytes);
    const json_t *element;

    tw_xml_check_grammar(root);
    for (size_t at = 0; (element = tw_xml_next(root, NULL, &at));) {
        check_id(root, element, at);
        if (is_view(element))
            check_entries(element);
        else if (tw_xml_is(element, "callstack"))
            check_call_stack(element);
        else
            tw_xml_compile(element);
    }
    char *text = json_dumps(root, JSON_COMPACT);

    tw_xml_need(text);
    tw_parent_send(tw_str_of(text));
    free(text);
}

static void analyse(const json_t *job, struct tw_script_writer *writer, int64_t end_ns)
{
    const json_t *callstack = json_object_get(job, "callstack");

    if (callstack)
        tw_xml_call_stacks_compile(callstack);
    tw_xml_run_model(tw_xml_compile(json_object_get(job, "provider")), writer, end_ns);
    if (callstack)
        tw_xml_call_stacks_finish(writer);
}

static void serve(void)
{
    struct tw_decoder in = tw_buffer_decoder(&request);
    enum tw_xml_request kind = tw_decode_byte(&in);
    struct tw_str input = tw_decode_sized(&in);
    struct tw_str result = tw_decode_sized(&in);
    struct tw_str trace_name = tw_decode_sized(&in);
    struct tw_path path;
    char source[PATH_MAX];

    if (kind == TW_XML_LOAD) {
        load(input);
        return;
    }
    const struct tw_event_index *index = tw_xml_events_open(trace_name);
    const json_t *job = json_loadb(input.data, input.size, 0, NULL);

    tw_xml_need(job);
    snprintf(source, sizeof source, "an %s analysis on the trace '%.*s'",
             kind == TW_XML_ANALYSE ? "XML" : "InAndOut", TW_STR_ARG(trace_name));
    tw_xml_check(tw_path_format(&path, &tw_xml_error, "%.*s", TW_STR_ARG(result)), 0);
    struct tw_script_writer *writer = tw_script_writer_create(
        path.text, source, index->span,
        CHANGES_PER_SCRIPT_CHANGE * tw_script_change_limit(index->count), &tw_xml_error);

    tw_xml_check(writer, 0);
    tw_xml_attributes_open(writer, index->span);
    if (kind == TW_XML_ANALYSE)
        analyse(job, writer, index->span.end_ns);
    else
        tw_in_and_out_run(json_object_get(job, "specifiers"), writer);
    tw_xml_check(tw_script_writer_finish(writer, tw_xml_notes(), NULL, &tw_xml_error), 0);
}

static bool work(struct tw_error *err)
{
    return tw_parent_receive(&request, err) && tw_xml_guard(serve, err);
}

int main(int argc, char **argv)
{
    tw_child_main(argc, argv, work);
}
