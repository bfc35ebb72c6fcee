/* An event store: its blocks, plain and compressed, their index, and the notes. */
#include "base/event/fields.h"
#include "storage/events/events.h"
#include "tests/fuzz/blocks.h"

enum { BLOCKS = 3, BLOCK_EVENTS = 60, STEP_NS = 1000 };

static void add_event(struct tw_batch *batch, int64_t ts_ns)
{
    static const uint8_t kinds[] = { TW_EVENT_SWITCH, TW_EVENT_CALL_COMPLETE, TW_EVENT_COUNTER };
    struct tw_event *event = tw_batch_add(batch, ts_ns, tw_batch_constant(batch, "event"));

    event->kind = kinds[tw_fuzz_random(TW_ARRAY_LEN(kinds))];
    event->tid = tw_fuzz_random(50);
    event->cpu = (int16_t)tw_fuzz_random(4);
    event->layout = tw_batch_constant(batch, "comm=s0 pid=n1 ph='B");
    event->slot.name[0] = tw_names_printf(&batch->names, "name %u", tw_fuzz_random(5));
    event->slot.number[1] = tw_fuzz_random(STEP_NS);
    if (event->kind == TW_EVENT_COUNTER) {
        tw_fields_add_text(batch, TW_STR("path"), TW_STR("/etc/hosts"));
        tw_fields_add_integer(batch, TW_STR("size"), tw_fuzz_random(1 << 20));
    }
    if (ts_ns < 10 * STEP_NS)
        tw_batch_add_derived(batch, TW_EVENT_INSTANT);
}

static bool write_events(struct tw_store *store, struct tw_error *err)
{
    struct tw_codec *codec = tw_codec_create(err);
    struct tw_event_index index = { 0 };
    struct tw_packed_events packed = { 0 };
    struct tw_batch batch = { 0 };
    bool ok = codec;

    for (int64_t block = 0; ok && block < BLOCKS; block++) {
        tw_batch_clear(&batch);
        for (int64_t i = 0; i < BLOCK_EVENTS; i++)
            add_event(&batch, (block * BLOCK_EVENTS + i) * STEP_NS);
        ok = tw_events_pack(codec, &batch, block == 1, &packed, err) &&
             tw_events_append(store, &index, &packed, err);
    }
    tw_notes_set(&index.notes, TW_STR(TW_PROPERTY_TIME_BASE), TW_STR("1000"));
    tw_notes_warn(&index.notes, TW_WARN_NONE + 1, 3, TW_LINE(12));
    ok = ok && tw_event_index_save(&index, store, err);
    tw_batch_free(&batch);
    tw_buffer_free(&packed.bytes);
    tw_event_index_free(&index);
    tw_codec_destroy(codec);
    return ok;
}

static void use_notes(const struct tw_notes *notes)
{
    struct tw_buffer text = { 0 };

    for (size_t i = 0; i < notes->warnings.count; i++)
        tw_warning_describe(&notes->warnings.items[i], &text);
    tw_require(tw_time_is_valid(tw_notes_time_base_ns(notes)));
    tw_buffer_free(&text);
}

static bool read_on(struct tw_event_cursor *cursor, size_t count, struct tw_error *err)
{
    const struct tw_event *event;
    enum tw_step step = TW_STEP_ITEM;

    while (count-- > 0 && (step = tw_events_next(cursor, &event, err)) == TW_STEP_ITEM)
        tw_fuzz_check_event(&cursor->batch, event);
    return step != TW_STEP_FAILED;
}

static bool read_events(struct tw_store *store, struct tw_error *err)
{
    struct tw_event_index index = { 0 };
    struct tw_event_cursor cursor = { .store = store, .index = &index };
    bool ok = tw_event_index_load(&index, store, err);

    if (ok)
        use_notes(&index.notes);
    ok = ok && tw_events_seek_rank(&cursor, 0, err) && read_on(&cursor, SIZE_MAX, err) &&
         tw_events_seek_rank(&cursor, index.count - 5, err) && read_on(&cursor, 3, err) &&
         tw_events_seek_time(&cursor, (int64_t)20 * STEP_NS, err) && read_on(&cursor, 3, err);
    tw_event_cursor_free(&cursor);
    tw_event_index_free(&index);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_fuzz_blocks(&(struct tw_stored_target){ write_events, read_events }, data, size);
    return 0;
}
