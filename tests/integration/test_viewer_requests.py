"""What clients really send, where it differs from the specification or goes beyond it."""
import gzip
import json
import socket

import pytest

from ftrace_text import begin, busy, end, line, ns, switch
from harness import FLAME_CHART, FLAME_GRAPH, THREAD_STATUS, reply_on

HISTOGRAM = "HistogramDataProvider"
EVENTS = "TmfEventTableDataProvider"
REMOTE = {"X-Forwarded-For": "192.0.2.1"}


def series(trace, **parameters):
    ids = [entry["id"] for entry in trace.entries(HISTOGRAM, "XY") if entry.get("isDefault")]
    return trace.ask("XY", HISTOGRAM, "xy", requested_items=ids, **parameters)["series"][0]


@pytest.mark.parametrize("last, samples, expected", [
    (10, 4, [0, 3, 6, 9, 10]), (10, 3, [0, 5, 10]), (2, 50, [0, 1, 2]), (0, 5, [0]),
    (10, None, [0, 10]), (10, 0, [0, 10]), (10, 1, [0, 10])])
def test_lines_are_sampled_at_the_instants_that_trace_compass_uses(sample, last, samples, expected):
    start = sample.whole["start"]
    found = series(sample,
                   requested_timerange={"start": start, "end": start + last, "nbTimes": samples})
    assert [x - start for x in found["xValues"]] == expected
    assert len(found["yValues"]) == len(expected)


def test_the_widest_range_is_sampled_without_overflow(sample):
    found = series(sample, requested_timerange={"start": -2**63, "end": 2**63 - 1, "nbTimes": 9})
    assert found["xValues"] == sorted(set(found["xValues"]))
    assert sum(found["yValues"]) == sample.info["nbEvents"]


def test_instants_stand_in_for_a_range_which_wins_over_them(sample):
    times = [sample.whole["start"] + step for step in (0, 5, 10**8)]
    assert series(sample, requested_times=times)["xValues"] == times
    assert series(sample, requested_times=times, requested_timerange=sample.whole)["xValues"] == [
        sample.whole["start"], sample.whole["end"]]
    assert sample.entries(THREAD_STATUS, requested_times=times) == sample.entries(THREAD_STATUS)


def test_every_output_answers_every_kind_of_tree(sample):
    outputs = sample.outputs()
    assert len(outputs) > 10
    for output in outputs:
        trees = [sample.entries(output["id"], kind)
                 for kind in ("timeGraph", "XY", "genericXY", "data")]
        labels = [[entry["labels"] for entry in tree] for tree in trees]
        assert labels == labels[:1] * 4 and bool(labels[0]) == (output["type"] != "NONE")
        assert all(entry["start"] <= entry["end"] and "hasData" in entry for entry in trees[0])
    columns = sample.ask("table", EVENTS, "columns")
    assert [(entry["id"], entry["labels"]) for entry in sample.entries(EVENTS, "data")] == [
        (column["id"], [column["name"]]) for column in columns]


@pytest.mark.parametrize("body", [{}, b"", {"parameters": None}])
def test_parameters_may_be_left_out(sample, body):
    for path in (f"table/{sample.output(EVENTS)}/columns", f"data/{sample.output(HISTOGRAM)}/tree"):
        assert sample.daemon.call("POST", f"{sample.route}/outputs/{path}", body)["model"]


@pytest.mark.parametrize("path, output", [
    ("timeGraph/{}/states", HISTOGRAM), ("timeGraph/{}/arrows", EVENTS), ("XY/{}/xy", FLAME_CHART),
    ("table/{}/columns", HISTOGRAM), ("genericXY/{}/xy", "time_offsets"),
    ("data/no{}/tree", EVENTS)])
def test_data_of_the_wrong_kind_is_refused(sample, path, output):
    reply = sample.daemon.send(
        "POST", f"{sample.route}/outputs/{path.format(sample.output(output))}",
        {"parameters": {"requested_timerange": sample.whole, "requested_items": [0]}})
    assert reply.status == 405 and reply.json["title"].startswith("Analysis cannot run")


