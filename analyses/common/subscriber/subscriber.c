#include "analyses/common/subscriber/subscriber.h"

void *tw_subscriber_create(const struct tw_subscriber_class *class, const struct tw_build *build,
                           struct tw_error *err)
{
    struct tw_subscriber *subscriber = tw_alloc(1, class->builder_bytes, err);

    if (!subscriber)
        return NULL;
    *subscriber = (struct tw_subscriber){
        class, *build,
        .subscription = tw_subscribe(class->topics, class->topic_count - class->context_count, err),
        .has_context = !class->context_count
    };
    if (subscriber->subscription)
        return subscriber;
    free(subscriber);
    return NULL;
}

void tw_subscriber_destroy(void *builder)
{
    tw_subscription_destroy(((struct tw_subscriber *)builder)->subscription);
    free(builder);
}

bool tw_subscriber_consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    struct tw_subscriber *subscriber = builder;
    const struct tw_subscriber_class *class = subscriber->class;

    if (!tw_subscription_start(subscriber->subscription, feed->batch, feed->kinds))
        return tw_subscription_check(subscriber->subscription, err);
    if (!subscriber->has_context) {
        tw_subscription_destroy(subscriber->subscription);
        subscriber->subscription = tw_subscribe(class->topics, class->topic_count, err);
        subscriber->has_context = true;
        return subscriber->subscription && tw_subscriber_consume(builder, feed, err);
    }
    subscriber->feed = feed;
    for (const struct tw_match *match; (match = tw_subscription_next(subscriber->subscription));) {
        if (!class->take(builder, match, err))
            return false;
    }
    return tw_subscription_check(subscriber->subscription, err);
}
