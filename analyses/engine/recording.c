#include "analyses/engine/recording.h"

#include "analyses/engine/fingerprint.h"
#include "analyses/engine/folder.h"

/* An event store of version 2 has only a stamp to know its source by. */
static bool is_continued(const struct tw_trace_row *trace, const struct tw_recording *recording,
                         bool *continues, struct tw_error *err)
{
    const char *latest = recording->holding ? recording->stored.fingerprint : trace->fingerprint;

    *continues = !trace->fingerprint;
    return *continues || !latest ||
           tw_fingerprint_compare(latest, trace->path, TW_LIKE_THROUGHOUT, continues, err);
}

bool tw_recording_examine(const struct tw_trace_row *trace, const char *folder,
                          struct tw_recording *recording, struct tw_error *err)
{
    struct tw_error *absence = &recording->absence;
    bool continues = false;

    *recording = (struct tw_recording){ .source = TW_SOURCE_INDEXED };
    if (!tw_provenance_find(folder, &recording->holding, &recording->stored, err))
        return false;
    if (trace->fingerprint && recording->stored.origin != tw_origin_of(trace->fingerprint))
        recording->holding = TW_HOLDS_NOTHING;
    bool is_there = tw_stamp_of(trace->path, &recording->stamp, absence);

    if (is_there && recording->holding && recording->stamp.digest == recording->stored.stamp)
        return true;
    if (!is_there || !is_continued(trace, recording, &continues, absence)) {
        recording->source = TW_SOURCE_GONE;
        *err = *absence;
        return absence->code != TW_ERR_FORBIDDEN && absence->code != TW_ERR_MEMORY;
    }
    recording->source = continues ? TW_SOURCE_TO_READ : TW_SOURCE_REPLACED;
    if (!continues)
        tw_error_set(absence, TW_ERR_UNREADABLE,
                     "'%.300s' now holds another recording, and no index of this one is left; "
                     "put it back, or open the path again for the new one",
                     trace->path);
    return true;
}

/* The edges rule out most recordings at little cost, and a path may have had thousands. */
static bool is_at_its_path(const char *data_folder, const struct tw_trace_row *trace,
                           bool *is_there, struct tw_error *err)
{
    struct tw_recording recording = { 0 };
    struct tw_path folder;

    if (!tw_fingerprint_compare(trace->fingerprint, trace->path, TW_LIKE_AT_EDGES, is_there, err))
        return false;
    if (!*is_there)
        return true;
    bool ok = tw_folder_of(&folder, data_folder, &trace->folder, err) &&
              tw_recording_examine(trace, folder.text, &recording, err);

    *is_there = ok && tw_recording_has_source(&recording);
    tw_provenance_free(&recording.stored);
    return ok;
}

bool tw_recording_find(const char *data_folder, const tw_trace_rows *listed, const char *path,
                       const struct tw_trace_row **found, struct tw_error *err)
{
    *found = NULL;
    for (size_t i = listed->count; !*found && i-- > 0;) {
        bool is_there = false;

        if (strcmp(listed->items[i].path, path) == 0 &&
            !is_at_its_path(data_folder, &listed->items[i], &is_there, err))
            return false;
        *found = is_there ? &listed->items[i] : NULL;
    }
    return true;
}

bool tw_recording_folder_is_taken(const tw_trace_rows *listed, const struct tw_uuid *folder)
{
    for (size_t i = 0; i < listed->count; i++) {
        if (strcmp(listed->items[i].folder.text, folder->text) == 0)
            return true;
    }
    return false;
}

struct tw_uuid tw_recording_spare_folder(const tw_trace_rows *listed, const char *path)
{
    struct tw_uuid folder = tw_uuid_from_name(tw_str_of(path));

    while (tw_recording_folder_is_taken(listed, &folder))
        folder = tw_uuid_from_name(tw_str_of(folder.text));
    return folder;
}