def test_lost_events_are_marked_on_every_time_graph(open_text):
    lines = busy(200)
    trace = open_text("".join([*lines[:100], "CPU:0 [LOST 7 EVENTS]\n", *lines[100:]]))

    def annotations(output, **parameters):
        return trace.model(f"/outputs/{trace.output(output)}/annotations",
                           requested_timerange=trace.whole, **parameters)["annotations"]
    graphs = [each["id"] for each in trace.outputs() if each["type"] == "TIME_GRAPH"]
    assert len(graphs) >= 3
    for output in graphs:
        listed = trace.daemon.call("GET", f"{trace.route}/outputs/{output}/annotations")["model"]
        assert list(annotations(output)) == listed["annotationCategories"]
        [mark] = annotations(output)["Lost Events"]
        assert mark["entryId"] == -1 and mark["style"]["values"]["opacity"] == 0.2
    assert annotations(FLAME_CHART, requested_marker_categories=[]) == {}
    assert annotations(FLAME_GRAPH) == {}


def test_a_selection_waits_for_the_index(daemon, tmp_path):
    (tmp_path / "trace").write_text(line(0, 5, "tick", "n=1") * 150_000)
    trace = daemon.submit(tmp_path / "trace")
    route = f"{trace.route}/outputs/data/org.eclipse.tracecompass.internal.tmf.core.histogram." \
            f"{HISTOGRAM}/tree"
    selection = {"start": ns(0), "end": ns(0)}
    reply = daemon.post(route, isFiltered=True, requested_timerange=selection)
    assert reply["status"] == "COMPLETED"


def test_a_tree_of_very_many_threads_starts_collapsed(open_text):
    for threads, level in ((100, -1), (6000, 1)):
        trace = open_text("".join(begin(tid, tid, "f") + end(tid, tid) + switch(tid, tid, tid + 1)
                                  for tid in range(1, threads)), f"{threads} threads")
        assert trace.ask("timeGraph", FLAME_CHART, "tree")["autoExpandLevel"] == level
        assert trace.ask("timeGraph", THREAD_STATUS, "tree")["autoExpandLevel"] == -1


def lines_of(trace, count, headers):
    return trace.daemon.send(
        "POST", f"{trace.route}/outputs/table/{trace.output(EVENTS)}/lines",
        {"parameters": {"requested_table_index": 0, "requested_table_count": count}}, headers)


@pytest.mark.parametrize("count, encoding, origin, is_packed", [
    (500, "br, GZIP;q=0.5", REMOTE, True), (500, "gzip", {"Forwarded": "for=unknown"}, True),
    (500, "gzip", {}, False), (500, "gzip;q=0", REMOTE, False), (500, "br", REMOTE, False),
    (1, "gzip", REMOTE, False)])
def test_only_large_answers_to_remote_clients_that_ask_are_compressed(
        sample, count, encoding, origin, is_packed):
    reply = lines_of(sample, count, {"Accept-Encoding": encoding, **origin})
    assert reply.headers["Content-Encoding"] == ("gzip" if is_packed else None)
    assert (gzip.decompress(reply.body) if is_packed else reply.body) == lines_of(
        sample, count, {}).body


def test_an_answer_too_large_for_memory_is_compressed_whole(open_text):
    trace = open_text(line(0, 5, "tick", "n=" + "\1" * 1500) * 3000)
    body = gzip.decompress(lines_of(trace, 3000, {"Accept-Encoding": "gzip", **REMOTE}).body)
    assert len(body) > 24 << 20 and len(json.loads(body)["model"]["lines"]) == 3000


def test_a_large_answer_that_is_read_slowly_is_not_overwritten_by_later_ones(open_text):
    first, second = (open_text(line(0, 5, "tick", "n=" + letter * 5000) * 3000, letter)
                     for letter in "ab")
    wanted = [lines_of(trace, 3000, {}).body for trace in (first, second)]
    assert 12 << 20 < len(wanted[0]) < 24 << 20  # More than a socket holds, and kept in memory.
    body = b'{"parameters": {"requested_table_index": 0, "requested_table_count": 3000}}'
    slow = first.daemon.begin("POST", f"{first.route}/outputs/table/{first.output(EVENTS)}/lines",
                              {"Content-Type": "application/json", "Content-Length": len(body)},
                              body)
    assert slow.recv(1, socket.MSG_PEEK)
    later = [lines_of(second, 3000, {}).body for _ in range(2)]
    assert [reply_on(slow).body, *later] == [*wanted, wanted[1]]
