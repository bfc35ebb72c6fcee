#pragma once

#include "analyses/common/causes/main_cause.h"

/* Appends "name (tid)" for a finding's title. */
static inline void tw_add_thread_name(struct tw_buffer *out, const struct tw_processes *model,
                                      tw_thread_number thread)
{
    tw_add_place_name(out, tw_names_text(&model->names, tw_thread_at(model, thread)->name),
                      tw_thread_id_cell(model, thread));
}
