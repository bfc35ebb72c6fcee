/* Pairs each request's issue with its completion, by disk and sector. */
#include "analyses/disks/recorder.h"

#include "analyses/common/subscriber/subscriber.h"
#include "analyses/disks/analysis.h"
#include "analyses/disks/wakeups.h"
#include "base/map.h"
#include "readers/common/linux/block.h"

enum { MOST_REQUESTS = 1 << 16, MOST_NAMED_DISKS = 1 << 16, LONGEST_NAME = 32 };
enum { ISSUE, COMPLETE, INSERT, REQUEUE, START, DONE, DISK_NAME, LOSS, WAKEUP, TOPICS };
enum { NAMED_DEVICE, NAME };

#define BLOCK_TOPIC(name)                                                                          \
    {                                                                                              \
        .names = TW_TRACEPOINT("block", name), .kinds = TW_KIND(TW_EVENT_OTHER),                   \
        .fields = TW_BLOCK_FIELDS                                                                  \
    }

static const struct tw_topic topics[TOPICS] = {
    [ISSUE] = BLOCK_TOPIC("block_rq_issue"),
    [COMPLETE] = BLOCK_TOPIC("block_rq_complete"),
    [INSERT] = BLOCK_TOPIC("block_rq_insert"),
    [REQUEUE] = BLOCK_TOPIC("block_rq_requeue"),
    [START] = BLOCK_TOPIC("block_io_start"),
    [DONE] = BLOCK_TOPIC("block_io_done"),
    [DISK_NAME] = { .names = "lttng_statedump_block_device",
                    .kinds = TW_KIND(TW_EVENT_OTHER),
                    .fields = { [NAMED_DEVICE] = "dev", [NAME] = "diskname" } },
    [LOSS] = TW_LOSS_TOPIC,
    [WAKEUP] = { .kinds = TW_DISK_WAKEUP_KINDS },
};

/* A request without data has the sector 0 or -1, and not always the same at both ends. */
#define NO_DATA UINT64_MAX

struct request {
    int64_t start_ns;
    uint64_t sector, next_sector; /* It is found by the first that has not completed. */
    uint32_t disk, sectors;
    tw_thread_number requester;
    uint8_t operation;
    bool is_issued; /* If not, only block_io_start has shown it. */
};

/* block_io_start and block_io_done stand in for the events that a disk has not shown. */
struct disk {
    bool has_issues, has_completions;
};

struct recorder {
    struct tw_subscriber subscriber;
    struct tw_meters_builder meters;
    struct tw_segment_log_builder logs[TW_REQUEST_LOGS];
    struct tw_disk_wakeups wakeups;
    TW_ARRAY(struct disk) disks;
    struct tw_map disk_numbers, disk_names; /* By device. The numbers are plus one. */
    TW_ARRAY(struct request) in_flight;
    struct tw_map places;     /* By disk and sector: the place in `in_flight`, plus one. */
    struct tw_map requesters; /* By disk and sector, of those that wait to be issued. */
};

static enum tw_disk_operation operation_of(const struct tw_block_event *block)
{
    switch (block->operation) {
    case 'R':
        return block->sectors ? TW_DISK_READ : TW_DISK_OTHER;
    case 'W':
        return block->sectors ? TW_DISK_WRITE : TW_DISK_FLUSH;
    case 'F':
        return TW_DISK_FLUSH;
    default:
        return block->operation == 'D' ? TW_DISK_DISCARD : TW_DISK_OTHER;
    }
}

static bool add_segment(struct recorder *recorder, enum tw_request_log which,
                        const struct request *request, int64_t end_ns, int32_t error,
                        struct tw_error *err)
{
    struct tw_segment_log_builder *log = &recorder->logs[which];
    const struct tw_segment_key key = { .numbers = { [TW_REQUEST_DISK] = request->disk,
                                                     [TW_REQUEST_OPERATION] = request->operation,
                                                     [TW_REQUEST_ERROR] = error } };

    return tw_segment_log_add(
        log, &recorder->subscriber.build,
        &(struct tw_segment){ request->start_ns, end_ns, tw_segment_log_key(log, &key),
                              request->requester,
                              tw_request_pack(request->sector, request->sectors) },
        err);
}

