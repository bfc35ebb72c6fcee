/* Opens the file with libtracecmd, which prints its complaints and returns only NULL or -1. */
#pragma once

#include <trace-cmd.h>

#include "readers/tracedat/layout.h"

/* Reads the headers, or gives NULL.
 * Nothing is ever closed: the library crashes in its own cleanup of a file that it refused. */
struct tracecmd_input *tw_dat_library_open(int fd, const struct tw_dat_layout *layout,
                                           struct tw_error *err);

/* The handle of an instance, or of the top buffer for -1; or NULL. Call it once for each. */
struct tracecmd_input *tw_dat_library_buffer(struct tracecmd_input *top, int instance,
                                             struct tw_error *err);

/* Tells the end of a CPU's data from damage in it. */
enum tw_step tw_dat_library_read(struct tracecmd_input *buffer, int cpu, bool from_start,
                                 struct tep_record **record, struct tw_error *err);
