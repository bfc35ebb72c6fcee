#include "readers/perfetto/decoder.h"

enum { FREE_RECALLED_BYTES = 1 << 28, MAX_RECALL_RATIO = 5000 };

void tw_perfetto_warn(struct tw_perfetto *in, enum tw_warning_kind kind)
{
    tw_notes_warn(&in->batch->notes, kind, 1, TW_BYTE(in->offset));
}

struct tw_str tw_perfetto_recall(struct tw_perfetto *in, struct tw_str bytes)
{
    in->recalled_bytes += bytes.size;
    if (in->recalled_bytes <= FREE_RECALLED_BYTES ||
        in->recalled_bytes / MAX_RECALL_RATIO <= in->packet_bytes)
        return bytes;
    tw_error_set(&in->err, TW_ERR_LIMIT, "interned data expands the packets more than %d times",
                 MAX_RECALL_RATIO);
    return TW_STR("");
}

int64_t tw_perfetto_convert_time(struct tw_perfetto *in, struct tw_reading reading)
{
    int64_t ts_ns;

    if (TW_UNLIKELY(!in->clocks.trace_clock || !tw_clocks_convert(&in->clocks, reading, &ts_ns))) {
        tw_survey(in);
        if (!tw_clocks_convert(&in->clocks, reading, &ts_ns))
            tw_perfetto_warn(in, TW_WARN_UNKNOWN_CLOCK);
    }
    if (tw_time_is_valid(ts_ns) && ts_ns != TW_TIME_LOST)
        return ts_ns;
    tw_perfetto_warn(in, TW_WARN_BAD_TIME);
    return TW_TIME_LOST;
}

int64_t tw_packet_time(struct tw_perfetto *in)
{
    if (in->has_time && !in->lacks_state)
        return tw_perfetto_time(in, in->time);
    tw_perfetto_warn(in, in->lacks_state ? TW_WARN_LOST_STATE : TW_WARN_BAD_TIME);
    return TW_TIME_LOST;
}

static struct tw_interned *find(struct tw_perfetto *in, enum tw_interned_kind kind, uint64_t id)
{
    struct tw_interned *interned = tw_sequence_find(in->sequence, kind, id);

    if (!interned && !in->lacks_state)
        tw_perfetto_warn(in, TW_WARN_MISSING_INTERNED_DATA);
    return interned;
}

struct tw_str tw_perfetto_interned(struct tw_perfetto *in, enum tw_interned_kind kind, uint64_t id)
{
    const struct tw_interned *interned = find(in, kind, id);

    return interned ? tw_perfetto_recall(in, tw_interned_bytes(in->sequence, interned))
                    : TW_STR("");
}

tw_name tw_perfetto_name(struct tw_perfetto *in, enum tw_interned_kind kind, uint64_t id)
{
    struct tw_interned *interned = find(in, kind, id);

    if (!interned)
        return TW_NO_NAME;
    if (interned->batch != in->batch_number) {
        interned->name = tw_batch_intern(
            in->batch, tw_perfetto_recall(in, tw_interned_bytes(in->sequence, interned)));
        interned->batch = in->batch_number;
    }
    return interned->name;
}

tw_name tw_perfetto_location(struct tw_perfetto *in, uint64_t id)
{
    struct tw_interned *interned = tw_sequence_find(in->sequence, TW_INTERNED_LOCATION, id);

    if (interned && interned->batch == in->batch_number)
        return interned->name;
    tw_name name = tw_batch_intern(in->batch, tw_describe_location(in, id));

    if (interned && !in->malformed) {
        interned->name = name;
        interned->batch = in->batch_number;
    }
    return name;
}

struct tw_traced_cpu *tw_perfetto_cpu(struct tw_perfetto *in, uint64_t number)
{
    if (number >= TW_MAX_CPUS)
        return NULL;
    if (tw_array_extend(&in->cpus, number + 1))
        return &in->cpus.items[number];
    tw_fail_memory(&in->err);
    return NULL;
}

bool tw_perfetto_check(const struct tw_perfetto *in, struct tw_error *err)
{
    if (in->err.code) {
        *err = in->err;
        return false;
    }
    return tw_names_check(&in->tracks.names, err) && tw_names_check(&in->known.texts, err) &&
           tw_buffer_check(&in->key, err) && tw_buffer_check(&in->text, err) &&
           tw_buffer_check(&in->json.out, err);
}
