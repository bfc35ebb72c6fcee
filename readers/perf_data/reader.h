/* perf.data, as `perf record` writes it to a file or a pipe. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_perf_data_reader;
