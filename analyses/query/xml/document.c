#include "analyses/query/xml/document.h"

#define LINUX_TOOLS "org.eclipse.linuxtools."
#define INCUBATOR TW_TRACE_COMPASS "incubator."

/* Trace Compass's trace types. A format's own id serves as one too. The text of a function graph is
 * of none: its leaf calls have no exit, which analyses of ftrace count on. */
static const struct trace_type {
    const char *id, *format;
    const char *domain; /* If set, that of an LTTng trace. */
} trace_types[] = {
    { LINUX_TOOLS "lttng2.kernel.tracetype", "ctf", "kernel" },
    { LINUX_TOOLS "lttng2.ust.tracetype", "ctf", "ust" },
    { LINUX_TOOLS "tmf.ui.type.ctf", "ctf" },
    { INCUBATOR "ftrace.core", "ftrace-text" },
    { INCUBATOR "ftrace.core.bin", "trace-dat" },
    { INCUBATOR "atrace.core", "systrace-html" },
    { INCUBATOR "traceevent.core.trace", "trace-event-json" },
    { INCUBATOR "uftrace.trace", "uftrace" },
    { INCUBATOR "opentracing.core", "jaeger-json" },
};

static bool is_provider(const json_t *element)
{
    return tw_xml_is(element, "stateProvider") || tw_xml_is(element, "pattern");
}

static const json_t *own_provider(const json_t *element)
{
    const json_t *pattern = tw_xml_child(element, "pattern");

    if (is_provider(element))
        return element;
    return pattern ? pattern : tw_xml_child(element, "stateProvider");
}

const json_t *tw_xml_find_analysis(const json_t *roots, const char *id)
{
    const json_t *element;

    for (size_t i = 0; i < json_array_size(roots); i++) {
        for (size_t at = 0; (element = tw_xml_next(json_array_get(roots, i), NULL, &at));) {
            if ((is_provider(element) || tw_xml_is(element, "callstack")) &&
                tw_xml_says(element, "id", id))
                return element;
        }
    }
    return NULL;
}

const json_t *tw_xml_provider(const json_t *element, const json_t *roots)
{
    const json_t *other = tw_xml_child(element, "analysis");

    return own_provider(other ? tw_xml_find_analysis(roots, tw_xml_attribute(other, "id"))
                              : element);
}

json_t *tw_xml_job(const json_t *element, const json_t *roots)
{
    return json_pack("{sOsO*}", "provider", tw_xml_provider(element, roots), "callstack",
                     is_provider(element) ? NULL : element);
}

static bool note_is(const struct tw_notes *notes, const char *key, const char *value)
{
    const char *found = tw_notes_get(notes, key);

    return found && strcmp(found, value) == 0;
}

/* A session that is opened as one trace has the notes of both its domains. */
static bool has_domain(const struct tw_notes *notes, const char *domain)
{
    return !domain || note_is(notes, "domain", domain) ||
           tw_notes_get(notes, strcmp(domain, "kernel") == 0 ? TW_PROPERTY_KERNEL
                                                             : "tracer_buffering_scheme");
}

static bool is_of_type(const struct tw_notes *notes, const char *id)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(trace_types); i++) {
        const struct trace_type *type = &trace_types[i];

        if (strcmp(type->id, id) == 0 && note_is(notes, TW_PROPERTY_FORMAT, type->format) &&
            has_domain(notes, type->domain))
            return true;
    }
    return note_is(notes, TW_PROPERTY_FORMAT, id);
}

enum tw_xml_fit tw_xml_fit(const json_t *provider, const struct tw_index *index)
{
    const json_t *head = tw_xml_child(provider, "head");
    const json_t *type = tw_xml_child(head, "traceType");
    enum tw_xml_fit fit = type ? TW_XML_FITS_NOT : TW_XML_FITS_TRACE;

    for (size_t at = 0; (type = tw_xml_next(head, "traceType", &at));) {
        if (is_of_type(&tw_index_events(index)->notes, tw_xml_attribute(type, "id")))
            return TW_XML_FITS_TRACE;
        if (tw_xml_says(type, "id", LINUX_TOOLS "tmf.core.experiment.generic"))
            fit = TW_XML_FITS_EXPERIMENT;
    }
    return fit;
}

bool tw_xml_check_fit(const json_t *provider, const struct tw_trace *trace, struct tw_error *err)
{
    return tw_xml_fit(provider, trace->index) != TW_XML_FITS_EXPERIMENT ||
           trace->experiment->trace_count == 1 ||
           tw_fail(err, TW_ERR_INVALID,
                   "line %d: a <%s> for whole experiments is not supported with several traces",
                   tw_xml_line(provider), tw_xml_tag(provider));
}
