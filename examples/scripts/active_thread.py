"""Which thread runs on each CPU. An idle CPU has no state.

    python3 active_thread.py TRACE [URL]
"""
from __future__ import annotations

import sys

import tracewell


def label(tid: object) -> str | None:
    return str(tid) if tid else None


trace = tracewell.connect(*sys.argv[2:]).open(sys.argv[1])
cpus = {}

with trace.write("Active thread") as state:
    for event in trace.events("sched_switch", fields=["next_tid"]):
        cpu = event.cpu
        if cpu not in cpus:
            # Until a CPU's first switch, its thread is the one that its events name.
            cpus[cpu] = state.attribute(cpu)
            for early in trace.events(cpus=cpu, end_time=event.time - 1, fields=[]):
                if early.tid is not None and label(early.tid) != state.get(cpus[cpu]):
                    state.set(cpus[cpu], early.time, label(early.tid))
        state.set(cpus[cpu], event.time, label(event.fields["next_tid"]))