static bool add_unended(struct recorder *recorder, const struct request *request,
                        struct tw_error *err)
{
    return (!request->is_issued && recorder->disks.items[request->disk].has_issues) ||
           add_segment(recorder, TW_REQUESTS_UNENDED, request, request->start_ns, 0, err);
}

static bool list_at(struct recorder *recorder, size_t place, struct tw_error *err)
{
    const struct request *request = &recorder->in_flight.items[place];

    return tw_map_put(&recorder->places, request->disk, request->next_sector,
                      (uint32_t)place + 1) ||
           tw_fail_memory(err);
}

/* Removes the request in flight at this sector. If there is none, its `start_ns` is INT64_MIN. */
static bool take_request(struct recorder *recorder, uint32_t disk, uint64_t sector,
                         struct request *request, struct tw_error *err)
{
    const uint32_t place = tw_map_get(&recorder->places, disk, sector);

    *request = place ? recorder->in_flight.items[place - 1] : (struct request){ INT64_MIN };
    if (!place)
        return true;
    tw_map_remove(&recorder->places, disk, sector);
    recorder->in_flight.items[place - 1] = *tw_array_last(&recorder->in_flight);
    return place > --recorder->in_flight.count || list_at(recorder, place - 1, err);
}

static bool is_found(const struct request *request)
{
    return request->start_ns != INT64_MIN;
}

static int latest_first(const void *left, const void *right)
{
    const struct request *a = left;
    const struct request *b = right;

    return a->start_ns != b->start_ns ? TW_COMPARE(b->start_ns, a->start_ns)
                                      : TW_COMPARE(b->sector, a->sector);
}

/* Gives up on all but the latest so many. */
static bool keep_latest(struct recorder *recorder, size_t kept, struct tw_error *err)
{
    bool ok = true;

    tw_array_sort(&recorder->in_flight, latest_first);
    tw_map_clear(&recorder->places);
    while (ok && recorder->in_flight.count > kept)
        ok = add_unended(recorder, &recorder->in_flight.items[--recorder->in_flight.count], err);
    for (size_t i = 0; ok && i < recorder->in_flight.count; i++)
        ok = list_at(recorder, i, err);
    return ok;
}

/* A request that a driver could not take is issued again, and is timed from then on. */
static bool put_request(struct recorder *recorder, struct request request, struct tw_error *err)
{
    struct request earlier;

    if (!take_request(recorder, request.disk, request.next_sector, &earlier, err))
        return false;
    const bool is_repeat = request.sectors && earlier.sectors == request.sectors &&
                           earlier.operation == request.operation &&
                           recorder->disks.items[request.disk].has_completions;

    if (is_found(&earlier) && is_repeat)
        request.requester = earlier.requester;
    else if (is_found(&earlier) && !add_unended(recorder, &earlier, err))
        return false;
    return (recorder->in_flight.count < MOST_REQUESTS ||
            keep_latest(recorder, MOST_REQUESTS / 2, err)) &&
           (tw_array_push(&recorder->in_flight, request) || tw_fail_memory(err)) &&
           list_at(recorder, recorder->in_flight.count - 1, err);
}

/* The first to queue it asked for it. One that is merged into another is never issued, and stays
 * until the table is full. */
static bool note_requester(struct recorder *recorder, const struct request *request,
                           struct tw_error *err)
{
    if (recorder->requesters.count == MOST_REQUESTS)
        tw_map_clear(&recorder->requesters);
    return tw_map_get(&recorder->requesters, request->disk, request->next_sector) ||
           tw_map_put(&recorder->requesters, request->disk, request->next_sector,
                      request->requester) ||
           tw_fail_memory(err);
}

static bool on_issue(struct recorder *recorder, struct request request, struct tw_error *err)
{
    const tw_thread_number first =
        tw_map_get(&recorder->requesters, request.disk, request.next_sector);

    tw_map_remove(&recorder->requesters, request.disk, request.next_sector);
    request.requester = first ? first : request.requester;
    request.is_issued = recorder->disks.items[request.disk].has_issues = true;
    return put_request(recorder, request, err);
}

