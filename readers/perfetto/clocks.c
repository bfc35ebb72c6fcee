/* The arithmetic is unsigned and wraps; whoever uses a time checks that it is valid. */
#include "readers/perfetto/clocks.h"

enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_PRIMARY = 2 };
enum { CLOCK_ID = 1, CLOCK_TIMESTAMP = 2, CLOCK_IS_INCREMENTAL = 3, CLOCK_UNIT = 4 };
enum { FIRST_OWN_CLOCK = 64, LAST_OWN_CLOCK = 127 };
enum { MAX_OWN_CLOCKS = 16, MAX_SHARED_CLOCKS = 256, MAX_SYNCS = 1 << 16 };

struct tw_own_clock {
    uint64_t id, unit_ns, now;
    struct tw_reading zero; /* The time on another clock at which this one read 0. */
    bool is_incremental;
};

struct sync {
    uint64_t from_ns, offset_ns;
};

struct tw_shared_clock {
    uint64_t unit_ns;
    TW_ARRAY(struct sync) syncs; /* In order. */
};

void tw_clocks_free(struct tw_clocks *clocks)
{
    for (size_t i = 0; i < clocks->shared.count; i++)
        free(clocks->shared.items[i].syncs.items);
    free(clocks->shared.items);
    tw_map_free(&clocks->numbers);
}

static bool is_own(uint64_t id)
{
    return id >= FIRST_OWN_CLOCK && id <= LAST_OWN_CLOCK;
}

static struct tw_shared_clock *find_shared(const struct tw_clocks *clocks, uint64_t id)
{
    uint32_t number = tw_map_get(&clocks->numbers, id, 0);

    return number ? &clocks->shared.items[number - 1] : NULL;
}

static struct tw_own_clock *find_own(struct tw_own_clocks *own, uint64_t id)
{
    for (size_t i = 0; i < own->all.count; i++) {
        if (own->all.items[i].id == id)
            return &own->all.items[i];
    }
    return NULL;
}

static bool next_clock(struct tw_wire *walk, struct tw_own_clock *clock)
{
    struct tw_message message;

    if (!tw_wire_find(walk, SNAPSHOT_CLOCK))
        return false;
    tw_message_read(&message, walk->bytes, walk->malformed);
    *clock = (struct tw_own_clock){ .id = tw_uint(&message, CLOCK_ID),
                                    .unit_ns = TW_MAX(tw_uint(&message, CLOCK_UNIT), 1),
                                    .now = tw_uint(&message, CLOCK_TIMESTAMP),
                                    .is_incremental = tw_uint(&message, CLOCK_IS_INCREMENTAL) };
    return true;
}

/* The snapshot's reading of the trace's clock, or else of the shared clock nearest to it. */
static struct tw_reading find_base(const struct tw_clocks *clocks,
                                   const struct tw_message *snapshot)
{
    uint64_t wanted = clocks->trace_clock ? clocks->trace_clock : TW_CLOCK_BOOTTIME;
    struct tw_wire walk = tw_message_walk(snapshot, SNAPSHOT_CLOCK);
    struct tw_reading base = { 0 };
    int best = 0;

    for (struct tw_own_clock clock; next_clock(&walk, &clock);) {
        const struct tw_shared_clock *shared = find_shared(clocks, clock.id);
        int rank = clock.id == wanted ? 3 : shared && shared->syncs.count ? 2 : 1;

        if (clock.id && !is_own(clock.id) && rank > best) {
            base = (struct tw_reading){ clock.id, clock.now * clock.unit_ns };
            best = rank;
        }
    }
    return base;
}

static bool define_own(struct tw_own_clocks *own, struct tw_own_clock clock, struct tw_reading base)
{
    struct tw_own_clock *known = find_own(own, clock.id);

    clock.zero = (struct tw_reading){ base.clock, base.ns - clock.now * clock.unit_ns };
    if (known)
        *known = clock;
    return known || own->all.count == MAX_OWN_CLOCKS || tw_array_push(&own->all, clock);
}

/* `trace_ns` is when the snapshot was taken, or NULL. Past the limits, a clock keeps its offset. */
static bool sync_shared(struct tw_clocks *clocks, struct tw_own_clock clock,
                        const int64_t *trace_ns)
{
    struct tw_shared_clock *shared = find_shared(clocks, clock.id);
    uint64_t ns = clock.now * clock.unit_ns;

    if (!shared && clocks->shared.count == MAX_SHARED_CLOCKS)
        return true;
    if (!shared) {
        if (!tw_array_extend(&clocks->shared, clocks->shared.count + 1) ||
            !tw_map_put(&clocks->numbers, clock.id, 0, (uint32_t)clocks->shared.count))
            return false;
        shared = tw_array_last(&clocks->shared);
    }
    shared->unit_ns = clock.unit_ns;
    if (!trace_ns || shared->syncs.count == MAX_SYNCS)
        return true;
    struct sync sync = { ns, (uint64_t)*trace_ns - ns };
    const struct sync *last = shared->syncs.count ? tw_array_last(&shared->syncs) : NULL;

    return (last && (last->from_ns >= ns || last->offset_ns == sync.offset_ns)) ||
           tw_array_push(&shared->syncs, sync);
}

