"""Numbered names, and traces whose names, paths or tracks are too many to keep one by one."""
import json
import subprocess

import pytest

from call_traces import call, derive, drawn, write
from harness import BINARY, PATIENCE_S, ROOT

NUMBERED = (call("frame 1", 0, 10), call("draw", 1, 4), call("frame 2", 20, 50),
            call("draw", 21, 26), call("sha 256", 60, 61), call("0x10", 70, 72),
            call("0x20", 80, 83))


def totals(trace, **parameters):
    return {path: (node["calls"], node["total"])
            for path, node in trace.graph(**parameters).items()}


def sql(trace, query):
    return trace.model("/sql", query=query)["rows"]


def statistics(trace, **parameters):
    """The count of each row."""
    return {entry["labels"][0]: int(entry["labels"][5])
            for entry in trace.entries("SegmentStoreStatistics", "data", **parameters)[2:]}


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    path = tmp_path_factory.mktemp("numbered") / "frames"
    write(path, *NUMBERED)
    return path


def test_numbered_names_are_merged_only_on_request(daemon, numbered):
    trace = daemon.open(numbered)
    alone = {("sha 256",): (1, 1000), ("0x10",): (1, 2000), ("0x20",): (1, 3000)}
    assert totals(trace)["frame 2", "draw"] == (1, 5000)
    assert totals(trace, merge_numbered=True) == {
        ("frame *",): (2, 40_000), ("frame *", "draw"): (2, 8000), **alone}
    assert statistics(trace)["frame 1"] == 1
    assert statistics(trace, merge_numbered=True) == {
        "frame *": 2, "draw": 2, "sha 256": 1, "0x10": 1, "0x20": 1}
    output = derive(trace, "tracewell.flame_graphs", "tracewell.flamegraph.inverted", "merged",
                    merge_numbered=True, inverted=False)["id"]
    assert drawn(trace, trace.entries(output)[2], output, span={"start": 0, "end": 10**6})[-1] == (
        "frame *", 6, 46)


def test_the_command_merges_them_too(numbered, tmp_path):
    assert "frame *;draw 8000\n" in subprocess.check_output(
        [BINARY, "callgraph", "--data-dir", tmp_path, "--merge-numbered", "--folded", numbered],
        text=True, timeout=PATIENCE_S)


@pytest.fixture(scope="module")
def open_shape(daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    subprocess.run(["cc", "-O1", "-o", folder / "shapes", ROOT / "tests/bench/shapes.c"],
                   check=True)

    def open_it(shape, count):
        with (folder / shape).open("wb") as file:
            subprocess.run([folder / "shapes", shape, str(count)], stdout=file, check=True)
        return daemon.open(folder / shape)
    return open_it


def graph_agrees_with_calls(trace):
    """It counts every call, and its roots take the time of the outermost."""
    nodes = trace.model("/callgraph")["nodes"]
    return sql(trace, "select count(*), sum(dur) filter (where depth = 0) from calls") == [[
        sum(node["calls"] for node in nodes),
        sum(node["total"] for node in nodes if node["parentId"] == -1)]]


def test_too_many_numbered_frames_are_merged_in_the_graph_but_not_in_the_calls(open_shape):
    trace = open_shape("frames", 60_000)
    assert set(trace.warnings) == {"merged_numbered_names"}
    assert "differ only in a number" in trace.model("/callgraph")["warnings"][0]
    assert totals(trace)["Choreographer#doFrame *", "draw"][0] == 60_000
    assert graph_agrees_with_calls(trace)
    assert statistics(trace)["Choreographer#doFrame *"] == 60_000
    assert sql(trace, "select count(distinct name) from calls") == [[60_008]]


def test_smaller_graphs_of_those_shapes_stay_exact(open_shape):
    frames, overlaps = open_shape("frames", 2000), open_shape("overlaps", 2000)
    assert not frames.warnings and ("Choreographer#doFrame 1234", "draw") in totals(frames)
    assert set(overlaps.warnings) == {"overlapping_calls"} and max(map(len, totals(overlaps))) > 2


def test_calls_that_overlap_by_the_million_are_summed_by_name(open_shape):
    trace = open_shape("overlaps", 900_000)
    assert set(trace.warnings) == {"overlapping_calls", "flattened_overlaps"}
    assert totals(trace) == {(name,): (count, total) for name, count, total in sql(
        trace, "select name, count(*), sum(dur) from calls group by name")}


def test_a_stack_that_lost_ends_have_made_too_deep_starts_again_and_keeps_every_call(open_text):
    count = 62_000
    calls = ["work" + letter for letter in "abcdefghi"]
    line = '{"ph":"%s","name":"%s","pid":1,"tid":1,"ts":%d}\n'
    trace = open_text(line % ("B", "main", 0) + "".join(
        line % ("B", "leak", 100 * at + 1) + "".join(
            line % ("B", name, 100 * at + 2 + 4 * place)
            + line % ("E", name, 100 * at + 5 + 4 * place)
            for place, name in enumerate(calls))
        for at in range(count)))
    assert set(trace.warnings) == {
        "restarted_stack", "skipped_unfinished_callers", "unfinished_calls"}
    assert sql(trace, "select name, count(*), sum(unfinished) from calls "
                      "where name in ('main', 'leak', 'worka') group by 1") == [
        ["leak", count, count], ["main", 1, 1], ["worka", count, 0]]
    assert sql(trace, "select min(dur), max(dur) from calls where name like 'work%'") == [
        [3000, 3000]]
    assert graph_agrees_with_calls(trace)
    assert totals(trace)[("main", *["leak"] * 31, "worka")] == (count - 30, 3000 * (count - 30))


def test_every_async_span_is_kept_whatever_the_number_of_names(open_shape):
    count = 300_000
    trace = open_shape("async-names", count)
    assert trace.warnings["shared_async_track"].startswith(f"{count - 100_000},")
    assert sql(trace, "select count(distinct name), count(distinct track), sum(unfinished) "
                      "from async_spans") == [[count, 100_001, 0]]
    [[track, fields]] = sql(trace, "select track, fields from async_spans "
                                   "where name = 'GET /item/299999'")
    assert (track, json.loads(fields)["id"]) == ("Other async spans", 299_999)
    assert sql(trace, "select count(*), min(n), max(n) from "
                      "(select count(*) as n from events group by name)") == [[count, 2, 2]]
    middle = {"start": trace.whole["end"] - 10**6, "end": trace.whole["end"]}
    rows = [entry["labels"][:2] for entry in trace.entries(
        "tracewell.events.counts", "data", requested_timerange=middle, isFiltered=True)]
    assert rows[2] == ["(other types)", str(2 * (count - (1 << 18) + 1))]
    assert [row[0] for row in rows[-2:]] == ["Selection", "(other types)"]
