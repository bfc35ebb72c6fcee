"""Every view, through the client library and the requests of the VS Code and Theia viewers.

tests/client/walk.js holds each answer against the viewers' rules; here are the known contents.
"""
import http.server
import json
import re
import subprocess
import threading

import pytest

from harness import FLAME_CHART, FLAME_GRAPH, PATIENCE_S, ROOT, SAMPLE, THREAD_STATUS
from trace_events import complete, document, event

CLIENT = ROOT / "tests/client"
EPOCH_NS = 1761300450123456001
SAMPLE_START_NS, SAMPLE_END_NS, SAMPLE_EVENTS = 25006112000, 28402601000, 45449
NAMES = ["constructor", "__proto__", "Shape::constructor", "toString", 'a "b" \\ ü\n']
EVENT_TABLE = "TmfEventTableDataProvider"
CALLS = ":org.eclipse.tracecompass.incubator.traceevent.analysis.callstack"
IN_AND_OUT = "org.eclipse.tracecompass.incubator.internal.inandout.core.config"
MARKERS = {"markers": [{"name": "constructor", "period": 1e6 / 3},
                       {"name": "frame", "period": 1e6, "origin": str(EPOCH_NS), "duration": 10}]}

SCRIPT = """for event in trace:events("constructor", "__proto__") do
    state:set(state:attribute(event.name), event.time, event.name)
end"""


def at(offset_us):
    whole, fraction = divmod(EPOCH_NS + offset_us * 1000, 1000)
    return f"{whole}.{fraction:03}"


def awkward_events():
    """Each name is a thread, a call, an instant, a flow, a span, a counter and an argument."""
    for number, name in enumerate(NAMES):
        start, own, args = number * 1000, {"tid": number + 10, "cat": name}, {name: name}
        yield event("M", "thread_name", 0, args={"name": name}, **own)
        yield complete("outer", at(start), 900, **own)
        yield complete(name, at(start + 100), 300, args=args, **own)
        yield event("i", name, at(start + 150), args=args, **own)
        yield event("s", name, at(start + 200), id=number, **own)
        yield event("f", name, at(start + 600), id=number, bp="e", **own)
        yield event("b", name, at(start + 200), id=number, args=args, **own)
        yield event("e", name, at(start + 700), id=number, **own)
        for step, value in enumerate([100 / 3, 2 ** 63 - 1, -1e-7 / 3, 1e300]):
            yield event("C", name, at(start + step * 200), args={name: value})


@pytest.fixture(scope="module")
def calls_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "constructor.json"
    path.write_text(document(*awkward_events(), metadata={name: name for name in NAMES}))
    path.with_name("symbols.txt").write_text("0000000000001000 T main\n")
    return path


