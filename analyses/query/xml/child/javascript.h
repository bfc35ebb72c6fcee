/* The values of the type "script", in ECMAScript 5. The engine has no files, network or modules. */
#pragma once

#include "analyses/query/xml/child/value.h"

struct tw_xml_script;

/* Fails on a syntax error. */
struct tw_xml_script *tw_xml_script_compile(const char *source, int line);

/* Sets a variable for the scripts that run next. */
void tw_xml_script_set(tw_name variable, struct tw_value value);

/* The value of its last statement. As in Trace Compass, one that throws gives null; the first time,
 * that leaves a note. */
struct tw_value tw_xml_script_run(struct tw_xml_script *script);
