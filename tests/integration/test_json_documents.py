"""The layouts of Trace Event JSON, and what happens to damaged files."""
import gzip
import json

import pytest

from harness import Daemon
from trace_events import calls_of, complete, document, lines, shuffled_calls

# Several chunks long, so that cuts fall among the decoys.
EVENTS, CALLS = shuffled_calls(9000)
FEW = [complete(name, at * 10, 5, args={"list": [1, 2]}) for at, name in enumerate("abc")]

LAYOUTS = {
    "one line": lambda: json.dumps(EVENTS, separators=(",", ":")),
    "pretty": lambda: json.dumps({"traceEvents": EVENTS}, indent="\t", sort_keys=True,
                                 separators=(",", " : ")).replace("\n", "\r\n"),
    "among large members": lambda: json.dumps({"before": EVENTS[:2000], "traceEvents": EVENTS,
                                               "after": {"traceEvents": EVENTS[:2000]}}),
    "open list": lambda: "[" + lines(EVENTS),
    "JSON lines": lambda: lines(EVENTS).replace(",\n", "\n"),
    "appended documents": lambda: document(*EVENTS[:5000]) + "\n" + json.dumps(EVENTS[5000:]),
    "gzip": lambda: gzip.compress(document(*EVENTS).encode(), 1),
    "UTF-16": lambda: document(*EVENTS).encode("utf-16"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_calls(open_text, layout):
    trace = open_text(LAYOUTS[layout]())
    assert trace.info["nbEvents"] == len(EVENTS)
    assert list(trace.warnings) == ["unread_section"] * (layout == "among large members")
    assert trace.calls() == CALLS


@pytest.mark.threaded
def test_workers_do_not_change_the_result(tmp_path):
    path = tmp_path / "trace"
    path.write_text("[" + lines(EVENTS[:6000]) + '{"ph":"X",},?' + lines(EVENTS[6000:]))
    warnings = []
    for workers in (1, 4):
        with Daemon(tmp_path / str(workers), "--workers", workers) as daemon:
            trace = daemon.open(path)
            assert trace.calls() == CALLS
            warnings.append(trace.warnings)
    assert warnings[0] == warnings[1] and "damaged_json" in warnings[0]


@pytest.mark.parametrize("text", ["[]", " [\n", '{"traceEvents":[]}'])
def test_an_empty_list_is_refused(daemon, tmp_path, text):
    (tmp_path / "empty").write_text(text)
    assert "holds no events" in daemon.submit(tmp_path / "empty").wait().properties["error"]


def test_a_file_cut_anywhere_gives_its_whole_events_and_a_warning(open_text):
    start = '{"traceEvents":[' + lines(FEW[:2])
    last = lines(FEW[2:]).rstrip(",\n")
    for size in [*range(0, len(last), 3), len(last), len(last) + 1]:
        trace = open_text(start + (last + "]")[:size], f"cut{size}")
        assert trace.calls() == calls_of(FEW if size >= len(last) else FEW[:2]), size
        assert "cut_short" in trace.warnings
        if 0 < size < len(last):
            assert f"byte {len(start)}:" in trace.warnings["cut_event"]


DAMAGE = {
    "lost quote": '{"ph":"X","name":"lost,"ts":1,"dur":1},\n',
    "cut and appended to": '{"ph":"X","na\n',
    "cut inside an array": '{"ph":"X","args":{"list":[1,\n',
    "stray bracket": "],\n",
    "zeros": "\0" * 5000,
    "program output": "Segmentation fault\n",
    "deep": '{"ph":"X","args":{"deep":' + "[" * 200000 + "0,",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_reading_goes_on_after_damage(open_text, damage):
    events = [complete("f", at * 10, 5, args={"pad": "x" * 500, "list": [1]}) for at in range(4000)]
    start = '{"traceEvents":[' + lines(events[:100])
    trace = open_text(start + DAMAGE[damage] + lines(events[100:]) + "{}]}")
    assert trace.calls() == calls_of(events)
    place = int(trace.warnings["damaged_json"].split("byte ")[1].split(":")[0])
    assert len(start) <= place <= len(start) + len(DAMAGE[damage])


@pytest.mark.parametrize("first, last", [("wor", "ork"), ("wor", '"dur"'), ('"ts"', "ork")])
def test_a_block_of_zeros_is_damage_wherever_it_begins_and_ends(open_text, first, last):
    events = [complete("work", at * 10, 5) for at in range(100)]
    text = '{"traceEvents":[' + lines(events) + '{}],"baseTimeNanoseconds":7}'
    start = text.index(first, len(lines(events[:20])) + 16) + 2
    end = text.index(last, len(lines(events[:40])) + 16)
    trace = open_text(text[:start] + "\0" * (end - start) + text[end:])
    assert trace.calls() == [(*each[:3], each[3] + 7, each[4] + 7)
                             for each in calls_of(events[:20] + events[41:])]
    assert list(trace.warnings) == ["damaged_json"]


def test_nesting_has_no_limit(open_text):
    deep = "[" * 100000 + "]" * 100000
    trace = open_text('[{"ph":"X","name":"f","ts":0,"dur":1,"args":{"deep":%s}}]' % deep)
    assert (len(trace.calls()), trace.warnings) == (1, {})


@pytest.mark.parametrize("mebibytes, kept", [(5, True), (18, False)])
def test_only_an_event_past_the_size_limit_is_left_out(open_text, mebibytes, kept):
    large = complete("large", 100, 5, args={"picture": "x" * (mebibytes << 20)})
    trace = open_text(document(FEW[0], large, *FEW[1:]))
    assert trace.calls() == calls_of(FEW + [large] * kept)
    assert ("oversized_event" in trace.warnings) != kept


@pytest.mark.parametrize("text, cause", [
    ('{"name":"package","version":"1.0"}', "is JSON, but has no"),
    ('[{"a":1}]', "is JSON, but has no"), ("[1,2]", "no known trace format"),
    ('{"resourceSpans":[%s]}' % ("{}," * 100000), "OpenTelemetry"),
    ('{"resourceLogs":[{"scopeLogs":[]}]}', "(OTLP) logs")], ids=range(5))
def test_other_json_is_refused_with_the_cause(daemon, tmp_path, text, cause):
    (tmp_path / "other").write_text(text)
    reply = daemon.send("POST", "/traces", {"parameters": {"uri": str(tmp_path / "other")}})
    assert reply.status == 501 and cause in reply.json["title"]


@pytest.mark.parametrize("make, cause", [
    (lambda: json.dumps({"rows": [1] * 200000}), 'no "traceEvents" list'),
    (lambda: json.dumps(FEW) + "[]" * 10001, "more than 10000 pieces")], ids=["large", "pieces"])
def test_indexing_fails_with_the_cause(daemon, tmp_path, make, cause):
    (tmp_path / "other").write_text(make())
    assert cause in daemon.submit(tmp_path / "other").wait().properties["error"]
