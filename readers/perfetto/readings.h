/* Turns the readings in packets of statistics into counters. */
#pragma once

#include "readers/perfetto/decoder.h"

/* Where and when values were read. */
struct tw_readout {
    struct tw_perfetto *in;
    int64_t ts_ns; /* With TW_TIME_LOST, nothing is added. */
    int64_t pid;   /* 0 for the whole machine. */
    uint64_t track_id;
    struct tw_str prefix; /* Of the counters' names. */
};

/* A number in a message that is a counter. A list of these ends with one that has no name. */
struct tw_counter_field {
    unsigned number;
    const char *name, *unit; /* The unit may be NULL. */
    int64_t scale;           /* From the field's unit to the counter's; 0 stands for 1. */
};

/* For the whole machine, at the time of the packet. */
struct tw_readout tw_packet_readout(struct tw_perfetto *in);

/* Sets `prefix`, which lasts until the reader's scratch key is next used. */
void tw_readout_prefix(struct tw_readout *readout, const char *format, ...) TW_PRINTF(2, 3);

/* Each adds one event, which is counted. */
void tw_add_reading(const struct tw_readout *readout, struct tw_str name, struct tw_str unit,
                    int64_t value);
void tw_add_real_reading(const struct tw_readout *readout, struct tw_str name, struct tw_str unit,
                         double value);

/* Adds those of `fields` that the message has. An absent one is unchanged, not 0. */
void tw_add_readings(const struct tw_readout *readout, const struct tw_message *message,
                     const struct tw_counter_field *fields);
