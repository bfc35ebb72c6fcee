/* The names under which scripts find an event's kind and fields, whichever format it came from. */
#pragma once

#include "analyses/query/scripts/events.h"
#include "base/text/cell.h"

const char *tw_kind_name(enum tw_event_kind kind);

/* Adds the kind of this name to the filter, or fails with TW_ERR_INVALID. */
TW_NODISCARD bool tw_filter_add_kind(struct tw_event_filter *filter, struct tw_str name,
                                     struct tw_error *err);

/* What every event has, beside its fields. */
enum tw_event_property {
    TW_SCRIPT_EVENT_TIME,
    TW_SCRIPT_EVENT_NAME,
    TW_SCRIPT_EVENT_KIND,
    TW_SCRIPT_EVENT_CPU,
    TW_SCRIPT_EVENT_TID,
    TW_SCRIPT_EVENT_PID,
    TW_SCRIPT_EVENT_COMM,
    TW_EVENT_PROPERTY_COUNT
};

extern const char *const tw_event_property_names[TW_EVENT_PROPERTY_COUNT];

/* Null if the event does not tell. */
struct tw_cell tw_script_property(const struct tw_script_event *event,
                                  enum tw_event_property property);

/* The source's own field of this name, or else the vocabulary's. */
bool tw_script_field(const struct tw_script_event *event, struct tw_str name,
                     struct tw_field *field);

/* Walks the source's fields, and then those of the vocabulary that have other names. */
struct tw_script_fields {
    const struct tw_script_event *event;
    struct tw_fields own;
    size_t next_word;
};

struct tw_script_fields tw_script_fields_of(const struct tw_script_event *event);
bool tw_script_fields_next(struct tw_script_fields *fields, struct tw_field *field);
