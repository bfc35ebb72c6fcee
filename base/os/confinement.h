/* Confines the traces and symbol files that this process reads to some folders, the roots.
 * tw_open_regular() obeys it, so no reader has to.
 *
 * A path is followed one part at a time, and refused at its first step off the way to a root,
 * before that place is looked at. So a refusal tells nothing of what exists outside. Set it up
 * before anything is opened; the rest is thread-safe. */
#pragma once

#include "base/buffer.h"
#include "base/os/files.h"

/* Confines the process, and lets it read `path`: a file, or a folder with all in it. */
TW_NODISCARD bool tw_confine_to(const char *path, struct tw_path *resolved, struct tw_error *err);

bool tw_is_confined(void);

/* With these two, a child program confines itself to what the calling thread may read. */
void tw_confinement_encode(struct tw_buffer *out);
TW_NODISCARD bool tw_confinement_adopt(struct tw_decoder *in, struct tw_error *err);

/* Lets the calling thread alone read one more folder, of files that it made itself, until it calls
 * this with NULL. The path must be canonical, and is not copied. */
void tw_confinement_lend(const char *folder);

/* Like tw_path_resolve(), but a path that leads outside fails with TW_ERR_FORBIDDEN. */
TW_NODISCARD bool tw_confined_resolve(struct tw_path *resolved, const char *path,
                                      struct tw_error *err);

/* Fails only if the path leads outside, or is a folder with a link in it that does. */
TW_NODISCARD bool tw_confinement_check(const char *path, struct tw_error *err);

/* Opens a regular file (S_IFREG) or a folder (S_IFDIR) for reading, or gives -1. A link that is put
 * in the path meanwhile is not followed. */
int tw_confined_open(const char *path, unsigned type, struct tw_error *err);

/* Whether one canonical path is the other, or inside it. */
bool tw_path_is_within(const char *path, const char *folder);
