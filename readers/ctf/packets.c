#include "readers/ctf/packets.h"

enum { SEARCHED_BYTES = 1 << 16 };

enum finding { FOUND, NO_PACKET, CUT_HEADER, FAILED };

struct walk {
    struct tw_ctf_chain *chain;
    uint64_t clock;
    struct tw_ctf_window *window;
    struct tw_ctf_reading *reading;
    struct tw_error *err;
};

static bool has_role(const struct tw_ctf_cursor *cursor, enum tw_ctf_role role)
{
    return cursor->roles_met >> role & 1;
}

static uint64_t role_or(const struct tw_ctf_cursor *cursor, enum tw_ctf_role role,
                        uint64_t otherwise)
{
    return has_role(cursor, role) ? cursor->by_role[role] : otherwise;
}

/* Moves `span` past the scope. */
static enum finding read_scope(const struct walk *walk, struct tw_ctf_span *span,
                               const struct tw_ctf_program *program)
{
    const struct tw_ctf_cursor *cursor = &walk->reading->decoder.cursor;
    enum tw_step step = tw_ctf_window_run(walk->window, walk->reading, span, program, walk->err);

    if (step == TW_STEP_FAILED)
        return FAILED;
    if (role_or(cursor, TW_CTF_ROLE_MAGIC, TW_CTF_MAGIC) << 32 != (uint64_t)TW_CTF_MAGIC << 32)
        return NO_PACKET;
    if (step == TW_STEP_END)
        return cursor->fault == TW_CTF_OVERRUN && cursor->end == span->end ? CUT_HEADER : NO_PACKET;
    span->at = cursor->at;
    return FOUND;
}

static bool is_foreign(const struct tw_ctf_cursor *cursor, const struct tw_ctf_metadata *metadata)
{
    return metadata->has_uuid && has_role(cursor, TW_CTF_ROLE_UUID) &&
           memcmp(tw_ctf_byte_at(cursor, 8 * cursor->by_role[TW_CTF_ROLE_UUID]), metadata->uuid,
                  TW_CTF_UUID_BYTES) != 0;
}

/* Either size stands for the other. With neither, the packet is the rest of the file. */
static bool take_sizes(const struct tw_ctf_cursor *cursor, struct tw_ctf_packet *packet)
{
    uint64_t left = packet->events.end;
    uint64_t content =
        role_or(cursor, TW_CTF_ROLE_CONTENT_BITS, role_or(cursor, TW_CTF_ROLE_TOTAL_BITS, left));
    uint64_t total = role_or(cursor, TW_CTF_ROLE_TOTAL_BITS, tw_ctf_align(content, 7));

    packet->bytes = total / 8;
    packet->is_cut = total > left;
    packet->events.end = TW_MIN(content, left);
    return total && total % 8 == 0 && content <= total && content >= packet->events.at;
}

static void take_context(const struct tw_ctf_cursor *cursor, struct tw_ctf_packet *packet)
{
    uint64_t cpu = role_or(cursor, TW_CTF_ROLE_CPU, UINT64_MAX);

    packet->roles = cursor->roles_met;
    packet->stream_id = role_or(cursor, TW_CTF_ROLE_STREAM, 0);
    packet->begin_clock = packet->end_clock = cursor->clock;
    if (has_role(cursor, TW_CTF_ROLE_END_CLOCK))
        packet->end_clock =
            tw_ctf_clock_after(cursor->clock, cursor->by_role[TW_CTF_ROLE_END_CLOCK],
                               cursor->role_bits[TW_CTF_ROLE_END_CLOCK]);
    packet->discarded = role_or(cursor, TW_CTF_ROLE_DISCARDED, 0);
    packet->discarded_bits = cursor->role_bits[TW_CTF_ROLE_DISCARDED];
    packet->sequence = role_or(cursor, TW_CTF_ROLE_SEQUENCE, 0);
    packet->sequence_bits = cursor->role_bits[TW_CTF_ROLE_SEQUENCE];
    packet->cpu = (int16_t)(cpu < TW_MAX_CPUS ? (int)cpu : TW_NO_CPU);
    memcpy(packet->carried, cursor->slots + 1, sizeof packet->carried);
}

/* Sets the chain's packet if there is one at `offset`. All in a file have one class. */
static enum finding read_packet(const struct walk *walk, uint64_t offset)
{
    struct tw_ctf_chain *chain = walk->chain;
    const struct tw_ctf_layout *layout = &chain->schema->layout;
    struct tw_ctf_cursor *cursor = &walk->reading->decoder.cursor;
    struct tw_ctf_packet packet = { { &chain->file, offset, 0, 8 * (chain->file.size - offset) } };

    cursor->roles_met = 0;
    cursor->clock = walk->clock;
    enum finding finding = read_scope(walk, &packet.events, &layout->packet_header);

