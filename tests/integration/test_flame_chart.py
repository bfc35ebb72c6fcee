"""How events become the rows of the flame chart, and what its tooltips say."""
import pytest

import ftrace_text as text
from call_traces import Ust, call, derive, drawn, event, meta, outline, style_keys, write
from harness import FLAME_CHART, FLAME_GRAPH, RESOURCES, THREAD_STATUS, metadata, style_key


@pytest.fixture
def open_events(daemon, tmp_path):
    return lambda *events: daemon.open(write(tmp_path / "trace", *events))


def B(ts, name, **more):
    return event("B", ts, name, **more)


def E(ts, name=None, **more):
    return event("E", ts, name, **more)


NESTING = {
    "an end without a name closes the innermost begin, not a complete call": (
        [B(0, "a"), B(1, "b"), call("x", 2, 3), E(3), E(5)],
        [(0, "a", 0, 5), (1, "b", 1, 3), (2, "x", 2, 3)], []),
    "a named end closes all down to its begin": (
        [B(0, "a"), B(1, "b"), B(2, "c"), E(3, "b"), E(5)],
        [(0, "a", 0, 5), (1, "b", 1, 3), (2, "c", 2, 3)], ["missing_end"]),
    "a named end that matches nothing is ignored": (
        [B(0, "a"), E(1, "z"), E(2)], [(0, "a", 0, 2)], ["unmatched_end"]),
    "an end on an empty stack is ignored": (
        [E(0), B(1, "a"), E(2)], [(0, "a", 1, 2)], ["unmatched_end"]),
    "a begin that never ends runs to the last time": (
        [B(0, "a"), call("x", 1, 9, tid=2)], [(0, "a", 0, 9)], ["unfinished_calls"]),
    "of two with one start the longer is outside": (
        [call("in", 0, 2), call("out", 0, 5)], [(0, "out", 0, 5), (1, "in", 0, 2)], []),
    "one that starts where another ends is its sibling": (
        [call("a", 0, 2), call("b", 2, 3)], [(0, "a", 0, 2), (0, "b", 2, 3)], []),
    "overlapping ones are both kept whole": (
        [call("a", 0, 4), call("b", 2, 6), call("c", 7, 8)],
        [(0, "a", 0, 4), (0, "c", 7, 8), (1, "b", 2, 6)], ["overlapping_calls"]),
    "a begin that outlasts the complete call around it is kept whole": (
        [B(0, "a"), call("x", 1, 4), B(2, "b"), E(6), E(8)],
        [(0, "a", 0, 8), (1, "x", 1, 4), (2, "b", 2, 6)], ["overlapping_calls"]),
    "an empty call at the end does not cut the begin around it": (
        [call("x", 0, 9), B(1, "b"), call("none", 9, 9), E(9)],
        [(0, "x", 0, 9), (1, "b", 1, 9)], []),
    "a complete call extends the trace": ([call("a", 0, 50)], [(0, "a", 0, 50)], []),
    "one without a duration is skipped": (
        [event("X", 0, "bad"), call("a", 1, 2)], [(0, "a", 1, 2)], ["missing_duration"]),
    "depth has no small limit": (
        [call("f", depth, 2000 - depth) for depth in range(600)],
        [(depth, "f", depth, 2000 - depth) for depth in range(600)], []),
}


@pytest.mark.parametrize("case", NESTING)
def test_nesting(open_events, case):
    events, expected, warnings = NESTING[case]
    trace = open_events(*events)
    assert [(depth, name, start / 1000, end / 1000)
            for tid, depth, name, start, end in trace.calls() if tid == "1"] == expected
    assert list(trace.warnings) == warnings


def test_rows_are_named_and_follow_the_sort_order_and_then_the_ids(open_events):
    trace = open_events(
        *(call("f", 0, 1, pid=pid, tid=tid) for pid, tid in ((1, 30), (1, 4), (1, 5), (2, 6))),
        meta("process_sort_index", -1, pid=2), meta("thread_sort_index", 9, tid=4),
        meta("process_name", "app"), meta("thread_name", "io", tid=5))
    assert [path for path in outline(trace.entries(FLAME_CHART)) if len(path) == 2] == [
        ("2", "6"), ("app (1)", "io (5)"), ("app (1)", "30"), ("app (1)", "4")]


@pytest.mark.parametrize("with_pids, process", [(True, "7"), (False, "UNKNOWN")])
def test_lttng_rows_are_labelled_as_in_trace_compass(daemon, tmp_path, with_pids, process):
    trace = daemon.open(Ust(with_pids=with_pids).call(1, 0xa0).call(3, 0xb0, tid=8)
                        .write(tmp_path / "ust"))
    assert [path for path in outline(trace.entries(FLAME_CHART)) if len(path) == 2] == [
        (process, "app-7"), (process, "app-8")]


def lanes(trace, *path):
    rows = outline(trace.entries(FLAME_CHART))[path + path[-1:]]
    assert rows and not any(metadata(row, "TID") for row in rows)
    return [drawn(trace, row) for row in rows]


