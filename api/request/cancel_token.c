#include "api/request/cancel_token.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct tw_experiment *tw_leash_attach(struct tw_leash *leash, struct tw_experiment *experiment,
                                      struct tw_error *err)
{
    struct tw_experiment *loan = tw_experiment_lend(experiment, err);

    if (!loan)
        return NULL;
    pthread_mutex_lock(&lock);
    bool ok = tw_array_push(&leash->loans, loan);

    pthread_mutex_unlock(&lock);
    if (ok)
        return tw_experiment_retain(loan);
    tw_experiment_release(loan);
    tw_fail_memory(err);
    return NULL;
}

void tw_leash_pull(struct tw_leash *leash, const struct tw_error *reason)
{
    pthread_mutex_lock(&lock);
    leash->reason = *reason;
    for (size_t i = 0; i < leash->loans.count; i++)
        atomic_store(&leash->loans.items[i]->cancel, true);
    pthread_mutex_unlock(&lock);
}

void tw_leash_detach(struct tw_leash *leash, struct tw_error *failure)
{
    pthread_mutex_lock(&lock);
    struct tw_leash was = *leash;

    *leash = (struct tw_leash){ 0 };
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
