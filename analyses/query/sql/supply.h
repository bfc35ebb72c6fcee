/* Gives the SQL program what it asks for. */
#pragma once

#include "analyses/common/tables/wire.h"
#include "analyses/workspace/experiment.h"

/* Meets the need whose trace and name are in `in`: fills `reply`, and passes any file to `socket`.
 */
TW_NODISCARD bool tw_sql_supply(struct tw_experiment *experiment, enum tw_sql_message need,
                                struct tw_decoder *in, int socket, struct tw_buffer *reply,
                                struct tw_error *err);
