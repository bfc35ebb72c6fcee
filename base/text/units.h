/* Quantities as people read them. */
#pragma once

#include <stdint.h>

/* What a weight is in. Stored in indexes: add at the end. */
enum tw_unit { TW_UNIT_NS, TW_UNIT_COUNT, TW_UNIT_BYTES };

/* "ns", "count" or "bytes". */
const char *tw_unit_name(enum tw_unit unit);

struct tw_label {
    char text[40];
};

/* Rounded to three decimals, in the units that trace viewers sort by: "0", "13.6 µs", "5.904 s".
 * NaN gives "---". */
struct tw_label tw_label_duration(double duration_ns);

/* A duration as above, "1.5 MB", or a count such as "1,234,567". */
struct tw_label tw_label_weight(double weight, enum tw_unit unit);

/* "800 MHz", "2.45 GHz". */
struct tw_label tw_label_frequency(int64_t khz);

struct tw_label tw_label_integer(int64_t value);

/* "1,234,567". */
struct tw_label tw_label_grouped(int64_t value);

/* Nanoseconds since 1970 as the time of day in UTC: "13:05:09.123 456 789". */
struct tw_label tw_label_time_of_day(int64_t ts_ns);
