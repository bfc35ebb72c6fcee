/* The `open`, `read` and `close` of a format whose whole file is one profile. */
#pragma once

#include "readers/common/profile/profile.h"

/* Fills in the profile from the file's bytes, which are padded for a JSON scanner. */
typedef void tw_profile_parser(struct tw_profile *profile, struct tw_str bytes);

/* Refuses a file that gives no sample, with the cause. */
void *tw_profile_file_open(const struct tw_source *source, tw_profile_parser *parse,
                           struct tw_error *err);
void tw_profile_file_close(void *reader);
enum tw_step tw_profile_file_read(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                                  struct tw_error *err);

#define TW_PROFILE_FILE_READER                                                                     \
    .calls = &tw_trace_event_calls, .close = tw_profile_file_close, .read = tw_profile_file_read
