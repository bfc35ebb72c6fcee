#include "analyses/gpu/collectives.h"

#include <ctype.h>

static const char *const operation_names[TW_OPERATIONS] = {
    [TW_OP_ALL_REDUCE] = "all_reduce",
    [TW_OP_ALL_GATHER] = "all_gather",
    [TW_OP_REDUCE_SCATTER] = "reduce_scatter",
    [TW_OP_ALL_TO_ALL] = "all_to_all",
    [TW_OP_BARRIER] = "barrier",
    [TW_OP_BROADCAST] = "broadcast",
    [TW_OP_REDUCE] = "reduce",
    [TW_OP_GATHER] = "gather",
    [TW_OP_SCATTER] = "scatter",
    [TW_OP_SEND] = "send",
    [TW_OP_RECEIVE] = "recv",
};

enum { READ_NAME_BYTES = 64 };

/* The start of a name, in lower case and without underscores. */
static struct tw_str plain_spelling(struct tw_str name, char room[READ_NAME_BYTES])
{
    size_t size = 0;

    for (size_t i = 0; i < name.size && size < READ_NAME_BYTES; i++) {
        if (name.data[i] != '_')
            room[size++] = (char)tolower((unsigned char)name.data[i]);
    }
    return (struct tw_str){ room, size };
}

enum tw_operation tw_operation_named(struct tw_str name)
{
    char room[READ_NAME_BYTES];
    char known[READ_NAME_BYTES];

    name = plain_spelling(name, room);
    if (tw_str_find(name, TW_STR("sendrecv"))) /* This kernel also does all-to-all and gather. */
        return TW_OP_UNKNOWN;
    /* A name that is part of another comes after it. */
    for (enum tw_operation each = TW_OP_ALL_REDUCE; each < TW_OPERATIONS; each++) {
        if (tw_str_find(name, plain_spelling(tw_str_of(operation_names[each]), known)))
            return each;
    }
    return TW_OP_UNKNOWN;
}

const char *tw_operation_name(enum tw_operation operation)
{
    return operation_names[operation];
}

void tw_collectives_free(struct tw_collectives *collectives)
{
    free(collectives->list.items);
    free(collectives->by_place);
    free(collectives->by_seq);
}

void tw_collectives_encode(const struct tw_collectives *collectives, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, collectives->list.count);
    for (size_t i = 0; i < collectives->list.count; i++) {
        const struct tw_collective *each = &collectives->list.items[i];

        tw_buffer_add_signed(out, each->start_ns);
        tw_buffer_add_signed(out, each->end_ns);
        tw_buffer_add_signed(out, each->launch_ns);
        tw_buffer_add_signed(out, each->seq);
        tw_buffer_add_varint(out, each->activity);
        tw_buffer_add_varint(out, each->group_size);
        tw_buffer_add_varint(out, each->name);
        tw_buffer_add_varint(out, each->group);
        tw_buffer_add_varint(out, each->group_ranks);
        tw_buffer_add_varint(out, each->operation);
    }
}

static bool is_point_to_point(const struct tw_collective *collective)
{
    return collective->operation >= TW_OP_SEND;
}

static int compare_groups(const struct tw_collectives *of_a, const struct tw_collective *a,
                          const struct tw_collectives *of_b, const struct tw_collective *b)
{
    if (is_point_to_point(a) != is_point_to_point(b))
        return is_point_to_point(a) ? 1 : -1;
    return tw_str_compare(tw_names_text(of_a->names, a->group),
                          tw_names_text(of_b->names, b->group));
}

static int by_launch(const void *left, const void *right, void *context)
{
    const struct tw_collectives *all = context;
    const struct tw_collective *a = &all->list.items[*(const uint32_t *)left];
    const struct tw_collective *b = &all->list.items[*(const uint32_t *)right];
    int order = compare_groups(all, a, all, b);

    if (order)
        return order;
    return a->launch_ns != b->launch_ns ? TW_COMPARE(a->launch_ns, b->launch_ns) : TW_COMPARE(a, b);
}

