/* The samples in Trace Event JSON: V8's Profile, ProfileChunk and CpuProfile events, and the
 * members `stackFrames` and `samples`. They refer to each other across the whole file, so they are
 * set aside as it is read, and become events at its end. */
#pragma once

#include "readers/common/reader.h"

struct tw_json_profiles;

struct tw_json_profiles *tw_json_profiles_create(const struct tw_source *source,
                                                 struct tw_error *err);
void tw_json_profiles_destroy(struct tw_json_profiles *profiles); /* Accepts NULL. */

/* Takes what it needs from each chunk of tw_document_read(), in order. */
TW_NODISCARD bool tw_json_profiles_take(struct tw_json_profiles *profiles,
                                        const struct tw_chunk *chunk, struct tw_error *err);

/* After the last chunk, gives the next batch of samples. */
enum tw_step tw_json_profiles_read(struct tw_json_profiles *profiles, struct tw_batch *batch,
                                   struct tw_error *err);
