/* The requests of a trace as they are stored: whole, by their starts, in pages of some 16 KiB.
 * Spans are numbered through all pages. An index leads from a trace id to its request.
 *
 *   page        = request...
 *   request     = sized trace id, count, span...             (tw_span_encode)
 *   index block = (8 bytes of the id's key, number of the request's first span)...
 *   "spans"     = names, operations, pages, index blocks     (the part that lists the rest) */
#pragma once

#include "analyses/spans/request.h"
#include "storage/store/store.h"

enum { TW_MAX_SPANS = 1 << 29 };

/* An operation of a service. Either name may be none. */
struct tw_operation {
    tw_name service, name;
};

struct tw_page_summary {
    tw_block_id block;
    uint32_t first_number, count;
    struct tw_range range;
    int64_t longest_root_ns;
};

struct tw_id_block {
    uint64_t first_key;
    tw_block_id block;
};

/* Thread-safe once it is written or loaded. Zeroed, with `store` set, it is empty. */
struct tw_span_store {
    struct tw_store *store;
    struct tw_names names;
    TW_ARRAY(struct tw_operation) operations;
    TW_ARRAY(struct tw_page_summary) pages;
    TW_ARRAY(struct tw_id_block) id_blocks;
    uint32_t span_count;
};

void tw_span_store_free(struct tw_span_store *store);
TW_NODISCARD bool tw_span_store_save(const struct tw_span_store *store, struct tw_error *err);
TW_NODISCARD bool tw_span_store_load(struct tw_span_store *store, struct tw_error *err);

static inline struct tw_str tw_service_name(const struct tw_span_store *store, uint32_t operation)
{
    return tw_names_text(&store->names, store->operations.items[operation].service);
}

static inline struct tw_str tw_operation_name(const struct tw_span_store *store, uint32_t operation)
{
    return tw_names_text(&store->names, store->operations.items[operation].name);
}

/* Appends "service: operation", or whichever of the two is known. */
void tw_operation_label(const struct tw_span_store *store, uint32_t operation,
                        struct tw_buffer *out);

/* A decoded page. Zeroed, it is ready. What it gives is valid until it holds another page. */
struct tw_span_page {
    const struct tw_span_store *store;
    const struct tw_page_summary *summary; /* NULL unless it holds a page of `store`. */
    struct tw_buffer bytes;
    tw_span_list spans;
    TW_ARRAY(struct tw_request) requests;
};

void tw_span_page_free(struct tw_span_page *page);

/* Does nothing if it holds that page already. */
TW_NODISCARD bool tw_span_page_read(struct tw_span_page *page, const struct tw_span_store *store,
                                    size_t place, struct tw_error *err);

/* Decodes `bytes`, for a page that is not in the store yet. */
TW_NODISCARD bool tw_span_page_decode(struct tw_span_page *page, const struct tw_span_store *store,
                                      struct tw_str bytes, uint32_t first_number,
                                      struct tw_error *err);

/* The place of the page that holds a span. */
size_t tw_span_page_of(const struct tw_span_store *store, uint32_t number);

/* The request that holds the span of this number, or NULL with `err` set. */
const struct tw_request *tw_request_of_span(struct tw_span_page *page,
                                            const struct tw_span_store *store, uint32_t number,
                                            struct tw_error *err);

/* Sets `*request` to the one with this id, or to NULL. */
TW_NODISCARD bool tw_request_find(struct tw_span_page *page, const struct tw_span_store *store,
                                  struct tw_str trace_id, const struct tw_request **request,
                                  struct tw_error *err);

/* The same for an id that a user gave, which may be hexadecimal in capitals. */
TW_NODISCARD bool tw_request_named(struct tw_span_page *page, const struct tw_span_store *store,
                                   const char *trace_id, const struct tw_request **request,
                                   struct tw_error *err);

/* Visits the requests of the pages that touch `range`, in the order of their starts. Start with
 * the first three members set, and free `page`. */
struct tw_request_cursor {
    const struct tw_span_store *store;
    struct tw_range range;
    const atomic_bool *cancel;
    int64_t least_root_ns; /* Pages with only shorter roots are passed over. It may be raised. */
    struct tw_span_page page;
    size_t next_page, next_request;
};

enum tw_step tw_request_next(struct tw_request_cursor *cursor, const struct tw_request **request,
                             struct tw_error *err);
