/* The Flame Chart of any result that starts with a struct tw_stacks, and what the Flame Graph
 * shares with it. Entry ids are attributes, and after those the rows of kernel_rows.h. */
#pragma once

#include "analyses/callstack/stacks.h"
#include "analyses/engine/output.h"

extern const struct tw_output_class tw_flame_chart_output;

/* Trace Compass has a second id for the same chart, and for two more views, on these call stacks.
 */
#define TW_UST_CALLS "org.eclipse.linuxtools.lttng2.ust.analysis.callstack"
extern const struct tw_output_class tw_older_flame_chart_output;

/* Offers the configuration of symbol files. */
extern const struct tw_output_class tw_symbol_files_output;

/* The style of the arrows that other analyses attach to it. */
#define TW_FLAME_ARROW_STYLE "flow"

/* One style for each of 360 hues. A function has the same in every view of every trace. */
void tw_flame_send_styles(struct tw_sink *sink);
const char *tw_flame_style(struct tw_str function);

/* The entry for a stack's process, or for its thread or track, under the level above. It may point
 * into `label`. */
struct tw_entry tw_flame_process_entry(const struct tw_view *view, const struct tw_stacks *stacks,
                                       const struct tw_stack *stack, struct tw_buffer *label);
struct tw_entry tw_flame_thread_entry(const struct tw_view *view, const struct tw_stacks *stacks,
                                      const struct tw_stack *stack, struct tw_buffer *label);
