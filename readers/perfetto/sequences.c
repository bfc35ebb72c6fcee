#include "readers/perfetto/sequences.h"

enum { DEFAULTS_TRACK_EVENT = 11, DEFAULTS_SAMPLE = 12, DEFAULTS_CLOCK = 58, DEFAULT_TRACK = 11 };
enum { DEFAULTS_STACK_SAMPLE = 100 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2, ENTRY_OVERHEAD_BYTES = 96 };

static size_t bytes_of(const struct tw_sequence *sequence)
{
    return sequence->bytes.size + sequence->defaults.size + sequence->sample_defaults.size +
           sequence->stack_defaults.size + sequence->held.size +
           (sequence->interned.count + sequence->sums.count) * ENTRY_OVERHEAD_BYTES;
}

void tw_sequence_clear(struct tw_sequences *sequences, struct tw_sequence *sequence)
{
    sequences->interned_bytes -= bytes_of(sequence);
    tw_map_free(&sequence->places);
    tw_buffer_free(&sequence->bytes);
    tw_buffer_free(&sequence->defaults);
    tw_buffer_free(&sequence->sample_defaults);
    tw_buffer_free(&sequence->stack_defaults);
    tw_buffer_free(&sequence->held);
    free(sequence->interned.items);
    tw_map_free(&sequence->sum_places);
    free(sequence->sums.items);
    *sequence = (struct tw_sequence){ .id = sequence->id,
                                      .clocks = sequence->clocks,
                                      .task = TW_NO_TASK,
                                      .gaps = sequence->gaps,
                                      .is_seen = sequence->is_seen,
                                      .is_ftrace = sequence->is_ftrace };
}

void tw_sequences_free(struct tw_sequences *sequences)
{
    for (size_t i = 0; i < sequences->all.count; i++) {
        tw_sequence_clear(sequences, &sequences->all.items[i]);
        free(sequences->all.items[i].clocks.all.items);
    }
    free(sequences->all.items);
    tw_map_free(&sequences->numbers);
}

struct tw_sequence *tw_sequence_for(struct tw_sequences *sequences, uint64_t id,
                                    struct tw_error *err)
{
    if (sequences->all.count && sequences->all.items[sequences->latest].id == id)
        return &sequences->all.items[sequences->latest];
    uint32_t number = tw_map_get(&sequences->numbers, id, 0);

    if (number) {
        sequences->latest = number - 1;
        return &sequences->all.items[number - 1];
    }
    if (sequences->all.count == TW_MAX_SEQUENCES) {
        tw_error_set(err, TW_ERR_LIMIT, "the trace has more than %d packet sequences",
                     TW_MAX_SEQUENCES);
        return NULL;
    }
    if (!tw_array_extend(&sequences->all, sequences->all.count + 1) ||
        !tw_map_put(&sequences->numbers, id, 0, (uint32_t)sequences->all.count)) {
        tw_fail_memory(err);
        return NULL;
    }
    tw_array_last(&sequences->all)->id = id;
    tw_sequence_clear(sequences, tw_array_last(&sequences->all));
    return tw_array_last(&sequences->all);
}

/* Accounts for a sequence that had `before` bytes. */
static bool has_grown(struct tw_sequences *sequences, const struct tw_sequence *sequence,
                      size_t before, struct tw_error *err)
{
    sequences->interned_bytes += bytes_of(sequence) - before;
    if (sequences->interned_bytes > TW_MAX_INTERNED_BYTES)
        return tw_fail(err, TW_ERR_LIMIT, "the trace has more than 256 MiB of interned data");
    return tw_buffer_check(&sequence->bytes, err) && tw_buffer_check(&sequence->defaults, err) &&
           tw_buffer_check(&sequence->sample_defaults, err) &&
           tw_buffer_check(&sequence->stack_defaults, err);
}

bool tw_sequence_set_defaults(struct tw_sequences *sequences, struct tw_sequence *sequence,
                              const struct tw_message *defaults, struct tw_error *err)
{
    size_t before = bytes_of(sequence);
    struct tw_message inner;

    sequence->usual.version = 0;
    sequence->default_clock = tw_uint(defaults, DEFAULTS_CLOCK);
    tw_message_enter(&inner, defaults, DEFAULTS_TRACK_EVENT);
    sequence->default_track = tw_uint(&inner, DEFAULT_TRACK);
    tw_buffer_clear(&sequence->defaults);
    tw_buffer_add_str(&sequence->defaults, inner.whole);
    tw_buffer_clear(&sequence->sample_defaults);
    tw_buffer_add_str(&sequence->sample_defaults, tw_bytes(defaults, DEFAULTS_SAMPLE));
    tw_buffer_clear(&sequence->stack_defaults);
    for (struct tw_wire walk = tw_wire_of(defaults->whole, defaults->malformed);
         tw_wire_find(&walk, DEFAULTS_STACK_SAMPLE);)
        tw_buffer_add_str(&sequence->stack_defaults, walk.bytes);
    return has_grown(sequences, sequence, before, err);
}

