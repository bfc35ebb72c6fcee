/* The names under which calls and the stacks of samples are shown: addresses looked up in symbol
 * files, and C++ and Rust names demangled. It happens at query time, so new symbol files need no
 * new index.
 *
 * Symbol files and mangled names are read in a child process, so a bad one cannot harm the caller:
 * it only adds a problem, and leaves names as they were recorded. */
#pragma once

#include "analyses/engine/config.h"
#include "base/names.h"

struct tw_mappings;

/* What each name of one table is shown as. It never changes. */
struct tw_symbols {
    const struct tw_names *names; /* Of what is shown. */
    const tw_name *shown;         /* By recorded name; NULL if all are shown as recorded. */
    size_t recorded_limit;
    bool merges;            /* Some recorded names are shown as the same. */
    struct tw_str problems; /* A line for each symbol file that could not be used. */
    /* For each name that differs, its number and then sized text. In place of the number, 0 and a
     * sized frame stand for that frame wherever it is a name, or a line of one. */
    struct tw_str changes;
};

/* Makes symbols from `changes`, in any process. It copies the texts, and borrows `recorded`. */
const struct tw_symbols *tw_symbols_create(const struct tw_names *recorded, struct tw_str changes,
                                           struct tw_error *err);
void tw_symbols_release(const struct tw_symbols *symbols); /* Accepts NULL. */

/* Symbols like `plain`, which it releases, but with each family (families.h) under one name. They
 * have no `changes`. Accepts NULL, and then gives NULL. */
const struct tw_symbols *tw_symbols_merge_numbered(const struct tw_symbols *plain,
                                                   struct tw_error *err);

/* Equal for two recorded names if and only if they are shown as the same. */
static inline tw_name tw_symbols_name(const struct tw_symbols *symbols, tw_name recorded)
{
    if (!symbols->shown)
        return recorded;
    return recorded < symbols->recorded_limit ? symbols->shown[recorded] : TW_NO_NAME;
}

static inline struct tw_str tw_symbols_text(const struct tw_symbols *symbols, tw_name recorded)
{
    return tw_names_text(symbols->names, tw_symbols_name(symbols, recorded));
}

/* Keeps the latest answers for one table of names. Thread-safe. */
struct tw_symbol_cache;

/* Both arguments must outlive it, and not change once it is used. */
struct tw_symbol_cache *tw_symbol_cache_create(const struct tw_names *recorded,
                                               const struct tw_mappings *mappings,
                                               struct tw_error *err);
void tw_symbol_cache_destroy(struct tw_symbol_cache *cache); /* Accepts NULL. */

/* Uses the symbol files of `experiment`, those of the engine's options, and
 * those beside the trace of `index`, as they are now. Both may be NULL. The caller releases the
 * result. */
const struct tw_symbols *tw_symbols_get(struct tw_symbol_cache *cache, const struct tw_index *index,
                                        struct tw_experiment *experiment, struct tw_error *err);

static inline const struct tw_symbols *
tw_view_symbols(const struct tw_view *view, struct tw_symbol_cache *cache, struct tw_error *err)
{
    return tw_symbols_get(cache, view->index, view->experiment, err);
}

/* Symbol files as a configuration of an experiment. */
extern const struct tw_config_type tw_symbols_config;

/* Fails, with the reason, unless `path` is an ELF file or a listing that names some function. */
TW_NODISCARD bool tw_symbol_file_check(const char *path, struct tw_error *err);
