/* The catalog as a library: what is known of traces and experiments while they are closed, the
 * labels that users give them, and searches. Lists of tags are text, with commas between. */
#pragma once

#include "storage/catalog/catalog.h"

enum { TW_MAX_TAG_BYTES = 100, TW_MAX_TAGS = 64, TW_MAX_NOTE_BYTES = 16384 };
enum { TW_UNKNOWN_FIGURE = -1 };

enum tw_entry_kind { TW_TRACE_ENTRY, TW_EXPERIMENT_ENTRY };

/* What indexing found. Text that is not known is empty. */
struct tw_trace_facts {
    int64_t bytes, duration_ns, events;
    const char *format;
    const char *error; /* Why the last indexing failed. */
};

/* A trace, or an experiment with the sums, the longest duration, the tags and an error of its
 * traces. */
struct tw_library_entry {
    struct tw_uuid uuid;
    const char *name;
    const char *path;  /* Of a trace. */
    const char *added; /* In UTC, as ISO 8601. Empty if that was before the library. */
    const char *owner, *note, *tags;
    const char *state; /* "new", "indexed" or "failed". */
    struct tw_trace_facts facts;
    int64_t trace_count, failed_count;
};

/* Each condition may be NULL. An experiment meets `words` and `tags` also through its traces. */
struct tw_library_search {
    enum tw_entry_kind kind;
    const char *uuid, *name;
    const char *words; /* Each is in the name, path, owner or note, or in a tag. */
    const char *tags;  /* It has them all. */
    const char *owner, *state;
    const char *since, *before; /* Of `added`: a date, or a date and time. */
    const char *experiment;     /* The UUID of one that lists the trace. */
    const char *sort;           /* "added", "name", "owner", "size", "duration" or "events". */
    const char *order;          /* "asc" or "desc". By default text rises, and the rest falls. */
    int64_t offset, limit;      /* A negative limit is none. */
};

/* The entry is borrowed for the call, which may read the catalog. */
typedef bool tw_library_visit(void *context, struct tw_catalog *catalog,
                              const struct tw_library_entry *entry, struct tw_error *err);

/* Visits one page of what matches, and counts all of it into `total`, which may be NULL. Fails with
 * TW_ERR_INVALID for a condition or an order that makes no sense. */
TW_NODISCARD bool tw_catalog_search(struct tw_catalog *catalog,
                                    const struct tw_library_search *search, tw_library_visit *visit,
                                    void *context, int64_t *total, struct tw_error *err);

/* Visits the experiments that list a trace, in the order added. */
TW_NODISCARD bool tw_catalog_each_use(struct tw_catalog *catalog, const char *trace,
                                      void (*visit)(void *context, const char *uuid,
                                                    const char *name),
                                      void *context, struct tw_error *err);

TW_NODISCARD bool tw_catalog_each_tag(struct tw_catalog *catalog,
                                      void (*visit)(void *context, const char *name,
                                                    int64_t trace_count),
                                      void *context, struct tw_error *err);

/* A change of labels. What is NULL stays as it is. */
struct tw_labels {
    const char *tags; /* In place of all that are there. */
    const char *added_tags, *removed_tags;
    const char *note;
};

static inline bool tw_labels_are_empty(const struct tw_labels *labels)
{
    return !labels->tags && !labels->added_tags && !labels->removed_tags && !labels->note;
}

/* Fails with TW_ERR_INVALID for a tag or a note that is not allowed. */
TW_NODISCARD bool tw_labels_check(const struct tw_labels *labels, struct tw_error *err);

/* An experiment's tags go on each of its traces. Its note is its own, and while it has none it
 * shows that of its first trace. */
TW_NODISCARD bool tw_catalog_label(struct tw_catalog *catalog, enum tw_entry_kind kind,
                                   const char *uuid, const struct tw_labels *labels,
                                   struct tw_error *err);

/* An unknown figure leaves the stored one. This does not wait for the disk, since the facts can be
 * found again. */
TW_NODISCARD bool tw_catalog_put_facts(struct tw_catalog *catalog, const char *trace,
                                       const struct tw_trace_facts *facts, struct tw_error *err);
