/* Marker sets: rulers of evenly spaced marks, such as frames, that viewers lay over time graphs.
 * A set is a configuration, of one experiment or of the whole server. */
#pragma once

#include "analyses/engine/config.h"

extern const struct tw_config_type tw_marker_set_type;
extern const struct tw_output_class tw_marker_sets_output;

/* The annotation category of one of a set's markers, or NULL past the last. */
const char *tw_marker_category(const struct tw_config *set, size_t place);

/* Sends, as styles and the marks drawn in them, those that touch the window: all, or evenly spaced
 * ones if they would be under four samples apart. `span` is the experiment's. */
void tw_marker_send(const struct tw_config *set, size_t place, struct tw_range span,
                    struct tw_window window,
                    void (*send)(void *context, struct tw_range times, struct tw_str label,
                                 const struct tw_style *style),
                    void *context);
