/* The sender logs a message and the receiver its receipt, with one id. A reply has a new id, so
 * only a stack of each thread's open calls tells which request it answers. Calls nest: a server may
 * call on, also back into the client that waits for it.
 *
 * An event that does not fit a thread's stack shows that others are missing. The frames that it
 * rules out then end as unfinished, and can never be paired with a later reply. */
#include "analyses/binder/matcher.h"

#include "analyses/binder/writer.h"
#include "base/event/subscription.h"

enum { MOST_DEPTH = 64, MOST_IN_FLIGHT = 1 << 18 };

/* From Linux's include/uapi/linux/android/binder.h. */
enum { TF_ONE_WAY = 1, BR_DEAD_REPLY = 0x7205, BR_FAILED_REPLY = 0x7211, BR_FROZEN_REPLY = 0x7212 };

enum { SEND, RECEIPT, RETURN, GONE, LOSS };
enum { ID, IS_REPLY, FLAGS, TO_PROCESS, TO_THREAD, NODE, CODE };
enum { COMMAND };

/* The kernel prints its fields under other names than those of its binary records. */
static const struct tw_topic topics[] = {
    [SEND] = { .names = "binder_transaction",
               .kinds = TW_KIND(TW_EVENT_OTHER),
               .fields = { [ID] = "debug_id|transaction",
                           [IS_REPLY] = "reply",
                           [FLAGS] = "flags",
                           [TO_PROCESS] = "to_proc|dest_proc",
                           [TO_THREAD] = "to_thread|dest_thread",
                           [NODE] = "target_node|dest_node",
                           [CODE] = "code" } },
    [RECEIPT] = { .names = "binder_transaction_received",
                  .kinds = TW_KIND(TW_EVENT_OTHER),
                  .fields = { [ID] = "debug_id|transaction" } },
    [RETURN] = { .names = "binder_return",
                 .kinds = TW_KIND(TW_EVENT_OTHER),
                 .fields = { [COMMAND] = "cmd" } },
    [GONE] = { .kinds = TW_KIND(TW_EVENT_EXIT) | TW_KIND(TW_EVENT_FREE) },
    [LOSS] = { .kinds = TW_KIND(TW_EVENT_LOST) },
};

/* A thread's part in an open call. */
struct frame {
    struct tw_binder_call call;
    bool serves;
};

struct thread {
    TW_ARRAY(struct frame) stack;
    bool is_listed;
};

/* Sent, and not yet received. */
struct message {
    struct tw_binder_call call;
    uint32_t id;
    enum tw_binder_message type;
};

struct matcher {
    struct tw_binder_writer writer;
    struct tw_subscription *subscription;
    bool has_begun; /* The trace has had a binder event. */
    int64_t now_ns;
    TW_ARRAY(struct thread) threads;
    TW_ARRAY(tw_thread_number) listed; /* Those whose stacks may have frames. */
    TW_ARRAY(struct message) in_flight;
    struct tw_map places; /* In that, plus one, by id. */
    size_t evicted;
    TW_ARRAY(int64_t) seen_ns; /* By CPU plus one: its last event here, or 0. */
};

/* Stacks. */

static struct frame *top_of(const struct matcher *matcher, tw_thread_number thread)
{
    const struct thread *own = &matcher->threads.items[thread];

    return own->stack.count ? tw_array_last(&own->stack) : NULL;
}

/* Ends the innermost frame now. `bits` tell why, unless the call went well. */
static void pop(struct matcher *matcher, tw_thread_number thread, uint32_t bits)
{
    const struct frame *top = top_of(matcher, thread);
    const struct tw_binder_call *call = &top->call;
    struct tw_interval frame = { call->received_ns,
                                 matcher->now_ns,
                                 TW_INTEGER(call->method),
                                 { call->client, bits | TW_BINDER_SERVES } };

    if (!top->serves) {
        frame.start_ns = call->sent_ns;
        frame.detail =
            (struct tw_detail){ tw_binder_write_call(&matcher->writer, call, !bits), bits };
    }
    tw_binder_write_frame(&matcher->writer, thread, --matcher->threads.items[thread].stack.count,
                          &frame);
}

