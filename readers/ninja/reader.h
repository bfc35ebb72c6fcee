/* The build log of Ninja, .ninja_log. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_ninja_reader;
