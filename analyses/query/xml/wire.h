/* What the daemon asks of the XML program.
 *
 *   request = a byte of enum tw_xml_request, sized input, sized path of the result, sized name of
 * the trace
 *
 * To load, the input is a file's bytes, and the one answer is its root as JSON (see element.h).
 * Otherwise it is a job as JSON, the program's file is the event store, and nothing is answered. */
#pragma once

enum tw_xml_request {
    TW_XML_LOAD,
    TW_XML_ANALYSE,    /* {"provider": element, "callstack": element or absent} */
    TW_XML_IN_AND_OUT, /* The configuration's parameters. */
};

enum {
    TW_XML_MAX_ID_BYTES = 128, /* Of an analysis or a view, so that it fits in an output's id. */
    TW_XML_MAX_PER_FILE = 256, /* Analyses and views together. */
};
