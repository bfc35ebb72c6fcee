/* The library loops for ever on a cut metadata packet, so it is only ever given plain text. */
#include "readers/ctf/metadata.h"

#include <ctype.h>

#include "base/range.h"
#include "readers/common/subprocess/bytes.h"

enum { MAGIC = 0x75d11d57, CONTENT_BITS_AT = 24, MAJOR_AT = 35, HEADER_BYTES = 37 };
enum { VERSION_2_HEADER_BYTES = 44, RECORD_SEPARATOR = 0x1e };

static bool has_magic(struct tw_str bytes, bool big_endian)
{
    return bytes.size >= 4 && tw_load_unsigned(bytes.data, 4, big_endian) == MAGIC;
}

static bool is_packetised(struct tw_str file)
{
    return has_magic(file, false) || has_magic(file, true);
}

static bool is_json_sequence(struct tw_str text)
{
    return text.size && text.data[0] == RECORD_SEPARATOR;
}

bool tw_ctf_is_metadata(struct tw_str head)
{
    return is_packetised(head) || tw_str_starts(head, TW_STR("/* CTF 1")) ||
           (is_json_sequence(head) && tw_str_find(head, TW_STR("\"preamble\""))) ||
           tw_str_find(head, TW_STR("typealias integer"));
}

bool tw_ctf_is_version_2(struct tw_str head)
{
    return is_packetised(head) ? head.size > MAJOR_AT && head.data[MAJOR_AT] == 2
                               : is_json_sequence(head);
}

/* False if the packet is cut or damaged. */
static bool take_packet(struct tw_str *file, bool big_endian, struct tw_buffer *text)
{
    if (file->size < HEADER_BYTES || !has_magic(*file, big_endian))
        return false;
    size_t header = file->data[MAJOR_AT] == 2 ? VERSION_2_HEADER_BYTES : HEADER_BYTES;
    size_t content = tw_load_unsigned(file->data + CONTENT_BITS_AT, 4, big_endian) / 8;
    size_t packet = tw_load_unsigned(file->data + CONTENT_BITS_AT + 4, 4, big_endian) / 8;
    size_t present = TW_MIN(content, file->size);

    if (present < header || packet < content)
        return false;
    tw_buffer_add(text, file->data + header, present - header);
    *file = tw_str_skip(*file, TW_MIN(packet, file->size));
    return present == content;
}

