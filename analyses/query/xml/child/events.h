/* The trace's events, one at a time, under the names that Trace Compass gives their parts. */
#pragma once

#include "analyses/query/xml/child/value.h"
#include "storage/events/events.h"

/* Opens the event store that the parent passed. The host of a trace that names none is its name. */
const struct tw_event_index *tw_xml_events_open(struct tw_str trace_name);

/* Moves to the next event, which the rest are about. False at the end. */
bool tw_xml_events_next(void);

int64_t tw_xml_now_ns(void); /* It never falls, and lies within the trace. */
struct tw_value tw_xml_event_name(void);
struct tw_str tw_xml_event_contents(void); /* As "a=1, b=2", until the next event. */

/* The thread that was last seen on a CPU, or null. */
struct tw_value tw_xml_thread_on(struct tw_value cpu);

/* A field, or else what Trace Compass calls an aspect, such as "cpu" or "timestamp". */
struct tw_xml_field;

const struct tw_xml_field *tw_xml_field_create(const char *name);
struct tw_value tw_xml_field_read(const struct tw_xml_field *field);  /* Null if there is none. */
struct tw_value tw_xml_aspect_read(const struct tw_xml_field *field); /* The aspect comes first. */

/* A regular expression for whole names of events, which is tried once for each name. */
struct tw_xml_name_test;

struct tw_xml_name_test *tw_xml_name_test_create(struct tw_str pattern, int line);
bool tw_xml_name_passes(struct tw_xml_name_test *test);
