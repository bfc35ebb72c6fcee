/* What the fuzz targets share. */
#pragma once

#include "base/assert.h"
#include "base/os/files.h"
#include "readers/common/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts unless it holds. Unlike that of TW_ASSERT, the condition may have effects. */
#define tw_require(condition)                                                                      \
    ((condition) ? (void)0 : tw_assertion_failed(#condition, __FILE__, __LINE__))

/* A new, empty folder, which the caller removes. */
struct tw_path tw_fuzz_folder(void);

/* Aborts if the event breaks its contract. */
void tw_fuzz_check_event(const struct tw_batch *batch, const struct tw_event *event);

/* Probes and reads a file with these bytes, and aborts if an event breaks its contract. */
void tw_fuzz_file(const struct tw_reader_class *reader, const uint8_t *data, size_t size);

/* The same, for a file or folder that the target has made. */
void tw_fuzz_path(const struct tw_reader_class *reader, const char *path);
