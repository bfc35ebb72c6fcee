/* heapprofd's dumps, as samples. Each dump has every stack's running totals, so adding dumps would
 * count twice. The `alloc_` measures therefore get what a stack has gained since the dump before,
 * and the `inuse_` ones come from a heap's last dump alone. */
#include "readers/perfetto/stacks.h"

enum { STRINGS = 1, FRAMES = 2, STACKS = 3, MAPPINGS = 4, DUMP = 5, CONTINUED = 6 };
enum { DUMP_PID = 1, DUMP_SAMPLE = 2, DUMP_TIME = 9, DUMP_HEAP = 11 };
enum { MAX_HEAP_NAME = 64 };

static uint64_t heap_of(uint64_t sequence, const struct tw_message *dump)
{
    return tw_hash(tw_bytes(dump, DUMP_HEAP),
                   tw_hash_pair(sequence, tw_uint(dump, DUMP_PID), TW_HASH_STABLE));
}

void tw_survey_heap_profile(struct tw_perfetto *in, uint64_t sequence,
                            const struct tw_message *profile)
{
    struct tw_message dump;

    for (struct tw_wire walk = tw_message_walk(profile, DUMP); tw_wire_find(&walk, DUMP);) {
        tw_message_read(&dump, walk.bytes, profile->malformed);
        tw_perfetto_remember(in, TW_KNOWN_LAST_DUMP, heap_of(sequence, &dump), 0,
                             tw_uint(&dump, DUMP_TIME));
    }
}

/* Before Android 11, a profile held its own tables, with one for all strings. */
static void intern_tables(struct tw_perfetto *in, struct tw_str profile)
{
    static const enum tw_interned_kind kinds[][3] = {
        [STRINGS] = { TW_INTERNED_FUNCTION, TW_INTERNED_PATH, TW_INTERNED_BUILD_ID },
        [FRAMES] = { TW_INTERNED_FRAME },
        [STACKS] = { TW_INTERNED_CALLSTACK },
        [MAPPINGS] = { TW_INTERNED_MAPPING },
    };

    for (struct tw_wire walk = tw_wire_of(profile, &in->malformed); tw_wire_next(&walk);) {
        for (size_t i = 0; walk.number < TW_ARRAY_LEN(kinds) && i < TW_ARRAY_LEN(kinds[0]); i++) {
            struct tw_wire entry = walk;

            entry.number = kinds[walk.number][i];
            if (!tw_sequence_intern_entry(&in->sequences, in->sequence, &entry, &in->err))
                return;
        }
    }
}

enum measure { IN_USE_SPACE, IN_USE_OBJECTS, ALLOC_SPACE, ALLOC_OBJECTS, MEASURES };

/* The names are pprof's. Heaps other than malloc's are kept apart, as "inuse_space (NAME)". */
static tw_name name_of_measure(struct tw_perfetto *in, enum measure measure, struct tw_str heap)
{
    static const char *const names[MEASURES] = { "inuse_space", "inuse_objects", "alloc_space",
                                                 "alloc_objects" };

    if (!heap.size || tw_str_equal(heap, TW_STR("malloc")) ||
        tw_str_equal(heap, TW_STR("libc.malloc")))
        return tw_batch_constant(in->batch, names[measure]);
    heap.size = TW_MIN(heap.size, MAX_HEAP_NAME);
    return tw_names_printf(&in->batch->names, "%s (%.*s)", names[measure], TW_STR_ARG(heap));
}

static uint64_t less(uint64_t total, uint64_t part)
{
    return total - TW_MIN(total, part);
}

static uint64_t gain_of(struct tw_perfetto *in, enum tw_known_kind kind, uint64_t heap,
                        uint64_t stack, uint64_t total)
{
    uint64_t gain = less(total, tw_perfetto_known(in, kind, heap, stack));

    if (gain)
        tw_perfetto_remember(in, kind, heap, stack, total);
    return gain;
}

static void read_sample(struct tw_perfetto *in, const struct tw_message *dump, uint64_t heap,
                        struct tw_stack_sample sample, const struct tw_message *totals)
{
    enum { STACK = 1, ALLOCATED = 2, FREED = 3, ALLOCS = 5, FREES = 6, PEAK = 8, PEAK_COUNT = 9 };
    uint64_t stack = tw_uint(totals, STACK);
    uint64_t amounts[MEASURES] = {
        [ALLOC_SPACE] = gain_of(in, TW_KNOWN_HEAP_BYTES, heap, stack, tw_uint(totals, ALLOCATED)),
        [ALLOC_OBJECTS] = gain_of(in, TW_KNOWN_HEAP_OBJECTS, heap, stack, tw_uint(totals, ALLOCS)),
    };

