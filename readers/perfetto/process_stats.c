/* The memory of processes: polled from /proc, or told by the kernel's tracepoints. */
#include "readers/perfetto/readings.h"

enum { KB = 1024 };

static const struct tw_counter_field process_fields[] = {
    { 2, "mem.virt", "bytes", KB },
    { 3, "mem.rss", "bytes", KB },
    { 4, "mem.rss.anon", "bytes", KB },
    { 5, "mem.rss.file", "bytes", KB },
    { 6, "mem.rss.shmem", "bytes", KB },
    { 7, "mem.swap", "bytes", KB },
    { 8, "mem.locked", "bytes", KB },
    { 9, "mem.rss.watermark", "bytes", KB },
    { 10, "oom_score_adj" },
    { 13, "chrome.private_footprint", "bytes", KB },
    { 14, "chrome.peak_resident_set", "bytes", KB },
    { 16, "mem.smaps.rss", "bytes", KB },
    { 17, "mem.smaps.pss", "bytes", KB },
    { 18, "mem.smaps.pss.anon", "bytes", KB },
    { 19, "mem.smaps.pss.file", "bytes", KB },
    { 20, "mem.smaps.pss.shmem", "bytes", KB },
    { 21, "runtime.user", "ns" },
    { 22, "runtime.kernel", "ns" },
    { 23, "mem.smaps.swap.pss", "bytes", KB },
    { 24, "mem.dmabuf_rss", "bytes", KB },
    { 0 },
};

void tw_read_process_stats(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { PROCESS = 1, PID = 1 };
    struct tw_readout readout = tw_packet_readout(in);
    struct tw_message process;

    for (struct tw_wire walk = tw_wire_of(bytes, &in->malformed); tw_wire_find(&walk, PROCESS);) {
        tw_message_read(&process, walk.bytes, &in->malformed);
        readout.pid = (int32_t)tw_uint(&process, PID);
        if (readout.pid > 0)
            tw_add_readings(&readout, &process, process_fields);
    }
}

/* A thread may change the memory of another process, which only `mm_id` names. That is known once
 * one of its own threads has changed it. 0 if it is not. */
static int64_t owner_of_memory(struct tw_perfetto *in, int64_t tid, const struct tw_message *stat,
                               unsigned mm_id_field, unsigned is_own_field)
{
    uint64_t mm_id = tw_uint(stat, mm_id_field);

    if (!tw_has(stat, mm_id_field))
        return tid;
    if (tw_uint(stat, is_own_field)) {
        tw_perfetto_remember(in, TW_KNOWN_MEMORY_OWNER, mm_id, 0, (uint64_t)tid);
        return tid;
    }
    int64_t owner = (int64_t)tw_perfetto_known(in, TW_KNOWN_MEMORY_OWNER, mm_id, 0);

    if (owner != tid)
        return owner;
    /* It has given that memory up, by an exec or an exit. */
    tw_perfetto_remember(in, TW_KNOWN_MEMORY_OWNER, mm_id, 0, 0);
    return 0;
}

void tw_derive_rss(struct tw_perfetto *in, int64_t tid, struct tw_str bytes, bool is_throttled)
{
    static const char *const names[] = { "mem.rss.file", "mem.rss.anon", "mem.swap",
                                         "mem.rss.shmem" };
    static const struct {
        unsigned member, size, is_own, mm_id;
    } layouts[] = { { 1, 2, 3, 4 }, { 2, 4, 1, 3 } };
    struct tw_message stat;

    tw_message_read(&stat, bytes, &in->malformed);
    uint64_t member = tw_uint(&stat, layouts[is_throttled].member);
    int64_t size = tw_int(&stat, layouts[is_throttled].size);

    if (tid <= 0 || member >= TW_ARRAY_LEN(names) || size < 0)
        return;
    int64_t owner =
        owner_of_memory(in, tid, &stat, layouts[is_throttled].mm_id, layouts[is_throttled].is_own);

    if (!owner)
        return;
    struct tw_event *event = tw_batch_add_derived(in->batch, TW_EVENT_COUNTER);

    event->tid = owner;
    event->cpu = TW_NO_CPU;
    event->counter.name = tw_batch_constant(in->batch, names[member]);
    event->counter.unit = tw_batch_constant(in->batch, "bytes");
    event->counter.integer = size;
}
