/* How each field of a type of event is read, worked out once from its format. Offsets and lengths
 * come from the file, so each is checked against the record. */
#pragma once

#include <event-parse.h>

#include "base/event/fields.h"

enum tw_dat_form {
    TW_DAT_SIGNED,
    TW_DAT_UNSIGNED,
    TW_DAT_HEX,
    TW_DAT_TEXT,
    TW_DAT_SYMBOL,    /* A kernel function's address. */
    TW_DAT_LITERAL,   /* The address of a string that the file lists. */
    TW_DAT_ARRAY,     /* Of integers. */
    TW_DAT_ARGUMENTS, /* Of a system call, as the kernel prints them. */
    TW_DAT_STACK,     /* Addresses, to the end of the record. */
    TW_DAT_MESSAGE,   /* What trace_printk() was to print. */
};

struct tw_dat_column {
    struct tep_format_field *format;
    enum tw_dat_form form;
    size_t offset, size, element_size; /* A size of 0 reaches to the end of the record. */
    bool big_endian;
    struct tw_buffer text; /* What the last value read borrows, if it is not in the record. */
    uint64_t text_of;      /* The address that `text` stands for. */
};

struct tw_dat_column tw_dat_column_of(struct tep_format_field *format);

/* Sets all of `value` but its name. False if the record is too short; `value` is then empty. */
bool tw_dat_column_read(struct tw_dat_column *column, struct tep_record *record,
                        struct tw_field *value);

/* The record's text as the kernel would print it, valid until the next call. */
struct tw_str tw_dat_print(struct tep_handle *tep, struct tep_record *record);