    if (finding != FOUND)
        return finding;
    packet.is_foreign = is_foreign(cursor, chain->schema->metadata);
    packet.class = tw_ctf_stream_layout_of(
        layout, role_or(cursor, TW_CTF_ROLE_STREAM_CLASS,
                        layout->stream_count == 1 ? layout->streams->id : 0));
    if (!packet.class || (chain->packet.class && packet.class != chain->packet.class))
        return NO_PACKET;
    finding = read_scope(walk, &packet.events, &packet.class->packet_context);
    if (finding != FOUND)
        return finding;
    if (!take_sizes(cursor, &packet))
        return NO_PACKET;
    take_context(cursor, &packet);
    chain->packet = packet;
    return FOUND;
}

/* Finds the first packet from `offset` on by its magic number. */
static enum finding search(const struct walk *walk, uint64_t offset)
{
    struct tw_ctf_file *file = &walk->chain->file;
    struct tw_str magic = walk->chain->schema->layout.magic;

    while (magic.size && offset + magic.size <= file->size) {
        struct tw_str bytes;

        if (!tw_ctf_window_view(walk->window, walk->reading, file, offset, magic.size, &bytes,
                                walk->err))
            return FAILED;
        const char *found = tw_str_find(bytes, magic);

        if (!found) {
            offset += bytes.size - magic.size + 1;
            if (!tw_ctf_window_view(walk->window, walk->reading, file, offset, SEARCHED_BYTES,
                                    &bytes, walk->err))
                return FAILED;
            continue;
        }
        offset += (uint64_t)(found - bytes.data);
        enum finding finding = read_packet(walk, offset++);

        if (finding == FOUND || finding == FAILED)
            return finding;
    }
    return NO_PACKET;
}

static void warn(const struct walk *walk, enum tw_warning_kind kind, uint64_t offset,
                 const char *what)
{
    tw_notes_warn_with(walk->reading->notes, kind, 1, TW_BYTE(offset), "'%s' %s",
                       walk->chain->file.name, what);
}

/* Whether a file with no packet was meant to have some. */
static bool looks_like_stream(const struct walk *walk, bool *is_stream)
{
    struct tw_str magic = walk->chain->schema->layout.magic;
    struct tw_str head;

    if (!tw_ctf_window_view(walk->window, walk->reading, &walk->chain->file, 0, magic.size, &head,
                            walk->err))
        return false;
    *is_stream = tw_str_starts(head, magic);
    return true;
}

/* No packet is at `expected`. The size that led there may itself be wrong, so the search starts
 * where the last packet's events ended. */
static enum finding recover(const struct walk *walk, uint64_t expected, bool is_cut)
{
    struct tw_ctf_chain *chain = walk->chain;
    const struct tw_ctf_span last = chain->packet.events;
    enum finding finding = search(walk, last.offset + TW_MAX(last.at / 8, 1));
    bool is_stream = true;

    chain->has_skipped = true;
    if (finding == FAILED ||
        (finding == NO_PACKET && !expected && !looks_like_stream(walk, &is_stream)))
        return FAILED;
    if (!is_stream)
        warn(walk, TW_WARN_IGNORED_FILE, 0, "holds no CTF packet");
    else if (finding == NO_PACKET && is_cut)
        warn(walk, TW_WARN_CUT_SHORT, chain->file.size, "ends within a packet");
    else if (finding == FOUND && chain->packet.events.offset < expected)
        warn(walk, TW_WARN_DAMAGED_DATA, last.offset, "has a packet whose size is wrong");
    else
        warn(walk, TW_WARN_DAMAGED_DATA, expected,
             "has bytes that are no packet; they were skipped");
    return finding;
}

enum tw_step tw_ctf_chain_next(struct tw_ctf_chain *chain, uint64_t clock,
                               struct tw_ctf_window *window, struct tw_ctf_reading *reading,
                               struct tw_error *err)
{
    const struct walk walk = { chain, clock, window, reading, err };
    uint64_t expected = chain->packet.events.offset + chain->packet.bytes;

    if (expected == chain->file.size)
        return TW_STEP_END;
    enum finding finding = chain->packet.is_cut ? CUT_HEADER : read_packet(&walk, expected);

    chain->has_skipped = false;
    if (finding == NO_PACKET || finding == CUT_HEADER)
        finding = recover(&walk, expected, finding == CUT_HEADER);
    if (finding == FOUND && chain->packet.is_foreign && !chain->is_foreign) {
        chain->is_foreign = true;
        warn(&walk, TW_WARN_DAMAGED_DATA, chain->packet.events.offset,
             "has the UUID of another trace, so its events may be misread");
    }
    return finding == FOUND ? TW_STEP_ITEM : finding == FAILED ? TW_STEP_FAILED : TW_STEP_END;
}
