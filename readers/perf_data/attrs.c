#include "readers/perf_data/attrs.h"

#include <inttypes.h>

enum { TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT, SMALLEST_ATTR_BYTES = 64 };
enum { INHERIT = 1, EXCLUDE_USER = 4, EXCLUDE_KERNEL = 5, FREQUENCY = 10, SAMPLE_ID_ALL = 18 };

void tw_pd_attrs_free(struct tw_pd_attrs *attrs)
{
    free(attrs->list.items);
    tw_map_free(&attrs->by_id);
    tw_names_free(&attrs->names);
}

/* The flags are C bit fields, which a big-endian machine fills from the top. */
static bool has_flag(uint64_t flags, unsigned bit, bool big_endian)
{
    return flags >> (big_endian ? 63 - bit : bit) & 1;
}

/* The names are at the end of a file, so one that is cut has only these numbers. */
static tw_name name_by_number(struct tw_names *names, uint32_t type, uint64_t config,
                              const char *levels)
{
    static const char *const known[][10] = {
        [TYPE_HARDWARE] = { "cycles", "instructions", "cache-references", "cache-misses",
                            "branches", "branch-misses", "bus-cycles", "stalled-cycles-frontend",
                            "stalled-cycles-backend", "ref-cycles" },
        [TYPE_SOFTWARE] = { "cpu-clock", "task-clock", "page-faults", "context-switches",
                            "cpu-migrations", "minor-faults", "major-faults", "alignment-faults",
                            "emulation-faults", "dummy" },
    };
    uint32_t counter = (uint32_t)config; /* The upper half is the kind of core. */

    if (type < TW_ARRAY_LEN(known) && counter < TW_ARRAY_LEN(known[0]))
        return tw_names_printf(names, "%s%s", known[type][counter], levels);
    if (type == TYPE_TRACEPOINT)
        return tw_names_printf(names, "tracepoint:%" PRIu64, config);
    return tw_names_printf(names, "type%" PRIu32 "-0x%" PRIx64 "%s", type, config, levels);
}

/* Fields that an older version lacks are read as 0. */
static struct tw_pd_attr read_attr(struct tw_pd_cursor *in, struct tw_names *names)
{
    struct tw_pd_attr attr = { 0 };
    uint32_t type = tw_pd_u32(in);

    tw_pd_u32(in); /* size */
    uint64_t config = tw_pd_u64(in);
    uint64_t period = tw_pd_u64(in);

    attr.sample_type = tw_pd_u64(in);
    attr.read_format = tw_pd_u64(in);
    uint64_t flags = tw_pd_u64(in);

    tw_pd_bytes(in, 24); /* wakeup_events, bp_type, config1, config2 */
    attr.branch_type = tw_pd_u64(in);
    attr.user_regs = tw_pd_u64(in);
    attr.period = has_flag(flags, FREQUENCY, in->big_endian) ? 0 : period;
    attr.is_tracepoint = type == TYPE_TRACEPOINT;
    attr.is_inherited = has_flag(flags, INHERIT, in->big_endian);
    attr.has_trailers = has_flag(flags, SAMPLE_ID_ALL, in->big_endian);
    attr.name = name_by_number(names, type, config,
                               has_flag(flags, EXCLUDE_KERNEL, in->big_endian) ? ":u"
                               : has_flag(flags, EXCLUDE_USER, in->big_endian) ? ":k"
                                                                               : "");
    return attr;
}

bool tw_pd_attrs_add(struct tw_pd_attrs *attrs, struct tw_pd_cursor attr, struct tw_pd_cursor ids,
                     struct tw_error *err)
{
    if (tw_decoder_left(&attr.in) < SMALLEST_ATTR_BYTES)
        return tw_fail(err, TW_ERR_UNREADABLE, "the description of a recorded event is damaged");
    if (attrs->list.count == TW_PD_MAX_ATTRS ||
        attrs->by_id.count + tw_decoder_left(&ids.in) / 8 > TW_PD_MAX_IDS)
        return tw_fail(err, TW_ERR_LIMIT, "it declares over %d events, or over %d ids for them",
                       TW_PD_MAX_ATTRS, TW_PD_MAX_IDS);
    if (!tw_array_push(&attrs->list, read_attr(&attr, &attrs->names)))
        return tw_fail_memory(err);
    attrs->has_tracepoints |= tw_array_last(&attrs->list)->is_tracepoint;
    while (tw_decoder_left(&ids.in) >= 8) {
        if (!tw_map_put(&attrs->by_id, tw_pd_u64(&ids), 0, (uint32_t)attrs->list.count))
            return tw_fail_memory(err);
    }
    return tw_names_check(&attrs->names, err);
}

/* perf sees to it that the id has the same place in the records of all attributes. */
static size_t place_of_id(uint64_t sample_type, const struct tw_pd_record *record)
{
    bool is_outermost = sample_type & TW_PD_HAS_IDENTIFIER;

    if (record->type == TW_PD_SAMPLE)
        return is_outermost ? 0
                            : tw_pd_size_of(sample_type, TW_PD_HAS_IP | TW_PD_HAS_TID |
                                                             TW_PD_HAS_TIME | TW_PD_HAS_ADDR);
    return record->body.size - 8 -
           (is_outermost ? 0 : tw_pd_size_of(sample_type, TW_PD_HAS_STREAM_ID | TW_PD_HAS_CPU));
}

const struct tw_pd_attr *tw_pd_attr_of(const struct tw_pd_attrs *attrs,
                                       const struct tw_pd_record *record, bool big_endian)
{
    const struct tw_pd_attr *first = attrs->list.items;
    bool is_sample = record->type == TW_PD_SAMPLE;

    if (attrs->list.count <= 1 || !(first->sample_type & (TW_PD_HAS_IDENTIFIER | TW_PD_HAS_ID)) ||
        (!is_sample && !first->has_trailers))
        return first;
    struct tw_pd_cursor in = tw_pd_cursor_of(record->body, big_endian);

    tw_pd_bytes(&in, place_of_id(first->sample_type, record));
    uint64_t id = tw_pd_u64(&in);
    const struct tw_pd_attr *found = tw_pd_attr_with_id(attrs, id);

    /* What perf itself writes about the tasks that it finds running has the id 0. */
    return found || (is_sample && id) ? found : first;
}
