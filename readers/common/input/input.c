#include "readers/common/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/assert.h"
#include "base/os/files.h"
#include "readers/common/input/layer.h"

enum { MAX_WRAPPINGS = 3, SNIFF_BYTES = 512 };

struct tw_input {
    struct tw_layer file; /* First, so that the file's `fill` can find the input. */
    struct tw_layer *top;
    const struct tw_source *source;
    struct tw_damage damage;
    int fd;
    uint64_t file_bytes, offset;
    _Atomic uint64_t file_offset; /* The file may be read in the background. */
};

static ssize_t fill_from_file(struct tw_layer *layer, uint8_t *to, size_t size,
                              struct tw_error *err)
{
    struct tw_input *input = (struct tw_input *)layer;
    size_t wanted = TW_MIN(size, input->file_bytes - input->file_offset);
    ssize_t got;

    if (!tw_go_on(input->source->cancel, err))
        return -1;
    do
        got = read(input->fd, to, wanted);
    while (got < 0 && errno == EINTR);
    if (got < 0) {
        tw_error_set_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", input->source->path);
        return -1;
    }
    if (got == 0 && wanted > 0)
        tw_layer_end_early(layer, TW_WARN_CUT_SHORT, "the file shrank while it was read");
    input->file_offset += (uint64_t)got;
    tw_source_report(input->source, input->file_offset, input->file_bytes);
    return got;
}

static bool push(struct tw_input *input, struct tw_layer *layer)
{
    if (!layer)
        return false;
    layer->below = input->top;
    layer->damage = &input->damage;
    input->top = layer;
    return true;
}

/* The header at the default, the fastest and the best level of compression. */
static bool starts_zlib(struct tw_str head)
{
    return tw_str_starts(head, TW_STR("\x78\x9c")) || tw_str_starts(head, TW_STR("\x78\x01")) ||
           tw_str_starts(head, TW_STR("\x78\xda"));
}

/* `atrace -z` prints a line or two, "TRACE:", and then a zlib stream. */
static bool unwrap_atrace(struct tw_input *input, struct tw_str head, struct tw_error *err)
{
    const char *label = tw_str_find(
        (struct tw_str){ head.data, TW_MIN(head.size, SNIFF_BYTES / 2) }, TW_STR("TRACE:"));
    size_t returns = 0;

    if (!label || (label > head.data && label[-1] != '\n'))
        return true;
    struct tw_str rest = tw_str_between(label + strlen("TRACE:"), tw_str_end(head));

    while (returns < 2 && tw_str_take_char(&rest, '\r'))
        returns++;
    if (!tw_str_take_char(&rest, '\n') || !starts_zlib(rest))
        return true;
    tw_layer_consume(input->top, (size_t)(rest.data - head.data));
    for (; returns > 0; returns--) {
        if (!push(input, tw_terminal_layer(err)))
            return false;
    }
    return push(input, tw_inflate_layer(false, err));
}

static bool starts_libarchive_stream(struct tw_str head)
{
    bool is_bzip2 = tw_str_starts(head, TW_STR("BZh")) && head.size > 4 &&
                    (tw_str_starts(tw_str_skip(head, 4), TW_STR("1AY&SY")) ||
                     tw_str_starts(tw_str_skip(head, 4), TW_STR("\x17rE8P\x90")));
    bool is_lz4 = tw_str_starts(head, TW_STR("\x04\x22\x4d\x18")) ||
                  tw_str_starts(head, TW_STR("\x02\x21\x4c\x18"));

    return is_bzip2 || is_lz4 || tw_str_starts(head, TW_STR("\3757zXZ\0"));
}

/* Text whose lines end with '\r' alone. A last one could be the start of "\r\n" or "\r\r\n". */
static bool has_only_returns(struct tw_str head)
{
    bool found = false;

    for (size_t at = 0; at + 1 < TW_MIN(head.size, SNIFF_BYTES); at++) {
        uint8_t byte = (uint8_t)head.data[at];

        if (byte < ' ' && byte != '\r' && byte != '\t')
            return false;
        found |= byte == '\r' && (uint8_t)head.data[at + 1] >= ' ';
    }
    return found;
}

/* Adds the layer that the top one's first bytes call for, if any. */
static bool unwrap(struct tw_input *input, struct tw_error *err)
{
    struct tw_str head;

    if (!tw_layer_peek(input->top, SNIFF_BYTES, &head, err))
        return false;
    if (tw_starts_gzip(head))
        return push(input, tw_inflate_layer(true, err));
    if (starts_libarchive_stream(head))
        return push(input, tw_libarchive_layer(input->source->cancel, err));
    if (tw_starts_zstd(head))
        return push(input, tw_zstd_layer(err));
    if (tw_str_starts(head, TW_STR("\xff\xfe")) || tw_str_starts(head, TW_STR("\xfe\xff")))
        return push(input, tw_utf16_layer(head.data[0] == '\xfe', err));
    if (tw_str_take(&head, TW_STR("\xef\xbb\xbf")))
        tw_layer_consume(input->top, 3);
    if (has_only_returns(head))
        return push(input, tw_returns_layer(err));
    return unwrap_atrace(input, head, err);
}