static int by_seq(const void *left, const void *right, void *context)
{
    const struct tw_collectives *all = context;
    const struct tw_collective *a = &all->list.items[*(const uint32_t *)left];
    const struct tw_collective *b = &all->list.items[*(const uint32_t *)right];

    return a->seq == b->seq || compare_groups(all, a, all, b) ? by_launch(left, right, context)
                                                              : TW_COMPARE(a->seq, b->seq);
}

static bool number_them(struct tw_collectives *all)
{
    struct tw_collective *items = all->list.items;
    const size_t count = all->list.count;

    all->by_place = calloc(count, sizeof *all->by_place);
    all->by_seq = calloc(count, sizeof *all->by_seq);
    if (!all->by_place || !all->by_seq)
        return false;
    for (uint32_t i = 0; i < count; i++)
        all->by_place[i] = all->by_seq[i] = i;
    qsort_r(all->by_place, count, sizeof *all->by_place, by_launch, all);
    qsort_r(all->by_seq, count, sizeof *all->by_seq, by_seq, all);
    for (size_t i = 1; i < count; i++) {
        const struct tw_collective *before = &items[all->by_place[i - 1]];
        struct tw_collective *each = &items[all->by_place[i]];

        each->place = compare_groups(all, before, all, each) ? 0 : before->place + 1;
        before = &items[all->by_seq[i - 1]];
        each = &items[all->by_seq[i]];
        if (before->seq == each->seq && !compare_groups(all, before, all, each))
            each->repeat = before->repeat + 1;
    }
    return true;
}

bool tw_collectives_decode(struct tw_collectives *collectives, struct tw_decoder *in)
{
    const size_t name_limit = tw_names_limit(collectives->names);
    const size_t count = tw_decode_count(in);

    if (!tw_array_extend(&collectives->list, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct tw_collective *each = &collectives->list.items[i];

        each->start_ns = tw_time_clamp(tw_decode_signed(in));
        each->end_ns = tw_time_clamp(tw_decode_signed(in));
        each->launch_ns = tw_decode_signed(in);
        each->seq = tw_decode_signed(in);
        each->activity = tw_decode_below(in, UINT32_MAX);
        each->group_size = tw_decode_below(in, UINT32_MAX);
        each->name = tw_decode_below(in, name_limit);
        each->group = tw_decode_below(in, name_limit);
        each->group_ranks = tw_decode_below(in, name_limit);
        each->operation = (uint8_t)tw_decode_below(in, TW_OPERATIONS);
    }
    return !count || number_them(collectives);
}

static const struct tw_collective *search(const struct tw_collectives *own,
                                          const struct tw_collective *one,
                                          const struct tw_collectives *others, bool uses_seq)
{
    const uint32_t *sorted = uses_seq ? others->by_seq : others->by_place;

    for (size_t low = 0, high = others->list.count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct tw_collective *other = &others->list.items[sorted[middle]];
        int order = compare_groups(own, one, others, other);

        if (!order)
            order =
                uses_seq ? TW_COMPARE(one->seq, other->seq) : TW_COMPARE(one->place, other->place);
        if (!order && uses_seq)
            order = TW_COMPARE(one->repeat, other->repeat);
        if (!order)
            return other;
        if (order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

const struct tw_collective *tw_collective_counterpart(const struct tw_collectives *own,
                                                      const struct tw_collective *one,
                                                      const struct tw_collectives *others)
{
    if (is_point_to_point(one))
        return NULL;
    const struct tw_collective *other = one->seq >= 0 ? search(own, one, others, true) : NULL;

    if (!other) {
        other = search(own, one, others, false);
        if (!other || (one->seq >= 0 && other->seq >= 0))
            return NULL;
    }
    if (one->group_ranks && other->group_ranks &&
        !tw_str_equal(tw_names_text(own->names, one->group_ranks),
                      tw_names_text(others->names, other->group_ranks)))
        return NULL;
    if (one->operation && other->operation)
        return one->operation == other->operation ? other : NULL;
    return tw_str_equal(tw_names_text(own->names, one->name),
                        tw_names_text(others->names, other->name))
               ? other
               : NULL;
}

size_t tw_collectives_before(const struct tw_collectives *collectives, int64_t ts_ns)
{
    size_t low = 0;

    for (size_t high = collectives->list.count; low < high;) {
        size_t middle = (low + high) / 2;

        if (collectives->list.items[middle].start_ns < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
