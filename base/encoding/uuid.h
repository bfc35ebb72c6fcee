#pragma once

#include "base/error.h"
#include "base/str.h"

struct tw_uuid {
    char text[37];
};

/* The UUID that Trace Compass gives to `name`: version 3, with no namespace. */
struct tw_uuid tw_uuid_from_name(struct tw_str name);

/* A random id, for something that a user makes. */
TW_NODISCARD bool tw_uuid_random(struct tw_uuid *id, struct tw_error *err);
