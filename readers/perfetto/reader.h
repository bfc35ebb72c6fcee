/* Perfetto protobuf. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_perfetto_reader;
