#include "analyses/common/symbols/archived.h"

#include "base/os/confinement.h"
#include "readers/common/archive/reader.h"

static bool unpack(struct tw_unpacked *unpacked, const struct tw_index *index, const char *stamp,
                   const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_path folder;
    const struct tw_source source = { tw_index_path(index), folder.text, cancel };

    /* Another recording's symbols would give wrong names. */
    if (strcmp(tw_archive_stamp_of(source.path).text, stamp) != 0)
        return tw_fail(err, TW_ERR_NOT_FOUND, "it has changed or is gone");
    return tw_index_folder(index, &folder, err) && tw_unpacked_create(unpacked, &source, err);
}

bool tw_resolve_with_archive(const struct tw_survey *survey, const struct tw_index *index,
                             struct tw_symbol_files *files, const atomic_bool *cancel,
                             struct tw_buffer *changes, struct tw_buffer *problems,
                             struct tw_error *err)
{
    const char *stamp =
        index && survey->addresses.count
            ? tw_notes_get(&tw_index_events(index)->notes, TW_PROPERTY_ARCHIVE_STAMP)
            : NULL;
    struct tw_unpacked unpacked = { 0 };
    const char *trace = unpacked.contents.trace.text;
    struct tw_error cause;

    if (stamp && unpack(&unpacked, index, stamp, cancel, &cause)) {
        tw_confinement_lend(unpacked.folder.text);
        tw_symbol_files_beside(files, trace);
        for (size_t i = 0; i < survey->objects.count; i++)
            tw_symbol_files_of_object_beside(files, trace, survey->mappings,
                                             survey->objects.items[i]);
    } else if (stamp) {
        tw_buffer_printf(problems, "cannot look for symbols in '%s': %s\n", tw_index_path(index),
                         cause.message);
    }
    bool ok = tw_go_on(cancel, err) && (!files->failed || tw_fail_memory(err)) &&
              tw_resolve(survey, files, cancel, changes, problems, err);

    tw_confinement_lend(NULL);
    tw_unpacked_remove(&unpacked);
    return ok;
}
