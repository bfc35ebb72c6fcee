/* Lines of CSV. They hold no raw control character, but for tabs and line ends in quotes. Text that
 * a spreadsheet would take for a formula starts with an apostrophe. */
#pragma once

#include "base/text/cell.h"

/* `names` are text. */
void tw_csv_add_heading(struct tw_buffer *out, const struct tw_cell *names, size_t count);
void tw_csv_add_row(struct tw_buffer *out, const struct tw_cell *cells, size_t count);
