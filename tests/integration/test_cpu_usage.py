"""CPU Usage, against a plain sum over the trace's switches."""
import random
from collections import Counter

import pytest

from chart_client import CPU_USAGE, series, stretches, windows
from ftrace_text import line, ns, switch
from harness import metadata

CPUS, TIDS = (0, 1, 5), range(10, 22)


def schedule(seed, count, start_us):
    """The text, and (cpu, tid, start, end) of each run. Now and then a switch is missing, and
    the run that it should have ended is not known."""
    dice, now, runs = random.Random(seed), start_us, []
    running, since = dict(zip(CPUS, (0, 10, 11))), dict.fromkeys(CPUS, now)
    lines = [line(now, running[cpu], "tick", "n=1", cpu) for cpu in CPUS]
    for _ in range(count):
        now += dice.choice((0, 1, 2, 5, 40))
        cpu = dice.choice(CPUS)
        free = [tid for tid in TIDS if tid not in running.values()]
        prev = running[cpu] if dice.randrange(200) else dice.choice(free)
        if prev == running[cpu]:
            runs.append((cpu, prev, ns(since[cpu]), ns(now)))
        running[cpu] = dice.choice([0] + free)
        lines.append(switch(now, prev, running[cpu], cpu=cpu))
        since[cpu] = now
    lines.append(line(now + 50, 0, "tick", "n=2"))
    runs += [(cpu, running[cpu], ns(since[cpu]), ns(now + 50)) for cpu in CPUS]
    return "".join(lines), [run for run in runs if run[1]]


def within(runs, start, end, cpus=None):
    return [(cpu, tid, max(begin, start), min(finish, end)) for cpu, tid, begin, finish in runs
            if begin < end and finish > start and (not cpus or cpu in cpus)]


def totals(runs):
    found = Counter()
    for _, tid, start, end in runs:
        found[tid] += end - start
    return +found


def tree(experiment, span=None, **parameters):
    entries = experiment.entries(CPU_USAGE, "XY", requested_timerange=span or experiment.whole,
                                 **parameters)
    times = Counter({metadata(entry, "TID"): metadata(entry, "time_ns") for entry in entries[1:]})
    assert metadata(entries[0], "time_ns") == sum(times.values())
    assert list(times) == sorted(times)
    return times


@pytest.fixture(scope="module")
def scheduled(daemon, tmp_path_factory):
    text, runs = schedule(1, 45000, 0)
    path = tmp_path_factory.mktemp("traces") / "busy"
    path.write_text(text)
    return daemon.open(path), runs, path


@pytest.mark.parametrize("cpus", [None, [1, 5, 77]])
def test_the_tree_has_each_threads_exact_time_in_any_range(scheduled, cpus):
    trace, runs, _ = scheduled
    for span, _ in windows(trace.whole, random.Random(1)):
        assert tree(trace, span, requested_cpus=cpus) == totals(within(runs, **span, cpus=cpus))


def test_parts_add_up_to_the_whole(scheduled):
    trace, _, _ = scheduled
    start, end = trace.whole["start"], trace.whole["end"]
    cuts = [start, start + 1, start + (end - start) // 9, end - 1234, end]
    assert sum((tree(trace, {"start": a, "end": b}) for a, b in zip(cuts, cuts[1:])),
               Counter()) == tree(trace)
    assert sum((tree(trace, requested_cpus=[cpu]) for cpu in CPUS), Counter()) == tree(trace)


def percentages(runs, instants, trace_start):
    """By tid, and under None the total."""
    found = {tid: [0] * len(instants) for tid in (None, *TIDS)}
    points, at = stretches(instants), 0
    for _, tid, begin, finish in sorted(runs, key=lambda run: run[2]):
        while at + 1 < len(points) and points[at][1] <= begin:
            at += 1
        for i in range(at, len(points)):
            start, end = points[i]
            if start >= finish:
                break
            if (shared := min(finish, end) - max(begin, start)) > 0:
                for key in (None, tid):
                    found[key][i] += 100 * shared / (end - max(start, trace_start))
    return found


@pytest.mark.parametrize("cpus", [None, [5]])
def test_series_are_exact_at_every_zoom(scheduled, cpus):
    trace, runs, _ = scheduled
    ids = [entry["id"] for entry in trace.entries(CPU_USAGE, "XY")]
    for span, samples in windows(trace.whole, random.Random(2)):
        instants, values = series(trace, CPU_USAGE, ids + [99999], span, samples,
                                  requested_cpus=cpus)
        seen = within(runs, stretches(instants)[0][0], instants[-1], cpus)
        assert values == {f"busy:{tid}" if tid else "total:busy": pytest.approx(y, abs=1e-6)
                          for tid, y in percentages(seen, instants, ns(0)).items()}


def test_each_trace_of_an_experiment_always_has_its_total(daemon, scheduled, tmp_path):
    _, runs, path = scheduled
    text, later_runs = schedule(2, 300, 200000)
    (tmp_path / "later").write_text(text)
    instants, values = series(daemon.open(path, tmp_path / "later"), CPU_USAGE, [], samples=400)
    assert values == {
        "total:busy": pytest.approx(percentages(runs, instants, ns(0))[None]),
        "total:later": pytest.approx(percentages(later_runs, instants, ns(200000))[None])}


def test_labels_read_as_in_trace_compass(open_text):
    trace = open_text(line(0, 7, "tick", "n=1") + switch(300, 7, 0) + switch(1000, 0, 8, cpu=1)
                      + line(3000, 8, "tick", "n=2", cpu=1))
    model = trace.ask("XY", CPU_USAGE, "tree", requested_timerange=trace.whole)
    assert [header["name"] for header in model["headers"]] == ["Process", "TID", "%", "Time"]
    assert [entry["labels"] for entry in model["entries"]] == [
        ["trace", "Total", "76.667 %", "2.3 ms"], ["t7", "7", "10.000 %", "300 µs"],
        ["t8", "8", "66.667 %", "2 ms"]]
    assert tree(trace, {"start": ns(5), "end": ns(5)}) == {}
    reply = trace.daemon.send("POST", f"{trace.route}/outputs/XY/{trace.output(CPU_USAGE)}/tree",
                              {"parameters": {"requested_cpus": ["one"]}})
    assert reply.status == 400 and "requested_cpus" in reply.json["title"]


def test_a_tid_used_twice_is_two_threads(open_text):
    trace = open_text(switch(0, 0, 7) + switch(10, 7, 1, "X")
                      + line(15, 1, "sched_process_free", "comm=t7 pid=7 prio=120")
                      + switch(20, 1, 7) + switch(40, 7, 0))
    ids = [entry["id"] for entry in trace.entries(CPU_USAGE, "XY") if metadata(entry, "TID") == 7]
    assert series(trace, CPU_USAGE, ids, samples=5)[1] == {
        "total:trace": [0, 100, 100, 100, 100], "trace:7": [0, 100, 0, 0, 0],
        "trace:7 (2)": [0, 0, 0, 100, 100]}


def test_a_trace_without_switches_has_no_cpu_usage(open_text):
    assert not [output for output in open_text(line(0, 7, "tick", "n=1")).outputs()
                if CPU_USAGE in output["id"]]
