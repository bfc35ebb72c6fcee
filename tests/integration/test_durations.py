"""The statistics, table, scatter chart and density of calls, against figures worked out here."""
import re
import statistics

import pytest

from call_traces import Ust, call, event, outline, random_calls, write, write_calls

NESTED = random_calls(seed=2, length=8000)
CALLS = [(tid, path[-1], 1000 * start, 1000 * end) for tid, path, start, end in NESTED]
STATISTICS = "SegmentStoreStatisticsDataProvider"
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}


@pytest.fixture(scope="module")
def trace(daemon, tmp_path_factory):
    return daemon.open(write_calls(tmp_path_factory.mktemp("calls") / "trace", NESTED))


def check_row(row, calls, spent=None):
    lengths = [end - start for _, _, start, end in calls]
    *texts, count, total, shortest, longest = row["labels"][1:]
    assert [float(text.split()[0]) * UNITS[text.split()[1]] for text in (*texts, total)] == \
        pytest.approx([min(lengths), max(lengths), statistics.mean(lengths),
                       statistics.stdev(lengths), spent or sum(lengths)], rel=1e-3)
    assert int(count) == len(calls)
    for cell, length in ((shortest, min(lengths)), (longest, max(lengths))):
        first = min(start for _, _, start, end in calls if end - start == length)
        assert cell == f"[{first},{first + length}]"


def test_statistics_count_every_call_but_the_time_of_a_recursion_once(trace):
    rows = outline(trace.entries(STATISTICS, "data"))
    check_row(rows["Total",][0], CALLS)
    for name in {each[1] for each in CALLS}:
        spent = sum(1000 * (end - start) for _, path, start, end in NESTED
                    if path[-1] == name and name not in path[:-1])
        check_row(rows["Total", name][0], [each for each in CALLS if each[1] == name], spent)


def test_a_selection_counts_the_calls_that_touch_it_whole(trace):
    low, high = 1_234_500, 6_543_500
    rows = outline(trace.entries(STATISTICS, "data", isFiltered=True,
                                 requested_timerange={"start": low, "end": high}))
    check_row(rows["Selection",][0], [each for each in CALLS if each[2] <= high and each[3] >= low])


def test_the_table_lists_every_call_by_its_start(trace):
    output = "SegmentStoreTableDataProvider"
    names = {column["id"]: column["name"] for column in trace.ask("table", output, "columns")}
    model = trace.ask("table", output, "lines", requested_table_index=2000,
                      requested_table_count=1000)
    lines = [dict(zip(map(names.get, model["columnIds"]),
                      (cell["content"] for cell in line["cells"]))) for line in model["lines"]]
    assert model["size"] == len(CALLS)
    assert [int(line["Timestamp ns"]) for line in lines] == sorted(c[2] for c in CALLS)[2000:3000]
    assert {(int(line["TID"]), line["Function name"], int(line["Timestamp ns"]),
             int(line["Timestamp ns"]) + int(re.sub(r"\D", "", line["Duration"])))
            for line in lines} <= set(CALLS)


def series_of(trace, kind, output, name, **times):
    ids = [entry["id"] for entry in trace.entries(output, kind) if entry["labels"][0] == name]
    return trace.ask(kind, output, "xy", requested_items=ids, requested_timerange=times)["series"]


def test_the_scatter_chart_plots_duration_against_start(trace):
    series, = series_of(trace, "XY", "scatter", "f1", start=0, end=100_000, nbTimes=10_000)
    assert set(zip(series["xValues"], series["yValues"])) == {
        (start, end - start) for _, name, start, end in CALLS if name == "f1" and start <= 100_000}


def test_the_density_counts_every_call_once(trace):
    series, = series_of(trace, "genericXY", "DensityDataProvider", "f1", **trace.whole,
                        nbSamples=20)
    assert series["yValues"] == [
        sum(name == "f1" and bar["start"] <= end - start <= bar["end"]
            for _, name, start, end in CALLS) for bar in series["xRanges"]]
    assert sum(series["yValues"]) == sum(each[1] == "f1" for each in CALLS)


def test_an_unfinished_call_is_counted_apart_and_not_charted(daemon, tmp_path):
    trace = daemon.open(write(tmp_path / "trace", call("task", 0, 10), call("task", 10, 30),
                              event("B", 100, "task"), call("last", 8999, 9000, tid=2)))
    rows = outline(trace.entries(STATISTICS, "data"))
    assert rows["Total", "task"][0]["labels"][1:7] == [
        "10 µs", "20 µs", "15 µs", "---", "2", "30 µs"]
    assert rows["Total", "task (unfinished)"][0]["labels"][1:] == [
        "", "", "", "", "1", "8.9 ms", "", ""]
    assert [entry["labels"][0] for entry in trace.entries("scatter", "XY")[1:]] == ["last", "task"]
    series, = series_of(trace, "genericXY", "DensityDataProvider", "task", **trace.whole,
                        nbSamples=4)
    assert sum(series["yValues"]) == 2 and series["xRanges"][-1]["end"] < 25_000


def test_a_label_is_neither_summed_nor_averaged_with_work(daemon, tmp_path):
    trace = daemon.open(write(
        tmp_path / "trace", call("step", 0, 10, cat="user_annotation"),
        call("step", 20, 900, cat="gpu_user_annotation", pid=0, tid=7),
        call("gemm", 30, 35, cat="kernel", pid=0, tid=7)))
    rows = outline(trace.entries(STATISTICS, "data"))
    assert rows["Total", "step"][0]["labels"][5:7] == ["1", "10 µs"]
    assert {path: node["total"] for path, node in trace.graph().items()} == {
        ("step",): 10_000, ("gemm",): 5000}


def test_only_lttng_has_the_older_outputs_of_trace_compass(daemon, trace, tmp_path):
    ust = daemon.open(Ust().call(1, 0xa0).call(3, 0xa0).write(tmp_path / "ust"))
    older = {"Flame Chart", "Function Duration Statistics", "Function Density View"}
    assert older <= {output["name"] for output in ust.outputs()}
    assert not older & {output["name"] for output in trace.outputs()}
    assert ust.entries("callgraphanalysis.statistics", "data") == ust.entries(STATISTICS, "data")
