/* A critical path: steps that tile a range, and their totals. Times are the experiment's. */
#pragma once

#include "analyses/common/causes/sources.h"

/* What steps have in common that differ only in their times and ids. */
struct tw_step_kind {
    const struct tw_trace *trace;
    const struct tw_processes *processes;
    tw_thread_number thread; /* 0 at any other place. */
    enum tw_step_state state;
    bool is_inferred;
    const char *link; /* Or NULL. */
    int64_t total_ns, count;
    int64_t first_ns;
};

struct tw_path_step {
    struct tw_range times; /* The end is the next step's start. */
    uint32_t kind;
    tw_name ids;
};

/* Zeroed, it is empty. It borrows from the experiment's indexes. */
struct tw_critical_path {
    TW_ARRAY(struct tw_path_step) steps; /* Each has some length. */
    TW_ARRAY(struct tw_step_kind) kinds;
    TW_ARRAY(uint32_t) longest_kinds; /* All of them, by falling total. */
    bool is_truncated; /* The first step, of unknown state, stands for the rest of the path. */
    struct tw_names notes;
    struct tw_names keys; /* Of each kind, plus one. */
    struct tw_names ids;
};

void tw_critical_path_free(struct tw_critical_path *path);

/* A kind in words. What it lacks is empty. */
struct tw_step_text {
    struct tw_cell tid; /* Null unless it is on a thread. */
    struct tw_str name, cause;
    struct tw_decoder fields; /* For tw_step_field_next(). */
    struct tw_decoder calls;  /* Sized names, from the outermost. */
};

struct tw_step_text tw_step_text_of(const struct tw_critical_path *path, uint32_t kind);

/* The fields of a step that its kind does not have. */
struct tw_decoder tw_step_ids_of(const struct tw_critical_path *path,
                                 const struct tw_path_step *step);

/* Appends the calls with " > " between them. */
void tw_step_text_join_calls(const struct tw_step_text *text, struct tw_buffer *out);

/* A thread's id, which some formats give as text. */
struct tw_cell tw_thread_id_cell(const struct tw_processes *model, tw_thread_number thread);

/* Packs those of TW_MAX_STEP_FIELDS that have a value, and are ids or else are not. */
void tw_step_fields_encode(const struct tw_step_field *fields, bool ids, struct tw_buffer *out);
bool tw_step_field_next(struct tw_decoder *fields, struct tw_step_field *field);
struct tw_cell tw_step_field_find(struct tw_decoder fields, const char *key); /* Or null. */
void tw_step_fields_write(struct tw_decoder fields, struct tw_json *json);

/* For walk.c. A kind's key is what this appends, and then the sized names of its calls. */
void tw_step_kind_encode(const struct tw_step_kind *kind, const struct tw_cause_step *step,
                         struct tw_buffer *key);

/* Steps are added from the last to the first, and then the path is finished. */
TW_NODISCARD bool tw_critical_path_add(struct tw_critical_path *path, struct tw_range times,
                                       const struct tw_step_kind *kind, struct tw_str key,
                                       struct tw_str ids, struct tw_error *err);
TW_NODISCARD bool tw_critical_path_finish(struct tw_critical_path *path, struct tw_error *err);
