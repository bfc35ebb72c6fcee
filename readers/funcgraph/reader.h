/* function_graph text. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_funcgraph_reader;
