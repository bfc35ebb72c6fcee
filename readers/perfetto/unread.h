/* Counts the packets that are not read, for a property and a warning. */
#pragma once

#include "base/event/notes.h"
#include "readers/perfetto/envelope.h"

/* A zeroed one has counted none. */
struct tw_unread {
    uint64_t packets[TW_PACKET_KINDS];
    uint64_t with_data[TW_PACKET_KINDS]; /* Those that say what happened, not how it was set up. */
    uint64_t first_offset;               /* Of the first with data, plus one. */
};

void tw_unread_count(struct tw_unread *unread, const struct tw_envelope *packet, uint64_t offset);

/* Packets that only describe the setup give a warning only if the trace has nothing else. */
void tw_unread_note(const struct tw_unread *unread, bool has_events, struct tw_notes *notes);
