#include "analyses/engine/provenance.h"

#include "analyses/engine/folder.h"
#include "base/hash.h"

#define PART "identity"

uint64_t tw_origin_of(const char *fingerprint)
{
    return *fingerprint ? tw_hash(tw_str_of(fingerprint), TW_HASH_STABLE) : 0;
}

void tw_provenance_free(struct tw_provenance *provenance)
{
    free(provenance->fingerprint);
    *provenance = (struct tw_provenance){ 0 };
}

bool tw_provenance_put(struct tw_store *store, const struct tw_provenance *provenance,
                       struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };

    tw_buffer_add_varint(&bytes, provenance->stamp);
    if (provenance->fingerprint) {
        tw_buffer_add_varint(&bytes, provenance->origin);
        tw_buffer_add_sized(&bytes, tw_str_of(provenance->fingerprint));
    }
    bool ok = tw_store_put(store, PART, &bytes, err);

    tw_buffer_free(&bytes);
    return ok;
}

bool tw_provenance_get(struct tw_store *store, struct tw_provenance *provenance,
                       struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(store, PART, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    *provenance = (struct tw_provenance){ .stamp = tw_decode_varint(&in) };
    if (ok && tw_decoder_left(&in)) {
        provenance->origin = tw_decode_varint(&in);
        struct tw_str fingerprint = tw_decode_sized(&in);

        provenance->fingerprint = strndup(fingerprint.data, fingerprint.size);
        ok = provenance->fingerprint || tw_fail_memory(err);
    }
    tw_buffer_free(&bytes);
    return ok;
}

bool tw_holding_file(struct tw_path *file, const char *folder, enum tw_holding holding,
                     struct tw_error *err)
{
    if (holding == TW_HOLDS_EVENTS)
        return tw_folder_file(file, folder, NULL, err);
    return tw_path_format(file, err, "%s/%s", folder,
                          holding == TW_HOLDS_TOMBSTONE ? TW_TOMBSTONE_FILE : TW_OLD_EVENTS_FILE);
}

bool tw_provenance_find(const char *folder, enum tw_holding *holding,
                        struct tw_provenance *provenance, struct tw_error *err)
{
    for (*holding = TW_HOLDS_EVENTS; *holding <= TW_HOLDS_TOMBSTONE; ++*holding) {
        struct tw_path file;
        struct tw_store *store =
            tw_holding_file(&file, folder, *holding, err) ? tw_store_open(file.text, err) : NULL;
        bool found = store && tw_provenance_get(store, provenance, err);

        tw_store_close(store);
        if (found || (err->code != TW_ERR_NOT_FOUND && err->code != TW_ERR_CORRUPT))
            return found;
    }
    *holding = TW_HOLDS_NOTHING;
    *provenance = (struct tw_provenance){ 0 };
    return true;
}

bool tw_provenance_leave_tombstone(const char *folder, const char *source,
                                   const struct tw_provenance *provenance, struct tw_error *err)
{
    const struct tw_store_about about = { "tombstone", TW_EVENTS_VERSION, source };
    struct tw_path file;
    struct tw_store *store = tw_holding_file(&file, folder, TW_HOLDS_TOMBSTONE, err)
                                 ? tw_store_create(file.text, &about, err)
                                 : NULL;
    bool ok = store && tw_provenance_put(store, provenance, err) && tw_store_commit(store, err);

    tw_store_close(store);
    return ok;
}
