"""The statistics, table, scatter chart and density of system calls and wakeups."""
import bisect
import random
from collections import Counter

import pytest

from ftrace_text import line, ns, switch, wake
from kernel_text import enter, fork, leave, migrate, tick

SYSCALLS = ":org.eclipse.tracecompass.analysis.os.linux.latency.syscall"
WAKEUPS = ":org.eclipse.tracecompass.analysis.os.linux.core.swslatency.sws"
STATISTICS, TABLE = "SegmentStoreStatisticsDataProvider", "SegmentStoreTableDataProvider"
SCATTER, DENSITY = "scatter.dataprovider", "SegmentStoreDensityDataProvider"

FEW = "".join([
    switch(0, 0, 1), switch(0, 0, 2, cpu=1), leave(1, 1), enter(10, 1, "poll"),
    enter(20, 2, "read", 1), leave(22, 2, 7, 1), enter(30, 2, "lost", 1), enter(40, 2, "read", 1),
    leave(44, 2, -11, 1), enter(50, 2, "read", 1), leave(59, 2, 0, 1), leave(2010, 1, 1),
    enter(2020, 1, "exit_group"), tick(3000)])


def statistics(trace, output, **parameters):
    """The rows' figures, by section and name."""
    root, *entries = trace.entries(output, "data", **parameters)
    paths = {root["id"]: ()}
    for entry in entries:
        paths[entry["id"]] = paths[entry["parentId"]] + (entry["labels"][0],)
    return {"/".join(paths[entry["id"]]): entry["labels"][1:] for entry in entries}


def table(trace, output, *names, index=0, count=100, **parameters):
    columns = {column["name"]: column["id"] for column in trace.ask("table", output, "columns")}
    if "requested_times" not in parameters:
        parameters["requested_table_index"] = index
    model = trace.ask("table", output, "lines", requested_table_count=count,
                      requested_table_column_ids=[columns[name] for name in names], **parameters)
    return [tuple(cell["content"] for cell in each["cells"]) for each in model["lines"]]


def chart(trace, kind, output, span=None, **sampling):
    """Every series, by name."""
    ids = [entry["id"] for entry in trace.entries(output, kind)]
    model = trace.ask(kind, output, "xy", requested_items=ids,
                      requested_timerange={**(span or trace.whole), **sampling})
    return {series["seriesName"]: series for series in model["series"]}


def test_statistics_have_a_row_for_each_call_and_their_total(open_text):
    rows = statistics(open_text(FEW), STATISTICS + SYSCALLS)
    assert list(rows) == ["Total", "Total/poll", "Total/read"]
    assert rows["Total/read"] == ["2 µs", "9 µs", "5 µs", "3.606 µs", "3", "15 µs",
                                  f"[{ns(20)},{ns(22)}]", f"[{ns(50)},{ns(59)}]"]
    assert rows["Total/poll"][3:5] == ["---", "1"]
    assert rows["Total"][:6] == ["2 µs", "2 ms", "503.75 µs", "997.504 µs", "4", "2.015 ms"]


def test_a_selection_counts_whole_what_touches_it(open_text):
    trace = open_text(FEW)

    def selected(start, end, **more):
        rows = statistics(trace, STATISTICS + SYSCALLS, **more,
                          requested_timerange={"start": ns(start), "end": ns(end)})
        return {name: row[5] for name, row in rows.items() if name.startswith("Selection")}

    assert selected(22, 40, isFiltered=True) == {
        "Selection": "2.006 ms", "Selection/poll": "2 ms", "Selection/read": "6 µs"}
    assert selected(23, 23, isFiltered=True) == {"Selection": "2 ms", "Selection/poll": "2 ms"}
    assert selected(2500, 2600, isFiltered=True) == selected(22, 40) == {}


