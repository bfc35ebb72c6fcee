/* The side of a child program that base/os/child.h starts. Use from one thread. */
#pragma once

#include "base/os/child.h"

/* Applies the limits, runs `work`, tells the parent its result and exits. TW_ERR_MEMORY from
 * `work` is reported as the memory limit, if there is one. Standard output leads nowhere. */
_Noreturn void tw_child_main(int argc, char **argv, bool (*work)(struct tw_error *err));

/* Replaces `message` with the parent's next one. If the parent is gone, these two never return. */
TW_NODISCARD bool tw_parent_receive(struct tw_buffer *message, struct tw_error *err);
void tw_parent_send(struct tw_str message);

/* Says that long work goes on, which starts the limits on silence afresh. The parent's caller
 * sees nothing. */
void tw_parent_keep_alive(void);
