"""The histogram, the events table, event counts and lost events, against the trace's own text."""
import json
import random
import re
from bisect import bisect_left, bisect_right
from collections import Counter

import pytest

from chart_client import EVENT_COUNTS, HISTOGRAM, Table, paths, series, stretches, windows
from ftrace_text import begin, busy, line, ns, switch
from harness import THREAD_STATUS


def parse(lines):
    """(time, name) of each event."""
    found = (re.search(r" (\d+)\.(\d{6}): (\w+):", text) for text in lines)
    return [(int(each[1] + each[2]) * 1000, each[3]) for each in found if each]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """The events of two traces that overlap in time, by path."""
    folder, made = tmp_path_factory.mktemp("traces"), {}
    for name, lines in (("long", busy(40000, seed=2)), ("short", busy(9000, seed=3))):
        lines[len(lines) // 3] = re.sub(r"(\d): \w+:.*", r"\1: rare: which=" + name,
                                        lines[len(lines) // 3])
        (folder / name).write_text("".join(lines))
        made[folder / name] = parse(lines)
    return made


@pytest.fixture(scope="module")
def both(daemon, traces):
    return daemon.open(*traces)


@pytest.fixture(scope="module")
def merged(traces):
    """(time, trace, name), in the table's order."""
    return sorted(((at, path.name, name) for path, events in traces.items() for at, name in events),
                  key=lambda event: event[0])


def counts(experiment, **parameters):
    entries = paths(experiment.entries(EVENT_COUNTS, "data", **parameters))
    return {path: int(entry["labels"][1]) for path, entry in entries.items() if "/" in path}


def test_the_histogram_counts_each_stretch_exactly_at_every_zoom(both, traces):
    entries = paths(both.entries(HISTOGRAM, "XY"))
    assert list(entries) == ["long", "long/Total", "short", "short/Total"]
    ids = [entry["id"] for entry in entries.values() if entry.get("isDefault")]
    for span, samples in windows(both.whole, random.Random(1)):
        instants, values = series(both, HISTOGRAM, ids, span, samples)
        for path, events in traces.items():
            times = [at for at, _ in events]
            assert values[f"{path.name}/Total"] == [
                bisect_right(times, end) - bisect_right(times, start)
                for start, end in stretches(instants)]
    assert sum(map(sum, series(both, HISTOGRAM, ids)[1].values())) == both.info["nbEvents"]


def test_counts_by_type_follow_the_selection(both, traces):
    def expected(group, start, end):
        return Counter(key for path, events in traces.items() for at, name in events
                       if start <= at <= end
                       for key in (f"{path.name}/{group}", f"{path.name}/{group}/{name}"))

    whole = expected("Total", **both.whole)
    assert counts(both, requested_timerange={"start": ns(5), "end": ns(900)}) == whole
    instant = next(iter(traces.values()))[20000][0]
    spans = [span for span, _ in windows(both.whole, random.Random(2))][:8]
    for span in spans + [{"start": instant, "end": instant}, {"start": ns(99), "end": instant}]:
        assert counts(both, requested_timerange=span, isFiltered=True) == (
            whole + expected("Selection", **span))


def test_the_table_merges_traces_and_reaches_any_rank_or_time(both, merged):
    table, dice = Table(both), random.Random(3)
    times = [event[0] for event in merged]
    for rank in [0, len(merged) - 3, len(merged)] + dice.sample(range(len(merged)), 12):
        lines = table.lines(40, "Timestamp ns", "Trace", "Event type", requested_table_index=rank)
        assert lines == [(rank + i, str(at), trace, name)
                         for i, (at, trace, name) in enumerate(merged[rank:rank + 40])]
        assert table.size == len(merged)
        at = times[rank % len(merged)] - dice.randrange(2)
        assert table.lines(1, "CPU", requested_times=[at])[0][0] == bisect_left(times, at)


def test_search_finds_the_nearest_match_both_ways(both, merged):
    table, rare = Table(both), {"Event type": "^ra"}
    first, second = [rank for rank, event in enumerate(merged) if event[2] == "rare"]
    assert [table.find(rank, "NEXT", rare) for rank in (0, first, first + 1, second + 1)] == [
        first, first, second, None]
    assert [table.find(rank, "PREVIOUS", rare) for rank in (len(merged) - 1, second - 1, first - 1)
            ] == [second, first, None]
    assert table.find(0, "NEXT", {**rare, "Contents": "which=long"}) == second


def test_a_line_shows_the_records_own_fields(open_text):
    table = Table(open_text(switch(3_600_000_007, 7, 8, "D", cpu=2, tgid=5)))
    assert table.lines(5, "Timestamp", "CPU", "TID", "PID", "Thread", "Contents",
                       requested_table_index=0) == [
        (0, "01:01:40.000 007 000", "2", "7", "5", "t7",
         "prev_comm=t7, prev_pid=7, prev_prio=120, prev_state=D, next_comm=t8, next_pid=8, "
         "next_prio=120")]


def test_a_table_has_no_column_that_its_trace_never_fills(open_text):
    table = Table(open_text(json.dumps([
        {"ph": "M", "name": "thread_name", "pid": "app", "tid": "io", "args": {"name": "x"}},
        {"ph": "X", "name": "load", "pid": "app", "tid": "io", "ts": -1.5, "dur": 3}])))
    assert "CPU" not in table.columns and "Trace" not in table.columns
    assert table.lines(5, "Timestamp", "Timestamp ns", "Event type", "TID", "PID",
                       requested_table_index=0) == [
        (0, "23:59:59.999 998 500", "-1500", "load", "io", "app")]


def lost_marks(experiment, span, samples=100):
    model = experiment.model(f"/outputs/{experiment.output(THREAD_STATUS)}/annotations",
                             requested_items=[], requested_timerange={**span, "nbTimes": samples})
    return [(mark["time"], mark["label"]) for mark in model["annotations"].get("Lost Events", [])]


def test_lost_events_show_in_the_histogram_the_counts_and_time_graphs(open_text):
    trace = open_text("CPU:0 [LOST 5 EVENTS]\n" + switch(0, 1, 2) + begin(10, 2, "f")
                      + "CPU:1 [LOST 6000000000 EVENTS]\n" + line(20, 3, "tick", "n=1", cpu=1)
                      + "CPU:0 [LOST EVENTS]\n" + switch(30, 2, 1))
    ids = [entry["id"] for entry in trace.entries(HISTOGRAM, "XY") if entry.get("isDefault")]
    assert series(trace, HISTOGRAM, ids, samples=4)[1] == {
        "trace/Total": [1, 1, 1, 1], "trace/Lost": [5, 0, 6000000000, 1]}
    found = counts(trace, requested_timerange={"start": ns(1), "end": ns(20)}, isFiltered=True)
    assert (found["trace/Total"], found["trace/Total/Lost event"]) == (4, 6000000006)
    assert (found["trace/Selection"], found["trace/Selection/Lost event"]) == (2, 6000000000)
    marks = [(ns(0), "5 events lost on CPU 0"), (ns(20), "6000000000 events lost on CPU 1"),
             (ns(30), "Events lost on CPU 0")]
    assert lost_marks(trace, trace.whole) == marks
    assert lost_marks(trace, {"start": ns(1), "end": ns(29)}) == marks[1:2]


def test_many_losses_are_thinned_to_the_window_but_all_counted(open_text):
    trace = open_text("".join(f"CPU:0 [LOST 2 EVENTS]\n{switch(10 * i, 1 + i % 2, 2 - i % 2)}"
                              for i in range(3000)))
    assert 25 <= len(lost_marks(trace, trace.whole, 50)) <= 100
    assert len(lost_marks(trace, {"start": ns(1000), "end": ns(1390)}, 50)) == 40
    assert counts(trace)["trace/Total/Lost event"] == 6000