def test_the_table_is_in_order_of_start(open_text):
    trace = open_text(FEW)
    assert table(trace, TABLE + SYSCALLS, "System Call", "TID", "Duration", "Return value") == [
        ("poll", "1", "2,000,000", "1"), ("read", "2", "2,000", "7"),
        ("read", "2", "4,000", "-11"), ("read", "2", "9,000", "0")]
    assert table(trace, TABLE + SYSCALLS, "Start Time", "End Time", "Timestamp ns", count=1,
                 requested_times=[ns(21)]) == [
        ("00:01:40.000 040 000", "00:01:40.000 044 000", str(ns(40)))]


def test_a_child_does_not_count_the_call_that_made_it(open_text):
    trace = open_text(enter(0, 1, "clone") + fork(1, 1, 2) + leave(2, 1, 2) + switch(3, 1, 2)
                      + leave(4, 2))
    assert table(trace, TABLE + SYSCALLS, "TID", "Duration") == [("1", "2,000")]


def test_the_scatter_chart_has_each_call_that_starts_in_the_range(open_text):
    series = chart(open_text(FEW), "XY", SCATTER + SYSCALLS, {"start": ns(15), "end": ns(45)},
                   nbTimes=2)
    assert {name: (each["xValues"], each["yValues"]) for name, each in series.items()} == {
        "poll": ([], []), "read": ([ns(20), ns(40)], [2000, 4000])}
    assert series["read"]["style"]["values"]["series-type"] == "scatter"


def test_traces_of_one_experiment_share_the_bars_of_the_density(daemon, tmp_path):
    for name, length in (("short", 10), ("long", 1000)):
        (tmp_path / name).write_text(enter(0, 1, "read") + leave(length, 1))
    series = chart(daemon.open(tmp_path / "short", tmp_path / "long"), "genericXY",
                   DENSITY + SYSCALLS, nbSamples=5)
    assert series["short/read"]["xRanges"] == series["long/read"]["xRanges"]
    assert series["short/read"]["yValues"] == [1, 0, 0, 0, 0]
    assert series["long/read"]["yValues"] == [0, 0, 0, 0, 1]


def test_wakeup_latency_runs_from_the_first_wakeup_to_the_run(open_text):
    trace = open_text("".join([
        switch(0, 1, 2), wake(10, 2, 1), wake(11, 2, 1, event="sched_wakeup"),
        migrate(12, 2, 1, 0), switch(15, 2, 1, "R+"),
        wake(16, 1, 2), wake(17, 1, 1), switch(20, 1, 2),  # Neither was asleep.
        fork(21, 2, 3), wake(23, 2, 3, event="sched_wakeup_new"), wake(24, 2, 1, flags="d.h."),
        switch(25, 2, 3), switch(30, 3, 1), wake(31, 1, 2), tick(40)]))
    assert table(trace, TABLE + WAKEUPS, "Timestamp ns", "Duration", "Exec_Name", "TID",
                 "Priority", "Waker TID") == [
        (str(ns(10)), "5,000", "t1", "1", "120", "2"),
        (str(ns(23)), "2,000", "t3", "3", "120", "2"),
        (str(ns(24)), "6,000", "t1", "1", "120", "")]


def test_wakeups_are_grouped_by_name_by_priority_and_by_both(open_text):
    trace = open_text("".join(
        wake(10 * n, 0, tid) + line(10 * n + 1, 0, "sched_switch", (
            f"prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm={name} "
            f"next_pid={tid} next_prio={priority}")) + switch(10 * n + 2, tid, 0)
        for n, (tid, name, priority) in enumerate(
            [(1, "a", 120), (1, "a", 9), (2, "a", 120), (2, "b", 120), (1, "a", 120)])))

    def counts(output):
        return {name.removeprefix("Total/"): int(row[4])
                for name, row in statistics(trace, output + WAKEUPS).items() if "/" in name}

    assert counts(STATISTICS) == {"a": 4, "b": 1}
    assert counts("PriorityStatisticsDataProvider") == {"Prio: 120": 4, "Prio: 9": 1}
    assert counts("PriorityThreadNameStatisticsDataProvider") == {
        "Prio: 120; a": 3, "Prio: 120; b": 1, "Prio: 9; a": 1}


