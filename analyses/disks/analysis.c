#include "analyses/disks/analysis.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyses/common/processes/thread_attrs.h"
#include "analyses/common/subscriber/subscriber.h"
#include "analyses/disks/recorder.h"
#include "readers/common/linux/block.h"

struct tw_label tw_device_label(int64_t device)
{
    struct tw_label label;

    snprintf(label.text, sizeof label.text, "%" PRId64 ",%" PRId64, device >> TW_MINOR_BITS,
             device & ((1 << TW_MINOR_BITS) - 1));
    return label;
}

static const struct tw_meter *meter_of(const struct tw_disks *disks, int64_t disk)
{
    static const struct tw_meter none;

    return (uint64_t)disk < disks->meters.list.count / TW_METERS_OF_DISK
               ? &disks->meters.list.items[disk * TW_METERS_OF_DISK]
               : &none;
}

struct tw_str tw_disk_name(const struct tw_disks *disks, int64_t disk)
{
    return tw_names_text(&disks->meters.names, meter_of(disks, disk)->group);
}

int64_t tw_disk_device(const struct tw_disks *disks, int64_t disk)
{
    return meter_of(disks, disk)->numbers[0];
}

const char *tw_disk_operation_name(int64_t operation)
{
    static const char *const names[TW_DISK_OPERATIONS] = { "read", "write", "flush", "discard",
                                                           "other" };

    return names[TW_MIN((uint64_t)operation, TW_DISK_OTHER)];
}

static void close_result(void *result)
{
    struct tw_disks *disks = result;

    tw_meters_free(&disks->meters);
    for (size_t i = 0; i < TW_REQUEST_LOGS; i++)
        tw_segment_log_free(&disks->logs[i]);
    tw_state_destroy(disks->state);
    free(disks->thread_attrs.items);
    free(disks);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_disks *disks = tw_alloc(1, sizeof *disks, err);

    if (!disks)
        return NULL;
    disks->processes = sources[0];
    disks->state = tw_state_open(store, err);
    bool ok = disks->state && tw_meters_open(&disks->meters, store, err) &&
              tw_thread_attrs_find(disks->state, disks->processes, &disks->thread_attrs, err);

    for (size_t i = 0; ok && i < TW_REQUEST_LOGS; i++)
        ok = tw_segment_log_open(&disks->logs[i], store, TW_REQUEST_PARTS[i], err);
    if (ok)
        return disks;
    close_result(disks);
    return NULL;
}

const struct tw_analysis_class tw_disks_analysis = {
    .id = "disks",
    .version = 2,
    .sources = { &tw_processes_analysis },
    .begin = tw_disk_recorder_begin,
    .consume = tw_subscriber_consume,
    .finish = tw_disk_recorder_finish,
    .discard = tw_disk_recorder_discard,
    .open = open_result,
    .close = close_result,
    .outputs = tw_disk_outputs,
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_block_requests_table, NULL },
    .causes = &tw_disk_causes,
    .findings = &tw_disk_finder,
};
