/* The file format of the viewer speedscope, which py-spy and rbspy write. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_speedscope_reader;
