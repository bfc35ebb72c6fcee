/* Makes of a source the plain, consistent file that libtracecmd needs. */
#pragma once

#include "readers/reader.h"

/* Gives the source itself, or a scratch copy if that is compressed as a whole or cut; or -1.
 * Adds what the file says of its machine, and any damage, to `notes`. */
int tw_dat_prepare(const struct tw_source *source, uint64_t *data_bytes, struct tw_notes *notes,
                   struct tw_error *err);
