/* Call paths: calls with the same name under the same caller share one. */
#pragma once

#include "base/map.h"
#include "base/names.h"

enum { TW_MAX_CALL_PATHS = 1 << 22 };

enum tw_path_kind {
    TW_PATH_CALL,
    /* Calls that never ended. They and their callees have paths of their own, so that their time
     * can be told apart. */
    TW_PATH_UNFINISHED,
    /* No call, but the time for which a callee of the parent overlaps earlier ones. */
    TW_PATH_OVERLAP,
    TW_PATH_KIND_COUNT
};

/* Paths count from 1, and come after their parents; 0 is the root. */
struct tw_call_path {
    uint32_t parent;
    tw_name name;
    /* The path with the same names on which all is TW_PATH_CALL: usually itself. For an overlap, 0.
     */
    uint32_t plain;
    uint32_t key : 29;         /* In the function durations: see struct tw_call_index. */
    uint32_t kind : 2;         /* enum tw_path_kind */
    uint32_t is_recursive : 1; /* A finished call of this name is among its callers. */
};

typedef TW_ARRAY(struct tw_call_path) tw_call_paths;

void tw_call_paths_encode(const tw_call_paths *paths, struct tw_buffer *out);

/* Fills the empty `paths`, but for their keys. False if memory ran out. */
TW_NODISCARD bool tw_call_paths_decode(tw_call_paths *paths, struct tw_decoder *in,
                                       size_t name_limit);

TW_NODISCARD bool tw_call_paths_mark_recursion(tw_call_paths *paths, size_t name_limit,
                                               struct tw_error *err);

enum { TW_NEAR_CALLEES = 4 };

/* A path's first few callees share a line of the cache, which they would not in a hash table. */
struct tw_near_callees {
    struct {
        tw_name name;
        uint32_t path;
    } near[TW_NEAR_CALLEES];
};

/* Numbers paths as they are met. Zeroed, it can be freed. */
struct tw_path_table {
    tw_call_paths *paths;
    size_t most_paths; /* One more fails with TW_ERR_LIMIT. It starts as TW_MAX_CALL_PATHS. */
    TW_ARRAY(struct tw_near_callees) callees; /* By path. */
    struct tw_map further_callees;            /* By parent, and by kind and name. */
};

/* Gives the empty `paths` its root. False if memory ran out. */
TW_NODISCARD bool tw_path_table_begin(struct tw_path_table *table, tw_call_paths *paths);
void tw_path_table_free(struct tw_path_table *table); /* Leaves the paths. */

/* For tw_path_for(). */
uint32_t tw_path_add(struct tw_path_table *table, uint32_t parent, tw_name name,
                     enum tw_path_kind kind, struct tw_error *err);

static inline uint64_t tw_path_tag(tw_name name, enum tw_path_kind kind)
{
    return (uint64_t)kind << 32 | name;
}

/* The path, which is made if it is new; or 0. */
static inline uint32_t tw_path_for(struct tw_path_table *table, uint32_t parent, tw_name name,
                                   enum tw_path_kind kind, struct tw_error *err)
{
    const struct tw_near_callees *callees = &table->callees.items[parent];
    uint32_t path = 0;

    for (size_t i = 0; i < TW_NEAR_CALLEES; i++)
        path |= callees->near[i].path * (callees->near[i].name == name);
    if (!path || TW_UNLIKELY(kind != TW_PATH_CALL))
        path = tw_map_get(&table->further_callees, parent, tw_path_tag(name, kind));
    return path ? path : tw_path_add(table, parent, name, kind, err);
}
