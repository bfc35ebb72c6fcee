"""The Counters chart and the State System Explorer."""
import json
import random
from bisect import bisect_right

import pytest

from chart_client import COUNTERS, EXPLORER, paths, series, stretches, windows
from ftrace_text import begin, end, line, marker, ns, switch


def counter(us, value, name="queue", pid=7):
    return marker(us, pid, f"C|{pid}|{name}|{value}", tgid=pid)


def frequency(us, cpu, khz):
    return line(us, 0, "cpu_frequency", f"state={khz} cpu_id={cpu}")


def chart(trace, span=None, samples=100):
    return series(trace, COUNTERS, [entry["id"] for entry in trace.entries(COUNTERS, "XY")], span,
                  samples)


@pytest.fixture(scope="module")
def noisy(daemon, tmp_path_factory):
    """A counter that wanders, with one spike up and one down; and its times and values."""
    dice, now, times, values = random.Random(1), 0, [], []
    for i in range(30000):
        now += dice.choice((1, 2, 30))
        times.append(now)
        values.append({7001: 10**6, 23456: -10**6}.get(i, i // 10 + dice.randrange(-500, 500)))
    path = tmp_path_factory.mktemp("traces") / "noisy"
    path.write_text(line(0, 7, "tick", "n=1") + "".join(map(counter, times, values)))
    return daemon.open(path), [ns(us) for us in times], values


def test_each_point_is_the_larger_swing_and_the_extremes_always_show(noisy):
    trace, times, values = noisy
    for span, samples in [*windows(trace.whole, random.Random(2)), (trace.whole, 30)]:
        instants, found = chart(trace, span, samples)
        y, choices, plain = found["noisy/t7 (7)/queue"], [], []
        for start, finish in stretches(instants):
            first, last = bisect_right(times, start), bisect_right(times, finish)
            before = values[first - 1] if first and start < times[-1] else 0
            given = values[first:last] or [before]
            choices.append((min(given), max(given)))
            plain.append(max(reversed(choices[-1]), key=lambda value: abs(value - before)))
        assert all(point in pair for point, pair in zip(y, choices, strict=True))
        extremes = min(low for low, _ in choices), max(high for _, high in choices)
        assert all(point in extremes for point, simple in zip(y, plain) if point != simple)
        assert max(y) == extremes[1]
        assert min(y) == extremes[0] or extremes in choices


def test_a_spike_of_one_microsecond_shows_in_the_whole_view(noisy):
    (y,) = chart(noisy[0], samples=20)[1].values()
    assert (min(y), max(y)) == (-10**6, 10**6)


def test_counters_go_by_process_and_frequencies_by_cpu(open_text):
    trace = open_text(frequency(0, 1, 800000) + counter(10, 3) + counter(10, -2, "depth", 9)
                      + frequency(20, 1, 1900000) + counter(30, 5) + line(40, 7, "tick", "n=1"))
    assert {path: entry["hasData"] for path, entry in paths(trace.entries(COUNTERS, "XY")).items()
            } == {"trace": False, "trace/t7 (7)": False, "trace/t7 (7)/queue": True,
                  "trace/t9 (9)": False, "trace/t9 (9)/depth": True, "trace/CPU frequency": False,
                  "trace/CPU frequency/CPU 1": True}
    assert chart(trace, {"start": ns(0), "end": ns(50)}, 6)[1] == {
        "trace/t7 (7)/queue": [0, 3, 3, 5, 5, 0], "trace/t9 (9)/depth": [0, -2, -2, -2, -2, 0],
        "trace/CPU frequency/CPU 1": [800000, 800000, 1900000, 1900000, 1900000, 0]}


def test_a_value_at_the_last_instant_shows(open_text):
    trace = open_text(json.dumps([
        {"ph": "C", "name": "heap", "pid": 1, "ts": ts, "args": args}
        for ts, args in ((0, {"used": 1.5}), (2, {"used": 2.25, "free": 8}))]))
    assert sorted(chart(trace, samples=3)[1].values()) == [[0, 0, 8], [1.5, 1.5, 2.25]]


def test_a_trace_without_counters_has_no_such_chart(open_text):
    assert not [output for output in open_text(switch(0, 1, 2)).outputs()
                if COUNTERS in output["id"]]


def test_the_explorer_shows_every_analysis_of_every_trace(daemon, tmp_path):
    (tmp_path / "a").write_text(switch(0, 0, 7) + begin(10, 7, "draw") + counter(15, 4)
                                + end(20, 7) + switch(30, 7, 0) + line(40, 0, "tick", "n=1"))
    (tmp_path / "b").write_text(begin(5, 8, "load") + end(25, 8))
    both = daemon.open(tmp_path / "a", tmp_path / "b")
    entries = paths(both.entries(EXPLORER))
    rows = both.rows(EXPLORER, [entry["id"] for entry in entries.values()] + [987654])

    def states(path):
        return [(state["start"], state["end"], state["label"])
                for state in rows[entries[path]["id"]] if "style" in state]

    assert states("a/kernel/CPUs/0/Current_thread") == [(ns(0), ns(30), "7")]
    assert states("a/kernel/Threads/7") == [(ns(0), ns(30), "Usermode"),
                                            (ns(30), ns(40), "Wait blocked")]
    assert states("a/callstack/Processes/t7 (7)/queue/Counter") == [(ns(15), ns(40), "4")]
    assert states("b/callstack/Processes/t8 (8)/t8 (8)/CallStack/1") == [(ns(5), ns(25), "load")]
    assert "b/kernel" not in entries
    assert both.tooltip(EXPLORER, entries["a/kernel/CPUs/0/Current_thread"]["id"], ns(3)) == {
        "Attribute": "CPUs/0/Current_thread", "Type": "integer", "Value": "7"}
