#include "readers/ctf/metadata/file.h"

#include "base/text/json_scanner.h"
#include "readers/common/subprocess/bytes.h"
#include "readers/ctf/metadata/fragments.h"
#include "readers/ctf/metadata/tsdl.h"

/* A packet's header: magic, UUID, checksum, content bits, total bits, three schemes, version. */
enum { MAGIC = 0x75d11d57, CONTENT_BITS_AT = 24, TOTAL_BITS_AT = 28, SCHEMES_AT = 32 };
enum { HEADER_BYTES = 37, HEADER_BITS_AT = 40, LONG_HEADER_BYTES = 44 };

enum { STEPS_PER_BYTE = 64, BYTES_PER_NAME = 32 };

static bool has_magic(struct tw_str bytes, bool big_endian)
{
    return bytes.size >= 4 && tw_load_unsigned(bytes.data, 4, big_endian) == MAGIC;
}

static bool is_packetized(struct tw_str file)
{
    return has_magic(file, false) || has_magic(file, true);
}

static struct tw_str without_mark(struct tw_str text)
{
    tw_str_take(&text, TW_STR("\xef\xbb\xbf"));
    return text;
}

static bool is_json_sequence(struct tw_str text)
{
    return tw_str_starts(tw_str_trim(text), TW_STR("\x1e"));
}

bool tw_ctf_is_metadata(struct tw_str head)
{
    struct tw_str text = without_mark(head);

    return is_packetized(head) || tw_str_starts(text, TW_STR("/* CTF 1")) ||
           (is_json_sequence(text) && tw_str_find(text, TW_STR("\"preamble\""))) ||
           tw_str_find(text, TW_STR("typealias integer"));
}

/* CTF2-PMETA-1.0 lengthens the header, and ends it with its own size. LTTng puts CTF 2 after the
 * short one, so the version does not tell. Text has no NULs, and cannot be taken for that size. */
static size_t header_bytes(struct tw_str packet, bool big_endian)
{
    bool is_long =
        packet.size >= LONG_HEADER_BYTES &&
        tw_load_unsigned(packet.data + HEADER_BITS_AT, 4, big_endian) == 8 * LONG_HEADER_BYTES;

    return is_long ? LONG_HEADER_BYTES : HEADER_BYTES;
}

/* Moves the first packet's text to `*to`. False if the packet is cut or damaged. */
static bool take_packet(struct tw_str *file, bool big_endian, uint8_t **to)
{
    /* Two of the schemes are of compression and encryption, for which CTF defines no method. */
    if (file->size < HEADER_BYTES || !has_magic(*file, big_endian) || file->data[SCHEMES_AT] ||
        file->data[SCHEMES_AT + 1])
        return false;
    size_t header = header_bytes(*file, big_endian);
    size_t content = tw_load_unsigned(file->data + CONTENT_BITS_AT, 4, big_endian) / 8;
    size_t total = tw_load_unsigned(file->data + TOTAL_BITS_AT, 4, big_endian) / 8;
    size_t present = TW_MIN(content, file->size);

    if (present < header || total < content)
        return false;
    memmove(*to, file->data + header, present - header);
    *to += present - header;
    *file = tw_str_skip(*file, TW_MIN(total, file->size));
    return present == content;
}

bool tw_ctf_metadata_unwrap(struct tw_buffer *file)
{
    struct tw_str rest = tw_buffer_str(file);
    bool big_endian = has_magic(rest, true);
    bool is_whole = true;
    uint8_t *to = file->data;

    if (!to || !is_packetized(rest))
        return true;
    while (rest.size && is_whole)
        is_whole = take_packet(&rest, big_endian, &to);
    tw_buffer_wrote(file, to);
    return is_whole;
}

void tw_ctf_metadata_destroy(struct tw_ctf_metadata *metadata)
{
    if (!metadata)
        return;
    tw_ctf_arena_free(&metadata->arena);
    tw_names_free(&metadata->names);
    free(metadata->environment.items);
    free(metadata->clocks.items);
    free(metadata->streams.items);
    free(metadata->events.items);
    free(metadata);
}

static bool parse(struct tw_ctf_builder *builder, struct tw_str text)
{
    struct tw_ctf_metadata *metadata = builder->metadata;
    const struct tw_names *names = &metadata->names;
    uint64_t failures = tw_buffer_failures();

    metadata->is_tsdl = !is_json_sequence(text);
    bool ok =
        metadata->is_tsdl ? tw_tsdl_parse(builder, text) : tw_ctf_parse_fragments(builder, text);

    if (tw_buffer_failures() != failures)
        return tw_fail_memory(builder->err);
    if (!tw_names_check(names, builder->err) || !ok)
        return false;
    if (metadata->flaw.code && !metadata->events.count) {
        *builder->err = metadata->flaw;
        return false;
    }
    return tw_ctf_arena_charge(
        &metadata->arena, names->bytes.size + BYTES_PER_NAME * tw_names_limit(names), builder->err);
}

struct tw_ctf_metadata *tw_ctf_metadata_parse(struct tw_buffer *text, bool is_cut,
                                              struct tw_ctf_budget *budget, struct tw_error *err)
{
    struct tw_ctf_builder builder = { tw_alloc(1, sizeof *builder.metadata, err), err };

    if (!builder.metadata)
        return NULL;
    builder.metadata->arena.budget = budget;
    builder.metadata->is_cut = is_cut;
    budget->steps_left += STEPS_PER_BYTE * text->size;
    bool ok = tw_scanner_pad(text, err) && parse(&builder, without_mark(tw_buffer_str(text)));

    tw_buffer_free(&builder.lists);
    tw_buffer_free(&builder.scratch);
    if (ok)
        return builder.metadata;
    tw_ctf_metadata_destroy(builder.metadata);
    return NULL;
}