def walk(port, *traces, **configurations):
    assert (CLIENT / "node_modules").is_dir(), "run `npm ci` in tests/client, as tests/run.sh does"
    by_type = {name if name == IN_AND_OUT else "tracewell." + name: value
               for name, value in configurations.items()}
    done = subprocess.run(
        ["node", CLIENT / "walk.js", f"http://127.0.0.1:{port}/tsp/api", json.dumps(by_type),
         *traces], capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.stdout, done.stderr
    print(done.stderr)
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def kernel(daemon):
    return walk(daemon.port, SAMPLE, critical_path={
        "tid": 183, "start": 26996822000, "end": "27205459000"}, **{IN_AND_OUT: {"specifiers": [{
            "label": "{0}", "inRegex": "(.*)_entry", "outRegex": "(.*)_exit", "classifier": "CPU",
            "contextInRegex": "", "contextOutRegex": ""}]}})


@pytest.fixture(scope="module")
def calls(daemon, calls_trace):
    baseline = daemon.open(calls_trace)
    return walk(daemon.port, calls_trace, marker_set=MARKERS,
                lua={"source": SCRIPT, "arguments": {"constructor": 100 / 3}},
                symbols={"paths": [str(calls_trace.with_name("symbols.txt"))]},
                **{"flamegraph.inverted": {"group_by": "all"},
                   "flamegraph.differential": {"baseline": baseline.uuid}})


@pytest.fixture(scope="module")
def both(daemon, calls_trace):
    return walk(daemon.port, SAMPLE, calls_trace, time_offset={
        "trace": calls_trace.name, "offset": str(SAMPLE_START_NS - EPOCH_NS)},
        clock_alignment={"mode": "off"})


def view(views, *parts):
    [found] = [each for each in views if all(part in each["id"] for part in parts)]
    return found


def labelled(graph):
    return [(state["label"], int(state["start"]), int(state["end"]))
            for row in graph["rows"] for state in row["states"] if "label" in state]


@pytest.mark.parametrize("name", ["kernel", "calls", "both"])
def test_no_answer_breaks_a_rule_and_no_view_is_empty(request, name):
    report = request.getfixturevalue(name)
    assert report["faults"] == []
    contents = {"TIME_GRAPH": "tooltips", "GANTT_CHART": "tooltips", "TREE_TIME_XY": "series",
                "TREE_GENERIC_XY": "series", "TABLE": "lines", "DATA_TREE": "selected",
                "NONE": "capabilities"}
    assert {each["type"] for each in report["views"]} == set(contents)
    assert [each["id"] for each in report["views"] if not each[contents[each["type"]]]] == []


def test_every_configuration_type_was_used(kernel, calls, both):
    reports = [kernel, calls, both]
    assert ({type for report in reports for type in report["offered"]} ==
            {type for report in reports for type, views in report["derived"].items() if views})


def test_the_kernel_views_hold_the_samples_facts(kernel):
    experiment, views = kernel["experiment"], kernel["views"]
    assert (int(experiment["start"]), int(experiment["end"])) == (SAMPLE_START_NS, SAMPLE_END_NS)
    assert sum(view(views, "Histogram")["series"][0]["yValues"]) == SAMPLE_EVENTS
    assert view(views, EVENT_TABLE)["size"] == SAMPLE_EVENTS
    threads = view(views, THREAD_STATUS)
    assert ["stock sync", "187", "178"] in [entry["labels"][:3] for entry in threads["entries"]]
    assert threads["arrows"] and threads["searched"]
    assert ("handle_request", 26996822000, 27205459000) in labelled(view(views, FLAME_CHART))
    assert view(views, "StatisticsDataProvider", CALLS)["entries"][1]["labels"][5] == "3414"
    [path] = kernel["derived"]["tracewell.critical_path"]
    assert any("stock sync" in entry["labels"][0] for entry in path["entries"])


def test_epoch_times_and_awkward_names_arrive_exactly(calls):
    chart = view(calls["views"], FLAME_CHART)
    starts = [EPOCH_NS + number * 10 ** 6 for number in range(len(NAMES))]
    assert int(calls["experiment"]["start"]) == EPOCH_NS
    for name, start in zip(NAMES, starts):
        assert (name, start + 100000, start + 400000) in labelled(chart)
        assert (name, start + 200000, start + 700000) in labelled(chart)
    assert sorted((int(mark["time"]), mark["label"]) for mark in chart["annotations"]) == [
        (start + 150000, name) for name, start in zip(NAMES, starts)]
    assert sorted((int(arrow["start"]), int(arrow["end"])) for arrow in chart["arrows"]) == [
        (start + 200000, start + 600000) for start in starts]
    assert {"constructor", "__proto__"} & {value for tooltip in chart["tooltips"]
                                           for value in tooltip.values()}
    assert view(calls["views"], EVENT_TABLE)["lines"][0]["Timestamp ns"] == str(EPOCH_NS)
    for graph in [view(calls["views"], FLAME_GRAPH),
                  *calls["derived"]["tracewell.flamegraph.inverted"],
                  *calls["derived"]["tracewell.flamegraph.differential"]]:
        assert {(name, 300000) for name in NAMES} <= {
            (label, end - start) for label, start, end in labelled(graph)}


def test_counters_of_any_size_survive_the_parser(calls):
    series = view(calls["views"], "CounterDataProvider")["series"]
    assert len(series) == len(NAMES)
    for each in series:
        assert sorted(set(each["yValues"]) - {0}) == pytest.approx(
            [-1e-7 / 3, 100 / 3, 2 ** 63, 1e300], rel=1e-8, abs=0)


def test_a_marker_set_spans_the_chart(calls):
    marks = view(calls["derived"]["tracewell.marker_set"], FLAME_CHART)["annotations"]
    spanning = [mark for mark in marks if mark["entryId"] == -1]
    assert {mark["category"].lower() for mark in spanning} == {"constructor", "frame"}
    assert EPOCH_NS + 10 ** 6 in [int(mark["time"]) for mark in spanning
                                  if mark["category"] == "frame"]


def test_a_script_makes_a_time_graph(calls):
    labels = [{label for label, _, _ in labelled(each)}
              for each in calls["derived"]["tracewell.lua"] if each["type"] == "TIME_GRAPH"]
    assert {"constructor", "__proto__"} in labels


def test_two_traces_share_the_views_and_an_offset_lines_them_up(both, calls):
    events = SAMPLE_EVENTS + calls["experiment"]["nbEvents"]
    assert view(both["views"], EVENT_TABLE)["size"] == events
    assert [entry["labels"] for entry in view(both["views"], FLAME_CHART)["entries"]
            if entry["parentId"] == -1] == [[SAMPLE.name], ["constructor.json"]]
    moved = both["derived"]["tracewell.time_offset"]
    assert sum(sum(each["yValues"]) for each in view(moved, "Histogram")["series"]) == events
    assert ("outer", SAMPLE_START_NS, SAMPLE_START_NS + 900000) in labelled(
        view(moved, FLAME_CHART))


# Part of a path, a change to its answers, and what the walk must then say.
DAMAGE = [
    ("HistogramDataProvider/xy", r'"yValues":\[[^,\]]+', '"yValues":["1"', "dropped"),
    ("CounterDataProvider/xy", r'"yValues":\[[^,\]]+', '"yValues":[33.333333333333336', "over 15"),
    (f"flamechart{CALLS}/states", r'"start":(\d)(\d+)', r'"start":\1.\2e18', "no integer"),
    (f"flamegraph{CALLS}/tooltip", r'"model":\{', '"model":{"a constructor":"",', "aborts"),
    ("StateSystemDataProvider/states", r'"values":\{', '"other":{', "values should be object"),
    (EVENT_TABLE + "/lines", r'"content":"(\d)"', r'"content":\1', "content should be string"),
    ("tracewell.events.counts/tree", r'"entries"', '"other"', "entries should be array"),
    ("time_offsets/configTypes", r'"required"', '"requires"', "unknown keyword"),
]


def test_the_walk_notices_damaged_answers(own_daemon, calls_trace):
    class Damaging(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = own_daemon.send(self.command, self.path, body or None, prefix="")
            text = reply.body.decode()
            for part, pattern, replacement, _ in DAMAGE:
                if part in self.path:
                    text = re.sub(pattern, replacement, text)
            self.send_response_only(reply.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = do_DELETE = relay

    class Proxy(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with Proxy(("127.0.0.1", 0), Damaging) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        faults = walk(proxy.server_port, calls_trace)["faults"]
        proxy.shutdown()
    said = "\n".join(fault["message"] for fault in faults)
    assert [complaint for *_, complaint in DAMAGE if complaint not in said] == []
