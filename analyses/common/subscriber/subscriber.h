/* The frame of a streaming analysis that only follows some tracepoints. Its builder starts with a
 * struct tw_subscriber, and is handed each event that matches one of its topics. */
#pragma once

#include "analyses/common/processes/model.h"
#include "base/event/subscription.h"

struct tw_subscriber_class {
    size_t builder_bytes;
    const struct tw_topic *topics;
    size_t topic_count;
    /* The last so many topics are common events, such as wakeups, that matter only beside the
     * others. They are not looked at until a batch may have one of those. */
    size_t context_count;
    bool (*take)(void *builder, const struct tw_match *match, struct tw_error *err);
};

struct tw_subscriber {
    const struct tw_subscriber_class *class;
    struct tw_build build;
    const struct tw_feed *feed; /* The one in hand. */
    struct tw_subscription *subscription;
    bool has_context;
};

/* A tracepoint's names: `perf data convert` puts the subsystem first. */
#define TW_TRACEPOINT(subsystem, name) name "|" subsystem ":" name

#define TW_LOSS_TOPIC                                                                              \
    {                                                                                              \
        .kinds = TW_KIND(TW_EVENT_LOST)                                                            \
    }

/* Returns a builder that is otherwise zeroed, or NULL. */
void *tw_subscriber_create(const struct tw_subscriber_class *class, const struct tw_build *build,
                           struct tw_error *err);
void tw_subscriber_destroy(void *builder);

/* The `consume` of the analysis. */
bool tw_subscriber_consume(void *builder, const struct tw_feed *feed, struct tw_error *err);

static inline const struct tw_actors *tw_subscriber_actors(const struct tw_subscriber *subscriber,
                                                           const struct tw_match *match)
{
    return &subscriber->feed->actors[match->place];
}

static inline tw_thread_number tw_subscriber_thread(const struct tw_subscriber *subscriber,
                                                    const struct tw_match *match)
{
    return tw_running_thread(match->event, tw_subscriber_actors(subscriber, match));
}
