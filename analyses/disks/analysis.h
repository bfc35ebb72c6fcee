/* The requests that the block layer issued to each disk. The result is a struct tw_disks.
 *
 * Disk N has the meters 2N, of bytes read, and 2N + 1, of bytes written. Their group is its name,
 * and their first number its device. A request's segment runs from its issue to its completion; its
 * owner is the thread that asked for it, and its value has its sector and size.
 *
 * The state system has an attribute under Threads for each thread that a completion woke.
 * Each such wakeup sets it to the disk, with an enum tw_disk_evidence as the first detail. */
#pragma once

#include "analyses/common/meters/meters.h"
#include "analyses/common/processes/model.h"
#include "analyses/common/segments/log.h"
#include "storage/state/state.h"

/* Stored in indexes. The first two are also the places of a disk's meters. */
enum tw_disk_operation {
    TW_DISK_READ,
    TW_DISK_WRITE,
    TW_DISK_FLUSH,
    TW_DISK_DISCARD,
    TW_DISK_OTHER,
    TW_DISK_OPERATIONS
};

enum { TW_METERS_OF_DISK = 2, TW_SECTOR_BYTES = 512 };

/* The numbers of a request's key. */
enum { TW_REQUEST_DISK, TW_REQUEST_OPERATION, TW_REQUEST_ERROR };

/* Requests that never completed have no length. */
enum tw_request_log { TW_REQUESTS_COMPLETED, TW_REQUESTS_UNENDED, TW_REQUEST_LOGS };

#define TW_REQUEST_PARTS ((const char *const[]){ "completed", "unended" })

/* Bits: what ties a wakeup to a completion just before it. Stored in indexes. */
enum tw_disk_evidence { TW_ON_SAME_CPU = 1 << 0, TW_OWN_REQUEST = 1 << 1 };

struct tw_disks {
    struct tw_meters meters;
    const struct tw_processes *processes;
    struct tw_segment_log logs[TW_REQUEST_LOGS];
    struct tw_state *state;
    tw_attrs thread_attrs;
};

extern const struct tw_analysis_class tw_disks_analysis;
extern const struct tw_output_class *const tw_disk_outputs[]; /* Ends with NULL. */
extern const struct tw_sql_table tw_sql_block_requests_table;
extern const struct tw_cause_source tw_disk_causes;
extern const struct tw_finder tw_disk_finder;

/* A request has under 2^32 bytes. That leaves room for the sectors of a pebibyte. */
enum { TW_REQUEST_SIZE_BITS = 23 };

#define TW_NO_SECTOR (UINT64_MAX >> TW_REQUEST_SIZE_BITS)

static inline int64_t tw_request_pack(uint64_t sector, uint32_t sectors)
{
    return (int64_t)(TW_MIN(sector, TW_NO_SECTOR) << TW_REQUEST_SIZE_BITS | sectors);
}

static inline uint64_t tw_request_sector(const struct tw_segment *request)
{
    return (uint64_t)request->value >> TW_REQUEST_SIZE_BITS;
}

static inline int64_t tw_request_bytes(const struct tw_segment *request)
{
    return (request->value & ((1 << TW_REQUEST_SIZE_BITS) - 1)) * TW_SECTOR_BYTES;
}

static inline bool tw_request_has_sector(const struct tw_segment *request)
{
    return tw_request_bytes(request) && tw_request_sector(request) != TW_NO_SECTOR;
}

/* "8,0". */
struct tw_label tw_device_label(int64_t device);

/* These take any number. A disk's name is "sda" where the trace tells, and otherwise "8,0". */
struct tw_str tw_disk_name(const struct tw_disks *disks, int64_t disk);
int64_t tw_disk_device(const struct tw_disks *disks, int64_t disk);
const char *tw_disk_operation_name(int64_t operation); /* "read". */
