/* Makes of a source the plain, consistent file that libtracecmd needs. */
#pragma once

#include "readers/common/reader.h"

/* Gives the source itself, or a scratch copy if that is compressed as a whole or cut; or -1.
 * Adds what the file says of its machine, and any damage, to `notes`. Since the copy no longer
 * shows which CPUs were cut, it adds the offset of each one's data to `cut_offsets`, as a uint64_t.
 */
int tw_dat_prepare(const struct tw_source *source, uint64_t *data_bytes,
                   struct tw_buffer *cut_offsets, struct tw_notes *notes, struct tw_error *err);
