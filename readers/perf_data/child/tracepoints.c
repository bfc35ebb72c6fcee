#include "readers/perf_data/child/tracepoints.h"

#if TW_HAVE_TRACEEVENT

#include "base/os/child_main.h"
#include "readers/tracedat/child/records.h"

static struct tw_dat_records records;

struct format {
    struct tw_str text, subsystem; /* A NUL follows the latter. */
};

static struct tw_str take_terminated(struct tw_pd_cursor *in)
{
    struct tw_pd_cursor ahead = *in;
    struct tw_str text = tw_pd_text(tw_pd_rest(&ahead));

    tw_pd_bytes(in, text.size + 1);
    return in->in.failed ? TW_STR("") : text;
}

/* A format that the library rejects leaves its records unknown, and those are counted. */
static bool parse_format(void *context, struct tw_error *err)
{
    const struct format *format = context;

    (void)err;
    tep_parse_event(records.tep, format->text.data, format->text.size, format->subsystem.data);
    return true;
}

static void read_formats(struct tw_pd_cursor *in, struct tw_str subsystem)
{
    for (uint32_t left = tw_pd_u32(in); left && !in->in.failed; left--) {
        struct format format = { tw_pd_bytes(in, tw_pd_u64(in)), subsystem };
        struct tw_error crash;

        if (format.text.size && !tw_survive_crash(parse_format, &format, &crash))
            tw_decoder_fail(&in->in);
    }
}

/* The layout is that of the start of a trace.dat file of version 6. False if it is damaged. */
static bool read_tracing_data(struct tw_str bytes)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(bytes, false);
    struct tw_buffer strings = { 0 };

    if (!tw_str_equal(tw_pd_bytes(&in, TW_DAT_MAGIC.size), TW_DAT_MAGIC))
        return false;
    take_terminated(&in); /* The version. */
    in.big_endian = tw_pd_number(&in, 1);
    tep_set_file_bigendian(records.tep, in.big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_local_bigendian(records.tep, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(records.tep, tw_pd_number(&in, 1) == 4 ? 4 : 8);
    tw_pd_u32(&in);               /* The size of a page. */
    for (int i = 0; i < 2; i++) { /* "header_page" and "header_event" describe the ring buffer. */
        take_terminated(&in);
        tw_pd_bytes(&in, tw_pd_u64(&in));
    }
    read_formats(&in, TW_STR("ftrace"));
    for (uint32_t left = tw_pd_u32(&in); left && !in.in.failed; left--)
        read_formats(&in, take_terminated(&in));
    tw_pd_bytes(&in, tw_pd_u32(&in)); /* The kernel's symbols, which perf leaves empty. */
    tw_buffer_add_str(&strings, tw_pd_bytes(&in, tw_pd_u32(&in)));
    tw_buffer_add_byte(&strings, '\0');
    if (!strings.failed)
        tep_parse_printk_formats(records.tep, (const char *)strings.data);
    tw_buffer_free(&strings);
    return !in.in.failed;
}

static bool begin(const struct tw_pd_header *header, int64_t ts_ns, struct tw_error *err)
{
    records.tep = tep_alloc();
    records.big_endian = header->big_endian;
    records.kernel.version = header->kernel_version;
    if (!records.tep)
        return tw_fail_memory(err);
    if (!read_tracing_data(tw_buffer_str(&header->tracing_data)))
        tw_notes_warn_with(&records.sender->batch.notes, TW_WARN_DAMAGED_DATA, 1, TW_TIME(ts_ns),
                           "the formats of its tracepoints");
    tw_parent_keep_alive();
    return true;
}

static bool add(const struct tw_pd_header *header, struct tw_str raw, const struct tw_event *like,
                struct tw_str stack, struct tw_error *err)
{
    struct tw_batch *batch = &records.sender->batch;
    struct tep_record record = { .ts = (uint64_t)like->ts_ns,
                                 .size = (int)raw.size,
                                 .data = (void *)raw.data,
                                 .cpu = like->cpu };
    struct tw_field extra[] = { { TW_STR_INIT("subsystem"), TW_FIELD_TEXT },
                                { TW_STR_INIT("stack"), TW_FIELD_TEXT, .text = stack } };
    size_t first = batch->events.count;

    if (!records.tep && !begin(header, like->ts_ns, err))
        return false;
    extra[0].text = tw_dat_subsystem(&records, &record);
    if (!tw_dat_records_add(&records, &record, extra, stack.size ? 2 : 1, err))
        return false;
    /* In a container, the tracepoint has the host's tid and the sample has the container's. */
    for (size_t i = first; i < batch->events.count; i++) {
        struct tw_event *event = &batch->events.items[i];

        if (event->tid == like->tid) {
            event->pid = like->pid;
            event->comm = like->comm ? like->comm : event->comm;
        }
    }
    return true;
}

tw_pd_tracepoint_adder *tw_pd_tracepoints_begin(struct tw_sender *sender)
{
    records.sender = sender;
    return add;
}

#else

tw_pd_tracepoint_adder *tw_pd_tracepoints_begin(struct tw_sender *sender)
{
    (void)sender;
    return NULL;
}

#endif
