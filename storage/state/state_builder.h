/* Writes a state system into a store. Use from one thread at a time.
 *
 * Time may not run backwards on one attribute, but attributes are independent of each other.
 * Calls do not fail on the spot: the first failure is kept for tw_state_check(), after which
 * nothing more is stored and new attributes are TW_ROOT_ATTR. */
#pragma once

#include "base/budget.h"
#include "storage/state/state_types.h"
#include "storage/store/store.h"

struct tw_state_builder;

/* `store` and `budget` must outlive it. A store holds one state system. */
struct tw_state_builder *tw_state_builder_create(struct tw_store *store, struct tw_budget *budget,
                                                 struct tw_error *err);
void tw_state_builder_destroy(struct tw_state_builder *state); /* Accepts NULL. */

/* Fails with TW_ERR_ORDER, TW_ERR_LIMIT, TW_ERR_IO or TW_ERR_MEMORY. */
TW_NODISCARD bool tw_state_check(const struct tw_state_builder *state, struct tw_error *err);
void tw_state_fail(struct tw_state_builder *state, const struct tw_error *cause);
void tw_state_fail_memory(struct tw_state_builder *state);

/* Ends every open interval at the end of `span`, which must hold all changes, and writes the rest.
 * Frames still open are flagged TW_FRAME_UNFINISHED, and a number set at the very end becomes the
 * fact "final". Only destroying may follow. */
TW_NODISCARD bool tw_state_close(struct tw_state_builder *state, struct tw_range span,
                                 struct tw_error *err);

/* Writes a few queued leaves, and returns false if there are none. This is the only call that other
 * threads may make, at any time. It only shares the work, and is never required. */
bool tw_state_help(struct tw_state_builder *state);

/* The table of attribute names and string values. */
struct tw_names *tw_state_builder_names(struct tw_state_builder *state);

/* The tree. */

/* The child of this name, made if there is none. It is null until it is first set. */
tw_attr tw_state_child(struct tw_state_builder *state, tw_attr parent, tw_name name);

/* The same through several levels: "CPUs/0/Status". */
tw_attr tw_state_path(struct tw_state_builder *state, tw_attr parent, const char *format, ...)
    TW_PRINTF(3, 4);

/* Makes a new child even if one has this name: for each lifetime of a thread, say. The two calls
 * above never find it. */
tw_attr tw_state_add(struct tw_state_builder *state, tw_attr parent, tw_name name);

/* Gives an attribute from tw_state_add() another name and parent, which must not lie under it. */
void tw_state_move(struct tw_state_builder *state, tw_attr attr, tw_attr parent, tw_name name);

/* Records a fact that does not change with time, such as a thread's id. Once for each key. */
void tw_state_describe(struct tw_state_builder *state, tw_attr attr, const char *key,
                       struct tw_value value);

/* Values. */

/* Starts a new interval, even with the same value; only null after null changes nothing.
 * Of two changes at one instant, the later stays. */
void tw_state_set(struct tw_state_builder *state, tw_attr attr, int64_t ts_ns,
                  struct tw_value value, struct tw_detail detail);

/* Sets the attribute and all under it to null. It takes time in the number of attributes. */
void tw_state_clear(struct tw_state_builder *state, tw_attr attr, int64_t ts_ns);

struct tw_value tw_state_current(const struct tw_state_builder *state, tw_attr attr);

/* Stacks. A stack's frames are its children "1", "2" and so on, from the outermost. */

/* `ordinal` is the frame's first detail, and `value` must not be null. */
void tw_state_push(struct tw_state_builder *state, tw_attr stack, int64_t ts_ns,
                   struct tw_value value, uint32_t ordinal);

/* False if the stack was empty. */
bool tw_state_pop(struct tw_state_builder *state, tw_attr stack, int64_t ts_ns);

/* Like tw_state_set(), but all the values of one instant are kept, as frames are. */
void tw_state_mark(struct tw_state_builder *state, tw_attr attr, int64_t ts_ns,
                   struct tw_value value, struct tw_detail detail);

/* For a caller that chooses the depths itself. `depth` counts from 0, and all depths above it must
 * have been made. `bits` are enum tw_frame_bits. */
tw_attr tw_state_frame(struct tw_state_builder *state, tw_attr stack, uint32_t depth);
tw_attr tw_state_add_frame(struct tw_state_builder *state, tw_attr stack,
                           uint32_t depth); /* Always new. */
void tw_state_enter(struct tw_state_builder *state, tw_attr frame, int64_t ts_ns,
                    struct tw_value value, uint32_t ordinal);
void tw_state_leave(struct tw_state_builder *state, tw_attr frame, int64_t ts_ns, uint32_t bits);

/* When the open interval began. */
int64_t tw_state_since(const struct tw_state_builder *state, tw_attr attr);

/* Takes back an open frame, as if it had not been entered, and returns it with no length. */
struct tw_interval tw_state_withdraw(struct tw_state_builder *state, tw_attr frame);
