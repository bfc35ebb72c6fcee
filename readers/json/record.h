/* One element of the event list, split into tokens but not yet understood. */
#pragma once

#include "base/array.h"
#include "base/text/json_scanner.h"

/* Further members of an event, or of its `args`, are left out. */
enum { TW_MAX_MEMBERS = 65536 };

typedef TW_ARRAY(struct tw_member) tw_members;

/* A zeroed one is ready. It borrows from the scanned text, and keeps its memory between scans. */
struct tw_record {
    struct tw_token ph, name, cat, pid, tid, ts, dur;
    tw_members args, others;
    bool too_many_members, out_of_memory;
};

void tw_record_free(struct tw_record *record);

/* Takes the object at the scanner. On a fault, the record holds what came before it. */
bool tw_record_scan(struct tw_record *record, struct tw_scanner *scanner);

/* The value of the first member with this name, or an absent token. */
const struct tw_token *tw_members_find(const tw_members *members, struct tw_str key);

/* Where an event seems to begin in text whose structure is lost, or NULL. */
const char *tw_record_guess_start(struct tw_str text);
