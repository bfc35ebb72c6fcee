/* tracewell-tracedat: reads the file that readers/tracedat/prepare.h makes. Each CPU of each
 * buffer is a stream. */
#include <stdio.h>

#include "base/os/child_main.h"
#include "readers/tracedat/child/library.h"
#include "readers/tracedat/child/records.h"

enum { RECORDS_SURVEYED = 1000 };

struct stream {
    struct tracecmd_input *buffer;
    const struct tw_dat_extent *extent;
    struct tw_str instance; /* Empty for the top buffer. */
    struct tep_record *record;
};

static struct tw_dat_layout layout;
static struct tw_buffer cut_offsets; /* See tw_dat_prepare(). */
static struct tw_sender sender;
static struct tw_dat_records records = { &sender };
static TW_ARRAY(struct stream) streams;

static const char *name_of(void *context, size_t number)
{
    static char name[128];
    const struct stream *stream = &streams.items[number];

    (void)context;
    snprintf(name, sizeof name, "CPU %d%s%.*s", stream->extent->cpu,
             stream->instance.size ? " of the instance " : "", TW_STR_ARG(stream->instance));
    return name;
}

static bool is_cut(const struct tw_dat_extent *extent)
{
    for (size_t at = 0; at + sizeof extent->offset <= cut_offsets.size;
         at += sizeof extent->offset) {
        if (!memcmp(cut_offsets.data + at, &extent->offset, sizeof extent->offset))
            return true;
    }
    return false;
}

static enum tw_step advance(void *context, size_t number, int64_t *ts_ns, struct tw_error *err)
{
    struct stream *stream = &streams.items[number];
    bool from_start = !stream->record;

    (void)context;
    tracecmd_free_record(stream->record);
    enum tw_step step =
        tw_dat_library_read(stream->buffer, stream->extent->cpu, from_start, &stream->record, err);

    /* What the CPU did from here on is not known. */
    if (step == TW_STEP_FAILED || (step == TW_STEP_END && is_cut(stream->extent)))
        tw_batch_add_untimed(&sender.batch, TW_EVENT_LOST)->cpu = (int16_t)stream->extent->cpu;
    if (step != TW_STEP_ITEM)
        return step;
    const struct tep_record *record = stream->record;
    uint32_t page_bytes = stream->extent->page_bytes;

    *ts_ns = (int64_t)record->ts;
    if (record->size < 0 || (uint32_t)record->size > page_bytes - record->offset % page_bytes ||
        !tw_time_is_valid(*ts_ns)) {
        tw_error_set(err, TW_ERR_UNREADABLE, "a record has an impossible size or time");
        return TW_STEP_FAILED;
    }
    sender.done += (uint64_t)record->record_size;
    return TW_STEP_ITEM;
}

static bool add(void *context, size_t number, int64_t ts_ns, struct tw_error *err)
{
    const struct stream *stream = &streams.items[number];
    const struct tw_field instance = { TW_STR_INIT("instance"), TW_FIELD_TEXT,
                                       .text = stream->instance };

    (void)context;
    if (TW_UNLIKELY(stream->record->missed_events))
        tw_add_lost_events(&sender.batch, stream->extent->cpu, stream->record->missed_events,
                           TW_TIME(ts_ns));
    return tw_dat_records_add(&records, stream->record, &instance, stream->instance.size > 0, err);
}

static struct stream open_buffer(struct tracecmd_input *top, const struct tw_dat_extent *extent)
{
    const char *name =
        extent->instance < 0 ? "" : tracecmd_buffer_instance_name(top, extent->instance);
    struct tw_error cause;
    struct stream stream = { tw_dat_library_buffer(top, extent->instance, &cause), extent,
                             tw_str_of(name ? name : "?") };

    if (!stream.buffer)
        tw_notes_warn_with(&sender.batch.notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(extent->offset),
                           "the %s%.*s is damaged, and was left out: %s",
                           stream.instance.size ? "instance " : "top buffer",
                           TW_STR_ARG(stream.instance), cause.message);
    return stream;
}

static bool open_streams(struct tracecmd_input *top, struct tw_error *err)
{
    struct stream stream = { 0 };

    for (size_t i = 0; i < layout.extents.count; i++) {
        const struct tw_dat_extent *extent = &layout.extents.items[i];

        if (!stream.extent || stream.extent->instance != extent->instance)
            stream = open_buffer(top, extent);
        stream.extent = extent;
        sender.total += extent->plain_size;
        if (stream.buffer && !tw_array_push(&streams, stream))
            return tw_fail_memory(err);
    }
    return true;
}

/* Finds whether function_graph was on. The file does not say, but its records would be among the
 * first of any CPU. */
static bool survey(void *context, struct tw_error *err)
{
    const struct stream *stream = context;
    struct tep_record *record;

    for (int i = 0;
         i < RECORDS_SURVEYED && !records.has_function_graph &&
         tw_dat_library_read(stream->buffer, stream->extent->cpu, !i, &record, err) == TW_STEP_ITEM;
         i++) {
        records.has_function_graph = tw_dat_is_function_graph(&records, record);
        tracecmd_free_record(record);
    }
    return true;
}

static bool read_file(struct tw_error *err)
{
    if (!tw_parent_receive(&cut_offsets, err) ||
        !tw_dat_layout_read(TW_CHILD_FIRST_FILE, &layout, err))
        return false;
    struct tracecmd_input *top = tw_dat_library_open(TW_CHILD_FIRST_FILE, &layout, err);

    if (!top || !open_streams(top, err))
        return false;
    tw_dat_records_begin(&records, tracecmd_get_tep(top), &layout);
    for (size_t i = 0; i < streams.count; i++) {
        struct tw_error met_again;

        if (tw_survive_crash(survey, &streams.items[i], &met_again))
            tw_parent_keep_alive();
    }
    return tw_sender_merge(&sender,
                           &(struct tw_streams){ NULL, streams.count, advance, add, name_of }, err);
}

int main(int argc, char **argv)
{
    tw_child_main(argc, argv, read_file);
}
