/* Folded stacks: lines of "root;callee;leaf WEIGHT". */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_folded_reader;
