/* Typed access to a request's parameters, a JSON object.
 *
 * Each getter leaves its result alone if the key is absent or null, and fails with TW_ERR_INVALID,
 * naming the key, if the value has the wrong type. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/array.h"
#include "base/error.h"
#include "base/range.h"
#include "base/str.h"

typedef TW_ARRAY(int64_t) tw_integers;

/* As json_loadb(), but NULL whenever memory ran out, where jansson may shorten a string instead.
 * `problem` may be NULL. */
json_t *tw_params_parse(struct tw_str text, json_error_t *problem);

/* The value, or NULL if it is absent or null. */
const json_t *tw_param(const json_t *params, const char *key);

/* Fails unless the key is present. */
TW_NODISCARD bool tw_param_require(const json_t *params, const char *key, struct tw_error *err);

/* Fails, saying that `key` must be what `expected` describes. */
bool tw_param_reject(const char *key, const char *expected, struct tw_error *err);

/* The text is borrowed from `params`. */
TW_NODISCARD bool tw_param_text(const json_t *params, const char *key, const char **text,
                                struct tw_error *err);
TW_NODISCARD bool tw_param_bool(const json_t *params, const char *key, bool *value,
                                struct tw_error *err);
TW_NODISCARD bool tw_param_integer(const json_t *params, const char *key, int64_t *value,
                                   struct tw_error *err);

/* A valid time or difference of times, as an integer or a string of digits. */
TW_NODISCARD bool tw_param_time(const json_t *params, const char *key, int64_t *ts_ns,
                                struct tw_error *err);

/* Appends to `values`, which the caller frees whatever the result. */
TW_NODISCARD bool tw_param_integers(const json_t *params, const char *key, tw_integers *values,
                                    struct tw_error *err);

/* Reads {"start", "end"} or [start, end], refuses a reversed range, and clamps to valid times. */
TW_NODISCARD bool tw_param_range(const json_t *params, const char *key, struct tw_range *range,
                                 struct tw_error *err);
