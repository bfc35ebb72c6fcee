/* What is learned about a trace besides its events: counted warnings, and properties such as the
 * host's name. A zeroed set is empty. Failure to grow shows in tw_notes_check(). */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/event/warnings.h"

enum tw_place_unit { TW_AT_LINE, TW_AT_BYTE, TW_AT_TIME };

struct tw_place {
    enum tw_place_unit unit;
    int64_t at;
};

#define TW_LINE(line) ((struct tw_place){ TW_AT_LINE, (int64_t)(line) })
#define TW_BYTE(offset) ((struct tw_place){ TW_AT_BYTE, (int64_t)(offset) })
#define TW_TIME(ts_ns) ((struct tw_place){ TW_AT_TIME, (ts_ns) })

/* Held as text, so that the warnings in a store of another release still show. */
struct tw_warning {
    char kind[40];     /* Its key. */
    char meaning[344]; /* With the particulars of the first case. */
    uint64_t count;
    struct tw_place first;
};

struct tw_property {
    char *key, *value;
};

struct tw_notes {
    TW_ARRAY(struct tw_warning) warnings;
    TW_ARRAY(struct tw_property) properties;
    bool failed;
};

/* Properties with a meaning to the product. Readers may add any others. */
#define TW_PROPERTY_FORMAT "format" /* The reader's id. The engine sets it. */
#define TW_PROPERTY_HOST "hostname"
#define TW_PROPERTY_KERNEL "kernel_release"
#define TW_PROPERTY_ARCHITECTURE "architecture" /* As `uname -m` prints it. */
#define TW_PROPERTY_CLOCK "clock_uuid"          /* Traces with the same one share a clock. */
#define TW_PROPERTY_TIME_BASE "time_base" /* In decimal ns. The engine adds it to every time. */
/* Of a process of a distributed PyTorch job. A group's members follow its name and a dot. */
#define TW_PROPERTY_RANK "metadata.distributedInfo.rank"
#define TW_PROPERTY_WORLD_SIZE "metadata.distributedInfo.world_size"
#define TW_PROPERTY_GROUP "metadata.distributedInfo.pg_config."
/* When the trace's time 0 was, in decimal ns since 1970. It places the trace among others. */
#define TW_PROPERTY_ORIGIN "time_origin"

enum { TW_MAX_PROPERTIES = 256, TW_MAX_PROPERTY_BYTES = 4096 };

void tw_notes_free(struct tw_notes *notes);
TW_NODISCARD bool tw_notes_check(const struct tw_notes *notes, struct tw_error *err);

/* Counts `count` cases of `kind`, which may be none. The first case gives the place. */
void tw_notes_warn(struct tw_notes *notes, enum tw_warning_kind kind, uint64_t count,
                   struct tw_place place);

/* The same, with particulars to show after the kind's meaning: a file's name, or advice for one
 * format. Only those of the first case are kept. */
void tw_notes_warn_with(struct tw_notes *notes, enum tw_warning_kind kind, uint64_t count,
                        struct tw_place place, const char *format, ...) TW_PRINTF(5, 6);

/* The first value of a key stays. Long text is cut, and keys past the limit are left out. */
void tw_notes_set(struct tw_notes *notes, struct tw_str key, struct tw_str value);
const char *tw_notes_get(const struct tw_notes *notes, const char *key); /* Or NULL. */

/* TW_PROPERTY_TIME_BASE as a valid time, or 0. */
int64_t tw_notes_time_base_ns(const struct tw_notes *notes);

/* The same for TW_PROPERTY_ORIGIN, which is never negative. */
int64_t tw_notes_origin_ns(const struct tw_notes *notes);

/* Adds `later` to `notes`; its line numbers start after `lines_before`. */
void tw_notes_merge(struct tw_notes *notes, const struct tw_notes *later, uint64_t lines_before);

/* Appends "3, first at line 12: meaning". */
void tw_warning_describe(const struct tw_warning *warning, struct tw_buffer *out);

void tw_notes_encode(const struct tw_notes *notes, struct tw_buffer *out);
void tw_notes_decode(struct tw_notes *notes, struct tw_decoder *in); /* Adds to `notes`. */
