#include "readers/perfetto/decoder.h"

void tw_known_free(struct tw_known *known)
{
    for (size_t kind = 0; kind < TW_KNOWN_KINDS; kind++)
        tw_map_free(&known->places[kind]);
    free(known->values.items);
    tw_names_free(&known->texts);
}

void tw_perfetto_remember(struct tw_perfetto *in, enum tw_known_kind kind, uint64_t a, uint64_t b,
                          uint64_t value)
{
    struct tw_known *known = &in->known;
    uint32_t place = tw_map_get(&known->places[kind], a, b);

    if (place)
        known->values.items[place - 1] = value;
    else if (known->values.count == TW_MAX_KNOWN_VALUES)
        tw_error_set(&in->err, TW_ERR_LIMIT,
                     "the trace describes more than %d counters, symbols and heap stacks",
                     TW_MAX_KNOWN_VALUES);
    else if (!tw_array_push(&known->values, value) ||
             !tw_map_put(&known->places[kind], a, b, (uint32_t)known->values.count))
        tw_fail_memory(&in->err);
}

void tw_perfetto_remember_text(struct tw_perfetto *in, enum tw_known_kind kind, uint64_t a,
                               uint64_t b, struct tw_str text)
{
    if (in->known.texts.bytes.size > TW_MAX_KNOWN_BYTES)
        tw_error_set(&in->err, TW_ERR_LIMIT,
                     "the trace has more than 128 MiB of descriptors and symbols");
    else
        tw_perfetto_remember(in, kind, a, b, tw_names_intern(&in->known.texts, text));
}

uint64_t tw_perfetto_known(const struct tw_perfetto *in, enum tw_known_kind kind, uint64_t a,
                           uint64_t b)
{
    uint32_t place = tw_map_get(&in->known.places[kind], a, b);

    return place ? in->known.values.items[place - 1] : 0;
}

struct tw_str tw_perfetto_known_text(struct tw_perfetto *in, enum tw_known_kind kind, uint64_t a,
                                     uint64_t b)
{
    tw_name name = (tw_name)tw_perfetto_known(in, kind, a, b);

    return name ? tw_perfetto_recall(in, tw_names_text(&in->known.texts, name)) : TW_STR("");
}
