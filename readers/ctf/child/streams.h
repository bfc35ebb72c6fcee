/* Follows each stream's messages: its packets, events and losses. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "readers/common/subprocess/sender.h"

/* Sends everything, in order of time as far as each stream is. Progress is counted in packets. */
TW_NODISCARD bool tw_ctf_send_streams(struct tw_sender *sender, bt_message_iterator **iterators,
                                      size_t count, struct tw_error *err);
