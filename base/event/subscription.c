#include "base/event/subscription.h"

#include "base/assert.h"
#include "base/text/json_path.h"

typedef uint32_t topic_set; /* One bit for each. */

/* One alternative of a topic's names, or of one of its fields. */
struct spelling {
    struct tw_str text;
    size_t owner; /* The topic, or the field. */
};

typedef TW_ARRAY(struct spelling) spellings;

/* Where the events of one layout keep a key, if in no name slot. */
enum { NOT_LOOKED_UP = TW_EVENT_NAME_SLOTS, NOT_IN_SLOT };

struct topic {
    tw_kinds kinds;
    struct tw_str key;
    spellings fields;
    TW_ARRAY(uint8_t) key_slots; /* By the batch's names of layouts. */
};

struct value {
    struct tw_field field;
    const struct spelling *found_as; /* NULL if the event lacks it. */
    struct tw_buffer text;           /* For text that is not in the batch as it is wanted. */
};

struct tw_subscription {
    struct topic topics[TW_MAX_TOPICS];
    size_t count;
    spellings names;
    uint64_t name_sizes[256]; /* By first byte: one bit for each size, modulo 64. */
    topic_set named, keyed;   /* Those with `names` and no `key`, and those with both. */
    topic_set derived;        /* Those that take derived events too. */
    bool failed;

    const struct tw_batch *batch;
    TW_ARRAY(topic_set) by_name; /* By the batch's names: the topics that list that text. */
    topic_set by_kind[TW_EVENT_KIND_COUNT]; /* Of those that the batch may have. */
    size_t next;

    struct tw_match match;
    bool has_values; /* They are read when the first is asked for. */
    struct value values[TW_MAX_TOPIC_FIELDS];
    struct tw_buffer json;
};

static bool add_spellings(spellings *list, const char *alternatives, size_t owner)
{
    for (struct tw_str rest = tw_str_of(alternatives ? alternatives : ""); rest.size;) {
        struct tw_str text = tw_str_take_until(&rest, '|');

        TW_ASSERT(text.size);
        if (!tw_array_push(list, (struct spelling){ text, owner }))
            return false;
    }
    return true;
}

static bool add_topic(struct tw_subscription *subscription, const struct tw_topic *wanted)
{
    size_t number = subscription->count++;
    struct topic *topic = &subscription->topics[number];
    bool ok = add_spellings(&subscription->names, wanted->names, number);

    TW_ASSERT(wanted->names || !wanted->key);
    subscription->derived |= (topic_set)wanted->takes_derived << number;
    topic->kinds = wanted->kinds ? wanted->kinds : ~(tw_kinds)0;
    if (wanted->key) {
        topic->key = tw_str_of(wanted->key);
        subscription->keyed |= (topic_set)1 << number;
    } else if (wanted->names) {
        subscription->named |= (topic_set)1 << number;
    }
    for (size_t field = 0; ok && field < TW_MAX_TOPIC_FIELDS; field++)
        ok = add_spellings(&topic->fields, wanted->fields[field], field);
    return ok;
}

struct tw_subscription *tw_subscribe(const struct tw_topic *topics, size_t count,
                                     struct tw_error *err)
{
    struct tw_subscription *subscription = tw_alloc(1, sizeof *subscription, err);

    TW_ASSERT(count <= TW_MAX_TOPICS);
    if (!subscription)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!add_topic(subscription, &topics[i])) {
            tw_subscription_destroy(subscription);
            tw_fail_memory(err);
            return NULL;
        }
    }
    for (size_t i = 0; i < subscription->names.count; i++) {
        struct tw_str name = subscription->names.items[i].text;

        subscription->name_sizes[(uint8_t)name.data[0]] |= UINT64_C(1) << name.size % 64;
    }
    return subscription;
}

void tw_subscription_destroy(struct tw_subscription *subscription)
{
    if (!subscription)
        return;
    for (size_t i = 0; i < subscription->count; i++) {
        free(subscription->topics[i].fields.items);
        free(subscription->topics[i].key_slots.items);
    }
    for (size_t i = 0; i < TW_MAX_TOPIC_FIELDS; i++)
        tw_buffer_free(&subscription->values[i].text);
    free(subscription->names.items);
    free(subscription->by_name.items);
    tw_buffer_free(&subscription->json);
    free(subscription);
}

