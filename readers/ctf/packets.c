#include "readers/ctf/packets.h"

#include <unistd.h>

#include "readers/common/subprocess/bytes.h"
#include "readers/common/subprocess/subprocess.h"

#define MAGIC_BIG TW_STR("\xc1\xfc\x1f\xc1")
#define MAGIC_LITTLE TW_STR("\xc1\x1f\xfc\xc1")

/* A packet begins with the magic, the trace's UUID and the stream's class. */
enum { IDENTITY_BYTES = 24, SIZES_BYTES = 16, MAX_HEADER_BYTES = 64, WINDOW_BYTES = 1 << 16 };

/* After the sizes come at most a sequence number, a count of losses and a CPU. */
enum { MIN_CONTEXT_TAIL = 8, MAX_CONTEXT_TAIL = 24 };

struct packet {
    uint64_t at, content_bytes, bytes;
    bool big_endian;
};

struct walk {
    const struct tw_ctf_stream_file *file;
    char identity[IDENTITY_BYTES];
    struct tw_ctf_packets found;
    struct tw_notes *notes; /* Or NULL. */
    int out;                /* Or -1. */
    char window[WINDOW_BYTES];
};

static struct tw_str read_at(struct walk *walk, uint64_t at, size_t size)
{
    ssize_t got = pread(walk->file->fd, walk->window, size, (off_t)at);

    return (struct tw_str){ walk->window, got > 0 ? (size_t)got : 0 };
}

static bool parse_header(const struct walk *walk, struct tw_str header, struct packet *packet)
{
    unsigned sizes_at = walk->file->sizes_at;

    packet->big_endian = tw_str_starts(header, MAGIC_BIG);
    if (header.size < sizes_at + SIZES_BYTES ||
        !(packet->big_endian || tw_str_starts(header, MAGIC_LITTLE)) ||
        (walk->found.count && memcmp(header.data, walk->identity, IDENTITY_BYTES) != 0))
        return false;
    uint64_t content_bits = tw_load_unsigned(header.data + sizes_at, 8, packet->big_endian);
    uint64_t bits = tw_load_unsigned(header.data + sizes_at + 8, 8, packet->big_endian);

    packet->content_bytes = content_bits / 8 + (content_bits % 8 != 0);
    packet->bytes = bits / 8;
    return bits % 8 == 0 && content_bits <= bits &&
           packet->content_bytes >= sizes_at + SIZES_BYTES + MIN_CONTEXT_TAIL;
}

/* Finds the first packet from `packet->at` on; failing that, `at` becomes the file's size. */
static bool search(struct walk *walk, struct packet *packet, struct tw_error *err)
{
    for (uint64_t from = packet->at; from < walk->file->size;
         from += WINDOW_BYTES - MAX_HEADER_BYTES) {
        struct tw_str bytes = read_at(walk, from, TW_MIN(WINDOW_BYTES, walk->file->size - from));

        if (!tw_go_on(walk->file->cancel, err))
            return false;
        for (const char *at; bytes.size && (at = memchr(bytes.data, 0xc1, bytes.size));) {
            packet->at = from + (uint64_t)(at - walk->window);
            bytes = tw_str_between(at, tw_str_end(bytes));
            if (parse_header(walk, bytes, packet))
                return true;
            bytes = tw_str_skip(bytes, 1);
        }
    }
    packet->at = walk->file->size;
    return true;
}

static void warn(struct walk *walk, enum tw_warning_kind kind, uint64_t at, const char *what)
{
    walk->found.intact = false;
    if (walk->notes)
        tw_notes_warn_with(walk->notes, kind, 1, TW_BYTE(at), "'%s' %s", walk->file->name, what);
}

static bool copy_packet(struct walk *walk, const struct packet *packet, bool is_cut,
                        struct tw_error *err)
{
    const uint64_t sizes[] = { tw_stored_u64(8 * packet->content_bytes, packet->big_endian),
                               tw_stored_u64(8 * packet->bytes, packet->big_endian) };
    /* A content size that is whole may end within a byte, and is left as it is. */
    size_t kept = packet->content_bytes < packet->bytes;

    for (uint64_t done = 0; done < packet->bytes; done += WINDOW_BYTES) {
        size_t wanted = TW_MIN(WINDOW_BYTES, packet->bytes - done);
        struct tw_str bytes = read_at(walk, packet->at + done, wanted);

        if (is_cut && !done)
            memcpy(walk->window + walk->file->sizes_at + 8 * kept, sizes + kept, 8 * (2 - kept));
        if (!tw_go_on(walk->file->cancel, err))
            return false;
        if (bytes.size != wanted || !tw_write_all(walk->out, bytes))
            return tw_fail_errno(err, TW_ERR_IO, "cannot copy what is intact of '%s'",
                                 walk->file->name);
    }
    return true;
}

/* Leaves `packet->at` after it. */
static bool take_packet(struct walk *walk, struct packet *packet, struct tw_error *err)
{
    uint64_t left = walk->file->size - packet->at;
    bool is_cut = packet->bytes > left;

    if (!walk->found.count)
        memcpy(walk->identity, read_at(walk, packet->at, IDENTITY_BYTES).data, IDENTITY_BYTES);
    if (is_cut) {
        warn(walk, TW_WARN_CUT_SHORT, walk->file->size, "ends within a packet");
        packet->bytes = left;
        packet->content_bytes = TW_MIN(packet->content_bytes, left);
    }
    if (!is_cut || left >= walk->file->sizes_at + SIZES_BYTES + MAX_CONTEXT_TAIL) {
        walk->found.count++;
        if (walk->out >= 0 && !copy_packet(walk, packet, is_cut, err))
            return false;
    }
    packet->at += packet->bytes;
    return true;
}

static bool skip_damage(struct walk *walk, struct packet *packet, struct tw_error *err)
{
    uint64_t from = packet->at;

    if (!search(walk, packet, err))
        return false;
    if (!from && packet->at == walk->file->size)
        warn(walk, TW_WARN_IGNORED_FILE, 0, "holds no CTF packet");
    else if (walk->file->size - from < MAX_HEADER_BYTES)
        warn(walk, TW_WARN_CUT_SHORT, walk->file->size, "ends within a packet");
    else
        warn(walk, TW_WARN_DAMAGED_DATA, from, "has bytes that are no packet; they were skipped");
    return true;
}

static bool walk_file(struct walk *walk, struct tw_error *err)
{
    struct packet packet = { 0 };

    walk->found.intact = true;
    while (packet.at < walk->file->size) {
        size_t left = TW_MIN(MAX_HEADER_BYTES, walk->file->size - packet.at);

        if (!tw_go_on(walk->file->cancel, err) ||
            (!parse_header(walk, read_at(walk, packet.at, left), &packet) &&
             !skip_damage(walk, &packet, err)) ||
            (packet.at < walk->file->size && !take_packet(walk, &packet, err)))
            return false;
    }
    return true;
}

bool tw_ctf_packets_check(const struct tw_ctf_stream_file *file, struct tw_ctf_packets *packets,
                          struct tw_notes *notes, struct tw_error *err)
{
    struct walk walk = { file, .notes = notes, .out = -1 };
    bool ok = walk_file(&walk, err);

    *packets = walk.found;
    return ok;
}

bool tw_ctf_packets_salvage(const struct tw_ctf_stream_file *file, int out, struct tw_error *err)
{
    return walk_file(&(struct walk){ file, .out = out }, err);
}