def test_a_wakeup_counts_under_the_name_that_its_thread_had_then(open_text):
    """The trace is long enough for several batches, each of which numbers its names anew."""
    names = ["first"] * 4000 + ["second"] * 3000 + ["first", "third"] * 2000
    text = "".join((wake(10 * i, 0, 7) + switch(10 * i + 1, 0, 7) + switch(10 * i + 2, 7, 0))
                   .replace("t7", name) for i, name in enumerate(names))
    rows = statistics(open_text(text), STATISTICS + WAKEUPS)
    assert {name: int(row[4]) for name, row in rows.items()} == {
        "Total": 11000, "Total/first": 6000, "Total/second": 3000, "Total/third": 2000}


def test_the_sample_names_its_calls_and_charts_the_heaviest_by_default(sample):
    assert statistics(sample, STATISTICS + SYSCALLS)["Total/futex"][1].endswith(" ms")
    shown = [entry["labels"][0] for entry in sample.entries(SCATTER + SYSCALLS, "XY")
             if entry.get("isDefault")]
    assert len(shown) == 8 and "futex" in shown


@pytest.fixture(scope="module")
def many(daemon, tmp_path_factory):
    """Enough calls for every view to use summaries, as sorted (start, length, name), and their
    trace."""
    dice, calls, lines = random.Random(1), [], []
    for tid in (1, 2, 3):
        now = tid
        for _ in range(48000):
            length = 3 * int(dice.paretovariate(1.1))
            calls.append((ns(now), length * 1000, dice.choice(("read", "read", "write", "poll"))))
            lines += [(now, enter(now, tid, calls[-1][2], tid)),
                      (now + length, leave(now + length, tid, 0, tid))]
            now += length + 3
    path = tmp_path_factory.mktemp("many") / "trace"
    path.write_text("".join(text for _, text in sorted(lines)))
    return sorted(calls), daemon.open(path)


def test_a_long_table_is_reached_at_any_rank(many):
    calls, trace = many
    for index in (0, 2040, len(calls) // 2, len(calls) - 20):
        assert table(trace, TABLE + SYSCALLS, "Timestamp ns", "System Call", index=index,
                     count=30) == [(str(call[0]), call[2]) for call in calls[index:index + 30]]


@pytest.mark.parametrize("bars", [1, 7, 50, 300])
def test_the_density_counts_exactly(many, bars):
    calls, trace = many
    span = {"start": calls[9000][0], "end": calls[-9000][0]}
    found = chart(trace, "genericXY", DENSITY + SYSCALLS, span, nbSamples=bars)
    assert sorted(found) == ["poll", "read", "write"]
    for name, series in found.items():
        starts = [each["start"] for each in series["xRanges"]]
        assert starts == [0] + [each["end"] + 1 for each in series["xRanges"][:-1]]
        assert 1 <= series["xRanges"][-1]["end"] / max(call[1] for call in calls) < 1.5
        expected = Counter(bisect.bisect(starts, length) - 1 for start, length, each in calls
                           if each == name and span["start"] - length <= start <= span["end"])
        assert series["yValues"] == [expected[bar] for bar in range(bars)]


@pytest.mark.parametrize("first, last", [(0, -1), (20000, 60000)])
def test_a_thinned_scatter_chart_has_only_real_points_and_keeps_the_longest(many, first, last):
    calls, trace = many
    span = {"start": calls[first][0], "end": calls[last][0]}
    found = chart(trace, "XY", SCATTER + SYSCALLS, span, nbTimes=100)
    assert sorted(found) == ["poll", "read", "write"]
    for name, series in found.items():
        points = set(zip(series["xValues"], series["yValues"]))
        real = {(start, length) for start, length, each in calls
                if each == name and span["start"] <= start <= span["end"]}
        assert points <= real and 30 < len(points) < 3000
        assert max(real, key=lambda point: point[1]) in points
