/* The routes under /config, for configurations of the whole server, and what they share with those
 * of derived outputs. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_config_types(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_config_type(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_configs(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_config(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_config(struct tw_handler_context *handler, struct tw_error *err);
bool tw_put_config(struct tw_handler_context *handler, struct tw_error *err);
bool tw_delete_config(struct tw_handler_context *handler, struct tw_error *err);

/* `types` ends with NULL, or is NULL. */
void tw_write_config_types(struct tw_json *json, const struct tw_config_type *const *types);
void tw_write_config_type(struct tw_json *json, const struct tw_config_type *type);
void tw_write_config(struct tw_json *json, const char *key, const struct tw_config *config);

/* Checks the request's body, against the call's experiment if it has one, and fills in `config`,
 * whose type, id, parent and default texts are set. It borrows from the body. */
TW_NODISCARD bool tw_read_config(struct tw_handler_context *handler, struct tw_config *config,
                                 struct tw_error *err);

/* Removes the parameters that are null from the request, and checks the rest against the schema. */
TW_NODISCARD bool tw_check_config_schema(struct tw_handler_context *handler,
                                         const struct tw_config_type *type, struct tw_error *err);
