/* CTF 1.8 and CTF 2: a trace's folder, or any folder with traces below it. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_ctf_reader;
