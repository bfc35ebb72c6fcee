/* SQL over an experiment's stored blocks. It has no file of its own.
 *
 * query.h runs a statement in the program under child/, which looks for no file: it asks for what
 * it needs (wire.h), and is handed the files that this process has open (supply.h). */
#pragma once

#include "analyses/engine/engine.h"

extern const struct tw_analysis_class tw_sql_analysis;