    if (tw_uint(dump, DUMP_TIME) == tw_perfetto_known(in, TW_KNOWN_LAST_DUMP, heap, 0)) {
        bool is_peak = tw_has(totals, PEAK);

        amounts[IN_USE_SPACE] = is_peak ? tw_uint(totals, PEAK)
                                        : less(tw_uint(totals, ALLOCATED), tw_uint(totals, FREED));
        amounts[IN_USE_OBJECTS] = is_peak ? tw_uint(totals, PEAK_COUNT)
                                          : less(tw_uint(totals, ALLOCS), tw_uint(totals, FREES));
    }
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        bool is_space = measure == IN_USE_SPACE || measure == ALLOC_SPACE;

        if (!amounts[measure])
            continue;
        if (!sample.stack)
            sample.stack = tw_interned_stack(in, stack);
        tw_add_stack_sample(
            in, &sample,
            (struct tw_weight){ name_of_measure(in, measure, tw_bytes(dump, DUMP_HEAP)),
                                is_space ? TW_UNIT_BYTES : TW_UNIT_COUNT,
                                (int64_t)TW_MIN(amounts[measure], INT64_MAX) },
            measure + 1);
    }
}

/* A dump names no thread, so its samples go to the process's main one. */
static void read_dump(struct tw_perfetto *in, uint64_t sequence, const struct tw_message *dump)
{
    enum { REJECTED = 4, OVERRAN = 7, CORRUPTED = 8, HIT_GUARDRAIL = 10, CLIENT_ERROR = 14 };
    int64_t pid = (int32_t)tw_uint(dump, DUMP_PID);
    struct tw_reading time = { TW_CLOCK_MONOTONIC_COARSE, tw_uint(dump, DUMP_TIME) };
    const struct tw_stack_sample sample = {
        tw_has(dump, DUMP_TIME) ? tw_perfetto_time(in, time) : tw_packet_time(in),
        { pid, pid },
        TW_MAX_CPUS,
    };
    uint64_t heap = heap_of(sequence, dump);
    struct tw_message totals;

    if (tw_uint(dump, REJECTED) || tw_uint(dump, OVERRAN) || tw_uint(dump, CORRUPTED) ||
        tw_uint(dump, HIT_GUARDRAIL) || tw_uint(dump, CLIENT_ERROR))
        tw_perfetto_warn(in, TW_WARN_RECORDER_ERROR);
    for (struct tw_wire walk = tw_message_walk(dump, DUMP_SAMPLE);
         tw_wire_find(&walk, DUMP_SAMPLE) && tw_perfetto_has_room(in);) {
        tw_message_read(&totals, walk.bytes, &in->malformed);
        read_sample(in, dump, heap, sample, &totals);
    }
}

static void read_held_dumps(struct tw_perfetto *in)
{
    struct tw_sequence *sequence = in->sequence;
    struct tw_message dump;

    tw_survey(in);
    for (struct tw_decoder held = tw_buffer_decoder(&sequence->held); tw_decoder_left(&held);) {
        tw_message_read(&dump, tw_decode_sized(&held), &in->malformed);
        read_dump(in, sequence->id, &dump);
    }
    tw_sequence_release(&in->sequences, sequence);
}

/* The stacks of a dump that fills several packets may come after its samples, so those wait. */
void tw_read_heap_profile(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message profile;

    tw_message_read(&profile, bytes, &in->malformed);
    intern_tables(in, bytes);
    for (struct tw_wire walk = tw_message_walk(&profile, DUMP); tw_wire_find(&walk, DUMP);) {
        if (!tw_sequence_hold(&in->sequences, in->sequence, walk.bytes, &in->err))
            return;
    }
    if (!tw_uint(&profile, CONTINUED))
        read_held_dumps(in);
}

void tw_end_heap_profile(struct tw_perfetto *in)
{
    if (!in->sequence->held.size)
        return;
    tw_perfetto_warn(in, TW_WARN_LOST_PACKETS);
    read_held_dumps(in);
}
