#include "analyses/engine/unwinding.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

#define PROPERTY "unwound_with"

struct digest {
    char text[17];
};

static struct digest digest_of_files(const struct tw_index_job *job)
{
    struct digest digest;
    uint64_t hash = 0;

    for (size_t i = 0; i < job->symbol_file_count; i++)
        hash += tw_hash(tw_str_of(job->symbol_files[i]), 0);
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64, hash);
    return digest;
}

static bool could_matter(const struct tw_index_job *job, const struct tw_notes *notes)
{
    for (size_t i = 0; job->symbol_file_count && i < notes->warnings.count; i++) {
        if (tw_warning_kind_of(notes->warnings.items[i].kind) == TW_WARN_NOT_UNWOUND)
            return true;
    }
    return false;
}

void tw_unwinding_note(const struct tw_index_job *job, struct tw_notes *notes)
{
    const struct digest given = digest_of_files(job);

    if (could_matter(job, notes))
        tw_notes_set(notes, TW_STR(PROPERTY), tw_str_of(given.text));
}

bool tw_unwinding_is_stale(const struct tw_index_job *job, const struct tw_notes *notes)
{
    const struct digest given = digest_of_files(job);
    const char *stored = tw_notes_get(notes, PROPERTY);

    return could_matter(job, notes) && (!stored || strcmp(stored, given.text) != 0);
}
