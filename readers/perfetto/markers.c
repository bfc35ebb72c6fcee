/* atrace markers among the kernel's events: as text, or in the typed fields of a driver. */
#include "readers/common/linux/markers.h"
#include "base/event/fields.h"
#include "base/text/decimal.h"
#include "readers/funcgraph/markers.h"
#include "readers/perfetto/decoder.h"

/* A survey would unpack the file twice, and Android's own sources have no pid namespaces and no
 * thread tracks. */
static bool are_plain(const struct tw_perfetto *in)
{
    return in->is_android && in->has_config && !in->asks_for_tracks;
}

bool tw_markers_stand_alone(const struct tw_perfetto *in)
{
    return !in->has_function_graph && (are_plain(in) || in->tracks.has_apart);
}

bool tw_read_marker(struct tw_perfetto *in, struct tw_event *event, struct tw_str text)
{
    if (!tw_marker_interpret(in->batch, event, text))
        return false;
    if (event->kind == TW_EVENT_OTHER)
        return true;
    int64_t *owner_pid = &event->slot.number[0];
    bool is_plain = are_plain(in);

    if (!is_plain)
        *owner_pid = tw_host_marker_pid(in, event->tid, *owner_pid);
    if (in->has_function_graph || (!is_plain && tw_thread_keeps_apart(in, event->tid)))
        tw_move_marker_aside(in->batch, event);
    return true;
}

bool tw_is_typed_marker(struct tw_str name)
{
    return tw_str_ends(name, TW_STR("tracing_mark_write")) ||
           tw_str_equal(name, TW_STR("panel_write_generic")) || tw_str_equal(name, TW_STR("zero"));
}

struct marker {
    struct tw_str name, whole_text;
    int64_t pid, value;
    char letter, letter_of_flag;
};

static inline bool is_named(const struct tw_field *field, const char *name)
{
    return tw_str_equal(field->name, tw_str_of(name));
}

static void take_number(struct marker *marker, const struct tw_field *field)
{
    enum { BEGIN_BIT = 1, END_BIT = 2, COUNTER_BIT = 4 };
    int64_t number = field->integer;

    if (is_named(field, "pid"))
        marker->pid = TW_MAX((int32_t)number, 0);
    else if (is_named(field, "value"))
        marker->value = number;
    else if (is_named(field, "type") || is_named(field, "trace_type"))
        marker->letter = (char)number;
    else if (is_named(field, "trace_begin"))
        marker->letter_of_flag = number ? 'B' : 'E';
    else if (is_named(field, "flag"))
        marker->letter_of_flag = number & BEGIN_BIT     ? 'B'
                                 : number & END_BIT     ? 'E'
                                 : number & COUNTER_BIT ? 'C'
                                                        : '\0';
}

/* Each driver, and each version of one, has its own choice of these fields. */
static struct marker marker_of(const struct tw_batch *batch, const struct tw_event *event)
{
    struct marker marker = { TW_STR(""), TW_STR("") };
    struct tw_fields fields = tw_fields_of(batch, event);

    for (struct tw_field field; tw_fields_next(&fields, &field);) {
        if (field.type != TW_FIELD_TEXT && field.type != TW_FIELD_JSON)
            take_number(&marker, &field);
        else if (is_named(&field, "buf"))
            marker.whole_text = field.text;
        else if (field.text.size && (is_named(&field, "name") || is_named(&field, "trace_name") ||
                                     is_named(&field, "func_name")))
            marker.name = field.text;
    }
    if (!marker.letter)
        marker.letter = marker.letter_of_flag;
    return marker;
}

bool tw_read_typed_marker(struct tw_perfetto *in, struct tw_event *event)
{
    struct marker marker = marker_of(in->batch, event);

    if (marker.whole_text.size)
        return tw_read_marker(in, event, marker.whole_text);
    if (!marker.letter || !strchr("BECISF", marker.letter))
        return false;
    in->key.size = 0;
    tw_buffer_add_byte(&in->key, (uint8_t)marker.letter);
    tw_buffer_add_byte(&in->key, '|');
    tw_buffer_add_integer(&in->key, marker.pid);
    tw_buffer_add_byte(&in->key, '|');
    tw_buffer_add(&in->key, marker.name.data, strnlen(marker.name.data, marker.name.size));
    if (marker.letter == 'C' || marker.letter == 'S' || marker.letter == 'F') {
        tw_buffer_add_byte(&in->key, '|');
        tw_buffer_add_integer(&in->key, marker.value);
    }
    return tw_read_marker(in, event, tw_buffer_str(&in->key));
}
