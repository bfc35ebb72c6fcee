"""Which thread runs on each CPU. An idle CPU has no state.

    python3 active_thread.py TRACE [URL]
"""
import sys

import tracewell

trace = tracewell.connect(*sys.argv[2:]).open(sys.argv[1])
cpus = {}

with trace.write("Active thread") as state:
    for event in trace.events("sched_switch", fields=["prev_tid", "next_tid"]):
        cpu, tid = event.cpu, event.fields["next_tid"]
        if cpu not in cpus:
            # The thread that leaves at a CPU's first switch has run since that CPU's first event.
            cpus[cpu] = state.attribute(cpu)
            if event.fields["prev_tid"]:
                first = next(trace.events(cpus=cpu, batch=1))
                state.set(cpus[cpu], first.time, str(event.fields["prev_tid"]))
        state.set(cpus[cpu], event.time, str(tid) if tid else None)
