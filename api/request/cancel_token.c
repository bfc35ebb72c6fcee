#include "api/request/cancel_token.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct tw_experiment *tw_cancel_token_attach(struct tw_cancel_token *cancel_token,
                                             struct tw_experiment *experiment, struct tw_error *err)
{
    struct tw_experiment *loan = tw_experiment_lend(experiment, err);

    if (!loan)
        return NULL;
    pthread_mutex_lock(&lock);
    bool ok = tw_array_push(&cancel_token->loans, loan);

    pthread_mutex_unlock(&lock);
    if (ok)
        return tw_experiment_retain(loan);
    tw_experiment_release(loan);
    tw_fail_memory(err);
    return NULL;
}

void tw_cancel_token_cancel(struct tw_cancel_token *cancel_token, const struct tw_error *reason)
{
    pthread_mutex_lock(&lock);
    cancel_token->reason = *reason;
    for (size_t i = 0; i < cancel_token->loans.count; i++)
        atomic_store(&cancel_token->loans.items[i]->cancel, true);
    pthread_mutex_unlock(&lock);
}

void tw_cancel_token_detach(struct tw_cancel_token *cancel_token, struct tw_error *failure)
{
    pthread_mutex_lock(&lock);
    struct tw_cancel_token was = *cancel_token;

    *cancel_token = (struct tw_cancel_token){ 0 };
    pthread_mutex_unlock(&lock);
    if (failure && failure->code == TW_ERR_CANCELLED && was.reason.code)
        *failure = was.reason;
    for (size_t i = 0; i < was.loans.count; i++) {
        struct tw_experiment *loan = was.loans.items[i];

        /* A build that the query began may keep the loan, and has no deadline. */
        if (was.reason.code)
            atomic_store(&loan->cancel, atomic_load(&loan->original->cancel));
        tw_experiment_release(loan);
    }
    free(was.loans.items);
}
