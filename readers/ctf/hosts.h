#pragma once

#include <stdbool.h>

/* Whether the kernels of two hosts are below a folder, which then cannot be read as one trace. It
 * reads only their metadata. */
bool tw_ctf_has_several_kernels(const char *folder);
