/* Each run of a device's interrupt handler, as in Trace Compass's analysis lttng.analysis.irq. The
 * result is a struct tw_segment_log.
 *
 *   key     the handler's name; the IRQ as its first number
 *   owner   the CPU
 *   value   what the handler returned */
#pragma once

#include "analyses/common/segments/log.h"

extern const struct tw_analysis_class tw_irqs_analysis;
extern const struct tw_output_class *const tw_irq_outputs[]; /* Ends with NULL. */
extern const struct tw_sql_table tw_sql_irq_handlers_table;
