#include "readers/ctf/child/prune.h"

#include <stdio.h>
#include <unistd.h>

#include "readers/common/subprocess/subprocess.h"
#include "readers/ctf/child/salvage.h"
#include "readers/ctf/staging.h"

static bool opens(const char *folder)
{
    struct tw_error cause;
    const struct tw_ctf_trace trace = { .folders = { &folder, 1 } };

    return tw_ctf_graph_run(&trace, 1, NULL, NULL, &cause);
}

static bool link_for_trial(const char *trial, const char *name, struct tw_path *link,
                           struct tw_error *err)
{
    struct tw_path target;

    return tw_path_format(link, err, "%s/%s", trial, name) &&
           tw_path_format(&target, err, "../%s", name) &&
           (symlink(target.text, link->text) == 0 ||
            tw_fail_errno(err, TW_ERR_IO, "cannot create the link '%s'", link->text));
}

static bool try_stream(const char *folder, const char *trial, const char *name,
                       struct tw_notes *notes, struct tw_error *err)
{
    struct tw_path link;
    struct tw_path staged;

    if (!link_for_trial(trial, name, &link, err) ||
        !tw_path_format(&staged, err, "%s%s", folder, name))
        return false;
    bool is_intact = opens(trial);

    unlink(link.text);
    uint64_t kept = is_intact ? 0 : tw_ctf_salvage(staged.text, link.text, opens, trial);

    if (kept && rename(link.text, staged.text) == 0) {
        tw_notes_warn_with(notes, TW_WARN_CUT_SHORT, 1, TW_BYTE(kept),
                           "'%s' is cut or damaged after its last whole packet, which ends here",
                           tw_ctf_below_root(staged.text));
    } else if (!is_intact) {
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(0),
                           "'%s' is cut, damaged or no stream of this trace, and was left out",
                           tw_ctf_below_root(staged.text));
        unlink(staged.text);
    }
    unlink(link.text);
    return true;
}

static bool prune_folder(const char *folder, bool *keep, struct tw_notes *notes,
                         struct tw_error *err)
{
    struct tw_error cause;
    struct dirent **entries;
    struct tw_path trial;
    struct tw_path link;

    if (!tw_path_format(&trial, err, "%s.trial", folder) || !tw_make_folders(trial.text, err) ||
        !link_for_trial(trial.text, "metadata", &link, err))
        return false;
    const char *only_metadata = trial.text;

    *keep =
        tw_ctf_graph_try_aloud(&(struct tw_ctf_trace){ .folders = { &only_metadata, 1 } }, &cause);
    if (!*keep) {
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(0),
                           "'%smetadata' is not valid CTF: %s", tw_ctf_below_root(folder),
                           cause.message);
        return true;
    }
    int count = scandir(folder, &entries, tw_ctf_is_stream_name, alphasort);
    bool ok = true;

    if (count < 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot read '%s'", folder);
    for (int i = 0; i < count; i++) {
        ok = ok && try_stream(folder, trial.text, entries[i]->d_name, notes, err);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool tw_ctf_prune(struct tw_ctf_trace *trace, struct tw_notes *notes, struct tw_error *err)
{
    struct tw_error cause;
    size_t kept = 0;

    if (tw_ctf_graph_run(trace, 1, NULL, NULL, &cause))
        return true;
    for (size_t i = 0; i < trace->folders.count; i++) {
        const char *folder = trace->folders.items[i];
        bool keep = true;

        if (!opens(folder) && !prune_folder(folder, &keep, notes, err))
            return false;
        if (keep)
            trace->folders.items[kept++] = folder;
    }
    trace->folders.count = kept;
    if (kept && !tw_ctf_graph_run(trace, 1, NULL, NULL, &cause)) {
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(0),
                           "the trace in './%s' was left out: %s",
                           tw_ctf_below_root(trace->folders.items[0]), cause.message);
        trace->folders.count = 0;
    }
    return true;
}
