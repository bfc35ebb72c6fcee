#include "api/filter/state_fields.h"

#include "base/text/units.h"

struct tw_state_fields tw_state_fields_of(const struct tw_part *part)
{
    return (struct tw_state_fields){ .part = part, .events = tw_index_cursor(part->view.index) };
}

void tw_state_fields_free(struct tw_state_fields *fields)
{
    tw_event_cursor_free(&fields->events);
    tw_map_free(&fields->places);
    tw_buffer_free(&fields->metadata);
    tw_buffer_free(&fields->tooltip);
}

void tw_state_fields_select(struct tw_state_fields *fields, uint32_t entry, struct tw_range times,
                            const struct tw_look *look)
{
    fields->entry = entry;
    fields->times = times;
    fields->look = look;
    fields->has_tooltip = false;
}

static int by_entry(const void *left, const void *right)
{
    return TW_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void add_pair(struct tw_buffer *pairs, struct tw_str name, struct tw_str value)
{
    if (!name.size) /* That ends a list. */
        return;
    tw_buffer_add_sized(pairs, name);
    tw_buffer_add_sized(pairs, value);
}

static void take_entry(struct tw_sink *sink, const struct tw_entry *entry)
{
    struct tw_state_fields *fields = (struct tw_state_fields *)sink;
    const struct tw_metadata *metadata = entry->metadata;
    uint32_t id = (uint32_t)entry->id;

    if (!bsearch(&id, fields->part->entries, fields->part->entry_count, sizeof id, by_entry))
        return;
    if (!tw_map_put(&fields->places, id, 0, (uint32_t)fields->metadata.size + 1))
        fields->metadata.failed = true;
    for (size_t i = 0; i < TW_MAX_METADATA && metadata[i].key; i++) {
        struct tw_label number = tw_label_integer(metadata[i].number);

        add_pair(&fields->metadata, tw_str_of(metadata[i].key),
                 metadata[i].text.data ? metadata[i].text : tw_str_of(number.text));
    }
    tw_buffer_add_varint(&fields->metadata, 0);
}

static void take_detail(struct tw_sink *sink, struct tw_str key, struct tw_str value)
{
    add_pair(&((struct tw_state_fields *)sink)->tooltip, key, value);
}

/* The tree of an output may depend on what the request selects, so it gets the same view. */
static struct tw_str metadata_of(struct tw_state_fields *fields)
{
    const struct tw_view *view = &fields->part->view;
    struct tw_error err;

    fields->sink.entry = take_entry;
    if (!fields->has_metadata && !(view->output->tree(view, &fields->sink, &err) &&
                                   tw_buffer_check(&fields->metadata, &err)))
        fields->failure = err;
    fields->has_metadata = true;
    uint32_t place = fields->failure.code ? 0 : tw_map_get(&fields->places, fields->entry, 0);

    return place ? tw_str_skip(tw_buffer_str(&fields->metadata), place - 1) : TW_STR("");
}

static struct tw_str tooltip_of(struct tw_state_fields *fields)
{
    const struct tw_view *view = &fields->part->view;
    struct tw_element state = { TW_ELEMENT_STATE, fields->entry, fields->times.start_ns,
                                &fields->events };
    struct tw_error err;

    fields->sink.detail = take_detail;
    if (!fields->has_tooltip && view->output->tooltip) {
        tw_buffer_clear(&fields->tooltip);
        if (!view->output->tooltip(view, state, &fields->sink, &err) ||
            !tw_buffer_check(&fields->tooltip, &err))
            fields->failure = err;
    }
    fields->has_tooltip = true;
    return fields->failure.code ? TW_STR("") : tw_buffer_str(&fields->tooltip);
}

/* A search for one field among several sources. */
struct lookup {
    struct tw_str name;
    const struct tw_filter_test *test;
    bool is_known; /* A source had the name, so the dearer ones need not be asked. */
};

static bool is_asked(struct lookup *lookup, struct tw_str name)
{
    bool is_it = lookup->name.data && tw_str_equal(lookup->name, name);

    lookup->is_known |= is_it;
    return is_it || !lookup->name.data;
}

static bool number_passes(struct lookup *lookup, const char *name, int64_t value)
{
    if (!is_asked(lookup, tw_str_of(name)))
        return false;
    struct tw_label digits = tw_label_integer(value);

    return tw_filter_test_passes(lookup->test, tw_str_of(digits.text));
}

static bool pair_passes(struct lookup *lookup, struct tw_str pairs)
{
    struct tw_decoder decoder = tw_decoder_of(pairs);

    for (struct tw_str name; (name = tw_decode_sized(&decoder)).size;) {
        struct tw_str value = tw_decode_sized(&decoder);

        if (is_asked(lookup, name) && tw_filter_test_passes(lookup->test, value))
            return true;
    }
    return false;
}

bool tw_state_fields_pass(void *context, struct tw_str name, const struct tw_filter_test *test)
{
    struct tw_state_fields *fields = context;
    const struct tw_look *look = fields->look;
    struct tw_range times = fields->times;
    struct lookup lookup = { name, test, false };

    if ((is_asked(&lookup, TW_STR("label")) && look->label.data &&
         tw_filter_test_passes(test, look->label)) ||
        number_passes(&lookup, "Duration", times.end_ns - times.start_ns) ||
        number_passes(&lookup, "Start Time", tw_part_public_time(fields->part, times.start_ns)) ||
        number_passes(&lookup, "End Time", tw_part_public_time(fields->part, times.end_ns)) ||
        (!lookup.is_known && pair_passes(&lookup, metadata_of(fields))))
        return true;
    if (!name.data) /* A style that is only a number picks a colour, and means nothing. */
        return !tw_is_digit(look->style[0]) && tw_filter_test_passes(test, tw_str_of(look->style));
    return !lookup.is_known && pair_passes(&lookup, tooltip_of(fields));
}
