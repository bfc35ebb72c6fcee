/* Trace Event JSON. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_trace_event_reader;