bool tw_subscription_check(const struct tw_subscription *subscription, struct tw_error *err)
{
    return !subscription->failed || tw_fail_memory(err);
}

static inline topic_set topics_that_list(const struct tw_subscription *subscription,
                                         struct tw_str text)
{
    topic_set found = 0;

    if (!text.size || !(subscription->name_sizes[(uint8_t)text.data[0]] >> text.size % 64 & 1))
        return 0;
    for (size_t i = 0; i < subscription->names.count; i++) {
        const struct spelling *name = &subscription->names.items[i];

        found |= (topic_set)tw_str_equal(name->text, text) << name->owner;
    }
    return found;
}

/* Fills `by_name`, and returns all the topics in it. A decoded batch has no hash table to ask. */
static topic_set look_names_up(struct tw_subscription *subscription)
{
    const struct tw_names *names = &subscription->batch->names;
    topic_set found = 0;

    for (tw_name name = 0; name < tw_names_limit(names); name++) {
        subscription->by_name.items[name] =
            topics_that_list(subscription, tw_names_text(names, name));
        found |= subscription->by_name.items[name];
    }
    return found;
}

static bool forget_layouts(struct topic *topic, size_t name_limit)
{
    if (!tw_array_reserve(&topic->key_slots, name_limit))
        return false;
    memset(topic->key_slots.items, NOT_LOOKED_UP, name_limit);
    return true;
}

bool tw_subscription_start(struct tw_subscription *subscription, const struct tw_batch *batch,
                           tw_kinds kinds)
{
    size_t name_limit = tw_names_limit(&batch->names);
    topic_set possible = 0;

    subscription->batch = batch;
    subscription->next = batch->events.count;
    for (size_t i = 0; i < subscription->count; i++)
        possible |= (topic_set) !!(subscription->topics[i].kinds & kinds) << i;
    subscription->failed |= !tw_array_reserve(&subscription->by_name, name_limit);
    if (!possible || subscription->failed)
        return false;
    /* A key's value may also be in an added field, and is then none of the batch's names. */
    possible &= look_names_up(subscription) | ~(subscription->named | subscription->keyed) |
                (batch->fields.size ? subscription->keyed : 0);
    memset(subscription->by_kind, 0, sizeof subscription->by_kind);
    for (topic_set rest = possible; rest; rest &= rest - 1) {
        struct topic *topic = &subscription->topics[__builtin_ctz(rest)];

        subscription->failed |= topic->key.size && !forget_layouts(topic, name_limit);
        for (size_t kind = 0; kind < TW_EVENT_KIND_COUNT; kind++)
            subscription->by_kind[kind] |= topic->kinds & TW_KIND(kind) ? rest & -rest : 0;
    }
    if (!possible || subscription->failed)
        return false;
    subscription->next = 0;
    return true;
}

/* The topics that list the value of this topic's key in the event. */
static topic_set topics_by_key(const struct tw_subscription *subscription, struct topic *topic,
                               const struct tw_event *event)
{
    uint8_t *slot = &topic->key_slots.items[event->layout];
    struct tw_field field;

    if (TW_UNLIKELY(*slot == NOT_LOOKED_UP)) {
        int found =
            tw_layout_name_slot(tw_batch_text(subscription->batch, event->layout), topic->key);

        *slot = found < 0 ? NOT_IN_SLOT : (uint8_t)found;
    }
    if (*slot != NOT_IN_SLOT)
        return subscription->by_name.items[event->slot.name[*slot]];
    if (event->fields_size && tw_fields_find(subscription->batch, event, topic->key, &field) &&
        field.type == TW_FIELD_TEXT)
        return topics_that_list(subscription, field.text);
    return 0;
}

