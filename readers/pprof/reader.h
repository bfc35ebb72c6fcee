/* The protobuf profiles of pprof, as Go and many continuous profilers write them. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_pprof_reader;
