/* Typed access to the arguments of a URL's query. An empty argument counts as absent, and a wrong
 * one fails with TW_ERR_INVALID. */
#pragma once

#include "api/request/api.h"

/* Holds the text that has been decoded. Start it with its request alone. */
struct tw_arguments {
    const struct tw_request *request;
    TW_ARRAY(char *) texts;
};

void tw_arguments_free(struct tw_arguments *arguments);

/* Each leaves its result alone if the argument is absent. */
TW_NODISCARD bool tw_argument_text(struct tw_arguments *arguments, const char *name,
                                   const char **text, struct tw_error *err);
TW_NODISCARD bool tw_argument_bool(struct tw_arguments *arguments, const char *name, bool *value,
                                   struct tw_error *err);
TW_NODISCARD bool tw_argument_count(struct tw_arguments *arguments, const char *name, int64_t most,
                                    int64_t *value, struct tw_error *err);
