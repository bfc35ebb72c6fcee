/* V8's CPU profiles, as the .cpuprofile files of Node.js and DevTools. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_v8_reader;
