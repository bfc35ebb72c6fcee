/* What loaded XML files define, and for which traces. `roots` is a JSON array of their root
 * elements, of which an earlier one hides what a later one defines under the same id. */
#pragma once

#include "analyses/query/xml/element.h"
#include "analyses/workspace/experiment.h"

/* The state provider or pattern that does an analysis's work: the element itself, or that of a
 * <callstack>. NULL for a view, and for a call stack whose analysis is not loaded. */
const json_t *tw_xml_provider(const json_t *element, const json_t *roots);

/* The element of the analysis with this id, or NULL. */
const json_t *tw_xml_find_analysis(const json_t *roots, const char *id);

/* The job of TW_XML_ANALYSE for an element that has a provider; NULL without memory. */
json_t *tw_xml_job(const json_t *element, const json_t *roots);

enum tw_xml_fit {
    TW_XML_FITS_NOT,
    TW_XML_FITS_EXPERIMENT, /* It wants the events of all of an experiment's traces together. */
    TW_XML_FITS_TRACE,
};

/* By the trace types in the provider's head. The index must be ready. */
enum tw_xml_fit tw_xml_fit(const json_t *provider, const struct tw_index *index);

/* Fails if the provider wants several traces together, since an analysis runs on each by itself. */
TW_NODISCARD bool tw_xml_check_fit(const json_t *provider, const struct tw_trace *trace,
                                   struct tw_error *err);
