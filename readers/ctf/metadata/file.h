/* A trace's `metadata` file: TSDL or a sequence of JSON fragments, plain or in packets. */
#pragma once

#include "readers/ctf/metadata/model.h"

#define TW_CTF_MAX_METADATA_BYTES TW_MIB(64)

/* Whether a file that begins so is CTF metadata of any version. */
bool tw_ctf_is_metadata(struct tw_str head);

/* Leaves only the text in `file`. False if a packet is cut or damaged: the text then ends there. */
bool tw_ctf_metadata_unwrap(struct tw_buffer *file);

/* Returns what `text` declares, or NULL. It pads the text. `is_cut` tells that more should have
 * followed. Metadata that cannot be used at all fails with TW_ERR_UNREADABLE. */
struct tw_ctf_metadata *tw_ctf_metadata_parse(struct tw_buffer *text, bool is_cut,
                                              struct tw_ctf_budget *budget, struct tw_error *err);
void tw_ctf_metadata_destroy(struct tw_ctf_metadata *metadata); /* Accepts NULL. */