/* `shown` is what the event says: the part that has completed, or without a size all of it. */
static bool on_completion(struct recorder *recorder, const struct tw_match *match,
                          const struct request *shown, int32_t error, struct tw_error *err)
{
    const int64_t ts_ns = match->event->ts_ns;
    struct request request;

    if (!take_request(recorder, shown->disk, shown->next_sector, &request, err) ||
        (!is_found(&request) && match->topic == DONE &&
         !take_request(recorder, shown->disk, shown->sector, &request, err)))
        return false;
    tw_disk_wakeups_complete(&recorder->wakeups, match->event, shown->disk, request.requester);
    if (is_found(&request) && shown->sectors && !error &&
        request.next_sector - request.sector + shown->sectors < request.sectors) {
        request.next_sector += shown->sectors;
        return put_request(recorder, request, err);
    }
    const struct request *whole = is_found(&request) ? &request : shown;

    if (whole->operation < TW_METERS_OF_DISK && !error)
        tw_meters_count(&recorder->meters, whole->disk * TW_METERS_OF_DISK + whole->operation,
                        ts_ns, (int64_t)whole->sectors * TW_SECTOR_BYTES, 0);
    return !is_found(&request) ||
           add_segment(recorder, TW_REQUESTS_COMPLETED, &request, ts_ns, error, err);
}

static bool on_request(struct recorder *recorder, const struct tw_match *match,
                       const struct request *shown, int32_t error, struct tw_error *err)
{
    struct disk *disk = &recorder->disks.items[shown->disk];
    struct request requeued;

    switch (match->topic) {
    case ISSUE:
        return on_issue(recorder, *shown, err);
    case START: /* It is new, so one that was queued at its sector has been merged. */
        tw_map_remove(&recorder->requesters, shown->disk, shown->next_sector);
        return note_requester(recorder, shown, err) &&
               (disk->has_issues || put_request(recorder, *shown, err));
    case INSERT:
        return note_requester(recorder, shown, err);
    case REQUEUE:
        return take_request(recorder, shown->disk, shown->next_sector, &requeued, err) &&
               (!is_found(&requeued) || note_requester(recorder, &requeued, err));
    default:
        disk->has_completions |= match->topic == COMPLETE;
        return (match->topic == DONE && disk->has_completions) ||
               on_completion(recorder, match, shown, error, err);
    }
}

static bool add_disk(struct recorder *recorder, uint32_t device, struct tw_error *err)
{
    struct tw_names *names = &recorder->meters.built.names;

    for (int operation = 0; operation < TW_METERS_OF_DISK; operation++) {
        const tw_name name = tw_names_intern(names, tw_str_of(tw_disk_operation_name(operation)));

        if (!tw_meters_add(&recorder->meters, &recorder->subscriber.build,
                           (struct tw_meter){ .name = name, .numbers = { device } }, err))
            return false;
    }
    return (tw_array_extend(&recorder->disks, recorder->disks.count + 1) &&
            tw_map_put(&recorder->disk_numbers, device, 0, (uint32_t)recorder->disks.count)) ||
           tw_fail_memory(err);
}

/* An interrupt that issues a request does so for another thread than the one that it interrupts. */
static tw_thread_number requester_of(const struct recorder *recorder, const struct tw_match *match)
{
    const tw_thread_number thread = tw_subscriber_thread(&recorder->subscriber, match);

    return match->event->flags & (TW_EVENT_IN_HARDIRQ | TW_EVENT_IN_SOFTIRQ) || !thread ||
                   tw_thread_at(recorder->subscriber.build.processes, thread)->idle_cpu != TW_NO_CPU
               ? 0
               : thread;
}

static bool on_block_event(struct recorder *recorder, const struct tw_match *match,
                           struct tw_error *err)
{
    const struct tw_build *build = &recorder->subscriber.build;
    const int64_t ts_ns = match->event->ts_ns;
    struct tw_block_event block;

