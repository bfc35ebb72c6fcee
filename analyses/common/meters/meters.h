/* Meters: named series of amounts, such as the bytes that a disk read. Each is a list of prefix
 * sums, so a chart gets the exact amount between any two instants. A store holds one set. */
#pragma once

#include "analyses/engine/analysis.h"
#include "storage/summaries/prefix_sums.h"

enum { TW_MAX_METERS = 1 << 16 };

struct tw_meter {
    tw_name group, name; /* In the set's names: "sda" and "read". With no `name`, it is dropped. */
    int64_t numbers[2];  /* The analysis's own. */
    int64_t total;
    tw_block_id root; /* TW_NO_BLOCK if it has no amounts, or is dropped. */
};

/* Thread-safe once it is open. Zeroed, it can be freed. */
struct tw_meters {
    struct tw_cached_store source;
    struct tw_names names;
    TW_ARRAY(struct tw_meter) list;
};

TW_NODISCARD bool tw_meters_open(struct tw_meters *meters, struct tw_store *store,
                                 struct tw_error *err);
void tw_meters_free(struct tw_meters *meters);

/* The `open` and `close` of an analysis whose result is just a struct tw_meters. */
void *tw_meters_open_result(struct tw_store *store, const void *const *sources,
                            struct tw_error *err);
void tw_meters_close_result(void *result);

bool tw_meters_have_amounts(const struct tw_meters *meters);

/* Adds to `amounts[i]` what came after `edges[i]`, up to and including `edges[i + 1]`. */
TW_NODISCARD bool tw_meter_between(const struct tw_meters *meters, const struct tw_meter *meter,
                                   const int64_t *edges, size_t count, double *amounts,
                                   struct tw_error *err);

/* Zeroed, it is empty. Until it is finished, the caller may rename the meters in `built`. */
struct tw_meters_builder {
    struct tw_meters built;
    struct tw_prefix_sums_writer writer;
    TW_ARRAY(struct tw_prefix_sums_builder) sums;
};

void tw_meters_builder_free(struct tw_meters_builder *builder);

/* Whether so many more may be added. If not, it warns that an event is left out. */
bool tw_meters_have_room(const struct tw_meters_builder *builder, const struct tw_build *build,
                         size_t count, int64_t ts_ns);

/* Its number is its place in the list. */
TW_NODISCARD bool tw_meters_add(struct tw_meters_builder *builder, const struct tw_build *build,
                                struct tw_meter meter, struct tw_error *err);

/* Times must not fall. `tag` is stored with the amount. A failure is kept for the finish. */
void tw_meters_count(struct tw_meters_builder *builder, size_t meter, int64_t ts_ns, int64_t amount,
                     uint32_t tag);

TW_NODISCARD bool tw_meters_finish(struct tw_meters_builder *builder, const struct tw_build *build,
                                   struct tw_error *err);
