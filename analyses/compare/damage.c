#include "analyses/compare/damage.h"

/* Both lists hold the starts of kinds. */
static const char *const losses[] = {
    "cut_",
    "damaged_",
    "lost_",
    "overwritten_",
    "discarded_",
    "reader_stopped",
    "recorder_error",
    "source_changed",
    "index_damaged",
    "long_line",
    "oversized_event",
    "oversized_packet",
    "malformed_packet",
    "too_many_open_spans",

    NULL,
};

/* Sound traces have a few of these, such as a line that the program printed. */
static const char *const strays[] = {
    "unparsed_line", "malformed_event", "missing_phase", "missing_time", "bad_time", NULL,
};

enum { MAX_STRAY_PERCENT = 1, MAX_FEW_STRAYS = 10 };

static bool is_listed(const char *kind, const char *const *starts)
{
    while (*starts && !tw_str_starts(tw_str_of(kind), tw_str_of(*starts)))
        starts++;
    return *starts;
}

static bool is_damage(const struct tw_warning *warning, uint64_t event_count)
{
    if (is_listed(warning->kind, strays))
        return warning->count > TW_MAX(MAX_FEW_STRAYS, event_count * MAX_STRAY_PERCENT / 100);
    /* A cut call is one that outlasted its caller, in a whole file. */
    return is_listed(warning->kind, losses) && strcmp(warning->kind, "cut_call") != 0;
}

bool tw_find_damage(const struct tw_experiment *experiment, struct tw_warning *damage,
                    struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < experiment->trace_count; i++) {
        struct tw_index *index = experiment->traces[i].index;
        struct tw_notes notes = { 0 };

        tw_index_notes(index, &notes);
        for (size_t at = 0; !damage->count && at < notes.warnings.count; at++) {
            if (is_damage(&notes.warnings.items[at], tw_index_events(index)->count))
                *damage = notes.warnings.items[at];
        }
        ok = tw_notes_check(&notes, err);
        tw_notes_free(&notes);
    }
    return ok;
}
