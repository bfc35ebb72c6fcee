/* The three ways in which links are shown. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_sql_table tw_sql_links_table;
extern const struct tw_query_class tw_links_query;

/* For the Flame Chart. An arrow cannot leave its trace, so it has only the stored links. */
bool tw_send_link_arrows(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                         struct tw_error *err);
