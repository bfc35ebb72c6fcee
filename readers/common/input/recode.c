/* The layers that undo what shells do to redirected output: PowerShell writes UTF-16, and an old
 * `adb shell` puts '\r' before every '\n', even in compressed data. */
#include <iconv.h>
#include <stdlib.h>

#include "readers/common/input/layer.h"

enum { LONGEST_CHARACTER_BYTES = 4 };

struct utf16_layer {
    struct tw_layer layer;
    iconv_t converter;
};

static ssize_t fill_from_utf16(struct tw_layer *layer, uint8_t *to, size_t size,
                               struct tw_error *err)
{
    struct tw_str bytes;

    if (!tw_layer_peek(layer->below, LONGEST_CHARACTER_BYTES, &bytes, err))
        return -1;
    if (!bytes.size)
        return 0;
    char *from = (char *)layer->below->ahead.data + layer->below->ahead_at;
    char *out = (char *)to;
    size_t left = bytes.size;

    iconv(((struct utf16_layer *)layer)->converter, &from, &left, &out, &size);
    if (left == bytes.size) {
        /* Half of a surrogate pair, or an odd last byte. */
        left -= TW_MIN(left, 2);
        out = mempcpy(to, "\xef\xbf\xbd", 3);
    }
    tw_layer_consume(layer->below, bytes.size - left);
    return out - (char *)to;
}

static void release_utf16(struct tw_layer *layer)
{
    iconv_close(((struct utf16_layer *)layer)->converter);
}

struct tw_layer *tw_utf16_layer(bool big_endian, struct tw_error *err)
{
    struct utf16_layer *self = tw_alloc(1, sizeof *self, err);

    if (!self)
        return NULL;
    self->converter = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
    if ((intptr_t)self->converter == -1) {
        tw_error_set_errno(err, TW_ERR_UNSUPPORTED, "cannot convert from UTF-16");
        free(self);
        return NULL;
    }
    self->layer.fill = fill_from_utf16;
    self->layer.release = release_utf16;
    return &self->layer;
}

static ssize_t fill_from_terminal(struct tw_layer *layer, uint8_t *to, size_t size,
                                  struct tw_error *err)
{
    struct tw_str bytes;
    size_t taken = 0;
    size_t made = 0;

    if (!tw_layer_peek(layer->below, 2, &bytes, err))
        return -1;
    /* A last '\r' waits for the byte after it. */
    size_t usable =
        bytes.size > 1 && tw_str_ends(bytes, TW_STR("\r")) ? bytes.size - 1 : bytes.size;

    while (taken < usable && made < size) {
        taken += tw_str_starts(tw_str_skip(bytes, taken), TW_STR("\r\n"));
        to[made++] = (uint8_t)bytes.data[taken++];
    }
    tw_layer_consume(layer->below, taken);
    return (ssize_t)made;
}

struct tw_layer *tw_terminal_layer(struct tw_error *err)
{
    struct tw_layer *layer = tw_alloc(1, sizeof *layer, err);

    if (layer)
        layer->fill = fill_from_terminal;
    return layer;
}

static ssize_t fill_from_returns(struct tw_layer *layer, uint8_t *to, size_t size,
                                 struct tw_error *err)
{
    struct tw_str bytes;

    if (!tw_layer_peek(layer->below, 1, &bytes, err))
        return -1;
    size = TW_MIN(size, bytes.size);
    for (size_t at = 0; at < size; at++)
        to[at] = bytes.data[at] == '\r' ? '\n' : (uint8_t)bytes.data[at];
    tw_layer_consume(layer->below, size);
    return (ssize_t)size;
}

struct tw_layer *tw_returns_layer(struct tw_error *err)
{
    struct tw_layer *layer = tw_alloc(1, sizeof *layer, err);

    if (layer)
        layer->fill = fill_from_returns;
    return layer;
}
