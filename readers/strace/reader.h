/* The text that strace prints. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_strace_reader;
