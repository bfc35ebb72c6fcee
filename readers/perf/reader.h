/* perf script text. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_perf_reader;
