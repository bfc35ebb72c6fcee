/* A layout's JSON is prepared once in each block, so that an event only fills in its slots. An
 * object with no other fields follows from those slots, and is remembered by them. */
#include "analyses/common/tables/field_objects.h"

#include "analyses/common/tables/columns.h"
#include "analyses/common/tables/fields.h"
#include "base/event/layout.h"
#include "base/text/decimal.h"

enum { FORM_BITS = 8, OBJECT_BITS = 9, COPIED_BYTES = 32, FEW_NAMES = 32, SLOT_WORDS = 6 };
enum { MOST_REMEMBERED_BYTES = 176, EVENTS_AHEAD = 8 };

/* Which layout, among all those of the experiment. */
struct layout_id {
    uint64_t trace, block_and_name;
};

struct member {
    uint32_t name_at, name_size, text_at, text_size; /* In the layout. */
    uint32_t json_at, json_size; /* In the form: its key, and its value if that is constant. */
    enum tw_layout_source source;
    unsigned slot;
};

static struct form {
    struct layout_id id;
    uint64_t masks[SLOT_WORDS]; /* Of the slots that it uses. */
    TW_ARRAY(struct member) members;
    struct tw_json json;
} forms[2][1 << FORM_BITS]; /* By `is_copy`, so that one of each can be in use at once. */

struct object_key {
    struct layout_id id;
    uint64_t slots[SLOT_WORDS];
};

static struct object {
    struct object_key keys[2];
    uint64_t text_key;
    size_t size;
    char text[MOST_REMEMBERED_BYTES];
} objects[1 << OBJECT_BITS];

static uint64_t object_count;

/* The names that an object has so far. */
struct taken {
    uint64_t marks;
    size_t count;
    struct tw_str few[FEW_NAMES];
};

static struct tw_names other_taken;

_Static_assert(sizeof((struct tw_event *)NULL)->slot == SLOT_WORDS * sizeof(uint64_t), "slots");

TW_RARE static bool prepare(struct form *form, struct tw_str layout)
{
    struct tw_json *json = &form->json;
    struct tw_event used;

    memset(&used.slot, 0, sizeof used.slot);
    form->members.count = 0;
    tw_buffer_clear(&json->out);
    for (struct tw_str rest = layout; rest.size;) {
        const struct tw_layout_part part = tw_layout_take(&rest);
        const size_t start = json->out.size;

        json->needs_comma = false;
        tw_cell_write_key(part.name, json);
        if (part.source == TW_FROM_LAYOUT)
            tw_json_str(json, NULL, part.text);
        else if (part.source == TW_FROM_NAME_SLOT)
            used.slot.name[part.slot] = UINT32_MAX;
        else
            used.slot.number[part.slot] = -1;
        json->out.failed |= !tw_array_push(
            &form->members,
            (struct member){ (uint32_t)(part.name.data - layout.data), (uint32_t)part.name.size,
                             (uint32_t)(part.text.data - layout.data), (uint32_t)part.text.size,
                             (uint32_t)start, (uint32_t)(json->out.size - start), part.source,
                             part.slot });
    }
    memcpy(form->masks, &used.slot, sizeof form->masks);
    return tw_buffer_room(&json->out, COPIED_BYTES) && !json->out.failed;
}

/* NULL if memory ran out. */
static inline const struct form *form_of(const struct tw_sql_row *row,
                                         const struct tw_sql_event *source)
{
    const tw_name layout = source->event->layout;
    const struct layout_id id = { (uint64_t)row->track->trace->number + 1,
                                  (uint64_t)source->block << 32 | layout };
    struct form *form =
        &forms[source->is_copy][id.block_and_name * TW_HASH_STABLE >> (64 - FORM_BITS)];

    if (form->id.trace != id.trace || form->id.block_and_name != id.block_and_name)
        form->id =
            prepare(form, tw_batch_text(source->batch, layout)) ? id : (struct layout_id){ 0 };
    return form->id.trace ? form : NULL;
}

