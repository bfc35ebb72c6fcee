/* Every analysis. Outside its own folder, a new one is named here and nowhere else. */
#include "analyses/binder/analysis.h"
#include "analyses/callgraph/analysis.h"
#include "analyses/callstack/analysis.h"
#include "analyses/common/processes/model.h"
#include "analyses/compare/analysis.h"
#include "analyses/counters/analysis.h"
#include "analyses/cpu_idle/analysis.h"
#include "analyses/cpu_usage/analysis.h"
#include "analyses/disks/analysis.h"
#include "analyses/durations/analysis.h"
#include "analyses/engine/analysis.h"
#include "analyses/events/analysis.h"
#include "analyses/explain/analysis.h"
#include "analyses/explorer/analysis.h"
#include "analyses/frames/analysis.h"
#include "analyses/futexes/analysis.h"
#include "analyses/gpu/analysis.h"
#include "analyses/heap/analysis.h"
#include "analyses/irqs/analysis.h"
#include "analyses/kernel/analysis.h"
#include "analyses/kernel_memory/analysis.h"
#include "analyses/latency/analysis.h"
#include "analyses/latency/waits.h"
#include "analyses/links/analysis.h"
#include "analyses/logs/analysis.h"
#include "analyses/network/analysis.h"
#include "analyses/packets/analysis.h"
#include "analyses/perf_counters/analysis.h"
#include "analyses/query/scripts/analysis.h"
#include "analyses/query/sql/analysis.h"
#include "analyses/query/xml/analysis.h"
#include "analyses/resident_memory/analysis.h"
#include "analyses/slow_calls/analysis.h"
#include "analyses/spans/analysis.h"
#include "analyses/startups/analysis.h"
#include "analyses/userspace_marks/analysis.h"
#include "analyses/workqueues/analysis.h"

/* Entry ids of the State System Explorer follow this order. */
// clang-format off
const struct tw_analysis_class *const tw_analyses[] = {
    &tw_processes_analysis,
    &tw_kernel_analysis,
    &tw_callstack_analysis,
    &tw_callgraph_analysis,
    &tw_events_analysis,
    &tw_cpu_usage_analysis,
    &tw_counter_peaks_analysis,
    &tw_frequency_peaks_analysis,
    &tw_counters_analysis,
    &tw_explorer_analysis,
    &tw_latency_analysis,
    &tw_waits_analysis,
    &tw_binder_analysis,
    &tw_gpu_analysis,
    &tw_durations_analysis,
    &tw_flows_analysis,
    &tw_links_analysis,
    &tw_spans_analysis,
    &tw_explain_analysis,
    &tw_wakeups_analysis,
    &tw_slow_calls_analysis,
    &tw_compare_analysis,
    &tw_scripts_analysis,
    &tw_xml_analysis,
    &tw_sql_analysis,
    &tw_userspace_marks_analysis,
    &tw_packets_analysis,
    &tw_logs_analysis,
    &tw_frames_analysis,
    &tw_startups_analysis,
    &tw_futexes_analysis,
    &tw_irqs_analysis,
    &tw_disks_analysis,
    &tw_network_analysis,
    &tw_kernel_memory_analysis,
    &tw_heap_analysis,
    &tw_resident_memory_analysis,
    &tw_perf_counters_analysis,
    &tw_cpu_idle_analysis,
    &tw_workqueues_analysis,
};
// clang-format on

const size_t tw_analysis_count = TW_ARRAY_LEN(tw_analyses);

_Static_assert(TW_ARRAY_LEN(tw_analyses) <= TW_MAX_ANALYSES, "raise TW_MAX_ANALYSES");
