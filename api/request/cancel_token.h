/* Lets another thread end one query, and no other on the same experiment. Thread-safe. */
#pragma once

#include "analyses/workspace/experiment.h"

/* A zeroed one is ready. */
struct tw_cancel_token {
    TW_ARRAY(struct tw_experiment *) loans;
    struct tw_error reason;
};

/* A loan of the experiment for the query to work on, which the caller releases. */
struct tw_experiment *tw_cancel_token_attach(struct tw_cancel_token *cancel_token,
                                             struct tw_experiment *experiment,
                                             struct tw_error *err);

/* Ends the query, whose failure will then be `reason`. A loan taken later needs another pull. */
void tw_cancel_token_cancel(struct tw_cancel_token *cancel_token, const struct tw_error *reason);

/* Call it when the query returns, with its failure or NULL. The cancel token is then as new. */
void tw_cancel_token_detach(struct tw_cancel_token *cancel_token, struct tw_error *failure);
