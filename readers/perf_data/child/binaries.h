/* Finds the files that a recording's processes had mapped, for their call frame information. */
#pragma once

#include <elfutils/libdw.h>

#include "readers/perf_data/machine.h"

/* Takes the parent's message, which reader.c describes. It must outlive all else. */
TW_NODISCARD bool tw_pd_binaries_begin(const struct tw_buffer *request, struct tw_error *err);

/* Whether the file that an object stood for was found, or is in this process. */
bool tw_pd_binary_exists(const struct tw_pd_machine *machine, uint32_t object);

/* The rules for an offset in that file, which the caller frees; or NULL if it has none there. */
Dwarf_Frame *tw_pd_binary_rules(uint32_t object, uint64_t offset);

/* From now on, it is taken not to exist. */
void tw_pd_binary_give_up(uint32_t object);
