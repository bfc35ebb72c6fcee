/* Reads a named part of a store through a decoding function. */
#pragma once

#include "storage/store/store.h"

/* False if memory ran out. Damage shows in the decoder. */
typedef bool tw_part_decoder(void *into, struct tw_decoder *in);

TW_NODISCARD static inline bool tw_part_load(struct tw_store *store, const char *part,
                                             tw_part_decoder *decode, void *into,
                                             struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(store, part, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    ok =
        ok && (decode(into, &in) || tw_fail_memory(err)) && tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    return ok;
}
