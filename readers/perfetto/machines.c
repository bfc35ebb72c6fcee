#include "readers/perfetto/machines.h"

#include <inttypes.h>

static uint64_t boot_time_of(const struct tw_message *round, unsigned side)
{
    enum { CLOCK = 1, ID = 1, TIME = 2 };
    struct tw_message clock;

    for (struct tw_wire walk = tw_wire_of(tw_bytes(round, side), round->malformed);
         tw_wire_find(&walk, CLOCK);) {
        tw_message_read(&clock, walk.bytes, round->malformed);
        if (tw_uint(&clock, ID) == TW_CLOCK_BOOTTIME)
            return tw_uint(&clock, TIME);
    }
    return 0;
}

/* The machine and the host read their clocks in turn. Each reading is taken to lie midway between
 * the other side's two around it, and the latest pair of rounds counts. */
void tw_survey_clock_sync(struct tw_perfetto *in, const struct tw_message *sync)
{
    enum { ROUND = 1, OWN = 2, HOST = 3 };
    const uint64_t longest_exchange_ns = UINT64_C(30) * 1000 * 1000 * 1000;
    uint64_t last_own = 0;
    uint64_t last_host = 0;
    struct tw_message round;

    for (struct tw_wire walk = tw_message_walk(sync, ROUND); tw_wire_find(&walk, ROUND);) {
        tw_message_read(&round, walk.bytes, sync->malformed);
        uint64_t own = boot_time_of(&round, OWN);
        uint64_t host = boot_time_of(&round, HOST);

        if (!own || !host)
            continue;
        if (last_own && own - last_own < longest_exchange_ns && host >= last_host) {
            uint64_t there = last_host - (last_own + (own - last_own) / 2);
            uint64_t back = last_host + (host - last_host) / 2 - own;

            in->survey.to_host_ns = there + (uint64_t)((int64_t)(back - there) / 2);
        } else if (!in->survey.is_synced) {
            in->survey.to_host_ns = host - own;
        }
        in->survey.is_synced = true;
        last_own = own;
        last_host = host;
    }
}

static int64_t host_time(struct tw_perfetto *in, struct tw_perfetto *host, int64_t ts_ns)
{
    int64_t boot_ns; /* When the machine's boot time was 0, on the clock of its events. */

    tw_survey(in);
    if (!in->survey.is_synced ||
        !tw_clocks_convert(&in->clocks, (struct tw_reading){ TW_CLOCK_BOOTTIME, 0 }, &boot_ns)) {
        tw_perfetto_warn(in, TW_WARN_UNKNOWN_CLOCK);
        return ts_ns;
    }
    return tw_perfetto_time(
        host, (struct tw_reading){ TW_CLOCK_BOOTTIME,
                                   (uint64_t)ts_ns - (uint64_t)boot_ns + in->survey.to_host_ns });
}

/* 0 is the idle thread of whichever CPU it is on, or an id that is not known. */
static void move_id(int64_t *id, size_t number)
{
    if (*id > 0 && *id <= INT32_MAX)
        *id += (int64_t)number * TW_MACHINE_IDS;
}

static int64_t moved_cpu(int64_t cpu, size_t number)
{
    return cpu >= 0 && cpu < TW_MACHINE_CPUS ? cpu + (int64_t)number * TW_MACHINE_CPUS : TW_NO_CPU;
}

static void move_slots(struct tw_event *event, size_t number)
{
    switch (event->kind) {
    case TW_EVENT_FORK:
        move_id(&event->fork.child_tid, number);
        move_id(&event->fork.parent_tid, number);
        move_id(&event->fork.child_pid, number);
        break;
    case TW_EVENT_SWITCH:
        move_id(&event->sched_switch.prev_tid, number);
        move_id(&event->sched_switch.next_tid, number);
        break;
    case TW_EVENT_WAKEUP:
    case TW_EVENT_MIGRATE:
    case TW_EVENT_EXIT:
    case TW_EVENT_FREE:
    case TW_EVENT_RENAME:
        move_id(&event->task.tid, number);
        event->task.target_cpu = moved_cpu(event->task.target_cpu, number);
        break;
    case TW_EVENT_BLOCKED_REASON:
        move_id(&event->blocked.tid, number);
        break;
    case TW_EVENT_THREAD_INFO:
        move_id(&event->info.parent_tid, number);
        break;
    case TW_EVENT_CPU_FREQUENCY:
        event->frequency.cpu = moved_cpu(event->frequency.cpu, number);
        break;
    case TW_EVENT_ASYNC_BEGIN:
    case TW_EVENT_ASYNC_END:
        if (event->variant & TW_ASYNC_GLOBAL)
            event->async.id ^= (int64_t)tw_hash_pair(number, 0, TW_HASH_STABLE);
        break;
    default:
        break;
    }
    if (tw_event_is(event, TW_CALL_KINDS) || tw_event_is(event, TW_TRACK_KINDS))
        move_id(&event->track.owner_pid, number);
}

/* Tracks of no process lie among the host's, so their names tell them apart. */
static void name_machine(struct tw_perfetto *in, struct tw_event *event)
{
    tw_name *name = event->kind == TW_EVENT_COUNTER       ? &event->counter.name
                    : event->kind == TW_EVENT_ASYNC_BEGIN ? &event->async.track
                                                          : NULL;

    if (!name || !*name || event->pid != TW_NO_ID || event->tid != TW_NO_ID)
        return;
    in->text.size = 0;
    tw_buffer_printf(&in->text, "%.*s (machine %" PRIu64 ")",
                     TW_STR_ARG(tw_batch_text(in->batch, *name)), in->machine);
    *name = tw_batch_intern(in->batch, tw_buffer_str(&in->text));
}

void tw_move_machine_events(struct tw_perfetto *in, struct tw_perfetto *host, size_t number,
                            size_t first)
{
    host->offset = in->offset;
    for (size_t i = first; i < in->batch->events.count; i++) {
        struct tw_event *event = &in->batch->events.items[i];

        if (!(event->flags & TW_EVENT_UNTIMED) && event->ts_ns != TW_TIME_LOST)
            event->ts_ns = host_time(in, host, event->ts_ns);
        if (!(event->flags & TW_EVENT_TEXT_TID))
            move_id(&event->tid, number);
        if (!(event->flags & TW_EVENT_TEXT_PID))
            move_id(&event->pid, number);
        event->cpu = (int16_t)moved_cpu(event->cpu, number);
        move_slots(event, number);
        name_machine(in, event);
    }
}
