/* Compresses a finished response. */
#pragma once

#include "api/request/api.h"

/* A small response, or one that there is no room to compress, is left as it is. */
void tw_response_gzip(struct tw_response *response, const char *scratch_folder);
