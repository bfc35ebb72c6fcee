/* A segment log: one list of segments, the table of their keys, and their segment index, all in the
 * store of the analysis that records them. A store may hold several, under different parts. */
#pragma once

#include "analyses/engine/analysis.h"
#include "storage/segments/segment_index.h"

/* What many segments have in common. The analysis gives the members their meaning. */
struct tw_segment_key {
    struct tw_str name, detail; /* Cut to TW_SEGMENT_KEY_TEXT_BYTES. */
    int64_t numbers[3];
};

enum { TW_MAX_SEGMENT_KEYS = 1 << 16, TW_SEGMENT_KEY_TEXT_BYTES = 256 };

#define TW_NO_SEGMENT_KEY UINT32_MAX

/* Zeroed, it is empty, and it takes no memory until it is used. */
struct tw_segment_log_builder {
    struct tw_segment_list_writer *writer;
    struct tw_names keys; /* Encoded. A key's number is its name less one. */
    int64_t longest_ns;
};

void tw_segment_log_builder_free(struct tw_segment_log_builder *builder);

/* The key's number. Past the limit, or if memory ran out, it is TW_NO_SEGMENT_KEY. */
uint32_t tw_segment_log_key(struct tw_segment_log_builder *builder,
                            const struct tw_segment_key *key);

/* One with TW_NO_SEGMENT_KEY is left out, with a warning. */
TW_NODISCARD bool tw_segment_log_add(struct tw_segment_log_builder *builder,
                                     const struct tw_build *build, const struct tw_segment *segment,
                                     struct tw_error *err);

TW_NODISCARD bool tw_segment_log_finish(struct tw_segment_log_builder *builder,
                                        const struct tw_build *build, const char *part,
                                        struct tw_error *err);

/* Thread-safe. Once it is open it must not move. Zeroed, it can be freed. */
struct tw_segment_log {
    struct tw_segment_index index;
    struct tw_segment_list list;
    TW_ARRAY(struct tw_segment_key) keys;
    struct tw_buffer bytes; /* Holds the keys' texts. */
};

TW_NODISCARD bool tw_segment_log_open(struct tw_segment_log *log, struct tw_store *store,
                                      const char *part, struct tw_error *err);
void tw_segment_log_free(struct tw_segment_log *log);

static inline const struct tw_segment_key *tw_segment_key_of(const struct tw_segment_log *log,
                                                             const struct tw_segment *segment)
{
    return &log->keys.items[segment->key];
}
