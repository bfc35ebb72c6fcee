#include "analyses/compare/damage.h"

enum { MAX_STRAY_PERCENT = 1, MAX_FEW_STRAYS = 10 };

static bool is_damage(const struct tw_warning *warning, uint64_t event_count)
{
    enum tw_data_loss loss = tw_warning_table[tw_warning_kind_of(warning->kind)].loss;

    if (loss == TW_LOSS_IF_MANY)
        return warning->count > TW_MAX(MAX_FEW_STRAYS, event_count * MAX_STRAY_PERCENT / 100);
    return loss == TW_LOSS_YES;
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
