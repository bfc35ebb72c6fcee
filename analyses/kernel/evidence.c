#include "analyses/kernel/evidence.h"

#include "storage/store/part.h"

static const char part[] = "evidence";

void tw_evidence_free(struct tw_evidence *evidence)
{
    free(evidence->gaps.items);
    free(evidence->cpu_gaps.items);
    free(evidence->compat_spans.items);
}

bool tw_evidence_add_gap(struct tw_evidence *evidence, struct tw_range gap)
{
    while (evidence->gaps.count && (evidence->gaps.count == TW_MAX_GAPS ||
                                    tw_array_last(&evidence->gaps)->end_ns >= gap.start_ns)) {
        struct tw_range last = evidence->gaps.items[--evidence->gaps.count];

        gap = (struct tw_range){ TW_MIN(gap.start_ns, last.start_ns),
                                 TW_MAX(gap.end_ns, last.end_ns) };
    }
    return tw_array_push(&evidence->gaps, gap);
}

static int by_owner_and_time(const void *left, const void *right)
{
    const struct tw_owned_span *a = left;
    const struct tw_owned_span *b = right;

    return a->owner != b->owner ? TW_COMPARE(a->owner, b->owner)
                                : TW_COMPARE(a->times.start_ns, b->times.start_ns);
}

static void encode_range(struct tw_range range, struct tw_buffer *out)
{
    tw_buffer_add_signed(out, range.start_ns);
    tw_buffer_add_signed(out, range.end_ns);
}

static void encode_spans(tw_owned_spans *spans, struct tw_buffer *out)
{
    tw_array_sort(spans, by_owner_and_time);
    tw_buffer_add_varint(out, spans->count);
    for (size_t i = 0; i < spans->count; i++) {
        tw_buffer_add_varint(out, spans->items[i].owner);
        encode_range(spans->items[i].times, out);
    }
}

bool tw_evidence_save(struct tw_evidence *evidence, struct tw_store *store, struct tw_error *err)
{
    struct tw_buffer out = { 0 };

    tw_buffer_add_varint(&out, evidence->tables);
    tw_buffer_add_varint(&out, evidence->contexts);
    tw_buffer_add_varint(&out, evidence->gaps.count);
    for (size_t i = 0; i < evidence->gaps.count; i++)
        encode_range(evidence->gaps.items[i], &out);
    encode_spans(&evidence->cpu_gaps, &out);
    encode_spans(&evidence->compat_spans, &out);
    bool ok = tw_store_put(store, part, &out, err);

    tw_buffer_free(&out);
    return ok;
}

static struct tw_range decode_range(struct tw_decoder *in)
{
    int64_t start_ns = tw_decode_signed(in);

    return (struct tw_range){ start_ns, tw_decode_signed(in) };
}

static bool decode_spans(tw_owned_spans *spans, struct tw_decoder *in)
{
    for (size_t left = tw_decode_count(in); left; left--) {
        struct tw_owned_span span = { .owner = tw_decode_below(in, UINT32_MAX) };

        span.times = decode_range(in);
        if (!tw_array_push(spans, span))
            return false;
    }
    return true;
}

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_evidence *evidence = into;

    evidence->tables = tw_decode_below(in, UINT8_MAX);
    evidence->contexts = tw_decode_below(in, UINT8_MAX);
    for (size_t left = tw_decode_count(in); left; left--) {
        if (!tw_array_push(&evidence->gaps, decode_range(in)))
            return false;
    }
    return decode_spans(&evidence->cpu_gaps, in) && decode_spans(&evidence->compat_spans, in);
}

bool tw_evidence_load(struct tw_evidence *evidence, struct tw_store *store, struct tw_error *err)
{
    return tw_part_load(store, part, decode, evidence, err);
}

static int find_gap(const void *wanted, const void *item)
{
    const struct tw_range *times = wanted;
    const struct tw_range *gap = item;

    return times->end_ns <= gap->start_ns ? -1 : times->start_ns >= gap->end_ns;
}

bool tw_evidence_has_gap(const struct tw_evidence *evidence, struct tw_range times)
{
    return evidence->gaps.count &&
           bsearch(&times, evidence->gaps.items, evidence->gaps.count, sizeof times, find_gap);
}

bool tw_evidence_doubts(const struct tw_evidence *evidence, unsigned doubts, struct tw_range wait)
{
    bool shows_contexts =
        evidence->contexts & TW_SHOWS_FLAGS ||
        (evidence->contexts & TW_SHOWS_TIMERS && evidence->contexts & TW_SHOWS_HANDLERS);

    return doubts & TW_DOUBT_ALWAYS || (doubts & TW_DOUBT_CONTEXT && !shows_contexts) ||
           tw_evidence_has_gap(evidence, wait);
}

static int find_span(const void *wanted, const void *item)
{
    const struct tw_owned_span *a = wanted;
    const struct tw_owned_span *b = item;

    return a->owner != b->owner ? TW_COMPARE(a->owner, b->owner) : find_gap(&a->times, &b->times);
}

static bool overlaps(const tw_owned_spans *spans, uint32_t owner, struct tw_range times)
{
    const struct tw_owned_span wanted = { owner, times };

    return spans->count && bsearch(&wanted, spans->items, spans->count, sizeof wanted, find_span);
}

bool tw_evidence_has_cpu_gap(const struct tw_evidence *evidence, int64_t cpu, struct tw_range times)
{
    return overlaps(&evidence->cpu_gaps, (uint32_t)(cpu + 1), times) ||
           overlaps(&evidence->cpu_gaps, 0, times);
}

bool tw_evidence_is_compat(const struct tw_evidence *evidence, tw_thread_number thread,
                           int64_t ts_ns)
{
    return overlaps(&evidence->compat_spans, thread,
                    (struct tw_range){ ts_ns, tw_add_saturating(ts_ns, 1) });
}