static inline bool is_new(void *context, struct tw_str name)
{
    struct taken *taken = context;

    if (!name.size)
        return true;
    const uint64_t mark = UINT64_C(1) << (name.size * 5 + (uint8_t)name.data[0]) % 64;

    for (size_t i = 0; taken->marks & mark && i < taken->count; i++) {
        if (tw_same_name(taken->few[i], name))
            return false;
    }
    if (taken->count == FEW_NAMES)
        return tw_sql_is_new_field(&other_taken, name);
    taken->marks |= mark;
    taken->few[taken->count++] = name;
    return true;
}

/* Many are a single digit. */
static inline uint8_t *put_number(uint8_t *to, int64_t number)
{
    *to = (uint8_t)('0' + (uint64_t)number);
    return (uint64_t)number < 10 ? to + 1 : tw_put_integer(to, number);
}

static inline void add_member(struct tw_json *json, const struct form *form,
                              const struct member *member, const struct tw_sql_event *source)
{
    const uint8_t *from = form->json.out.data + member->json_at;
    uint8_t *to =
        tw_buffer_room(&json->out, 1 + member->json_size + COPIED_BYTES + TW_INTEGER_ROOM_BYTES);

    if (!to)
        return;
    *to = ',';
    to += json->needs_comma;
    for (size_t at = 0; at < member->json_size; at += COPIED_BYTES)
        memcpy(to + at, from + at, COPIED_BYTES);
    to += member->json_size;
    if (member->source == TW_FROM_NUMBER_SLOT)
        to = put_number(to, source->event->slot.number[member->slot]);
    tw_buffer_wrote(&json->out, to);
    json->needs_comma = member->source != TW_FROM_NAME_SLOT;
    if (member->source == TW_FROM_NAME_SLOT)
        tw_json_str(json, NULL,
                    tw_batch_text(source->batch, source->event->slot.name[member->slot]));
}

/* With `taken`, only those whose names are new. */
static void add_fields(struct tw_sql_row *row, const struct form *form,
                       const struct tw_sql_event *source, struct taken *taken)
{
    const char *layout = tw_batch_text(source->batch, source->event->layout).data;

    for (size_t i = 0; i < form->members.count; i++) {
        const struct member *member = &form->members.items[i];

        if (!taken || is_new(taken, (struct tw_str){ layout + member->name_at, member->name_size }))
            add_member(&row->text, form, member, source);
    }
    struct tw_fields added = tw_added_fields_of(source->batch, source->event);

    if (source->event->fields_size)
        tw_sql_add_fields(row, &added, taken ? is_new : NULL, taken);
}

static struct tw_cell write_object(struct tw_sql_row *row, const struct form *const *forms_of,
                                   const struct tw_sql_event *sources, size_t count)
{
    struct taken taken;

    taken.marks = taken.count = 0;
    tw_json_begin_object(&row->text, NULL);
    for (size_t i = 0; i < count; i++)
        add_fields(row, forms_of[i], &sources[i], count > 1 ? &taken : NULL);
    tw_json_end_object(&row->text);
    if (taken.count == FEW_NAMES) {
        row->text.out.failed |= !tw_names_check(&other_taken, &row->err);
        tw_names_clear(&other_taken);
    }
    return tw_sql_written(row);
}

static inline uint64_t slot_word(const struct form *form, const struct tw_event *event, size_t at)
{
    uint64_t word;

    memcpy(&word, (const char *)&event->slot + at * sizeof word, sizeof word);
    return word & form->masks[at];
}

static inline struct object *place_of(const struct form *const *forms_of,
                                      const struct tw_sql_event *sources, size_t count)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        sum = sum * 3 + forms_of[i]->id.block_and_name;
        for (size_t at = 0; at < SLOT_WORDS; at++)
            sum += slot_word(forms_of[i], sources[i].event, at) * (TW_HASH_STABLE >> 3 * at | 1);
    }
    return &objects[(sum ^ sum >> 32) * TW_HASH_STABLE >> (64 - OBJECT_BITS)];
}

