/* CTF. */
#pragma once

#include "readers/reader.h"

extern const struct tw_reader_class tw_ctf_reader;
