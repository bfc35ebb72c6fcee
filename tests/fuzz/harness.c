#include "tests/fuzz/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/event/batch_codec.h"
#include "base/event/fields.h"

struct tw_path tw_fuzz_folder(void)
{
    const char *temporary = getenv("TMPDIR");
    struct tw_path path;
    struct tw_error err;

    tw_require(
        tw_path_format(&path, &err, "%s/tracewell-fuzz-XXXXXX", temporary ? temporary : "/tmp") &&
        mkdtemp(path.text));
    return path;
}

void tw_fuzz_check_event(const struct tw_batch *batch, const struct tw_event *event)
{
    struct tw_fields fields = tw_fields_of(batch, event);
    struct tw_buffer text = { 0 };

    tw_require(tw_time_is_valid(event->ts_ns) && tw_time_is_valid(tw_event_end_ns(event)));
    tw_require(tw_event_end_ns(event) >= event->ts_ns);
    tw_require(event->cpu >= TW_NO_CPU && event->cpu < TW_MAX_CPUS);
    for (struct tw_field field; tw_fields_next(&fields, &field);)
        tw_field_format(&field, &text);
    tw_buffer_free(&text);
}

/* The decoder validates everything else, so whatever a reader makes must pass through it. */
static void check_batch(struct tw_batch *batch)
{
    static struct tw_codec *codec;
    struct tw_batch copy = { 0 };
    struct tw_buffer block = { 0 };
    struct tw_error err;

    if (!codec)
        codec = tw_codec_create(&err);
    tw_batch_place_untimed(batch);
    tw_require(codec && tw_batch_sort(batch, &err) &&
               tw_codec_encode(codec, batch, false, &block, &err) &&
               tw_codec_decode(codec, tw_buffer_str(&block), &copy, &err) &&
               copy.events.count == batch->events.count);
    for (size_t i = 0; i < copy.events.count; i++)
        tw_fuzz_check_event(&copy, &copy.events.items[i]);
    tw_buffer_free(&block);
    tw_batch_free(&copy);
}

void tw_fuzz_path(const struct tw_reader_class *reader, const char *path)
{
    const struct tw_source source = { .path = path, .scratch_folder = "/tmp" };
    struct tw_chunk chunk = { 0 };
    struct tw_batch batch = { 0 };
    struct tw_error err = { 0 };
    void *state = reader->open(&source, &err);

    while (state && reader->read(state, &chunk, &batch, &err) == TW_STEP_ITEM &&
           (!reader->parse || reader->parse(state, &chunk, &batch, &err))) {
        if (batch.events.count)
            check_batch(&batch);
        tw_batch_clear(&batch);
        chunk = (struct tw_chunk){ .bytes = chunk.bytes };
        chunk.bytes.size = 0;
    }
    tw_require(state || err.message[0]);
    if (state)
        reader->close(state);
    tw_buffer_free(&chunk.bytes);
    tw_batch_free(&batch);
}

void tw_fuzz_file(const struct tw_reader_class *reader, const uint8_t *data, size_t size)
{
    const struct tw_str bytes = { (const char *)data, size };
    int fd = memfd_create("trace", MFD_CLOEXEC);
    struct tw_path path;
    struct tw_error err;

    tw_require(fd >= 0 && tw_write_all(fd, bytes) &&
               tw_path_format(&path, &err, "/proc/self/fd/%d", fd));
    reader->probe(&(struct tw_probe){ .path = path.text, .head = bytes });
    tw_fuzz_path(reader, path.text);
    close(fd);
}
