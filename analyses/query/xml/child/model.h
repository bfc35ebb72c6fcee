/* A state provider or a pattern, compiled. Lists are linked through `next`. What has a name in the
 * file is compiled once, and others point to it through a node of their own. */
#pragma once

#include "analyses/query/xml/child/events.h"
#include "analyses/query/xml/child/javascript.h"

/* A <stateValue>, or one step of a path. */
struct tw_xml_term {
    enum {
        TW_XML_CONSTANT,
        TW_XML_FIELD,
        TW_XML_EVENT_NAME,
        TW_XML_QUERY,  /* The value at the path `parts`. */
        TW_XML_PEEK,   /* The top of the stack there. */
        TW_XML_SCRIPT, /* With the variables `parts`. */
        TW_XML_CAST,   /* `parts`, once more converted. */
        /* These are only steps. */
        TW_XML_LOCATION, /* The steps `parts`. */
        TW_XML_SCENARIO,
        TW_XML_POOL,
    } kind;
    int line;
    struct tw_value constant;
    const struct tw_xml_field *field;
    struct tw_xml_script *script;
    const struct tw_xml_term *parts;
    const struct tw_xml_term *mapping; /* A key, its value, the next key, and so on. */
    enum tw_xml_type type;             /* What it is converted to, after mapping. */
    tw_name name;                      /* Of a variable, or of a segment's field. */
    struct tw_xml_term *next;
};

/* The orders that pass a comparison. */
enum { TW_XML_LESS = 1, TW_XML_EQUAL = 2, TW_XML_MORE = 4 };

struct tw_xml_condition {
    enum {
        TW_XML_ALL, /* Of `parts`, which may be none. */
        TW_XML_ANY_OF,
        TW_XML_NOT,
        TW_XML_NAME,
        TW_XML_COMPARISON, /* Of `left` with `right`. */
        TW_XML_IN_RANGE,
        TW_XML_ELAPSED, /* Compares the time since the scenario entered `state` with `length_ns`. */
    } kind;
    unsigned orders;
    const struct tw_xml_condition *parts;
    struct tw_xml_name_test *names;
    const struct tw_xml_term *left, *right;
    struct tw_range range;
    tw_name state;
    int64_t length_ns;
    struct tw_xml_condition *next;
};

struct tw_xml_action {
    enum tw_xml_action_kind {
        TW_XML_BRANCH, /* Does `then` if `condition` holds or is NULL, and else `otherwise`. */
        TW_XML_SEGMENT,
        /* These change the attribute at `path`, now or at the time `when`. */
        TW_XML_SET,
        TW_XML_PUSH,
        TW_XML_POP,
        TW_XML_POP_ALL,
    } kind;
    int line;
    const struct tw_xml_condition *condition;
    const struct tw_xml_action *then, *otherwise;
    const struct tw_xml_term *path, *when;
    const struct tw_xml_term *value; /* Also a segment's name. */
    bool increments, updates;
    const struct tw_xml_term *begin, *end, *duration, *fields; /* Of a segment. Each is optional. */
    struct tw_xml_action *next;
};

struct tw_xml_state {
    tw_name id;
    const struct tw_xml_action *on_entry, *on_exit;
    const struct tw_xml_transition *transitions; /* A state with none is final. */
};

struct tw_xml_transition {
    const struct tw_xml_condition *condition;
    const struct tw_xml_action *actions;
    const struct tw_xml_state *target;
    struct tw_xml_transition *next;
};

struct tw_xml_machine {
    tw_name id;
    int line;
    const struct tw_xml_condition *precondition; /* Or NULL. */
    /* Fails for the events that no transition names, which spares asking every scenario. */
    const struct tw_xml_condition *may_react;
    const struct tw_xml_state *initial;
    bool is_multiple, is_consuming;
    struct tw_xml_machine *next;
};

/* It has one or the other. */
struct tw_xml_model {
    const struct tw_xml_action *handlers;
    const struct tw_xml_machine *machines; /* Those that are started. */
};
