#include "api/request/cancel_token.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct tw_experiment *tw_cancel_token_attach(struct tw_cancel_token *token,
                                             struct tw_experiment *experiment, struct tw_error *err)
{
    struct tw_experiment *handle = tw_experiment_lend(experiment, err);

    if (!handle)
        return NULL;
    pthread_mutex_lock(&lock);
    bool ok = tw_array_push(&token->handles, handle);

    pthread_mutex_unlock(&lock);
    if (ok)
        return tw_experiment_retain(handle);
    tw_experiment_release(handle);
    tw_fail_memory(err);
    return NULL;
}

void tw_cancel_token_cancel(struct tw_cancel_token *token, const struct tw_error *reason)
{
    pthread_mutex_lock(&lock);
    token->reason = *reason;
    for (size_t i = 0; i < token->handles.count; i++)
        atomic_store(&token->handles.items[i]->cancel, true);
    pthread_mutex_unlock(&lock);
}

void tw_cancel_token_detach(struct tw_cancel_token *token, struct tw_error *failure)
{
    pthread_mutex_lock(&lock);
    struct tw_cancel_token was = *token;

    *token = (struct tw_cancel_token){ 0 };
    pthread_mutex_unlock(&lock);
    if (failure && failure->code == TW_ERR_CANCELLED && was.reason.code)
        *failure = was.reason;
    for (size_t i = 0; i < was.handles.count; i++) {
        struct tw_experiment *handle = was.handles.items[i];

        /* A build that the query began may keep the handle, and has no deadline. */
        if (was.reason.code)
            atomic_store(&handle->cancel, atomic_load(&handle->original->cancel));
        tw_experiment_release(handle);
    }
    free(was.handles.items);
}