def test_async_spans_pair_by_id_across_threads_and_stay_out_of_the_call_graph(open_events):
    trace = open_events(
        event("b", 0, "load", id=1, cat="c"), event("b", 1, "load", id=2, cat="c"),
        event("b", 2, "part", id=2, cat="c"), event("e", 3, "load", id=1, cat="c", tid=9),
        event("e", 4, "part", id=2, cat="c"),
        event("e", 5, "load", id=2, cat="c", args={"status": 404}),
        event("S", 6, "old", id=1, cat="c"), event("F", 8, "old", id=1, cat="c"), call("f", 0, 1))
    assert lanes(trace, "1", "load") == [[("load", 0, 3)], [("load", 1, 5)], [("part", 2, 4)]]
    second = outline(trace.entries(FLAME_CHART))["1", "load", "load"][1]
    assert trace.tooltip(FLAME_CHART, second["id"], 1000)["status"] == "404"
    assert lanes(trace, "1", "old") == [[("old", 6, 8)]]
    assert list(trace.graph()) == [("f",)]


def test_atrace_markers_give_calls_spans_and_counters(open_text):
    marks = ["B|5|a|b", "S|5|get|1", "S|5|get|1", "C|5|queue|3", "F|5|get|1", "E|5",
             "C|5|queue|6", "trace_event_clock_sync: parent_ts=1.0"]
    trace = open_text("".join(text.marker(us, 5, mark, tgid=5) for us, mark in enumerate(marks)))
    base = text.BASE_NS / 1000
    assert trace.calls() == [("5", 0, "a|b", text.ns(0), text.ns(5))]
    assert lanes(trace, "t5 (5)", "get") == [[("get", base + 1, base + 4)]]
    assert list(trace.warnings) == ["repeated_async_begin"]
    counter, = outline(trace.entries(FLAME_CHART))["t5 (5)", "queue"]
    assert [(state["label"], state["style"]["values"]["height"])
            for state in trace.rows(FLAME_CHART, [counter["id"]])[counter["id"]]
            if "style" in state] == [("3", 0.5), ("6", 1)]
    assert trace.tooltip(FLAME_CHART, counter["id"], text.ns(4)) == {"Value": "3"}


def test_each_key_of_a_json_counter_has_a_row(open_events):
    trace = open_events(event("C", 0, "heap", args={"used": 1.5, "free": 2}), call("f", 0, 4))
    rows = {path[1]: drawn(trace, row) for path, (row,) in outline(
        trace.entries(FLAME_CHART)).items() if len(path) == 2 and "heap" in path[1]}
    assert sorted(rows.values()) == [[("1.5", 0, 4)], [("2", 0, 4)]]


def test_instants_are_marks_on_their_thread_or_process(open_events):
    trace = open_events(call("f", 0, 9), event("i", 1, "tick", args={"n": 1}),
                        event("i", 2, "gc", s="p"), event("i", 9, "last"))
    labels = {entry["id"]: entry["labels"][0] for entry in trace.entries(FLAME_CHART)}
    marks = trace.model(
        f"/outputs/{trace.output(FLAME_CHART)}/annotations", requested_items=list(labels),
        requested_timerange={**trace.whole, "nbTimes": 100})["annotations"]["Markers"]
    assert sorted((mark["time"], mark["label"], labels[mark["entryId"]]) for mark in marks) == [
        (1000, "tick", "1"), (2000, "gc", "Instants"), (9000, "last", "1")]
    tick = min(marks, key=lambda mark: mark["time"])
    tooltip = trace.tooltip(FLAME_CHART, tick["entryId"], 1000, "annotation")
    assert (tooltip["Symbol"], tooltip["n"]) == ("tick", "1")


def tooltip_at(trace, ns, depth=0):
    row, = (entry for entry in trace.entries(FLAME_CHART) if metadata(entry, "DEPTH") == depth)
    return trace.tooltip(FLAME_CHART, row["id"], ns)


def test_a_tooltip_names_the_symbol_the_host_and_the_cpu(open_text):
    trace = open_text(text.begin(0, 5, "work", tgid=4, cpu=3) + text.marker(9, 6, "hello"))
    assert tooltip_at(trace, text.ns(1)).items() >= {
        "Symbol": "work", "TID": "5", "PID": "4", "Host": "trace", "Device type": "CPU",
        "Device ID": "3", "Unfinished": "the trace has no end for this call"}.items()


def test_a_tooltip_names_the_gpu(open_events):
    tooltip = tooltip_at(open_events(call("gemm", 0, 2, cat="kernel", args={"device": 2})), 1000)
    assert (tooltip["Device type"], tooltip["Device ID"]) == ("GPU", "2")