/* Gives up on the frames inside `kept`, or with NULL on all. */
static void unwind(struct matcher *matcher, tw_thread_number thread, const struct frame *kept)
{
    while (top_of(matcher, thread) != kept)
        pop(matcher, thread, TW_FRAME_UNFINISHED);
}

static void unwind_all(struct matcher *matcher)
{
    for (size_t i = 0; i < matcher->listed.count; i++) {
        unwind(matcher, matcher->listed.items[i], NULL);
        matcher->threads.items[matcher->listed.items[i]].is_listed = false;
    }
    matcher->listed.count = 0;
}

/* A thread that waits sends nothing, and one that serves receives nothing. */
static void drop_stale(struct matcher *matcher, tw_thread_number thread, bool serves)
{
    const struct frame *top = top_of(matcher, thread);

    if (top && top->serves == serves)
        pop(matcher, thread, TW_FRAME_UNFINISHED);
}

static void push(struct matcher *matcher, tw_thread_number thread, struct frame frame)
{
    struct thread *own = &matcher->threads.items[thread];

    if (own->stack.count == MOST_DEPTH)
        unwind(matcher, thread, NULL);
    own->is_listed = own->is_listed || tw_array_push(&matcher->listed, thread);
    if (!own->is_listed || !tw_array_push(&own->stack, frame))
        tw_state_fail_memory(matcher->writer.state);
}

/* The client's frame, or NULL if that was given up. */
static struct frame *waiting_frame(const struct matcher *matcher, const struct tw_binder_call *call)
{
    const struct thread *client = &matcher->threads.items[call->client];

    for (size_t depth = client->stack.count; depth-- > 0;) {
        struct frame *frame = &client->stack.items[depth];

        if (!frame->serves && frame->call.transaction == call->transaction &&
            frame->call.sent_ns == call->sent_ns)
            return frame;
    }
    return NULL;
}

/* Messages. */

static void remove_message(struct matcher *matcher, size_t place)
{
    struct message *messages = matcher->in_flight.items;

    tw_map_remove(&matcher->places, messages[place].id, 0);
    messages[place] = messages[--matcher->in_flight.count];
    if (place < matcher->in_flight.count &&
        !tw_map_put(&matcher->places, messages[place].id, 0, (uint32_t)place + 1))
        tw_state_fail_memory(matcher->writer.state);
}

static bool take_message(struct matcher *matcher, uint32_t id, struct message *message)
{
    uint32_t place = tw_map_get(&matcher->places, id, 0);

    if (place && place <= matcher->in_flight.count) {
        *message = matcher->in_flight.items[place - 1];
        remove_message(matcher, place - 1);
        return true;
    }
    return false;
}

/* With so many in flight, nearly all are ones whose receipt is not in the trace. */
static void add_message(struct matcher *matcher, struct message message)
{
    if (matcher->in_flight.count == MOST_IN_FLIGHT)
        remove_message(matcher, matcher->evicted++ % (MOST_IN_FLIGHT / 2));
    if (!tw_array_push(&matcher->in_flight, message) ||
        !tw_map_put(&matcher->places, message.id, 0, (uint32_t)matcher->in_flight.count))
        tw_state_fail_memory(matcher->writer.state);
}

/* Events. */

static uint32_t number_or_zero(const struct tw_match *match, size_t field)
{
    int64_t value = 0;

    tw_match_integer(match, field, &value);
    return (uint32_t)value;
}

static void send_request(struct matcher *matcher, tw_thread_number self, uint32_t id,
                         struct tw_binder_method method)
{
    const int64_t now_ns = matcher->now_ns;
    const struct tw_binder_call call = { now_ns, now_ns,
                                         now_ns, now_ns,
                                         id,     tw_binder_write_method(&matcher->writer, method),
                                         self,   .is_one_way = method.is_one_way };

