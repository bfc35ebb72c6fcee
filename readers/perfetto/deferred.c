#include "readers/perfetto/deferred.h"

/* The limits on what a packet may make do not see deferred bodies. Real bundles are far smaller. */
#define LARGEST_BUNDLE_BYTES TW_MIB(1)

/* A chunk is a list of these, each followed by its bundle. */
struct header {
    size_t size, first_event, end_event;
    uint64_t offset;
    struct tw_kernel kernel;
    bool is_malformed; /* That has been counted. */
    /* What markers need. The maps are borrowed from the reader, which no longer changes them. */
    bool is_android, has_config, asks_for_tracks;
    struct tw_containers containers;
    struct tw_map apart;
};

bool tw_begin_deferring(struct tw_perfetto *in, struct tw_str bundle)
{
    if (!in->deferred || bundle.size > LARGEST_BUNDLE_BYTES)
        return false;
    const struct header header = { bundle.size, in->batch->events.count };

    in->deferring = in->deferred->size + 1;
    tw_buffer_add(in->deferred, &header, sizeof header);
    tw_buffer_add_str(in->deferred, bundle);
    return true;
}

void tw_end_deferring(struct tw_perfetto *in)
{
    const size_t at = in->deferring - 1;
    struct header header;

    in->deferring = 0;
    if (in->deferred->failed)
        return;
    memcpy(&header, in->deferred->data + at, sizeof header);
    header = (struct header){ header.size,    header.first_event, in->batch->events.count,
                              in->offset,     in->kernel,         in->malformed,
                              in->is_android, in->has_config,     in->asks_for_tracks };
    if (in->tracks.has_apart) {
        header.containers = in->containers;
        header.apart = in->tracks.apart;
    }
    memcpy(in->deferred->data + at, &header, sizeof header);
}

static void read_bundle(struct tw_perfetto *in, const struct header *header, const char *bundle)
{
    struct tw_batch *batch = in->batch;

    in->offset = header->offset;
    in->kernel = header->kernel;
    in->is_android = header->is_android;
    in->has_config = header->has_config;
    in->asks_for_tracks = header->asks_for_tracks;
    in->containers = header->containers;
    in->tracks.apart = header->apart;
    in->malformed = false;
    for (size_t i = header->first_event; i < header->end_event; i++) {
        struct tw_event *event = &batch->events.items[i];

        if (event->kind != TW_EVENT_DEFERRED)
            continue;
        const uint32_t number = (uint32_t)event->slot.number[0];
        const struct tw_str body = { bundle + event->slot.number[1],
                                     (size_t)event->slot.number[2] };

        memset(&event->slot, 0, sizeof event->slot);
        event->kind = TW_EVENT_OTHER;
        event->fields_at = (uint32_t)batch->fields.size;
        batch->events.count = i + 1; /* Fields go to the last event. */
        tw_read_ftrace_body(in, event, number, body);
        TW_ASSERT(batch->events.count == i + 1);
    }
    if (in->malformed && !header->is_malformed)
        tw_perfetto_warn(in, TW_WARN_MALFORMED_PACKET);
}

bool tw_read_deferred(struct tw_str chunk, struct tw_batch *batch, struct tw_error *err)
{
    if (!chunk.size)
        return true;
    const size_t count = batch->events.count;
    struct tw_layouts layouts = { 0 };
    struct tw_perfetto in = { .survey.is_done = true,
                              .tracks.has_apart = true,
                              .batch = batch,
                              .batch_number = 1,
                              .layouts = &layouts };

    for (struct header header; chunk.size;
         chunk = tw_str_skip(chunk, sizeof header + header.size)) {
        memcpy(&header, chunk.data, sizeof header);
        read_bundle(&in, &header, chunk.data + sizeof header);
    }
    batch->events.count = count;
    bool ok = tw_perfetto_check(&in, err);

    tw_schemas_free(&in.schemas);
    tw_buffer_free(&in.key);
    tw_buffer_free(&in.text);
    tw_buffer_free(&in.json.out);
    return ok;
}