bool tw_clocks_add_snapshot(struct tw_clocks *clocks, struct tw_own_clocks *own,
                            const struct tw_message *snapshot)
{
    if (!clocks->trace_clock)
        clocks->trace_clock = tw_uint(snapshot, SNAPSHOT_PRIMARY);
    struct tw_reading base = find_base(clocks, snapshot);
    struct tw_wire walk = tw_message_walk(snapshot, SNAPSHOT_CLOCK);
    int64_t trace_ns;
    bool is_related = tw_clocks_convert(clocks, base, &trace_ns);

    for (struct tw_own_clock clock; next_clock(&walk, &clock);) {
        if (is_own(clock.id) ? !define_own(own, clock, base)
                             : !sync_shared(clocks, clock, is_related ? &trace_ns : NULL))
            return false;
    }
    return true;
}

static bool reads_boot_time(const struct tw_message *snapshot)
{
    struct tw_wire walk = tw_message_walk(snapshot, SNAPSHOT_CLOCK);

    for (struct tw_own_clock clock; next_clock(&walk, &clock);) {
        if (clock.id == TW_CLOCK_BOOTTIME)
            return true;
    }
    return false;
}

bool tw_snapshot_settles_clock(const struct tw_message *snapshot)
{
    return tw_uint(snapshot, SNAPSHOT_PRIMARY) || reads_boot_time(snapshot);
}

bool tw_clocks_add_all(struct tw_clocks *clocks, struct tw_str snapshots)
{
    /* A snapshot may relate a clock to one that only a later snapshot relates to the trace's. */
    enum { FIND_PRIMARY, FIND_BOOT_TIME, RELATE, ROUND_COUNT = RELATE + 3 };
    struct tw_own_clocks unused = { 0 };
    struct tw_message snapshot;
    bool malformed = false;
    bool ok = true;

    for (int round = 0; round < ROUND_COUNT; round++) {
        for (struct tw_decoder in = tw_decoder_of(snapshots); ok && tw_decoder_left(&in);) {
            tw_message_read(&snapshot, tw_decode_sized(&in), &malformed);
            if (round >= RELATE)
                ok = tw_clocks_add_snapshot(clocks, &unused, &snapshot);
            else if (!clocks->trace_clock && round == FIND_PRIMARY)
                clocks->trace_clock = tw_uint(&snapshot, SNAPSHOT_PRIMARY);
            else if (!clocks->trace_clock && reads_boot_time(&snapshot))
                clocks->trace_clock = TW_CLOCK_BOOTTIME;
        }
    }
    free(unused.all.items);
    return ok;
}

bool tw_clocks_can_read(const struct tw_clocks *clocks, uint64_t clock)
{
    return clocks->trace_clock &&
           (!clock || clock == clocks->trace_clock || is_own(clock) || find_shared(clocks, clock));
}

struct tw_reading tw_clocks_read(const struct tw_clocks *clocks, struct tw_own_clocks *own,
                                 uint64_t clock, uint64_t timestamp)
{
    if (!is_own(clock)) {
        const struct tw_shared_clock *shared = find_shared(clocks, clock);

        return (struct tw_reading){ clock, timestamp * (shared ? shared->unit_ns : 1) };
    }
    struct tw_own_clock *known = find_own(own, clock);

    if (!known)
        return (struct tw_reading){ 0, timestamp };
    known->now = timestamp + (known->is_incremental ? known->now : 0);
    return (struct tw_reading){ known->zero.clock, known->zero.ns + known->now * known->unit_ns };
}

bool tw_clocks_convert(struct tw_clocks *clocks, struct tw_reading reading, int64_t *ts_ns)
{
    *ts_ns = (int64_t)reading.ns;
    if (!clocks->trace_clock)
        clocks->trace_clock = reading.clock;
    if (!reading.clock || reading.clock == clocks->trace_clock)
        return reading.clock;
    const struct tw_shared_clock *shared = find_shared(clocks, reading.clock);

    if (!shared || !shared->syncs.count)
        return false;
    /* The last snapshot at or before the reading, or else the first. */
    size_t low = 0;

    for (size_t high = shared->syncs.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;

        *(shared->syncs.items[middle].from_ns <= reading.ns ? &low : &high) = middle;
    }
    *ts_ns = (int64_t)(reading.ns + shared->syncs.items[low].offset_ns);
    return true;
}
