"""Requests are put together from their spans, and shown, explained and judged."""
import json
import random

import pytest

import span_files as files
from call_traces import derive, drawn
from harness import ROOT
from span_files import Span, ns, span_id, trace_id

# `b` lies within `a` in time, but is its sibling.
REQUEST = [Span(1, None, "web", "root", 0, 1000), Span(2, 1, "web", "a", 100, 500),
           Span(3, 1, "web", "b", 200, 400), Span(4, 3, "db", "query", 250, 350),
           Span(5, 1, "web", "c", 500, 900)]
SKEWED = [Span(1, None, "web", "ask", 1000, 1100, "client"),
          Span(2, 1, "db", "serve", 0, 60, "server"),
          Span(3, 2, "db", "read", 10, 30)]


@pytest.fixture
def open_spans(open_text):
    return lambda spans: open_text(files.zipkin(spans))


def rows(trace, query):
    return trace.model("/sql", query=query)["rows"]


def path(trace, **question):
    """The span, start and end of each step, in microseconds."""
    return [(int(step["span"][:16], 16), (step["start"] - ns(0)) // 1000,
             (step["end"] - ns(0)) // 1000)
            for step in trace.model("/explain", **question)["path"]]


def notes(trace, **question):
    return " ".join(trace.model("/explain", **question)["notes"])


def test_the_path_takes_the_child_that_ends_last_and_then_the_one_before(open_spans):
    trace = open_spans(REQUEST)
    assert path(trace) == [(1, 0, 100), (2, 100, 500), (5, 500, 900), (1, 900, 1000)]
    assert path(trace, span=span_id(3), trace_id=trace_id(1).upper()) == path(trace,
                                                                              call="web: b") == [
        (3, 200, 250), (4, 250, 350), (3, 350, 400)]
    assert rows(trace, "select name, self_dur from spans order by ts") == [
        ["root", 200_000], ["a", 400_000], ["b", 100_000], ["query", 100_000], ["c", 400_000]]


@pytest.mark.parametrize("end, others, expected", [
    (509, [], [(1, 0, 100), (2, 100, 500)]),
    (510, [], [(1, 0, 500)]),
    (509, [Span(6, 1, "web", "d", 504, 600)], [(1, 0, 500)]),
])
def test_a_slight_overlap_that_nothing_else_is_in_counts_as_a_sequence(open_spans, end, others,
                                                                       expected):
    spans = [REQUEST[0], Span(2, 1, "web", "a", 100, end), REQUEST[4], *others]
    assert path(open_spans(spans))[:-2] == expected


def test_children_are_cut_to_their_parent_and_the_rest_is_noted(open_spans):
    trace = open_spans([Span(1, None, "s", "x", 0, 100), Span(2, 1, "s", "y", 60, 400),
                        Span(3, 2, "s", "z", 200, 300)])
    assert path(trace) == [(1, 0, 60), (2, 60, 100)]
    assert "300 µs after its end" in notes(trace)


def test_nobody_waits_for_a_consumer_or_for_a_span_that_follows(open_text):
    document = files.jaeger_document([Span(1, None, "s", "send", 0, 100, "producer"),
                                      Span(2, 1, "s", "take", 10, 20, "consumer"),
                                      Span(3, 1, "s", "later", 30, 40)])
    document["data"][0]["spans"][2]["references"][0]["refType"] = "FOLLOWS_FROM"
    assert path(open_text(json.dumps(document))) == [(1, 0, 100)]


def test_a_server_whose_clock_is_behind_is_centred_in_its_client(open_spans):
    trace = open_spans(SKEWED)
    assert path(trace) == [(1, 1000, 1020), (2, 1020, 1030), (3, 1030, 1050), (2, 1050, 1080),
                           (1, 1080, 1100)]
    assert [step["inferred"] for step in trace.model("/explain")["path"]] == [False, True, True,
                                                                              True, False]
    assert rows(trace, "select ts, skew from spans where name = 'read'") == [[ns(1030), 1_020_000]]
    assert "1.02 ms later" in notes(trace) and "'db' by 1.02 ms" in trace.warnings["span_skew"]


def test_zipkin_halves_share_an_id_and_late_records_are_merged(open_text):
    records = files.zipkin_records([Span(1, None, "web", "ask", 0, 100, "client"),
                                    Span(1, None, "db", "serve", 10, 90, "server"),
                                    Span(2, 1, "db", "read", 20, 30),
                                    Span(3, 1, "web", "connect", 1, 5)])
    records[1]["shared"] = True
    trace = open_text(json.dumps([*records, records[2], {"traceId": trace_id(1), "id": span_id(2),
                                                         "tags": {"late": "1"}}]))
    assert rows(trace, "select span_id, parent_id, fields ->> 'late' from spans order by ts") == [
        [span_id(1), None, None], [span_id(3), span_id(1), None],
        [span_id(1) + ":shared", span_id(1), None],
        [span_id(2), span_id(1) + ":shared", "1"]]
    assert trace.warnings == {}


def test_the_default_subject_is_the_longest_root_in_the_range(open_spans):
    trace = open_spans([*REQUEST, Span(9, None, "web", "long", 2000, 9000, request=2)])
    assert path(trace) == [(9, 2000, 9000)]
    assert path(trace, trace_id=trace_id(1))[0] == (1, 0, 100)


@pytest.mark.parametrize("spans, warning, note", [
    ([Span(1, 7, "s", "x", 0, 100), Span(2, 1, "s", "y", 10, 20)], "missing_parent",
     "is not in the trace"),
    ([Span(1, 2, "s", "x", 0, 100), Span(2, 1, "s", "y", 10, 20)], "span_cycle",
     "its own ancestor"),
    ([Span(1, None, "s", "x", 0, 100), Span(2, 1, "s", "y", 10, 20),
      Span(1, None, "s", "x", 200, 210)],
     "reused_span_id", "the same id"),
])
def test_a_broken_request_gives_a_partial_answer_that_says_so(open_spans, spans, warning, note):
    trace = open_spans(spans)
    assert path(trace) == [(1, 0, 10), (2, 10, 20), (1, 20, 100)]
    assert list(trace.warnings) == [warning] and note in notes(trace)


def test_a_deep_chain_is_followed_to_its_end(open_spans):
    depth = 20_000
    trace = open_spans([Span(n + 1, n, "s", "f", 0, 2 * depth - n) for n in range(depth)])
    steps = path(trace, max_steps=depth)
    assert (len(steps), steps[0]) == (depth, (depth, 0, depth + 1))
    assert "10,000 more spans" in trace.entries("spanlife")[1]["labels"][0]


def test_requests_are_joined_across_files(daemon, tmp_path):
    (tmp_path / "web").write_text(files.otlp([s for s in REQUEST if s.service == "web"]))
    (tmp_path / "db").write_text(files.zipkin([s for s in REQUEST if s.service == "db"]))
    trace = daemon.open(tmp_path / "web", tmp_path / "db")
    assert [(step["trace"], step["service"], step["end"])
            for step in trace.model("/explain", call="b")["path"]] == [
        ("web", "web", ns(250)), ("db", "db", ns(350)), ("web", "web", ns(400))]


def test_a_root_is_not_taken_from_a_file_that_lacks_its_parent(daemon, tmp_path):
    (tmp_path / "job").write_text(files.otlp([Span(2, 1, "job", "work", 50, 9000)]))
    (tmp_path / "web").write_text(files.otlp([Span(1, None, "web", "start", 0, 100)]))
    assert path(daemon.open(tmp_path / "job", tmp_path / "web")) == [(1, 0, 50), (2, 50, 100)]


def test_the_files_of_two_services_are_aligned_by_their_spans(daemon, tmp_path):
    (tmp_path / "web").write_text(files.otlp([Span(1, None, "web", "ask", 900_000, 910_000,
                                                   "client")]))
    (tmp_path / "db").write_text(files.otlp([Span(2, 1, "db", "serve", 0, 8000, "server")]))
    trace = daemon.open(tmp_path / "web", tmp_path / "db")
    [[start]] = rows(trace, "select ts from spans where service = 'db'")
    assert ns(900_000) <= start <= ns(902_000)
    assert [span for span, _, _ in path(trace)] == [1, 2, 1]


def test_many_requests_in_any_order_are_put_together(open_text):
    """They are more than a sort holds in memory."""
    spans = files.checkouts(13_000)
    random.Random(2).shuffle(spans)
    trace = open_text(files.zipkin(spans))
    assert rows(trace, "select count(*), sum(root), count(distinct trace_id) from spans") == [
        [91_000, 13_000, 13_000]]
    assert rows(trace, "select ts from spans order by ts limit 3000") == [
        [ns(start)] for start in sorted(s.start for s in spans)[:3000]]
    assert rows(trace, """select count(*) from spans c join spans p on p.trace_id = c.trace_id
                          and p.span_id = c.parent_id where c.service = 'payment'""") == [[13_000]]
    for request in (0, 7777, 12_999):
        [root] = (s for s in spans if s.request == request and not s.parent)
        assert path(trace, trace_id=trace_id(request))[-1] == (1, root.end - 500, root.end)
    assert trace.warnings == {} and trace.model("/findings")["findings"] == []


def test_the_waterfall_nests_spans_under_their_request(open_spans):
    trace = open_spans([*REQUEST, Span(9, None, "web", "other", 2000, 2100, request=2)])
    output = "org.eclipse.tracecompass.incubator.opentracing.analysis.spanlife.dataprovider"
    entries = {entry["id"]: entry for entry in trace.entries(output, trace_id=trace_id(1))}
    assert [(entry["labels"][0], entries[entry["parentId"]]["labels"][0])
            for entry in list(entries.values())[2:]] == [
        ("web: root", trace_id(1)), ("web: a", "web: root"), ("web: b", "web: root"),
        ("db: query", "web: b"), ("web: c", "web: root")]
    query = list(entries)[5]
    assert [(s["start"], s["end"], s["label"]) for s in trace.rows(output, [query])[query]] == [
        (ns(250), ns(350), "query")]
    tooltip = trace.tooltip(output, query, ns(300))
    assert (tooltip["Service"], tooltip["Parent ID"]) == ("db", span_id(3))
    assert len(trace.entries(output)) == len(entries) + 2


def test_the_flame_chart_gives_concurrent_requests_lanes_of_their_own(open_spans):
    trace = open_spans([*REQUEST, Span(9, None, "web", "beside", 50, 60, request=2),
                        Span(9, None, "web", "after", 1000, 1100, request=3)])
    entries = [entry for entry in trace.entries("flamechart") if entry.get("hasData")]
    states = trace.rows("flamechart", [entry["id"] for entry in entries])
    assert [(entry["labels"][0], [s["label"] for s in states[entry["id"]] if "label" in s])
            for entry in entries] == [
        ("web #1", ["web: root", "web: after"]), ("web #1", ["web: a", "web: c"]),
        ("web #1", ["web: b"]),
        ("web #1", ["db: query"]), ("web #2", ["web: beside"])]
    assert trace.tooltip("flamechart", entries[3]["id"], ns(300))["Span ID"] == span_id(4)


def test_the_call_graph_follows_parents_and_not_containment(open_spans):
    graph = open_spans([*REQUEST, Span(6, 1, "web", "background", 950, 5000)]).graph()
    assert {names: (node["total"] // 1000, node["self"] // 1000) for names,
            node in graph.items()} == {
        ("web: root",): (1000, 200), ("web: root", "web: a"): (400, 400),
        ("web: root", "web: b"): (200, 100),
        ("web: root", "web: b", "db: query"): (100, 100), ("web: root", "web: c"): (400, 400),
        ("web: background",): (4050, 4050)}


def test_flame_graphs_of_spans_can_be_inverted_and_compared(open_spans):
    before = open_spans([Span(1, None, "web", "root", 0, 100), Span(2, 1, "db", "query", 0, 20)])
    after = open_spans([Span(1, None, "web", "root", 0, 100), Span(2, 1, "db", "query", 0, 60)])

    def boxes(kind, **parameters):
        output = derive(after, "flamegraph:", f"tracewell.flamegraph.{kind}", kind,
                        group_by="all", **parameters)["id"]
        return [drawn(after, row, output, span={"start": 0, "end": 10**6})
                for row in after.entries(output) if row["hasData"]]

    assert boxes("inverted") == [[("web: root", 0, 40), ("db: query", 40, 100)],
                                 [("web: root", 40, 100)]]
    assert boxes("differential", baseline=before.info["UUID"]) == [
        [("web: root", 0, 100)], [("db: query", 0, 60)],
        [("web: root", 0, 100)], [("db: query", 0, 20)]]


def test_durations_are_summed_by_service_and_operation(open_spans):
    trace = open_spans([*REQUEST, Span(9, None, "web", "query", 0, 7, request=2)])
    labels = [entry["labels"][0] for entry in trace.entries("SegmentStoreStatistics", "data")]
    assert {"db: query", "web: query"} < set(labels)
    assert len(trace.entries("flamegraph")) > 3
    lines = trace.ask("table", "SegmentStoreTable", "lines", requested_table_index=0,
                      requested_table_count=9)["lines"]
    assert {"db", "query", trace_id(1), span_id(4)} < {cell["content"]
                                                       for cell in lines[4]["cells"]}


def findings(open_spans, delay, count=400):
    return open_spans(files.checkouts(count, delay)).model("/findings")["findings"]


def test_the_example_has_one_slow_request(daemon):
    [found] = daemon.open(ROOT / "examples/checkout.otlp.jsonl.gz").model("/findings")["findings"]
    assert (found["kind"], found["trace_id"]) == ("slow_request", trace_id(41))
    assert found["cost"] == pytest.approx(850e6,
                                          rel=0.02) and "payment was in Charge" in found["title"]


def test_a_service_that_is_slow_for_a_while_is_found(open_spans):
    [found] = findings(open_spans, lambda number: 100_000 * (200 <= number < 280))
    assert (found["kind"], found["service"]) == ("slow_service", "payment")
    assert found["cost"] == pytest.approx(80 * 100e6, rel=0.05)


@pytest.mark.parametrize("delay", [
    pytest.param(lambda chance: 0, id="steady"),
    pytest.param(lambda chance: 300_000, id="always slow"),
    pytest.param(lambda chance: 300_000 * (chance.random() < 0.1), id="cache misses"),
    pytest.param(lambda chance: 300_000 * (chance.random() < 0.45), id="two modes"),
    pytest.param(lambda chance: int(5000 * chance.lognormvariate(0, 1.2)), id="long tail"),
])
def test_healthy_latencies_are_no_finding(open_spans, delay):
    chance = random.Random(3)
    assert findings(open_spans, lambda _: delay(chance), 3000) == []


def test_requests_named_only_by_their_method_are_not_compared(open_spans):
    spans = [Span(1, None, "web", "GET", n, n + (900_000 if n == 5 else 1000), request=n)
             for n in range(50)]
    assert open_spans(spans).model("/findings")["findings"] == []
