#include "readers/perf_data/sample.h"

enum { REGS_ABI_32 = 1 };

static uint64_t optional(struct tw_pd_cursor *in, uint64_t is_present)
{
    return is_present ? tw_pd_u64(in) : 0;
}

/* Samples and trailers share these fields, but a sample has an address among them. */
static void read_origin(struct tw_pd_sample *sample, struct tw_pd_cursor *in, uint64_t type)
{
    sample->pid = type & TW_PD_HAS_TID ? (int32_t)tw_pd_u32(in) : -1;
    sample->tid = type & TW_PD_HAS_TID ? (int32_t)tw_pd_u32(in) : -1;
    sample->time = optional(in, type & TW_PD_HAS_TIME);
    sample->address = optional(in, type & TW_PD_HAS_ADDR);
    tw_pd_bytes(in, tw_pd_size_of(type, TW_PD_HAS_ID | TW_PD_HAS_STREAM_ID));
    sample->cpu = -1;
    if (type & TW_PD_HAS_CPU) {
        sample->cpu = (int32_t)tw_pd_u32(in);
        tw_pd_u32(in);
    }
}

bool tw_pd_sample_read_origin(struct tw_pd_sample *sample, const struct tw_pd_attr *attr,
                              const struct tw_pd_record *record, bool big_endian)
{
    const uint64_t in_trailer = TW_PD_HAS_TID | TW_PD_HAS_TIME | TW_PD_HAS_ID |
                                TW_PD_HAS_STREAM_ID | TW_PD_HAS_CPU | TW_PD_HAS_IDENTIFIER;
    struct tw_pd_cursor in = tw_pd_cursor_of(record->body, big_endian);
    uint64_t type = attr->sample_type;

    if (record->type == TW_PD_SAMPLE) {
        tw_pd_bytes(&in, tw_pd_size_of(type, TW_PD_HAS_IDENTIFIER | TW_PD_HAS_IP));
    } else {
        type &= attr->has_trailers ? in_trailer : 0;
        tw_pd_bytes(&in, record->body.size - tw_pd_size_of(type, in_trailer));
    }
    read_origin(sample, &in, type);
    return type & TW_PD_HAS_TIME && !in.in.failed;
}

/* A lone counter has its times between its value and its id, and a group has them first. */
static void read_counts(struct tw_pd_sample *sample, struct tw_pd_cursor *in, uint64_t format)
{
    size_t time_bytes = tw_pd_size_of(format, TW_PD_READ_TIMES);
    uint64_t count = 1;

    sample->count_bytes = 8 + tw_pd_size_of(format, TW_PD_READ_ID | TW_PD_READ_LOST);
    if (format & TW_PD_READ_GROUP) {
        count = tw_pd_u64(in);
        tw_pd_bytes(in, time_bytes);
    } else {
        sample->count_bytes += time_bytes;
    }
    sample->counts = tw_pd_array(in, count, sample->count_bytes);
}

static void read_branches(struct tw_pd_sample *sample, struct tw_pd_cursor *in, uint64_t type)
{
    uint64_t count = tw_pd_u64(in);

    optional(in, type & TW_PD_BRANCH_HW_INDEX);
    sample->branches = tw_pd_array(in, count, TW_PD_BRANCH_BYTES);
    if (type & TW_PD_BRANCH_COUNTERS)
        tw_pd_array(in, count, 8);
}

static void read_user_state(struct tw_pd_sample *sample, struct tw_pd_cursor *in, uint64_t type)
{
    uint64_t abi = optional(in, type & TW_PD_HAS_USER_REGS);

    sample->is_32_bit = abi == REGS_ABI_32;
    sample->user_regs =
        tw_pd_bytes(in, abi ? tw_pd_size_of(sample->attr->user_regs, UINT64_MAX) : 0);
    sample->user_stack = tw_pd_bytes(in, optional(in, type & TW_PD_HAS_USER_STACK));
    uint64_t filled = optional(in, sample->user_stack.size);

    sample->user_stack.size = TW_MIN(sample->user_stack.size, filled);
}

bool tw_pd_sample_read(struct tw_pd_sample *sample, const struct tw_pd_attr *attr,
                       const struct tw_pd_record *record, bool big_endian)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(record->body, big_endian);
    uint64_t type = attr->sample_type;

    sample->attr = attr;
    sample->big_endian = big_endian;
    sample->mode = record->misc & TW_PD_MODE_MASK;
    sample->counts = sample->branches = TW_STR("");
    optional(&in, type & TW_PD_HAS_IDENTIFIER);
    sample->ip = optional(&in, type & TW_PD_HAS_IP);
    read_origin(sample, &in, type);
    sample->period = type & TW_PD_HAS_PERIOD ? tw_pd_u64(&in) : attr->period;
    if (type & TW_PD_HAS_READ)
        read_counts(sample, &in, attr->read_format);
    sample->chain = tw_pd_array(&in, optional(&in, type & TW_PD_HAS_CALLCHAIN), 8);
    sample->raw = tw_pd_bytes(&in, type & TW_PD_HAS_RAW ? tw_pd_u32(&in) : 0);
    if (type & TW_PD_HAS_BRANCHES)
        read_branches(sample, &in, attr->branch_type);
    read_user_state(sample, &in, type);
    sample->weight = optional(&in, type & (TW_PD_HAS_WEIGHT | TW_PD_HAS_WEIGHT_STRUCT));
    if (type & TW_PD_HAS_WEIGHT_STRUCT)
        sample->weight &= UINT32_MAX;
    sample->data_source = optional(&in, type & TW_PD_HAS_DATA_SRC);
    return !in.in.failed;
}