struct tw_counter_sum *tw_sequence_sum(struct tw_sequences *sequences, struct tw_sequence *sequence,
                                       uint64_t track, struct tw_error *err)
{
    uint32_t number = tw_map_get(&sequence->sum_places, track, 0);

    if (number)
        return &sequence->sums.items[number - 1];
    size_t before = bytes_of(sequence);

    sequence->bytes.failed |=
        !tw_array_extend(&sequence->sums, sequence->sums.count + 1) ||
        !tw_map_put(&sequence->sum_places, track, 0, (uint32_t)sequence->sums.count);
    return has_grown(sequences, sequence, before, err) ? tw_array_last(&sequence->sums) : NULL;
}

/* What is kept of an entry; false if its kind is not used. */
static bool value_of(uint32_t kind, const struct tw_message *entry, struct tw_str *value)
{
    switch (kind) {
    case TW_INTERNED_LOCATION:
    case TW_INTERNED_FRAME:
    case TW_INTERNED_CALLSTACK:
    case TW_INTERNED_MAPPING:
    case TW_INTERNED_GPU_COUNTERS:
    case TW_INTERNED_SAMPLE_TASK:
    case TW_INTERNED_SAMPLE_EXECUTION:
    case TW_INTERNED_SAMPLE_COUNTER:
        *value = entry->whole;
        return true;
    case TW_INTERNED_CATEGORY:
    case TW_INTERNED_EVENT_NAME:
    case TW_INTERNED_ANNOTATION_NAME:
    case TW_INTERNED_FUNCTION:
    case TW_INTERNED_BUILD_ID:
    case TW_INTERNED_PATH:
    case TW_INTERNED_LOG_BODY:
    case TW_INTERNED_HISTOGRAM:
    case TW_INTERNED_KERNEL_SYMBOL:
    case TW_INTERNED_ANNOTATION_TEXT:
        *value = tw_bytes(entry, ENTRY_TEXT);
        return true;
    default:
        return false;
    }
}

bool tw_sequence_intern_entry(struct tw_sequences *sequences, struct tw_sequence *sequence,
                              const struct tw_wire *field, struct tw_error *err)
{
    size_t before = bytes_of(sequence);
    struct tw_message entry;
    struct tw_str value;

    tw_message_read(&entry, field->bytes, field->malformed);
    uint64_t id = tw_uint(&entry, ENTRY_ID);

    if (!value_of(field->number, &entry, &value))
        return true;
    uint32_t known = tw_map_get(&sequence->places, id, field->number);

    if (known &&
        tw_str_equal(tw_interned_bytes(sequence, &sequence->interned.items[known - 1]), value))
        return true;
    sequence->bytes.failed |=
        !tw_array_push(&sequence->interned, (struct tw_interned){ (uint32_t)sequence->bytes.size,
                                                                  (uint32_t)value.size }) ||
        !tw_map_put(&sequence->places, id, field->number, (uint32_t)sequence->interned.count);
    tw_buffer_add_str(&sequence->bytes, value);
    return has_grown(sequences, sequence, before, err);
}

bool tw_sequence_intern(struct tw_sequences *sequences, struct tw_sequence *sequence,
                        struct tw_wire data, struct tw_error *err)
{
    while (tw_wire_next(&data)) {
        if (!tw_sequence_intern_entry(sequences, sequence, &data, err))
            return false;
    }
    return true;
}

bool tw_sequence_hold(struct tw_sequences *sequences, struct tw_sequence *sequence,
                      struct tw_str message, struct tw_error *err)
{
    size_t before = bytes_of(sequence);

    tw_buffer_add_sized(&sequence->held, message);
    return has_grown(sequences, sequence, before, err) && tw_buffer_check(&sequence->held, err);
}

void tw_sequence_release(struct tw_sequences *sequences, struct tw_sequence *sequence)
{
    sequences->interned_bytes -= sequence->held.size;
    tw_buffer_free(&sequence->held);
    sequence->held = (struct tw_buffer){ 0 };
}