def test_a_tooltip_spells_out_the_arguments_of_both_ends(open_events):
    trace = open_events(
        B(0, "outer", args={"wrong": 1}),
        B(0, "f", args={"buf": "kept", "big": 2**64 + 1, "odd": float("nan"), "Symbol": "x",
                        "deep": {"url": 'a,"b}é', "list": [1, 2], "none": {}},
                        "long": "é" * 5000}),
        E(2, args={"buf": "moved", "result": 0.1, "Symbol": "f"}), E(3))
    tooltip = tooltip_at(trace, 1000, depth=1)
    assert tooltip.pop("long") == "é" * 1024 + "…"
    assert tooltip == {
        "Symbol": "f", "TID": "1", "PID": "1", "Host": "trace", "Symbol (argument)": "x",
        "buf": "kept", "big": str(2**64 + 1), "odd": "NaN", "deep.url": 'a,"b}é',
        "deep.list": "[1, 2]", "deep.none": "{}", "buf (at the end)": "moved", "result": "0.1"}


SCHEDULE = [text.switch(0, 0, 7), text.switch(3, 7, 0), text.wake(7, 0, 7), text.switch(8, 0, 7),
            text.switch(20, 7, 0)]


def kernel_rows(trace):
    return [entry for entry in trace.entries(FLAME_CHART) if entry["labels"] == ["Kernel statuses"]]


def check_kernel_row(trace):
    row, = kernel_rows(trace)
    states = trace.rows(FLAME_CHART, [row["id"]])[row["id"]]
    assert [(style_key(state), state["start"]) for state in states if "style" in state] == [
        ("Usermode", text.ns(0)), ("Wait blocked", text.ns(3)), ("Wait for CPU", text.ns(7)),
        ("Usermode", text.ns(8))]
    assert {style_key(state) for state in states} - {None} <= style_keys(trace, FLAME_CHART)
    assert trace.tooltip(FLAME_CHART, row["id"], text.ns(4))["Status"] == "Wait blocked"
    assert tooltip_at(trace, text.ns(2)).items() >= {
        "Running": "4 µs", "Runnable": "1 µs", "Blocked": "4 µs"}.items()


def test_the_kernel_state_lies_under_the_calls(open_text):
    check_kernel_row(open_text("".join(SCHEDULE + [text.begin(1, 7, "f"), text.end(10, 7)])))


def test_the_kernel_state_may_come_from_another_trace(daemon, tmp_path):
    base = text.BASE_NS // 1000
    (tmp_path / "kernel").write_text("".join(SCHEDULE))
    calls = Ust().enter(base + 1, 0xa0).leave(base + 10, 0xa0).write(tmp_path / "ust")
    assert not kernel_rows(daemon.open(calls))
    check_kernel_row(daemon.open(calls, tmp_path / "kernel"))
    earlier = Ust().call(1, 0xa0).write(tmp_path / "earlier")
    assert not kernel_rows(daemon.open(earlier, tmp_path / "kernel"))


def test_a_time_offset_brings_calls_and_kernel_state_together(daemon, tmp_path):
    (tmp_path / "kernel").write_text("".join(SCHEDULE))
    trace = daemon.open(Ust().enter(1, 0xa0).leave(10, 0xa0).write(tmp_path / "ust"),
                        tmp_path / "kernel")
    derive(trace, "tracewell.time_offsets", "tracewell.time_offset", "shift",
           trace="ust", offset=text.BASE_NS)
    check_kernel_row(trace.wait())
    selected = {"start": text.ns(4), "end": text.ns(50)}
    assert trace.graph(requested_timerange=selected)["0xa0",]["total"] == 6000
    assert trace.entries(FLAME_GRAPH, selection_range=selected)[0]["end"] == 6000


def test_each_trace_has_its_own_root_which_names_its_host(daemon, tmp_path):
    trace = daemon.open(Ust("east").call(1, 0xa0).write(tmp_path / "a"),
                        Ust("west").call(5, 0xb0).write(tmp_path / "b"))
    entries = trace.entries(FLAME_CHART)
    assert [(entry["labels"], metadata(entry, "hostId"), entry["start"], entry["end"])
            for entry in entries if entry["parentId"] == -1] == [
        (["a"], "east", 1000, 6000), (["b"], "west", 1000, 6000)]
    assert [(drawn(trace, row), trace.tooltip(FLAME_CHART, row["id"], ns)["Host"]) for row, ns in
            zip(outline(entries)["7", "app-7", "app-7"], (1000, 5000))] == [
        ([("0xa0", 1, 2)], "east"), ([("0xb0", 5, 6)], "west")]


@pytest.mark.parametrize("output", [THREAD_STATUS, RESOURCES])
def test_kernel_views_keep_traces_apart_too(daemon, tmp_path, output):
    for name in "ab":
        (tmp_path / name).write_text("".join(SCHEDULE))
    entries = daemon.open(tmp_path / "a", tmp_path / "b").entries(output)
    hosts = {}
    for entry in entries:
        hosts[entry["id"]] = hosts.get(entry["parentId"]) or metadata(entry, "hostId")
    assert list(hosts.values()) == ["a"] * (len(entries) // 2) + ["b"] * (len(entries) // 2)
