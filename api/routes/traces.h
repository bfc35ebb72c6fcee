/* The routes under /traces. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_traces(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_trace(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_trace(struct tw_handler_context *handler, struct tw_error *err);
bool tw_delete_trace(struct tw_handler_context *handler, struct tw_error *err);

/* Takes a path or a file URI, which came as the parameter `key`. */
TW_NODISCARD bool tw_read_uri(const char *key, const char *uri, struct tw_path *path,
                              struct tw_error *err);

/* How far a trace or an experiment has been read. Zeroed, it is closed. */
struct tw_extent {
    enum { TW_CLOSED, TW_RUNNING, TW_COMPLETED } status;
    uint64_t events;
    struct tw_range span;
};

/* Writes the members that traces and experiments share. */
void tw_write_extent(struct tw_json *json, const char *name, const struct tw_uuid *uuid,
                     struct tw_extent extent);

/* A trace as these routes report it: like Trace Compass, always closed. */
void tw_write_closed_trace(struct tw_json *json, const char *key, const struct tw_trace_row *trace);

/* A trace within an experiment, with its properties. Returns what it wrote about its extent. */
struct tw_extent tw_write_trace(struct tw_json *json, const char *key,
                                const struct tw_trace *trace);
