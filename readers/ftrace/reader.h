/* ftrace text, as tracefs, trace_pipe, atrace and `trace-cmd report` print it. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_ftrace_reader;
