#include "analyses/engine/upgrade.h"

#include <unistd.h>

#include "analyses/engine/folder.h"
#include "analyses/engine/import.h"

struct old_store {
    const struct tw_source *source;
    struct tw_store *store;
    struct tw_event_index index;
    struct tw_codec *codec;
    struct tw_batch block;
    struct tw_name_map names;
    size_t next_block;
    bool has_given_notes;
};

static void close_store(void *reader)
{
    struct old_store *old = reader;

    tw_name_map_free(&old->names);
    tw_batch_free(&old->block);
    tw_codec_destroy(old->codec);
    tw_event_index_free(&old->index);
    tw_store_close(old->store);
    free(old);
}

static const struct tw_reader_class *format_of(const void *reader)
{
    return tw_reader_named(
        tw_notes_get(&((const struct old_store *)reader)->index.notes, TW_PROPERTY_FORMAT));
}

static void *open_store(const struct tw_source *source, struct tw_error *err)
{
    struct old_store *old = tw_alloc(1, sizeof *old, err);

    if (!old)
        return NULL;
    old->source = source;
    old->store = tw_store_open(source->path, err);
    old->codec = old->store ? tw_codec_create(err) : NULL;
    if (old->codec && tw_event_index_load(&old->index, old->store, err) &&
        (format_of(old) || tw_fail(err, TW_ERR_CORRUPT, "'%s' names no format", source->path)))
        return old;
    close_store(old);
    return NULL;
}

static void give_notes(const struct tw_notes *old, struct tw_notes *notes)
{
    const char *base = tw_notes_get(old, "metadata.baseTimeNanoseconds");

    if (base)
        tw_notes_set(notes, TW_STR(TW_PROPERTY_TIME_BASE), tw_str_of(base));
    tw_notes_set(notes, TW_STR("read_by"), TW_STR("Tracewell 0.1.0"));
    tw_notes_merge(notes, old, 0);
}

/* All samples were of one measure, which was taken for time. Only perf's event names tell which. */
static void add_measure(struct tw_batch *batch, struct tw_event *event)
{
    struct tw_str name = tw_batch_text(batch, event->name);
    bool is_clock = event->sample.weight > 1 && (tw_str_starts(name, TW_STR("cpu-clock")) ||
                                                 tw_str_starts(name, TW_STR("task-clock")));
    const char *measure = "samples";

    if (is_clock)
        measure = name.data[0] == 'c' ? "cpu-clock" : "task-clock";
    event->variant = is_clock ? TW_UNIT_NS : TW_UNIT_COUNT;
    event->sample.measure = is_clock || event->flags & TW_EVENT_DERIVED
                                ? tw_batch_constant(batch, measure)
                                : event->name;
}

static bool read_block(struct old_store *old, const struct tw_event_block *block,
                       struct tw_buffer *bytes, struct tw_batch *batch, struct tw_error *err)
{
    if (!tw_store_read(old->store, block->id, bytes, err) ||
        !tw_codec_decode(old->codec, tw_buffer_str(bytes), &old->block, err)) {
        tw_notes_warn(&batch->notes, TW_WARN_INDEX_DAMAGED, 1, TW_TIME(block->times.start_ns));
        return err->code == TW_ERR_CORRUPT;
    }
    if (!tw_name_map_bind(&old->names, &old->block.names, &batch->names))
        return tw_fail_memory(err);
    tw_batch_copy(batch, &old->block, 0,
                  (struct tw_copy_limits){ INT64_MAX, old->block.events.count, SIZE_MAX },
                  &old->names);
    for (size_t i = 0; i < batch->events.count; i++) {
        if (batch->events.items[i].kind == TW_EVENT_SAMPLE)
            add_measure(batch, &batch->events.items[i]);
    }
    return true;
}

static enum tw_step read_store(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                               struct tw_error *err)
{
    struct old_store *old = reader;

    if (!old->has_given_notes) {
        old->has_given_notes = true;
        give_notes(&old->index.notes, &batch->notes);
        return TW_STEP_ITEM;
    }
    if (old->next_block == old->index.blocks.count)
        return TW_STEP_END;
    tw_source_report(old->source, old->next_block, old->index.blocks.count);
    return read_block(old, &old->index.blocks.items[old->next_block++], &chunk->bytes, batch, err)
               ? TW_STEP_ITEM
               : TW_STEP_FAILED;
}

static const struct tw_reader_class old_store_reader = {
    .open = open_store,
    .close = close_store,
    .contents = format_of,
    .read = read_store,
};

bool tw_upgrade_events(const struct tw_index_job *job, const struct tw_provenance *provenance,
                       struct tw_error *err)
{
    struct tw_path file;

    if (!tw_path_format(&file, err, "%s/" TW_OLD_EVENTS_FILE, job->folder) ||
        !tw_import(job, &(struct tw_import_source){ &old_store_reader, file.text, *provenance },
                   err))
        return false;
    if (tw_folder_file_is_whole(file.text, job->cancel))
        unlink(file.text);
    return true;
}