static void drop_unfinished_declaration(struct tw_buffer *text)
{
    while (text->size && !tw_str_ends(tw_buffer_str(text), TW_STR("\n};")))
        text->size--;
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

/* Takes `words` from the front of `text`, whatever the spacing in either. */
static bool take_words(struct tw_str *text, const char *words)
{
    struct tw_str rest = *text;

    for (; *words; words++) {
        while (rest.size && is_space(rest.data[0]))
            rest = tw_str_skip(rest, 1);
        if (*words != ' ' && !tw_str_take_char(&rest, *words))
            return false;
    }
    *text = rest;
    return true;
}

/* What follows the first `start`; empty if there is none. */
static struct tw_str after(struct tw_str text, const char *start)
{
    const char *found = tw_str_find(text, tw_str_of(start));

    return found ? tw_str_between(found + strlen(start), tw_str_end(text)) : TW_STR("");
}

static unsigned find_sizes(struct tw_str text)
{
    enum { MAGIC_TO_STREAM_ID = 24, INSTANCE_ID = 8, TWO_TIMES = 16 };
    struct tw_str header = after(text, "packet.header");
    struct tw_str context = after(text, "struct packet_context {");

    if (!take_words(&header, ":= struct { uint32_t magic; uint8_t uuid[16]; uint32_t stream_id;") ||
        !take_words(&context, "uint64_clock_monotonic_t timestamp_begin;"
                              "uint64_clock_monotonic_t timestamp_end;"
                              "uint64_t content_size; uint64_t packet_size;"))
        return 0;
    bool has_instance = take_words(&header, "uint64_t stream_instance_id;");

    if (!take_words(&header, "}"))
        return 0;
    return MAGIC_TO_STREAM_ID + (has_instance ? INSTANCE_ID : 0) + TWO_TIMES;
}

static void find_uuid(struct tw_ctf_metadata *metadata)
{
    struct tw_str block = after(tw_buffer_str(&metadata->text), "\ntrace {");
    struct tw_str uuid = after(tw_str_take_until(&block, '}'), "uuid = \"");

    if (uuid.size >= sizeof metadata->uuid)
        memcpy(metadata->uuid, uuid.data, sizeof metadata->uuid - 1);
}

/* Some writers put nanoseconds in offset_s, for which the library refuses every stream. */
static void drop_impossible_epochs(struct tw_ctf_metadata *metadata)
{
    const int64_t most_s = TW_TIME_MAX / 1000000000;

    for (struct tw_str rest = tw_buffer_str(&metadata->text);
         (rest = after(rest, "offset_s")).size;) {
        int64_t seconds;

        if (!take_words(&rest, "= "))
            continue;
        size_t at = (size_t)(rest.data - tw_buffer_str(&metadata->text).data);
        size_t left = rest.size;

        if (!tw_str_take_int(&rest, &seconds) || (seconds >= -most_s && seconds <= most_s))
            continue;
        memset(metadata->text.data + at, ' ', left - rest.size);
        metadata->text.data[at] = '0';
        metadata->lost_epoch = true;
    }
}

/* "{ size = 8; align = 8; signed = 0; encoding = UTF8; base = 10; } _comm[16];" */
static bool take_short_text(struct tw_str *text, struct tw_str *name, int64_t *length)
{
    struct tw_str rest = *text;

    if (!take_words(&rest, "{ size = 8; align = 8; signed =") ||
        !(take_words(&rest, "0") || take_words(&rest, "1")) ||
        !take_words(&rest, "; encoding = UTF8; base = 10; } "))
        return false;
    *name = (struct tw_str){ rest.data, 0 };
    while (name->size < rest.size &&
           (isalnum((uint8_t)rest.data[name->size]) || rest.data[name->size] == '_'))
        name->size++;
    rest = tw_str_skip(rest, name->size);
    if (!tw_str_take_char(&rest, '[') || !tw_str_take_digits(&rest, length) || !*length ||
        *length > TW_CTF_MAX_PACKED_BYTES || !tw_str_take(&rest, TW_STR("];")))
        return false;
    *text = rest;
    return true;
}

static void pack_short_texts(struct tw_buffer *text)
{
    const struct tw_str keyword = TW_STR("\tinteger "); /* As a member, not in a typedef. */
    struct tw_str rest = tw_buffer_str(text);
    struct tw_buffer out = { .failed = text->failed };
    struct tw_str name;
    int64_t length;

    for (const char *found; (found = tw_str_find(rest, keyword));) {
        tw_buffer_add_str(&out, tw_str_between(rest.data, found));
        rest = tw_str_between(found + keyword.size, tw_str_end(rest));
        if (!take_short_text(&rest, &name, &length)) {
            tw_buffer_add_str(&out, keyword);
            continue;
        }
        tw_buffer_add_str(&out, TW_STR("\tstruct {"));
        for (int at = 0; at < length; at += 8)
            tw_buffer_printf(
                &out,
                "integer { size = %d; align = 8; byte_order = le; } " TW_CTF_PACKED_TEXT "%d;",
                8 * (int)TW_MIN(length - at, 8), at / 8);
        tw_buffer_printf(&out, "} %.*s;", TW_STR_ARG(name));
    }
    tw_buffer_add_str(&out, rest);
    tw_buffer_free(text);
    *text = out;
}

struct tw_ctf_metadata tw_ctf_metadata_parse(struct tw_str file)
{
    struct tw_ctf_metadata metadata = { 0 };
    struct tw_str rest = file;

    if (is_packetised(file)) {
        while (rest.size && !metadata.is_cut)
            metadata.is_cut = !take_packet(&rest, has_magic(file, true), &metadata.text);
    } else {
        tw_buffer_add_str(&metadata.text, file);
    }
    metadata.intact_bytes = file.size - (metadata.is_cut ? rest.size : 0);
    metadata.is_version_2 = is_json_sequence(tw_buffer_str(&metadata.text));
    if (metadata.is_version_2)
        return metadata;
    if (metadata.is_cut)
        drop_unfinished_declaration(&metadata.text);
    metadata.sizes_at = find_sizes(tw_buffer_str(&metadata.text));
    find_uuid(&metadata);
    drop_impossible_epochs(&metadata);
    if (metadata.sizes_at)
        pack_short_texts(&metadata.text);
    return metadata;
}
