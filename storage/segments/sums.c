#include "storage/segments/sums.h"

#include <math.h>

#include "base/assert.h"

double tw_sum_mean(const struct tw_sum *sum)
{
    return sum->count ? (double)sum->total_ns / (double)sum->count : NAN;
}

double tw_sum_deviation(const struct tw_sum *sum)
{
    if (sum->count < 3)
        return NAN;
    /* In integers, because the two terms are nearly equal when the durations are. */
    tw_u128 total_squared = (tw_u128)sum->total_ns * (uint64_t)sum->total_ns;
    uint64_t count = (uint64_t)sum->count;
    tw_u128 whole = total_squared / count;
    double spread = sum->squares > whole ? (double)(sum->squares - whole) -
                                               (double)(total_squared % count) / (double)count
                                         : 0;

    return sqrt(spread / (double)(count - 1));
}

void tw_sums_free(struct tw_sums *sums)
{
    free(sums->sums.items);
    free(sums->keys.items);
    free(sums->places.items);
    *sums = (struct tw_sums){ 0 };
}

void tw_sums_clear(struct tw_sums *sums)
{
    for (size_t i = 0; i < sums->keys.count; i++)
        sums->places.items[sums->keys.items[i]] = 0;
    sums->keys.count = sums->sums.count = 0;
}

void tw_sums_insert(struct tw_sums *sums, uint32_t key, const struct tw_sum *first)
{
    TW_ASSERT(sums->keys.count == sums->sums.count && !tw_sums_find(sums, key));
    if (!tw_array_extend(&sums->places, (size_t)key + 1) ||
        !tw_array_reserve(&sums->sums, sums->sums.count + 1) || !tw_array_push(&sums->keys, key)) {
        sums->failed = true;
        return;
    }
    sums->sums.items[sums->sums.count++] = *first;
    sums->places.items[key] = (uint32_t)sums->sums.count;
}

void tw_sums_merge(struct tw_sums *sums, const struct tw_sums *more)
{
    enum { AT_ONCE = 64 };
    const uint32_t *keys = more->keys.items;

    /* Each loop starts the loads that the next one needs, so that their waits overlap. */
    for (size_t first = 0; first < more->keys.count; first += AT_ONCE) {
        size_t end = TW_MIN(first + AT_ONCE, more->keys.count);

        for (size_t i = first; i < end; i++)
            tw_prefetch_beyond(sums->places.items, keys[i] * sizeof *sums->places.items);
        for (size_t i = first; i < end; i++) {
            const struct tw_sum *sum = tw_sums_find(sums, keys[i]);

            tw_prefetch_item(sum);
        }
        for (size_t i = first; i < end; i++)
            tw_sums_add(sums, keys[i], &more->sums.items[i]);
    }
    sums->failed |= more->failed;
}

/* For a key with a single segment only the shortest is stored, since the rest follows from it. */
void tw_sums_encode(const struct tw_sums *sums, struct tw_buffer *out)
{
    int64_t last_ns = 0;

    for (size_t i = 0; i < sums->keys.count; i++) {
        const struct tw_sum *sum = &sums->sums.items[i];

        tw_buffer_add_varint(out, sums->keys.items[i]);
        tw_buffer_add_varint(out, (uint64_t)sum->count);
        tw_buffer_add_varint(out, (uint64_t)sum->min_ns);
        tw_buffer_add_signed(out, sum->min_start_ns - last_ns);
        last_ns = sum->min_start_ns;
        if (sum->count == 1)
            continue;
        tw_buffer_add_varint(out, (uint64_t)sum->max_ns);
        tw_buffer_add_signed(out, sum->max_start_ns - last_ns);
        tw_buffer_add_varint(out, (uint64_t)sum->total_ns);
        tw_buffer_add_varint(out, (uint64_t)sum->squares);
        tw_buffer_add_varint(out, (uint64_t)(sum->squares >> 64));
    }
    out->failed |= sums->failed;
}

void tw_sums_decode(struct tw_sums *sums, struct tw_decoder *in, size_t key_limit)
{
    int64_t last_ns = 0;

    while (tw_decoder_left(in)) {
        uint32_t key = tw_decode_below(in, key_limit);
        int64_t count = (int64_t)tw_decode_varint(in);
        struct tw_sum sum = tw_sum_of(0, (int64_t)tw_decode_varint(in));

        last_ns = sum.min_start_ns = sum.max_start_ns =
            tw_advance(last_ns, (uint64_t)tw_decode_signed(in));
        if (count != 1) {
            sum.count = count;
            sum.max_ns = (int64_t)tw_decode_varint(in);
            sum.max_start_ns = tw_advance(last_ns, (uint64_t)tw_decode_signed(in));
            sum.total_ns = (int64_t)tw_decode_varint(in);
            sum.squares = tw_decode_varint(in);
            sum.squares |= (tw_u128)tw_decode_varint(in) << 64;
        }
        if (!in->failed)
            tw_sums_add(sums, key, &sum);
    }
}
