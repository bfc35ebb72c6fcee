/* systrace HTML. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_systrace_reader;