/* Makes the key this event's. False if it was that already. */
static inline bool renew(struct object_key *key, const struct form *form,
                         const struct tw_event *event)
{
    uint64_t changes =
        (key->id.trace ^ form->id.trace) | (key->id.block_and_name ^ form->id.block_and_name);

    key->id = form->id;
    for (size_t at = 0; at < SLOT_WORDS; at++) {
        const uint64_t word = slot_word(form, event, at);

        changes |= key->slots[at] ^ word;
        key->slots[at] = word;
    }
    return changes;
}

/* A block's added fields lie by the shapes of their events, not in the order they are wanted. */
static inline void prefetch_added(const struct tw_sql_event *source)
{
    const struct tw_batch *batch = source->batch;

    if (batch->fields.data &&
        batch->events.items + batch->events.count - source->event > EVENTS_AHEAD)
        __builtin_prefetch(batch->fields.data + source->event[EVENTS_AHEAD].fields_at);
}

__attribute__((always_inline)) static inline struct tw_cell
object_of(struct tw_sql_row *row, const struct tw_sql_event *sources, size_t count)
{
    const struct form *forms_of[2];
    bool has_added = false;

    for (size_t i = 0; i < count; i++) {
        forms_of[i] = form_of(row, &sources[i]);
        has_added |= sources[i].event->fields_size != 0;
        if (!forms_of[i]) {
            row->text.out.failed = true;
            return tw_sql_written(row);
        }
    }
    if (has_added) {
        for (size_t i = 0; i < count; i++)
            prefetch_added(&sources[i]);
        return write_object(row, forms_of, sources, count);
    }
    struct object *object = place_of(forms_of, sources, count);
    bool is_other = !object->size || (count == 1 && object->keys[1].id.trace);

    object->keys[1].id.trace *= count > 1;
    for (size_t i = 0; i < count; i++)
        is_other |= renew(&object->keys[i], forms_of[i], sources[i].event);
    if (!is_other) {
        row->text_key = object->text_key;
        return tw_cell_text((struct tw_str){ object->text, object->size });
    }
    const struct tw_cell cell = write_object(row, forms_of, sources, count);

    object->size = cell.type && cell.text.size <= sizeof object->text ? cell.text.size : 0;
    if (object->size)
        memcpy(object->text, cell.text.data, object->size);
    row->text_key = object->text_key = UINT64_C(1) << 63 | ++object_count;
    return cell;
}

static struct tw_sql_event in_cursor(const struct tw_sql_row *row, const struct tw_event *event)
{
    return (struct tw_sql_event){ &row->events.batch, event, (uint32_t)row->events.next_block - 1 };
}

struct tw_cell tw_sql_fields(struct tw_sql_row *row, const struct tw_event *event)
{
    const struct tw_sql_event source = in_cursor(row, event);

    return object_of(row, &source, 1);
}

struct tw_cell tw_sql_merged_fields(struct tw_sql_row *row, const struct tw_sql_event *copy,
                                    const struct tw_event *event)
{
    const struct tw_sql_event sources[] = { { copy->batch, copy->event, copy->block, true },
                                            in_cursor(row, event) };

    return object_of(row, sources, 2);
}

bool tw_sql_find_field(struct tw_sql_row *row, const struct tw_event *event, struct tw_str name,
                       struct tw_field *field)
{
    const struct tw_sql_event source = in_cursor(row, event);
    const struct form *form = form_of(row, &source);
    const char *layout = tw_batch_text(source.batch, event->layout).data;

    for (size_t i = 0; form && i < form->members.count; i++) {
        const struct member *member = &form->members.items[i];
        const struct tw_str own = { layout + member->name_at, member->name_size };

        if (!tw_same_name(own, name))
            continue;
        tw_layout_field(source.batch, event,
                        &(struct tw_layout_part){ own,
                                                  member->source,
                                                  member->slot,
                                                  { layout + member->text_at, member->text_size } },
                        field);
        return true;
    }
    if (form && !event->fields_size)
        return false;
    return tw_fields_find(source.batch, event, name, field);
}
