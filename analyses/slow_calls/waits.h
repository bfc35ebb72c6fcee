/* Tells by their names the calls whose job is to wait. How long they last says nothing. */
#pragma once

#include "base/str.h"

/* It waits for work to arrive, as `epoll_wait` or `GetMessage` does. Time in it is no part of its
 * callers' work either. */
bool tw_name_awaits_work(struct tw_str name);

/* That, or it waits for anything else: `sleep`, `join`, `cudaStreamSynchronize`. */
bool tw_name_waits(struct tw_str name);