    if (!method.is_one_way)
        push(matcher, self, (struct frame){ call, false });
    add_message(matcher, (struct message){
                             call, id, method.is_one_way ? TW_BINDER_ONE_WAY : TW_BINDER_REQUEST });
}

/* `to_tid` is 0 if the event does not tell. */
static void send_reply(struct matcher *matcher, tw_thread_number self, uint32_t id, int64_t to_tid)
{
    const struct frame *top = top_of(matcher, self);

    if (!top)
        return;
    struct tw_binder_call call = top->call;

    if (to_tid &&
        to_tid != tw_thread_at(matcher->writer.build.processes, call.client)->tid.number) {
        unwind(matcher, self, NULL);
        return;
    }
    call.replied_ns = call.returned_ns = matcher->now_ns;
    pop(matcher, self, 0);
    add_message(matcher, (struct message){ call, id, TW_BINDER_REPLY });
}

static bool on_send(struct matcher *matcher, const struct tw_match *match, tw_thread_number self)
{
    struct message unreceived;
    int64_t id;
    int64_t is_reply;
    int64_t flags;

    if (!tw_match_integer(match, ID, &id) || !tw_match_integer(match, IS_REPLY, &is_reply) ||
        !tw_match_integer(match, FLAGS, &flags))
        return false;
    take_message(matcher, (uint32_t)id, &unreceived); /* Its id is being used again. */
    drop_stale(matcher, self, false);
    if (is_reply)
        send_reply(matcher, self, (uint32_t)id, number_or_zero(match, TO_THREAD));
    else
        send_request(matcher, self, (uint32_t)id,
                     (struct tw_binder_method){ number_or_zero(match, TO_PROCESS),
                                                number_or_zero(match, NODE),
                                                number_or_zero(match, CODE), flags & TF_ONE_WAY });
    return true;
}

static void receive_reply(struct matcher *matcher, tw_thread_number self,
                          struct tw_binder_call call)
{
    struct frame *waiting = call.client == self ? waiting_frame(matcher, &call) : NULL;

    unwind(matcher, self, waiting);
    if (call.client != self)
        return;
    call.returned_ns = matcher->now_ns;
    tw_binder_write_link(&matcher->writer, TW_BINDER_REPLY, &call,
                         (struct tw_range){ call.replied_ns, call.returned_ns });
    if (waiting) {
        waiting->call = call;
        pop(matcher, self, 0);
    }
}

static void receive_request(struct matcher *matcher, tw_thread_number self, struct message message)
{
    struct tw_binder_call *call = &message.call;

    drop_stale(matcher, self, true);
    call->server = self;
    call->received_ns = call->replied_ns = call->returned_ns = matcher->now_ns;
    tw_binder_write_link(&matcher->writer, message.type, call,
                         (struct tw_range){ call->sent_ns, call->received_ns });
    push(matcher, self, (struct frame){ *call, true });
    if (message.type == TW_BINDER_ONE_WAY) {
        tw_binder_write_call(&matcher->writer, call, true);
        if (top_of(matcher, self))
            pop(matcher, self, 0);
        return;
    }
    struct frame *waiting = waiting_frame(matcher, call);

    if (waiting)
        waiting->call = *call;
}

static bool on_receipt(struct matcher *matcher, const struct tw_match *match, tw_thread_number self)
{
    struct message message;
    int64_t id;

    if (!tw_match_integer(match, ID, &id))
        return false;
    if (!take_message(matcher, (uint32_t)id, &message))
        unwind(matcher, self, NULL); /* It may be a request or a reply. */
    else if (message.type == TW_BINDER_REPLY)
        receive_reply(matcher, self, message.call);
    else
        receive_request(matcher, self, message);
    return true;
}

static void on_return(struct matcher *matcher, const struct tw_match *match, tw_thread_number self)
{
    const struct frame *top = top_of(matcher, self);
    uint32_t command = top && !top->serves ? number_or_zero(match, COMMAND) : 0;

    if (command == BR_DEAD_REPLY || command == BR_FAILED_REPLY || command == BR_FROZEN_REPLY)
        pop(matcher, self, TW_BINDER_FAILED);
}

