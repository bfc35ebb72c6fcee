/* What a script has made of one trace: a state system, and all that its views need, in one file.
 * The file is a cache, since either a script or a journal can make it again. Thread-safe. */
#pragma once

#include "analyses/callgraph/analysis.h"
#include "analyses/query/scripts/segments.h"
#include "base/map.h"
#include "base/text/cell.h"
#include "storage/series/arrows.h"
#include "storage/summaries/peaks.h"

#define TW_SCRIPT_ARROWS "script.arrows"

/* A stack with TW_FACT_STACK stands for a thread, and its parent for a process. One with these
 * facts instead belongs to the attributes that they number. It is not in the table `calls`, whose
 * sums must not change because someone loaded a file for the whole server. */
#define TW_SCRIPT_FACT_THREAD "thread_attribute"
#define TW_SCRIPT_FACT_PROCESS "process_attribute"

/* Raise it when the same script or journal would give another file. */
enum { TW_SCRIPT_RESULT_VERSION = 2 };

struct tw_script_color {
    struct tw_value value;
    uint32_t color;
};

typedef TW_ARRAY(struct tw_script_color) tw_script_colors;

struct tw_script_result {
    struct tw_store *store;
    struct tw_state *state;
    struct tw_arrows arrows;
    struct tw_peaks *peaks;
    struct tw_stacks stacks;
    struct tw_call_index *calls;
    struct tw_script_segments segments;
    struct tw_map colors;
    bool has_printed;
};

/* How a result is made, and where it is kept. */
struct tw_script_recipe {
    const char *folder;
    const char *prefix; /* Other files in the folder that start with it are removed. */
    uint64_t key;       /* A hash of all that goes into the result. */
    bool is_forced;     /* Make it even if it is there. */
    /* Writes the file. The folder is locked meanwhile. */
    bool (*make)(void *context, const char *path, struct tw_error *err);
    void *context;
    const atomic_bool *cancel;
    bool verifies; /* Read all of a kept file, and make it again if any is damaged. */
};

/* Opens the result that was kept for this key, or else makes it. */
struct tw_script_result *tw_script_result_get(const struct tw_script_recipe *recipe,
                                              struct tw_error *err);
void tw_script_result_destroy(void *data); /* Accepts NULL. */

/* For the writer: adds the rest to a store that has the state system and the arrows. */
TW_NODISCARD bool tw_script_result_complete(struct tw_store *store, const tw_script_colors *colors,
                                            const struct tw_buffer *printed,
                                            const atomic_bool *cancel, struct tw_error *err);

/* Replaces `text` with what the script printed. */
TW_NODISCARD bool tw_script_result_printed(const struct tw_script_result *result,
                                           struct tw_buffer *text, struct tw_error *err);

/* False, leaving `color` alone, if the script chose none for the states with this label. */
bool tw_script_result_color(const struct tw_script_result *result, struct tw_str label,
                            uint32_t *color);

static inline struct tw_cell tw_script_cell(const struct tw_names *names, struct tw_value value)
{
    if (value.type == TW_VALUE_STRING)
        return tw_cell_text(tw_names_text(names, value.string));
    if (value.type == TW_VALUE_REAL)
        return tw_cell_real(value.real);
    return value.type ? tw_cell_integer(value.integer) : TW_NULL_CELL;
}

static inline uint64_t tw_script_key_add(uint64_t key, struct tw_str part)
{
    return tw_hash_pair(key, tw_hash(part, TW_HASH_STABLE), TW_HASH_STABLE);
}
