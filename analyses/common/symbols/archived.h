/* Symbol files that lie beside a trace inside its archive. */
#pragma once

#include "analyses/common/symbols/resolve.h"

/* Like tw_resolve(), but first adds any such files to `files`, for which it unpacks the archive
 * again. `index` may be NULL. */
TW_NODISCARD bool tw_resolve_with_archive(const struct tw_survey *survey,
                                          const struct tw_index *index,
                                          struct tw_symbol_files *files, const atomic_bool *cancel,
                                          struct tw_buffer *changes, struct tw_buffer *problems,
                                          struct tw_error *err);
