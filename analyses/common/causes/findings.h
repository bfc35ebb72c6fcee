/* The findings of an experiment: what all finders say, merged, ranked, and with causes. */
#pragma once

#include "analyses/common/causes/finder.h"
#include "analyses/common/causes/sources.h"

enum { TW_MAX_FINDINGS = 20 };

/* Its range is on the experiment's axis, and its texts are in the list's `texts`. */
struct tw_listed_finding {
    const char *kind;
    int64_t cost_ns;  /* Of all that were merged. */
    int64_t worst_ns; /* Of the one that the rest describes. */
    int64_t count;
    struct tw_path_place place;
    struct tw_cell tid;
    struct tw_range range;
    bool has_rank, wants_cause, names_place, is_inferred;
    int64_t rank;
    const char *part_kind; /* Of the finding that was made a part of it, or NULL. */
    tw_name title, fields, as_part;
};

/* Zeroed, it is empty. It borrows from the experiment. */
struct tw_findings {
    TW_ARRAY(struct tw_listed_finding) list; /* The costliest first. */
    size_t left_out;                         /* For being beyond TW_MAX_FINDINGS. */
    struct tw_names texts;
    struct tw_cause_sources sources; /* Finders may walk paths with them too. */
    struct tw_names groups;
    TW_ARRAY(uint32_t) group_places; /* By group: its place in the list, plus one. */
    struct tw_buffer scratch;
    bool lacks_memory;
};

/* Lists what touches `range`. The experiment must have settled. Free them whatever the result. */
TW_NODISCARD bool tw_findings_list(struct tw_findings *findings, struct tw_experiment *experiment,
                                   struct tw_range range, const atomic_bool *cancel,
                                   struct tw_error *err);
void tw_findings_free(struct tw_findings *findings);
