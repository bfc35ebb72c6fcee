#include "analyses/gpu/result.h"

static const char part[] = "gpu";

void tw_gpu_free(struct tw_gpu *gpu)
{
    free(gpu->devices.items);
    free(gpu->streams.items);
    tw_activities_free(&gpu->activities);
    tw_collectives_free(&gpu->collectives);
    tw_wait_rows_free(&gpu->waits);
    tw_link_store_free(&gpu->links.store);
    tw_state_destroy(gpu->state);
}

static int by_id(const void *left, const void *right)
{
    return TW_COMPARE(((const struct tw_device *)left)->id, ((const struct tw_device *)right)->id);
}

static void encode_devices(struct tw_gpu *gpu, struct tw_buffer *out)
{
    tw_array_sort(&gpu->devices, by_id);
    tw_buffer_add_varint(out, gpu->devices.count);
    for (size_t i = 0; i < gpu->devices.count; i++) {
        const struct tw_device *device = &gpu->devices.items[i];

        tw_buffer_add_signed(out, device->id);
        tw_buffer_add_varint(out, device->row);
        tw_buffer_add_signed(out, device->span.start_ns);
        tw_buffer_add_signed(out, device->span.end_ns);
        for (size_t phase = 0; phase < TW_PHASES; phase++)
            tw_buffer_add_signed(out, device->phase_ns[phase]);
        tw_buffer_add_signed(out, device->communication_ns);
    }
    tw_buffer_add_varint(out, gpu->streams.count);
    for (size_t i = 0; i < gpu->streams.count; i++) {
        tw_buffer_add_signed(out, gpu->streams.items[i].device);
        tw_buffer_add_signed(out, gpu->streams.items[i].stream);
    }
}

bool tw_gpu_save(struct tw_gpu *gpu, struct tw_store *store, struct tw_error *err)
{
    struct tw_buffer out = { 0 };
    bool ok = true;

    if (tw_gpu_applies(gpu)) {
        ok = tw_activities_finish(&gpu->activities, &out, err);
        encode_devices(gpu, &out);
        tw_collectives_encode(&gpu->collectives, &out);
        tw_wait_rows_encode(&gpu->waits, &out);
    }
    ok = ok && tw_store_put(store, part, &out, err);
    tw_buffer_free(&out);
    return ok;
}

static bool decode_devices(struct tw_gpu *gpu, struct tw_decoder *in)
{
    size_t count = tw_decode_count(in);

    if (!tw_array_extend(&gpu->devices, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct tw_device *device = &gpu->devices.items[i];

        device->id = tw_decode_signed(in);
        device->row = tw_decode_below(in, tw_state_attr_count(gpu->state));
        device->span.start_ns = tw_time_clamp(tw_decode_signed(in));
        device->span.end_ns = tw_time_clamp(tw_decode_signed(in));
        for (size_t phase = 0; phase < TW_PHASES; phase++)
            device->phase_ns[phase] = tw_decode_signed(in);
        device->communication_ns = tw_decode_signed(in);
    }
    count = tw_decode_count(in);
    if (!tw_array_extend(&gpu->streams, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        gpu->streams.items[i].device = tw_decode_signed(in);
        gpu->streams.items[i].stream = tw_decode_signed(in);
    }
    return true;
}

static bool load(struct tw_gpu *gpu, struct tw_store *store, struct tw_decoder in,
                 struct tw_error *err)
{
    gpu->state = tw_state_open(store, err);
    if (!gpu->state || !tw_link_store_open(&gpu->links.store, store, err))
        return false;
    gpu->collectives.names = gpu->names = tw_state_names(gpu->state);
    if (!tw_activities_decode(&gpu->activities, &in) || !decode_devices(gpu, &in) ||
        !tw_collectives_decode(&gpu->collectives, &in) ||
        !tw_wait_rows_decode(&gpu->waits, &in, tw_state_attr_count(gpu->state)))
        return tw_fail_memory(err);
    gpu->activities.store = store;
    gpu->activities.stream_count = gpu->streams.count;
    gpu->activities.collective_count = gpu->collectives.list.count;
    gpu->activities.thread_count = gpu->processes->threads.count;
    return tw_store_check_decoded(store, &in, err);
}

void *tw_gpu_open(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_gpu *gpu = tw_alloc(1, sizeof *gpu, err);
    struct tw_buffer bytes = { 0 };

    if (!gpu)
        return NULL;
    gpu->processes = sources[0];
    if (!tw_store_get(store, part, &bytes, err) ||
        (bytes.size && !load(gpu, store, tw_buffer_decoder(&bytes), err))) {
        tw_gpu_close(gpu);
        gpu = NULL;
    }
    tw_buffer_free(&bytes);
    return gpu;
}

void tw_gpu_close(void *result)
{
    tw_gpu_free(result);
    free(result);
}

bool tw_gpu_applies(const void *result)
{
    return ((const struct tw_gpu *)result)->activities.count;
}
