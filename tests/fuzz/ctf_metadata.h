/* What the fuzzers of CTF's two kinds of metadata share. */
#pragma once

#include "base/str.h"

/* Parses a file of these two parts, and compiles all its event classes. */
void tw_fuzz_ctf_metadata(struct tw_str start, struct tw_str rest);