/* A tracer tells of a loss when it is over, so it may reach back to the CPU's last event. */
static void on_loss(struct matcher *matcher, const struct tw_event *event)
{
    const int64_t seen_ns = matcher->seen_ns.items[event->cpu + 1];
    struct tw_range gap = { seen_ns ? seen_ns : TW_TIME_MIN, matcher->now_ns };

    if (!(event->flags & TW_EVENT_UNTIMED))
        gap = (struct tw_range){ event->ts_ns,
                                 tw_time_clamp(tw_add_saturating(
                                     event->ts_ns, TW_MAX(event->lost.duration_ns, 0))) };
    tw_binder_write_gap(&matcher->writer, gap);
    unwind_all(matcher);
}

/* False if the event makes no sense. */
static bool follow(struct matcher *matcher, const struct tw_match *match,
                   const struct tw_actors *actors)
{
    switch (match->topic) {
    case SEND:
        return actors->self && on_send(matcher, match, actors->self);
    case RECEIPT:
        return actors->self && on_receipt(matcher, match, actors->self);
    case RETURN:
        on_return(matcher, match, actors->self);
        break;
    case GONE:
        unwind(matcher, actors->subject, NULL);
        break;
    default:
        if (match->event->variant == TW_LOST_ANY)
            on_loss(matcher, match->event);
    }
    return true;
}

bool tw_binder_consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    struct matcher *matcher = builder;
    struct tw_subscription *subscription = matcher->subscription;

    /* Exits and losses alone are no reason to read a batch. */
    matcher->has_begun =
        matcher->has_begun ||
        tw_subscription_start(subscription, feed->batch, feed->kinds & TW_KIND(TW_EVENT_OTHER));
    if (!matcher->has_begun || !tw_subscription_start(subscription, feed->batch, feed->kinds))
        return tw_subscription_check(subscription, err);
    if (!tw_array_extend(&matcher->threads, matcher->writer.build.processes->threads.count))
        return tw_fail_memory(err);
    for (const struct tw_match *match; (match = tw_subscription_next(subscription));) {
        matcher->now_ns = TW_MAX(matcher->now_ns, match->event->ts_ns);
        if (!tw_array_extend(&matcher->seen_ns, (size_t)(match->event->cpu + 2)))
            return tw_fail_memory(err);
        if (!follow(matcher, match, &feed->actors[match->place]))
            tw_notes_warn(matcher->writer.build.notes, TW_WARN_MALFORMED_EVENT, 1,
                          TW_TIME(matcher->now_ns));
        matcher->seen_ns.items[match->event->cpu + 1] = matcher->now_ns;
    }
    return tw_subscription_check(subscription, err) &&
           tw_binder_writer_check(&matcher->writer, err);
}

bool tw_binder_finish(void *builder, struct tw_range span, struct tw_error *err)
{
    struct matcher *matcher = builder;

    matcher->now_ns = span.end_ns;
    unwind_all(matcher);
    return tw_binder_writer_finish(&matcher->writer, span, err);
}

void *tw_binder_begin(const struct tw_build *build, struct tw_error *err)
{
    struct matcher *matcher = tw_alloc(1, sizeof *matcher, err);

    if (!matcher)
        return NULL;
    matcher->now_ns = TW_TIME_MIN;
    matcher->subscription = tw_subscribe(topics, TW_ARRAY_LEN(topics), err);
    if (matcher->subscription && tw_binder_writer_begin(&matcher->writer, build, err))
        return matcher;
    tw_binder_discard(matcher);
    return NULL;
}

void tw_binder_discard(void *builder)
{
    struct matcher *matcher = builder;

    for (size_t i = 0; i < matcher->threads.count; i++)
        free(matcher->threads.items[i].stack.items);
    free(matcher->threads.items);
    free(matcher->listed.items);
    free(matcher->seen_ns.items);
    free(matcher->in_flight.items);
    tw_map_free(&matcher->places);
    tw_subscription_destroy(matcher->subscription);
    tw_binder_writer_free(&matcher->writer);
    free(matcher);
}
