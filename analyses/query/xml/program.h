/* Reads XML files and runs analyses, in a child program under limits. Without the libraries in this
 * build, both functions fail with TW_ERR_UNSUPPORTED. */
#pragma once

#include "analyses/query/scripts/result.h"
#include "analyses/query/xml/wire.h"
#include "analyses/workspace/experiment.h"

#define TW_XML_MAX_FILE_BYTES TW_MIB(1)

/* Returns the root element. Whatever is wrong or unsupported is TW_ERR_INVALID, with its line. */
json_t *tw_xml_load(struct tw_str bytes, struct tw_error *err);

struct tw_xml_run {
    enum tw_xml_request request;
    const json_t *job;
    int64_t timeout_ms; /* Of CPU time. With 0, it follows the size of the trace. */
};

/* The result for a ready trace, which is reused while the job and the trace are unchanged. `place`
 * needs only its `folder`, `prefix`, `is_forced` and `cancel`. */
struct tw_script_result *tw_xml_result(struct tw_xml_run run, const struct tw_trace *trace,
                                       struct tw_script_recipe place, struct tw_error *err);