const struct tw_match *tw_subscription_next(struct tw_subscription *subscription)
{
    const struct tw_batch *batch = subscription->batch;

    for (size_t place = subscription->next; place < batch->events.count; place++) {
        const struct tw_event *event = &batch->events.items[place];
        topic_set fitting = subscription->by_kind[event->kind] &
                            (subscription->by_name.items[event->name] | ~subscription->named);

        if (TW_UNLIKELY(event->flags & TW_EVENT_DERIVED))
            fitting &= ~(subscription->named | subscription->keyed) | subscription->derived;
        for (; fitting; fitting &= fitting - 1) {
            size_t number = (size_t)__builtin_ctz(fitting);
            struct topic *topic = &subscription->topics[number];

            if (topic->key.size && !(topics_by_key(subscription, topic, event) >> number & 1))
                continue;
            subscription->next = place + 1;
            subscription->has_values = false;
            subscription->match = (struct tw_match){ number, place, event, subscription };
            return &subscription->match;
        }
    }
    subscription->next = batch->events.count;
    return NULL;
}

static bool read_member(struct tw_subscription *subscription, struct tw_str object,
                        struct tw_str path, struct value *value)
{
    struct tw_error ignored = { 0 };
    struct tw_token token;

    tw_buffer_clear(&subscription->json); /* The scanner needs a copy, to pad it. */
    tw_buffer_add_str(&subscription->json, object);
    subscription->failed |= !tw_scanner_pad(&subscription->json, &ignored);
    if (subscription->failed ||
        !tw_json_find_path(tw_scanner_of(tw_buffer_str(&subscription->json)), path, &token))
        return false;
    bool is_string = token.type == TW_TOKEN_STRING || token.type == TW_TOKEN_ESCAPED;

    tw_buffer_clear(&value->text);
    tw_token_append(&token, &value->text);
    subscription->failed |= value->text.failed;
    value->field = (struct tw_field){ path, is_string ? TW_FIELD_TEXT : TW_FIELD_JSON,
                                      .text = tw_buffer_str(&value->text) };
    return true;
}

/* Takes the field for each value that it is, or holds, a better alternative of. */
static void offer(struct tw_subscription *subscription, const spellings *wanted,
                  const struct tw_field *field)
{
    for (const struct spelling *each = wanted->items; each < wanted->items + wanted->count;
         each++) {
        struct value *value = &subscription->values[each->owner];
        struct tw_str rest = each->text;

        if ((rest.size != field->name.size && field->type != TW_FIELD_JSON) ||
            (value->found_as && value->found_as <= each) || !tw_str_take(&rest, field->name))
            continue;
        if (!rest.size)
            value->field = *field;
        else if (!tw_str_take_char(&rest, '.') ||
                 !read_member(subscription, field->text, rest, value))
            continue;
        value->found_as = each;
    }
}

static struct value *value_of(const struct tw_match *match, size_t number)
{
    struct tw_subscription *subscription = match->subscription;

    TW_ASSERT(number < TW_MAX_TOPIC_FIELDS);
    if (!subscription->has_values) {
        struct tw_fields fields = tw_fields_of(subscription->batch, match->event);
        const spellings *wanted = &subscription->topics[match->topic].fields;

        for (size_t i = 0; i < TW_MAX_TOPIC_FIELDS; i++)
            subscription->values[i].found_as = NULL;
        for (struct tw_field field; wanted->count && tw_fields_next(&fields, &field);)
            offer(subscription, wanted, &field);
        subscription->has_values = true;
    }
    return subscription->values[number].found_as ? &subscription->values[number] : NULL;
}

bool tw_match_integer(const struct tw_match *match, size_t field, int64_t *value)
{
    const struct value *found = value_of(match, field);

    return found && tw_field_to_integer(&found->field, value);
}

bool tw_match_real(const struct tw_match *match, size_t field, double *value)
{
    const struct value *found = value_of(match, field);

    return found && tw_field_to_real(&found->field, value);
}

bool tw_match_text(const struct tw_match *match, size_t field, struct tw_str *value)
{
    struct value *found = value_of(match, field);

    if (!found)
        return false;
    if (tw_field_holds_text(found->field.type)) {
        *value = found->field.text;
        return true;
    }
    tw_buffer_clear(&found->text);
    tw_field_format(&found->field, &found->text);
    match->subscription->failed |= found->text.failed;
    *value = tw_buffer_str(&found->text);
    return true;
}
