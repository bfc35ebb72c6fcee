#include "base/event/batch_codec_format.h"

struct tw_codec *tw_codec_create(struct tw_error *err)
{
    return tw_alloc(1, sizeof(struct tw_codec), err);
}

void tw_codec_destroy(struct tw_codec *codec)
{
    if (!codec)
        return;
    tw_map_free(&codec->shapes);
    free(codec->shape_of.items);
    free(codec->rows.items);
    free(codec->shape_ends.items);
    tw_buffer_free(&codec->numbers);
    tw_buffer_free(&codec->text);
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    free(codec);
}

bool tw_codec_sort_by_shape(struct tw_codec *codec, size_t count, size_t shape_count)
{
    const uint32_t *shape_of = codec->shape_of.items;

    codec->shape_ends.count = 0;
    if (!tw_array_reserve(&codec->rows, count + TW_ROWS_AHEAD) ||
        !tw_array_extend(&codec->shape_ends, shape_count + 1))
        return false;
    uint32_t *ends = codec->shape_ends.items;
    uint32_t *rows = codec->rows.items;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        ends[shape_of[i] + 1]++;
    for (size_t shape = 1; shape < shape_count; shape++)
        ends[shape] += ends[shape - 1];
#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; i++)
        rows[ends[shape_of[i]]++] = i;
    memset(rows + count, 0, TW_ROWS_AHEAD * sizeof *rows);
    codec->rows.count = count;
    return true;
}

bool tw_codec_next_group(const struct tw_codec *codec, struct tw_codec_group *group)
{
    size_t at = group->rows ? (size_t)(group->rows - codec->rows.items) + group->count : 0;

    if (at == codec->rows.count)
        return false;
    uint32_t shape = codec->shape_of.items[codec->rows.items[at]];

    *group =
        (struct tw_codec_group){ codec->rows.items + at,
                                 TW_MIN(codec->shape_ends.items[shape] - at, TW_GROUP_EVENTS) };
    return true;
}
