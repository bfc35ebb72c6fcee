"""The performance counters in LTTng's contexts, and what the output Counters shows at first."""
import pytest

import ctf_writer
from chart_client import COUNTERS, paths, series
from ftrace_text import line, marker
from kernel_text import tick
from reading import select

SWITCH = ("prev_comm:comm prev_tid:int prev_prio:int prev_state:long "
          "next_comm:comm next_tid:int next_prio:int")


def ticked(trace):
    return [path for path, entry in paths(trace.entries(COUNTERS, "XY")).items()
            if entry.get("isDefault")]


def values(trace, **parameters):
    ids = [entry["id"] for entry in trace.entries(COUNTERS, "XY")]
    return series(trace, COUNTERS, ids, samples=3, **parameters)[1]


@pytest.fixture
def kernel(daemon, tmp_path):
    writer = ctf_writer.Trace({"sched_switch": SWITCH}, "kernel",
                              "perf_cpu_instructions:unsigned perf_page_fault:unsigned",
                              tracer_name="lttng-modules")

    def run(at, instructions, faults, prev, next):
        return (at, "sched_switch", instructions, faults, f"t{prev}", prev, 20, 1, f"t{next}",
                next, 20)
    return daemon.open(writer.write(
        tmp_path / "kernel",
        writer.packet(0, [run(0, 1000, 10, 4, 5), run(40, 1300, 11, 5, 6),
                          run(100, 1350, 11, 6, 5)]),
        writer.packet(1, [run(10, 70, 20, 7, 8), run(60, 5, 24, 8, 7), run(90, 9, 24, 7, 8)])))


def test_a_point_is_what_the_counter_rose_by(kernel):
    assert values(kernel) == {"kernel/Grouped/CPU/0/cpu_instructions": [0, 300, 50],
                              "kernel/Grouped/CPU/1/cpu_instructions": [0, 0, 4],
                              "kernel/Ungrouped/page_fault": [0, 1, 4]}
    assert values(kernel, isCumulative=True)["kernel/Grouped/CPU/0/cpu_instructions"] == [
        1000, 1300, 1350]
    assert ticked(kernel) == [f"kernel/Grouped/CPU/{cpu}/cpu_instructions" for cpu in (0, 1)]


def test_a_rise_is_put_down_to_the_thread_that_ran(kernel):
    assert select(kernel, "select name, cpu, tid, increase from perf_counters order by 1, ts") == [
        ("cpu_instructions", 0, 5, 300), ("cpu_instructions", 1, 7, 4),
        ("cpu_instructions", 0, 6, 50), ("page_fault", None, 5, 1), ("page_fault", None, 8, 4)]


def test_the_counter_of_a_thread_follows_it_between_cpus(daemon, tmp_path):
    writer = ctf_writer.Trace({"app:step": "n:int"},
                              context="vpid:int vtid:int perf_thread_cycles:unsigned")
    trace = daemon.open(writer.write(
        tmp_path / "ust",
        writer.packet(0, [(0, "app:step", 1, 2, 100, 0), (10, "app:step", 1, 3, 5000, 0)]),
        writer.packet(1, [(40, "app:step", 1, 2, 130, 0), (100, "app:step", 1, 3, 5007, 0)])))
    assert values(trace) == {"ust/Grouped/TID/2/thread_cycles": [0, 30, 0],
                             "ust/Grouped/TID/3/thread_cycles": [0, 0, 7]}


def test_frequencies_are_ticked_only_if_there_are_no_counters(open_text):
    frequency = line(0, 0, "cpu_frequency", "state=800000 cpu_id=0")
    assert ticked(open_text(frequency + tick(9))) == ["trace/CPU frequency/CPU 0"]
    quiet = "".join(marker(1, 5, f"C|5|quiet{number}|1") for number in range(20))
    busy = "".join(marker(2 + at, 5, f"C|5|busy|{at}") for at in range(500))
    names = [path.split("/")[-1] for path in ticked(open_text(frequency + quiet + busy, "more"))]
    assert sorted(names) == ["busy"] + [f"quiet{number}" for number in range(7)]
