/* Lets another thread end one query, and no other on the same experiment. Queries watch their
 * experiment's `cancel` flag, so each works on a handle of its own: see tw_experiment_lend().
 * Thread-safe. */
#pragma once

#include "analyses/workspace/experiment.h"

/* A zeroed one is ready. */
struct tw_cancel_token {
    TW_ARRAY(struct tw_experiment *) handles;
    struct tw_error reason;
};

/* A handle on the experiment for the query to work on, which the caller releases. */
struct tw_experiment *tw_cancel_token_attach(struct tw_cancel_token *token,
                                             struct tw_experiment *experiment,
                                             struct tw_error *err);

/* Ends the query, whose failure will then be `reason`. It does not reach handles that are attached
 * later, so call it again until the query has returned. */
void tw_cancel_token_cancel(struct tw_cancel_token *token, const struct tw_error *reason);

/* Call it when the query returns, with its failure or NULL. The token is then as new. */
void tw_cancel_token_detach(struct tw_cancel_token *token, struct tw_error *failure);
