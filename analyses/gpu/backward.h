/* PyTorch runs a backward pass on a thread of its own, and no event shows that the thread which
 * asked for it waits. This infers the wait from the pass filling a gap in that thread's calls:
 *
 *     main      ==ones_like== . . . . . . . . . . . . . . . . ==optimizer==
 *     autograd  . . . . . . . . =evaluate=  =evaluate=  =op=
 */
#pragma once

#include "analyses/gpu/waits.h"

/* Set `state` and `waits`, and zero the rest. */
struct tw_backward {
    struct tw_state_builder *state;
    struct tw_wait_rows *waits;
    TW_ARRAY(struct tw_backward_thread) threads;
    tw_thread_number last_launcher; /* The last to begin a call, of those that launch forward. */
};

void tw_backward_free(struct tw_backward *backward);

enum tw_host_call { TW_HOST_OTHER, TW_HOST_LAUNCH, TW_HOST_GRADIENT };

/* Takes the operators and runtime calls of all threads, in the order of their starts. */
void tw_backward_follow(struct tw_backward *backward, tw_thread_number number, struct tw_range call,
                        enum tw_host_call kind);
void tw_backward_finish(struct tw_backward *backward);