struct tw_input *tw_input_open(const struct tw_source *source, struct tw_error *err)
{
    struct tw_input *input = tw_alloc(1, sizeof *input, err);
    const struct tw_layer *unwrapped = NULL;
    struct stat status;

    if (!input)
        return NULL;
    input->source = source;
    input->file = (struct tw_layer){ .fill = fill_from_file, .damage = &input->damage };
    input->top = &input->file;
    input->fd = tw_open_regular(source->path, err);
    bool ok = input->fd >= 0;

    if (ok && fstat(input->fd, &status) == 0) {
        input->file_bytes = (uint64_t)status.st_size;
        posix_fadvise(input->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    }
    for (size_t i = 0; ok && i <= MAX_WRAPPINGS && unwrapped != input->top; i++) {
        unwrapped = input->top;
        ok = unwrap(input, err);
    }
    if (ok && input->top != &input->file)
        ok = push(input, tw_background_layer(err));
    if (ok)
        return input;
    tw_input_close(input);
    return NULL;
}

void tw_input_close(struct tw_input *input)
{
    if (!input)
        return;
    for (struct tw_layer *layer = input->top, *below; layer != &input->file; layer = below) {
        below = layer->below;
        if (layer->release)
            layer->release(layer);
        tw_buffer_free(&layer->ahead);
        free(layer);
    }
    tw_buffer_free(&input->file.ahead);
    tw_close(input->fd);
    free(input);
}

static bool may_go_on(const struct tw_input *input, struct tw_error *err)
{
    if (input->offset > TW_INPUT_FREE_BYTES &&
        input->offset / TW_INPUT_MAX_RATIO > input->file_offset)
        return tw_fail(
            err, TW_ERR_LIMIT,
            "cannot read '%s': it expands to more than %d times its size, which no trace does",
            input->source->path, TW_INPUT_MAX_RATIO);
    return tw_go_on(input->source->cancel, err);
}

bool tw_input_peek(struct tw_input *input, size_t size, struct tw_str *bytes, struct tw_error *err)
{
    if (!may_go_on(input, err) || !tw_layer_peek(input->top, size, bytes, err))
        return false;
    bytes->size = TW_MIN(bytes->size, size);
    return true;
}

bool tw_input_read(struct tw_input *input, size_t size, struct tw_buffer *out, struct tw_error *err)
{
    if (!tw_buffer_room(out, size))
        return tw_fail_memory(err);
    while (size > 0) {
        ssize_t got = tw_layer_take(input->top, out->data + out->size, size, err);

        if (got < 0)
            return false;
        if (got == 0)
            break;
        out->size += (size_t)got;
        size -= (size_t)got;
        input->offset += (uint64_t)got;
    }
    return may_go_on(input, err);
}

void tw_input_skip(struct tw_input *input, size_t size)
{
    tw_layer_consume(input->top, size);
    input->offset += size;
}

bool tw_input_unread(struct tw_input *input, struct tw_str bytes, struct tw_error *err)
{
    TW_ASSERT(bytes.size <= input->offset);
    struct tw_layer *top = input->top;

    if (!bytes.size)
        return true;
    if (top->ahead_at < bytes.size) {
        size_t waiting = top->ahead.size - top->ahead_at;

        if (!tw_buffer_room(&top->ahead, bytes.size))
            return tw_fail_memory(err);
        memmove(top->ahead.data + bytes.size, top->ahead.data + top->ahead_at, waiting);
        top->ahead.size = bytes.size + waiting;
        top->ahead_at = bytes.size;
    }
    top->ahead_at -= bytes.size;
    memcpy(top->ahead.data + top->ahead_at, bytes.data, bytes.size);
    input->offset -= bytes.size;
    return true;
}

uint64_t tw_input_offset(const struct tw_input *input)
{
    return input->offset;
}

const char *tw_input_damage(const struct tw_input *input)
{
    return input->damage.kind ? input->damage.meaning : NULL;
}

const struct tw_damage *tw_input_flaws(const struct tw_input *input)
{
    return &input->damage;
}

void tw_input_warn(const struct tw_input *input, struct tw_notes *notes)
{
    tw_damage_warn(&input->damage, input->offset, notes);
}
