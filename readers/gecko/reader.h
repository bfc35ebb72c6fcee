/* The Firefox profiler's files, raw or processed. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_gecko_reader;
