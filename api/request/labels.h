/* What a request says of the traces that it adds or changes: whose they are, and their labels. */
#pragma once

#include "analyses/workspace/library.h"
#include "api/request/api.h"

/* The name of the caller's token or account, or none. */
struct tw_owner tw_request_owner(const struct tw_request *request);

/* Zeroed, it is ready. */
struct tw_label_params {
    struct tw_labels labels;
    struct tw_buffer lists[3];
};

/* Reads and checks "tags", "add_tags", "remove_tags" and "note". Unless the request `replaces`,
 * "tags" are added to those that are there. Free `read` whatever the result. */
TW_NODISCARD bool tw_label_params_read(struct tw_label_params *read, const json_t *params,
                                       bool replaces, struct tw_error *err);
void tw_label_params_free(struct tw_label_params *read);

/* Reads the value of "if_taken", which may be NULL. */
TW_NODISCARD bool tw_read_if_taken(const char *value, bool *renames, struct tw_error *err);
