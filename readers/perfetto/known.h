/* Numbers and texts that packets leave for later ones of any sequence, under a kind and two keys.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/names.h"

struct tw_perfetto;

enum { TW_MAX_KNOWN_VALUES = 1 << 22, TW_MAX_KNOWN_BYTES = 1 << 27 };

enum tw_known_kind {
    TW_KNOWN_MEMORY_OWNER,   /* By `mm_id`: a tid. */
    TW_KNOWN_RAIL,           /* By session and index: its name. */
    TW_KNOWN_GPU_COUNTER,    /* By descriptor and id: its GpuCounterSpec. */
    TW_KNOWN_GPU_READ_AT,    /* By counter and GPU: the time of its last value. */
    TW_KNOWN_CPU_OF_TASK,    /* By tid: where it runs, plus one. */
    TW_KNOWN_SYMBOL,         /* By module and address: its frames. */
    TW_KNOWN_LAST_DUMP,      /* By heap: the time in its last dump. */
    TW_KNOWN_HEAP_BYTES,     /* By heap and stack: allocated so far. */
    TW_KNOWN_HEAP_OBJECTS,   /* The same. */
    TW_KNOWN_PROTO_FIELD,    /* By type and number: its FieldDescriptorProto. */
    TW_KNOWN_PROTO_CONSTANT, /* By enum and number: its name. */
    TW_KNOWN_KINDS
};

/* A zeroed set is empty. */
struct tw_known {
    struct tw_map places[TW_KNOWN_KINDS]; /* In `values`, plus one. */
    TW_ARRAY(uint64_t) values;
    struct tw_names texts;
};

void tw_known_free(struct tw_known *known);

/* Past the limits, these fail the reading. */
void tw_perfetto_remember(struct tw_perfetto *in, enum tw_known_kind kind, uint64_t a, uint64_t b,
                          uint64_t value);
void tw_perfetto_remember_text(struct tw_perfetto *in, enum tw_known_kind kind, uint64_t a,
                               uint64_t b, struct tw_str text);

/* 0 or empty if there is none. Text is valid until more is remembered, as by the survey. */
uint64_t tw_perfetto_known(const struct tw_perfetto *in, enum tw_known_kind kind, uint64_t a,
                           uint64_t b);
struct tw_str tw_perfetto_known_text(struct tw_perfetto *in, enum tw_known_kind kind, uint64_t a,
                                     uint64_t b);
