/* Packets about the machine and the recording. */
#include "readers/perfetto/decoder.h"

static void add_thread(struct tw_batch *batch, int64_t pid, int64_t tid, struct tw_str name,
                       int64_t parent)
{
    if (tid <= 0)
        return;
    struct tw_event *event = tw_batch_add_untimed(batch, TW_EVENT_THREAD_INFO);

    event->tid = tid;
    event->pid = pid > 0 ? pid : TW_NO_ID;
    event->info.name = tw_batch_intern(batch, name);
    event->info.parent_tid = parent;
}

static void add_process(struct tw_batch *batch, const struct tw_message *process, bool is_generic)
{
    enum { PID = 1, PARENT = 2, COMMAND_LINE = 3 };
    struct tw_wire argument = tw_message_walk(process, COMMAND_LINE);
    int64_t pid = tw_int(process, PID);
    struct tw_str name = tw_wire_find(&argument, COMMAND_LINE) ? argument.bytes : TW_STR("");

    if (pid <= 0)
        return;
    add_thread(batch, pid, pid, TW_STR(""), tw_int(process, PARENT));
    struct tw_event *event = tw_batch_add_untimed(batch, TW_EVENT_PROCESS_INFO);

    event->pid = pid;
    event->info.name = tw_batch_intern(batch, is_generic ? tw_str_take_until(&name, ' ') : name);
}

/* The two kinds of tree number a thread's fields differently, and the generic one has a whole
 * command line where the other has its words. */
static void read_tree(struct tw_perfetto *in, struct tw_str bytes, bool is_generic)
{
    enum { PROCESS = 1, THREAD = 2, THREAD_TID = 1 };
    struct tw_wire walk = tw_wire_of(bytes, &in->malformed);

    for (struct tw_message task; tw_wire_next(&walk) && tw_perfetto_has_room(in);) {
        tw_message_read(&task, walk.bytes, &in->malformed);
        if (walk.number == PROCESS)
            add_process(in->batch, &task, is_generic);
        else if (walk.number == THREAD)
            add_thread(in->batch, tw_int(&task, is_generic ? 2 : 3), tw_int(&task, THREAD_TID),
                       tw_bytes(&task, is_generic ? 3 : 2), 0);
    }
}

void tw_read_process_tree(struct tw_perfetto *in, struct tw_str bytes)
{
    read_tree(in, bytes, false);
}

void tw_read_generic_process_tree(struct tw_perfetto *in, struct tw_str bytes)
{
    read_tree(in, bytes, true);
}

static void set_property(struct tw_perfetto *in, const char *key, struct tw_str value)
{
    if (value.size && !in->first_id)
        tw_notes_set(&in->batch->notes, tw_str_of(key), value);
}

void tw_read_system_info(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { UTSNAME = 1, ANDROID_BUILD = 2, RECORDER = 4, MACHINE_NAME = 17 };
    enum { RELEASE = 3, MACHINE = 4 };
    struct tw_message info;
    struct tw_message names;

    tw_message_read(&info, bytes, &in->malformed);
    tw_message_enter(&names, &info, UTSNAME);
    set_property(in, TW_PROPERTY_KERNEL, tw_bytes(&names, RELEASE));
    set_property(in, TW_PROPERTY_ARCHITECTURE, tw_bytes(&names, MACHINE));
    set_property(in, TW_PROPERTY_HOST, tw_bytes(&info, MACHINE_NAME));
    set_property(in, "android_build", tw_bytes(&info, ANDROID_BUILD));
    set_property(in, "recorder", tw_bytes(&info, RECORDER));
    in->is_android |= tw_has(&info, ANDROID_BUILD);
    if (tw_has(&names, RELEASE))
        in->kernel.version = tw_kernel_version(tw_bytes(&names, RELEASE));
}

void tw_read_trace_config(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { DATA_SOURCE = 2, CONFIG = 1, NAME = 1 };
    struct tw_message source;
    struct tw_message config;

    for (struct tw_wire walk = tw_wire_of(bytes, &in->malformed);
         tw_wire_find(&walk, DATA_SOURCE);) {
        tw_message_read(&source, walk.bytes, &in->malformed);
        tw_message_enter(&config, &source, CONFIG);
        struct tw_str name = tw_bytes(&config, NAME);

        in->has_config = true;
        in->asks_for_tracks |=
            !tw_str_starts(name, TW_STR("linux.")) && !tw_str_starts(name, TW_STR("android."));
    }
}

void tw_read_ftrace_stats(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { PHASE = 1, CPU_STATS = 2, AT_START = 1 };
    enum { CPU = 1, OVERRUN = 3, COMMIT_OVERRUN = 4, DROPPED = 8 };
    struct tw_message stats;
    struct tw_message counts;

    tw_message_read(&stats, bytes, &in->malformed);
    for (struct tw_wire walk = tw_message_walk(&stats, CPU_STATS);
         tw_wire_find(&walk, CPU_STATS);) {
        tw_message_read(&counts, walk.bytes, &in->malformed);
        struct tw_traced_cpu *cpu = tw_perfetto_cpu(in, tw_uint(&counts, CPU));

        if (cpu)
            *(tw_uint(&stats, PHASE) == AT_START ? &cpu->lost_at_start : &cpu->lost) =
                tw_uint(&counts, OVERRUN) + tw_uint(&counts, COMMIT_OVERRUN) +
                tw_uint(&counts, DROPPED);
    }
}

struct tw_lost_chunks tw_lost_chunks_of(const struct tw_message *stats)
{
    enum { BUFFER = 1, OVERWRITTEN = 3, DISCARDED = 18 };
    struct tw_lost_chunks lost = { 0 };
    struct tw_message buffer;

    for (struct tw_wire walk = tw_message_walk(stats, BUFFER); tw_wire_find(&walk, BUFFER);) {
        tw_message_read(&buffer, walk.bytes, stats->malformed);
        lost.overwritten += tw_uint(&buffer, OVERWRITTEN);
        lost.discarded += tw_uint(&buffer, DISCARDED);
    }
    return lost;
}

void tw_read_trace_stats(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message stats;

    tw_message_read(&stats, bytes, &in->malformed);
    in->lost_chunks = tw_lost_chunks_of(&stats);
}

void tw_warn_of_stats(struct tw_perfetto *in)
{
    for (size_t i = 0; i < in->cpus.count; i++) {
        const struct tw_traced_cpu *cpu = &in->cpus.items[i];

        tw_notes_warn(&in->batch->notes, TW_WARN_LOST_EVENTS,
                      cpu->lost - TW_MIN(cpu->lost, cpu->lost_at_start), TW_BYTE(in->offset));
    }
    tw_notes_warn(&in->batch->notes, TW_WARN_OVERWRITTEN_CHUNKS, in->lost_chunks.overwritten,
                  TW_BYTE(in->offset));
    tw_notes_warn(&in->batch->notes, TW_WARN_DISCARDED_CHUNKS, in->lost_chunks.discarded,
                  TW_BYTE(in->offset));
}
