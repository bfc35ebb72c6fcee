#include "analyses/kernel/evidence.h"

#include "storage/part.h"

static const char part[] = "evidence";

enum { MAX_GAPS = 1 << 20 }; /* Further ones lengthen the last. */

void tw_evidence_free(struct tw_evidence *evidence)
{
    free(evidence->gaps.items);
    free(evidence->compat_spans.items);
}

bool tw_evidence_add_gap(struct tw_evidence *evidence, struct tw_range gap)
{
    while (evidence->gaps.count && (evidence->gaps.count == MAX_GAPS ||
                                    tw_array_last(&evidence->gaps)->end_ns >= gap.start_ns)) {
        struct tw_range last = evidence->gaps.items[--evidence->gaps.count];

        gap = (struct tw_range){ TW_MIN(gap.start_ns, last.start_ns),
                                 TW_MAX(gap.end_ns, last.end_ns) };
    }
    return tw_array_push(&evidence->gaps, gap);
}

static int by_thread_and_time(const void *left, const void *right)
{
    const struct tw_compat_span *a = left;
    const struct tw_compat_span *b = right;

    return a->thread != b->thread ? TW_COMPARE(a->thread, b->thread)
                                  : TW_COMPARE(a->times.start_ns, b->times.start_ns);
}

static void encode_range(struct tw_range range, struct tw_buffer *out)
{
    tw_buffer_add_signed(out, range.start_ns);
    tw_buffer_add_signed(out, range.end_ns);
}

bool tw_evidence_save(struct tw_evidence *evidence, struct tw_store *store, struct tw_error *err)
{
    struct tw_buffer out = { 0 };

    tw_array_sort(&evidence->compat_spans, by_thread_and_time);
    tw_buffer_add_varint(&out, evidence->tables);
    tw_buffer_add_varint(&out, evidence->contexts);
    tw_buffer_add_varint(&out, evidence->gaps.count);
    for (size_t i = 0; i < evidence->gaps.count; i++)
        encode_range(evidence->gaps.items[i], &out);
    tw_buffer_add_varint(&out, evidence->compat_spans.count);
    for (size_t i = 0; i < evidence->compat_spans.count; i++) {
        tw_buffer_add_varint(&out, evidence->compat_spans.items[i].thread);
        encode_range(evidence->compat_spans.items[i].times, &out);
    }
    bool ok = tw_store_put(store, part, &out, err);

    tw_buffer_free(&out);
    return ok;
}

static struct tw_range decode_range(struct tw_decoder *in)
{
    int64_t start_ns = tw_decode_signed(in);

    return (struct tw_range){ start_ns, tw_decode_signed(in) };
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
    for (size_t left = tw_decode_count(in); left; left--) {
        struct tw_compat_span span = { .thread = tw_decode_below(in, UINT32_MAX) };

        span.times = decode_range(in);
        if (!tw_array_push(&evidence->compat_spans, span))
            return false;
    }
    return true;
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
    const struct tw_compat_span *instant = wanted;
    const struct tw_compat_span *span = item;
    int order = by_thread_and_time(instant, span);

    return order > 0 && instant->thread == span->thread
               ? instant->times.start_ns >= span->times.end_ns
               : order;
}

bool tw_evidence_is_compat(const struct tw_evidence *evidence, tw_thread_number thread,
                           int64_t ts_ns)
{
    const struct tw_compat_span instant = { thread, { ts_ns, ts_ns } };

    return evidence->compat_spans.count &&
           bsearch(&instant, evidence->compat_spans.items, evidence->compat_spans.count,
                   sizeof instant, find_span);
}