    if (!tw_block_event_read(match, &block) || block.sectors >> TW_REQUEST_SIZE_BITS) {
        tw_notes_warn(build->notes, TW_WARN_MALFORMED_EVENT, 1, TW_TIME(ts_ns));
        return true;
    }
    if (!block.device) /* A command to a drive, such as a poll for media. */
        return true;
    if (!tw_map_get(&recorder->disk_numbers, block.device, 0)) {
        if (!tw_meters_have_room(&recorder->meters, build, TW_METERS_OF_DISK, ts_ns))
            return true;
        if (!add_disk(recorder, block.device, err))
            return false;
    }
    /* A 32-bit kernel's sectors may have 32 bits. */
    const bool has_no_data = !block.sectors && (!block.sector || block.sector == UINT64_MAX ||
                                                block.sector == UINT32_MAX);
    const struct request shown = { ts_ns,
                                   block.sector,
                                   has_no_data ? NO_DATA : block.sector,
                                   tw_map_get(&recorder->disk_numbers, block.device, 0) - 1,
                                   block.sectors,
                                   requester_of(recorder, match),
                                   (uint8_t)operation_of(&block) };

    return on_request(recorder, match, &shown, block.error, err);
}

static bool on_disk_name(struct recorder *recorder, const struct tw_match *match,
                         struct tw_error *err)
{
    int64_t device;
    struct tw_str name;

    if (!tw_match_integer(match, NAMED_DEVICE, &device) || !tw_match_text(match, NAME, &name) ||
        tw_names_limit(&recorder->meters.built.names) > MOST_NAMED_DISKS)
        return true;
    name.size = TW_MIN(name.size, LONGEST_NAME);
    return tw_map_put(&recorder->disk_names, (uint64_t)device, 0,
                      tw_names_intern(&recorder->meters.built.names, name)) ||
           tw_fail_memory(err);
}

static bool take(void *builder, const struct tw_match *match, struct tw_error *err)
{
    struct recorder *recorder = builder;

    switch (match->topic) {
    case WAKEUP:
        tw_disk_wakeups_follow(&recorder->wakeups, match->event,
                               tw_subscriber_actors(&recorder->subscriber, match));
        return true;
    case LOSS: /* The next issue or completion at a request's sector may be that of a later one. */
        if (!tw_is_kernel_loss(match->event))
            return true;
        tw_map_clear(&recorder->requesters);
        return keep_latest(recorder, 0, err);
    case DISK_NAME:
        return on_disk_name(recorder, match, err);
    default:
        return on_block_event(recorder, match, err);
    }
}

void *tw_disk_recorder_begin(const struct tw_build *build, struct tw_error *err)
{
    static const struct tw_subscriber_class class = { sizeof(struct recorder), topics, TOPICS,
                                                      TOPICS - LOSS, take };
    struct recorder *recorder = tw_subscriber_create(&class, build, err);

    if (!recorder)
        return NULL;
    recorder->wakeups.state = tw_state_builder_create(build->store, build->budget, err);
    if (recorder->wakeups.state)
        return recorder;
    tw_subscriber_destroy(recorder);
    return NULL;
}

bool tw_disk_recorder_finish(void *builder, struct tw_range span, struct tw_error *err)
{
    struct recorder *recorder = builder;
    const struct tw_build *build = &recorder->subscriber.build;
    struct tw_meters *meters = &recorder->meters.built;
    bool ok = keep_latest(recorder, 0, err);

    for (size_t i = 0; i < meters->list.count; i++) {
        struct tw_meter *meter = &meters->list.items[i];

        meter->group = tw_map_get(&recorder->disk_names, (uint64_t)meter->numbers[0], 0);
        if (!meter->group)
            meter->group =
                tw_names_intern(&meters->names, tw_str_of(tw_device_label(meter->numbers[0]).text));
    }
    for (size_t i = 0; ok && i < TW_REQUEST_LOGS; i++)
        ok = tw_segment_log_finish(&recorder->logs[i], build, TW_REQUEST_PARTS[i], err);
    return ok && tw_meters_finish(&recorder->meters, build, err) &&
           tw_state_close(recorder->wakeups.state, span, err);
}

void tw_disk_recorder_discard(void *builder)
{
    struct recorder *recorder = builder;

    tw_meters_builder_free(&recorder->meters);
    for (size_t i = 0; i < TW_REQUEST_LOGS; i++)
        tw_segment_log_builder_free(&recorder->logs[i]);
    tw_disk_wakeups_free(&recorder->wakeups);
    free(recorder->disks.items);
    free(recorder->in_flight.items);
    tw_map_free(&recorder->disk_numbers);
    tw_map_free(&recorder->disk_names);
    tw_map_free(&recorder->places);
    tw_map_free(&recorder->requesters);
    tw_subscriber_destroy(recorder);
}
