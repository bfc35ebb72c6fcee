/* What the fuzz targets share. */
#pragma once

#include "readers/common/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Probes and reads a file with these bytes, and aborts if an event breaks its contract. */
void tw_fuzz_file(const struct tw_reader_class *reader, const uint8_t *data, size_t size);

/* The same, for a file or folder that the target has made. */
void tw_fuzz_path(const struct tw_reader_class *reader, const char *path);
