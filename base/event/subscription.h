/* Picks events by name and reads their fields as typed values. An analysis of a new tracepoint
 * therefore needs no new kind of event, and no new version of the event store.
 *
 *     enum { SEND, LOSS };
 *     enum { SEQ };
 *     static const struct tw_topic topics[] = {
 *         [SEND] = { .names = "net_dev_queue|inet_sock_local_out",
 *                    .fields = { [SEQ] = "seq|network_header.transport_header.seq" } },
 *         [LOSS] = { .kinds = TW_KIND(TW_EVENT_LOST) },
 *     };
 *
 *     subscription = tw_subscribe(topics, TW_ARRAY_LEN(topics), err);          in `begin`
 *
 *     tw_subscription_start(subscription, feed->batch, feed->kinds);           in `consume`
 *     for (const struct tw_match *match; (match = tw_subscription_next(subscription));) {
 *         if (match->topic == SEND && tw_match_integer(match, SEQ, &seq))
 *             add_packet(feed->actors[match->place].self, match->event->ts_ns, seq);
 *     }
 *     return tw_subscription_check(subscription, err);
 *
 * Names are looked up once for each batch, and a batch that has none of them is not read. Use a
 * subscription from one thread at a time. */
#pragma once

#include "base/event/fields.h"

enum { TW_MAX_TOPICS = 32, TW_MAX_TOPIC_FIELDS = 16 };

/* The events that meet all the conditions that are given. In each text, '|' parts alternatives. */
struct tw_topic {
    /* The source's names for the event. With these, a DERIVED event matches only if
     * `takes_derived`. */
    const char *names;
    /* If set, `names` are instead the values of this text field: "cat" in Trace Event JSON. Give
     * `kinds` too, since an event whose layout lacks the field has to be searched for it. */
    const char *key;
    tw_kinds kinds; /* 0 stands for all. */
    /* The fields to read. Of a field's alternatives, the first that the event has counts. Dots lead
     * into a field that holds a JSON object. An argument is "x" in JSON, "args.x" in Perfetto. */
    const char *fields[TW_MAX_TOPIC_FIELDS];
    bool takes_derived;
};

struct tw_subscription;

struct tw_match {
    size_t topic; /* The first that fits, by its place in the list. */
    size_t place; /* Of the event in its batch, and so of its actors in a feed. */
    const struct tw_event *event;
    struct tw_subscription *subscription;
};

/* `topics` must outlive the result. NULL, with `err` set, if memory ran out. */
struct tw_subscription *tw_subscribe(const struct tw_topic *topics, size_t count,
                                     struct tw_error *err);
void tw_subscription_destroy(struct tw_subscription *subscription); /* Accepts NULL. */

/* Turns to a batch, whose events are of these `kinds`. False if none of them can match. */
bool tw_subscription_start(struct tw_subscription *subscription, const struct tw_batch *batch,
                           tw_kinds kinds);

/* The batch's next match, or NULL. It and the text read from it are valid until the next call. */
const struct tw_match *tw_subscription_next(struct tw_subscription *subscription);

/* Fails if memory ran out, in which case matches or fields may have been missed. */
TW_NODISCARD bool tw_subscription_check(const struct tw_subscription *subscription,
                                        struct tw_error *err);

/* These read a field by its place in the topic's `fields`. If the event lacks it, or it has no
 * such value, they return false and leave `*value` as it was. */

/* Also from 12.0, true and false, and from text whose first word is a number in decimal, or in
 * hexadecimal after "0x". An unsigned number past INT64_MAX keeps its bits. */
bool tw_match_integer(const struct tw_match *match, size_t field, int64_t *value);
bool tw_match_real(const struct tw_match *match, size_t field, double *value);

/* A number is printed, and a JSON object or array is given as the source wrote it. */
bool tw_match_text(const struct tw_match *match, size_t field, struct tw_str *value);
