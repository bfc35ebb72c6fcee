/* The part is the list, its longest duration, and the keys up to the end. A key is two sized texts
 * and three signed varints. A list that has segments has its index in "PART index". */
#include "analyses/common/segments/log.h"

#include <stdio.h>

#include "base/text/units.h"

static struct tw_label index_part(const char *part)
{
    struct tw_label name;

    snprintf(name.text, sizeof name.text, "%s index", part);
    return name;
}

static const struct tw_segment_list *only_list(const void *list, size_t number)
{
    (void)number;
    return list;
}

static struct tw_segment_list_set set_of(struct tw_store *store, const struct tw_segment_list *list,
                                         size_t key_limit, int64_t longest_ns)
{
    return (struct tw_segment_list_set){ .store = store,
                                         .list_count = 1,
                                         .stored_key_limit = key_limit,
                                         .key_limit = key_limit,
                                         .longest_ns = longest_ns,
                                         .context = list,
                                         .list = only_list };
}

void tw_segment_log_builder_free(struct tw_segment_log_builder *builder)
{
    tw_segment_list_writer_destroy(builder->writer);
    tw_names_free(&builder->keys);
}

static uint8_t *put_text(uint8_t *to, struct tw_str text)
{
    size_t size = TW_MIN(text.size, TW_SEGMENT_KEY_TEXT_BYTES);

    to = tw_varint_put(to, size);
    if (size)
        memcpy(to, text.data, size);
    return to + size;
}

uint32_t tw_segment_log_key(struct tw_segment_log_builder *builder,
                            const struct tw_segment_key *key)
{
    uint8_t bytes[2 * TW_SEGMENT_KEY_TEXT_BYTES + 6 * TW_VARINT_MAX_BYTES];
    uint8_t *end = put_text(put_text(bytes, key->name), key->detail);

    for (size_t i = 0; i < TW_ARRAY_LEN(key->numbers); i++)
        end = tw_varint_put(end, tw_zigzag(key->numbers[i]));
    const struct tw_str encoded = tw_str_between((const char *)bytes, (const char *)end);

    return (tw_names_limit(&builder->keys) <= TW_MAX_SEGMENT_KEYS
                ? tw_names_intern(&builder->keys, encoded)
                : tw_names_find(&builder->keys, encoded)) -
           1;
}

bool tw_segment_log_add(struct tw_segment_log_builder *builder, const struct tw_build *build,
                        const struct tw_segment *segment, struct tw_error *err)
{
    if (segment->key == TW_NO_SEGMENT_KEY) {
        tw_notes_warn(build->notes, TW_WARN_TOO_MANY_SERIES, 1, TW_TIME(segment->start_ns));
        return true;
    }
    if (!builder->writer)
        builder->writer = tw_segment_list_writer_create_plain(build->store, err);
    builder->longest_ns = TW_MAX(builder->longest_ns, segment->end_ns - segment->start_ns);
    return builder->writer && tw_segment_list_add(builder->writer, segment, err);
}

bool tw_segment_log_finish(struct tw_segment_log_builder *builder, const struct tw_build *build,
                           const char *part, struct tw_error *err)
{
    struct tw_segment_list list = { 0 };
    struct tw_buffer bytes = { 0 };
    const struct tw_segment_list_set set =
        set_of(build->store, &list, tw_names_limit(&builder->keys) - 1, builder->longest_ns);

    if (!tw_names_check(&builder->keys, err) ||
        (builder->writer && !(tw_segment_list_finish(builder->writer, &list, err) &&
                              tw_segment_index_build(&set, build->store, index_part(part).text, 1,
                                                     build->cancel, err))))
        return false;
    tw_segment_list_encode(&list, &bytes);
    tw_buffer_add_signed(&bytes, builder->longest_ns);
    for (tw_name key = 1; key < tw_names_limit(&builder->keys); key++)
        tw_buffer_add_str(&bytes, tw_names_text(&builder->keys, key));
    bool ok = tw_store_put(build->store, part, &bytes, err);

    tw_buffer_free(&bytes);
    return ok;
}

bool tw_segment_log_open(struct tw_segment_log *log, struct tw_store *store, const char *part,
                         struct tw_error *err)
{
    if (!tw_store_get(store, part, &log->bytes, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(&log->bytes);

    log->list = tw_segment_list_decode(&in);
    const int64_t longest_ns = tw_decode_signed(&in);

    while (tw_decoder_left(&in)) {
        struct tw_segment_key key = { .name = tw_decode_sized(&in) };

        key.detail = tw_decode_sized(&in);
        for (size_t i = 0; i < TW_ARRAY_LEN(key.numbers); i++)
            key.numbers[i] = tw_decode_signed(&in);
        if (!tw_array_push(&log->keys, key))
            return tw_fail_memory(err);
    }
    const struct tw_segment_list_set set = set_of(store, &log->list, log->keys.count, longest_ns);

    log->index = (struct tw_segment_index){ .lists = set, .store = store };
    return tw_store_check_decoded(store, &in, err) &&
           (!log->list.count ||
            tw_segment_index_open(&log->index, &set, store, index_part(part).text, err));
}

void tw_segment_log_free(struct tw_segment_log *log)
{
    tw_segment_index_free(&log->index);
    free(log->keys.items);
    tw_buffer_free(&log->bytes);
}
