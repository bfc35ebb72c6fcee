/* trace-cmd's trace.dat, versions 6 and 7. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_tracedat_reader;
