"""What the events of Trace Event JSON mean."""
import json

import pytest

import ftrace_text
from harness import FLAME_CHART, metadata
from reading import select
from trace_events import complete, document, event


def spans(trace):
    """The async spans, as sorted (name, start, end) in microseconds."""
    rows = [entry["id"] for entry in trace.entries(FLAME_CHART)
            if metadata(entry, "TID") is None and metadata(entry, "DEPTH") is not None]
    return sorted((state["label"], state["start"] // 1000, state["end"] // 1000)
                  for states in trace.rows(FLAME_CHART, rows).values()
                  for state in states if "style" in state)


def labels(trace):
    return [entry["labels"][0] for entry in trace.entries(FLAME_CHART)]


def tooltip(trace, ts_us, tid=2, depth_key="DEPTH"):
    row, = [entry["id"] for entry in trace.entries(FLAME_CHART)
            if str(metadata(entry, "TID")) == str(tid) and str(metadata(entry, depth_key)) == "0"]
    return trace.tooltip(FLAME_CHART, row, ts_us * 1000)


def arrows(trace):
    return sorted((arrow["start"] // 1000, arrow["end"] // 1000)
                  for arrow in trace.arrows(FLAME_CHART))


@pytest.mark.parametrize("spelling, ns", [
    ("12", 12000), ("12.5", 12500), ("12.345", 12345), ("12.3459", 12345), ('"0.001"', 1),
    ("1.2345e3", 1234500), ("1E+2", 100000), ("12345e-3", 12345), ("-7.25", -7250), ("0e999999", 0),
    ("123456789.012", 123456789012), ("999999999999999.999", 999999999999999999),
    ("1.761300450123456789e15", 1761300450123456789), ("186111232854.99402", 186111232854994)])
def test_times_are_exact_however_they_are_spelt(open_text, spelling, ns):
    trace = open_text('[{"ph":"X","name":"f","pid":1,"tid":2,"dur":1,"ts":%s}]' % spelling)
    assert (trace.whole, trace.warnings) == ({"start": ns, "end": ns + 1000}, {})


@pytest.mark.parametrize("members, kind", [
    ('"ph":"X","dur":1', "missing_time"), ('"ph":"B","ts":"soon"', "missing_time"),
    ('"ph":"B","ts":1e30', "missing_time"), ('"ph":"B","ts":1:.000', "missing_time"),
    ('"ph":"X","ts":12', "missing_duration"), ('"ph":"X","ts":12,"dur":-1', "missing_duration"),
    ('"ph":"X","ts":12,"dur":4611686018427387', "missing_duration"),
    ('"ph":"b","ts":12', "missing_id"), ('"ph":"Q","ts":12', "unknown_phase"),
    ('"ph":"C","ts":12,"args":{"v":NaN}', "bad_counter_value")])
def test_an_unusable_event_is_counted_and_reported(open_text, members, kind):
    trace = open_text('[{"name":"odd",%s},%s]' % (members, json.dumps(complete("f", 10, 5))))
    assert trace.info["nbEvents"] == 2
    assert trace.calls() == [("2", 0, "f", 10000, 15000)]
    assert trace.whole == {"start": 10000, "end": 15000}
    assert list(trace.warnings) == [kind] and "byte 1:" in trace.warnings[kind]


def test_metadata_and_empty_elements_are_not_counted(open_text):
    trace = open_text(document(event("M", "anything", 0), event("O", "heap", 11, id=1),
                               complete("f", 10, 5), {"name": "no phase"}, {}))
    assert (trace.info["nbEvents"], trace.whole["start"]) == (2, 10000)
    assert list(trace.warnings) == ["missing_phase"]
    assert trace.warnings["missing_phase"].startswith("1,")


def test_ids_may_be_missing_or_spelt_in_several_ways(open_text):
    trace = open_text(document(
        complete("outer", 0, 9, pid=7, tid=7), complete("text", 1, 1, pid="7", tid="7"),
        complete("real", 3, 1, pid=7.0, tid=7.0),
        {"ph": "X", "name": "bare", "pid": 7, "ts": 5, "dur": 1},
        complete("other process", 0, 9, pid=8, tid=7), complete("wide", 0, 9, tid=2**64 - 1)))
    assert {call[:3] for call in trace.calls()} == {
        ("7", 0, "outer"), ("7", 1, "text"), ("7", 1, "real"), ("7", 1, "bare"),
        ("7", 0, "other process"), (str(2**64 - 1), 0, "wide")}


def test_complete_events_of_one_instant_stay_inside_their_begins(open_text):
    trace = open_text(document(
        event("B", "layer", 0), complete("update", 0, 0), event("E", "layer", 0),
        event("B", "layer", 0), complete("paint", 0, 2), complete("update", 0, 5),
        event("E", "layer", 5)))
    assert trace.calls() == [("2", 0, "layer", 0, 5000), ("2", 1, "update", 0, 5000),
                             ("2", 2, "paint", 0, 2000)]
    assert not trace.warnings


def test_names_are_unescaped(open_text):
    trace = open_text('[{"ph":"X","ts":0,"dur":1,'
                      r'"name":"\"\\\/\t\u00e9\ud83d\ude00\ud800 C:\dir"}]')
    assert trace.calls()[0][2] == '"\\/\té😀\ufffd C:\\dir'


def test_metadata_names_and_orders_the_rows(open_text):
    trace = open_text(document(
        complete("f", 0, 1, pid=1), complete("f", 0, 1, pid=5, tid=6),
        complete("f", 0, 1, pid=5, tid=7),
        *(event("M", "process_name", 0, pid, args={"name": f"process{pid}"}) for pid in (1, 5)),
        *(event("M", "thread_name", 0, 5, tid, args={"name": f"thread{tid}"}) for tid in (6, 7)),
        event("M", "process_sort_index", 0, 5, args={"sort_index": -1}),
        event("M", "thread_sort_index", 0, 5, 6, args={"sort_index": 3})))
    tree = " ".join(labels(trace))
    assert tree.index("process5") < tree.index("thread7") < tree.index("thread6") < tree.index(
        "process1")


def test_arguments_reach_the_tooltip_unchanged(open_text):
    many = [{"a": 1, "b": -2, "c": 3}, {"b": 4, "a": 5}, {"x y": 6, "k=v": 7}, {"a": "text"},
            {"ratio": 0.25, "long": 0.1234567890123456, "wide": 2**64 - 1, "list": [1, {"k": "]"}]}]
    trace = open_text(document(*(complete("f", at * 10, 5, cat="io,net", tts=9, args=args)
                                 for at, args in enumerate(many + [{"name": "inner"}]))))
    for at, args in enumerate(many):
        shown = {key: value if isinstance(value, str) else json.dumps(value)
                 for key, value in args.items()}
        assert tooltip(trace, at * 10).items() >= {"cat": "io,net", "tts": "9", **shown}.items()
    assert tooltip(trace, len(many) * 10)["args.name"] == "inner"


def test_pytorch_kernels_name_their_gpu(open_text):
    trace = open_text(document(
        complete("gemm", 0, 5, cat="kernel", args={"queued": 8, "grid": 9, "device": 3}),
        complete("step", 10, 5, cat="gpu_user_annotation"),
        complete("mm", 20, 5, cat="cpu_op", args={"device": 3})))
    devices = [(each.get("Device type"), each.get("Device ID"))
               for each in (tooltip(trace, 0), tooltip(trace, 10, depth_key="LABEL_DEPTH"),
                            tooltip(trace, 20))]
    assert devices == [("GPU", "3"), ("GPU", "1"), (None, None)]


def test_async_spans_pair_by_category_scope_and_id(open_text):
    trace = open_text(document(
        event("b", "across", 0, id="0x1A"), event("e", "across", 9, pid=3, id=26),
        event("b", "local", 1, id2={"local": 1}), event("b", "local", 2, pid=3, id2={"local": 1}),
        event("e", "local", 3, id2={"local": 1}), event("e", "local", 4, pid=3, id2={"local": 1}),
        event("b", "cat", 1, cat="a", id="x"), event("b", "scope", 2, cat="a", scope="s", id="x"),
        event("e", "cat", 3, cat="a", id="x"), event("e", "scope", 4, cat="a", scope="s", id="x"),
        event("S", "old", 1, id=5), event("S", "older", 2, id=5), event("T", "old", 2, id=5),
        event("F", "old", 3, id=5), event("F", "older", 4, id=5)))
    assert spans(trace) == [("across", 0, 9), ("cat", 1, 3), ("local", 1, 3), ("local", 2, 4),
                            ("old", 1, 3), ("older", 2, 4), ("scope", 2, 4)]
    assert not trace.warnings


def test_node_timers_may_overlap(open_text):
    trace = open_text(document(*(
        event(ph, name, ts, cat="node,node.console", id="0x0")
        for ts, (ph, name) in enumerate(zip("bbee", ["time::a", "time::b"] * 2)))))
    assert spans(trace) == [("time::a", 0, 2), ("time::b", 1, 3)]


def test_a_counter_has_a_series_for_each_argument(open_text):
    trace = open_text(document(event("C", "heap", 0, args={"used": 5, "share": "0.5"}),
                               event("C", "heap", 1, id="b", args={"used": 7}),
                               complete("f", 0, 9)))
    rows = {entry["id"]: entry["labels"][0] for entry in trace.entries(FLAME_CHART)
            if entry["labels"][0].startswith("heap")}
    values = {rows[id]: states[-1]["label"] for id, states in trace.rows(FLAME_CHART, rows).items()}
    assert values == {"heap used": "5", "heap share": "0.5", "heap id: b used": "7"}
    assert trace.info["nbEvents"] == 3


def test_system_trace_events_read_like_a_text_file(open_text):
    text = "".join(ftrace_text.busy(20000)) + ftrace_text.begin(10**6, 7, 'é "\\😀')
    text += ftrace_text.end(10**6 + 1, 7)
    plain = open_text(text, "plain")
    both = open_text(json.dumps({"systemTraceEvents": text.rstrip(),
                                 "traceEvents": [complete("f", 10**8, 5)]}))
    assert both.info["nbEvents"] == plain.info["nbEvents"] + 1
    assert both.runs() == plain.runs()
    assert both.calls() == sorted(plain.calls() + [("2", 0, "f", 10**11, 10**11 + 5000)])
    assert both.warnings.keys() == plain.warnings.keys()


def test_members_around_the_list_become_properties(open_text):
    trace = open_text(document(complete("f", 0, 1), host_name="kiln", error="none",
                               otherData={"skipped": {"a": 1}, "version": "v\u00e9"},
                               snapshots=[{"ts": 1}]))
    assert trace.properties.items() >= {"hostname": "kiln", "metadata.error": "none",
                                        "metadata.version": "vé"}.items()
    assert list(trace.warnings) == ["unread_section"]


def query(trace, text):
    return [tuple(row) for row in trace.model("/sql", query=text)["rows"]]


@pytest.mark.parametrize("members, events, warnings", [
    ({"stackFrames": {"1": {"name": "f"}}}, [], ["unread_section"]),
    ({"systemTraceEvents": {"name": "ETW", "content": [1]}}, [], ["unread_section"]),
    ({"powerTraceAsString": "0 1.5"}, [], ["unread_section"]),
    ({}, [event("P", "sample", 1)], ["unread_profile"]),
    ({}, [event("M", "trace_buffer_overflowed", 0)], ["buffer_overflowed"]),
    ({"samples": [], "stackFrames": {}, "deviceProperties": [{"id": 0}],
      "distributedInfo": {"rank": 1}}, [event("M", "num_cpus", 0)], [])])
def test_data_that_is_not_read_is_a_warning(open_text, members, events, warnings):
    assert list(open_text(document(complete("f", 0, 1), *events, **members)).warnings) == warnings


@pytest.mark.parametrize("text", [
    '{"baseTimeNanoseconds":1700000000000000001,"traceEvents":[%s]}',
    '{"traceEvents":[%s],"baseTimeNanoseconds":"1.700000000000000001e18"}'])
def test_times_count_from_the_base_wherever_it_stands(open_text, text):
    trace = open_text(text % json.dumps(complete("f", 2, 1)))
    assert (trace.whole["start"], trace.warnings) == (1700000000000002001, {})


@pytest.mark.parametrize("form", ['{"baseTimeNanoseconds":%(base)d,"traceEvents":[%(events)s]}',
                                  '{"traceEvents":[%(events)s],"baseTimeNanoseconds":%(base)d}'])
@pytest.mark.parametrize("bases", [(5, 5, 5), (17 * 10**17, 18 * 10**17, 16 * 10**17),
                                   (None, 9000, None), (9000, None, 70000)])
def test_each_document_counts_from_its_own_base(open_text, form, bases):
    filler = "," + json.dumps(event("O", "x" * 1000, 0, id=1))  # Spreads a list over chunks.
    text = ""
    for number, base in enumerate(bases):
        events = json.dumps(complete(f"f{number}", number, 1)) + filler * 3000
        text += ('{"traceEvents":[%(events)s]}' if base is None else form) % locals()
    trace = open_text(text)
    assert {name: start for _, _, name, start, _ in trace.calls()} == {
        f"f{number}": (base or 0) + 1000 * number for number, base in enumerate(bases)}
    assert not trace.warnings


def test_a_complete_event_without_a_duration_is_a_mark(open_text):
    trace = open_text(document(*(event("X", "open", at) for at in range(11, 15)),
                               complete("f", 10, 5)))
    assert [call[2] for call in trace.calls()] == ["f"]
    assert select(trace, "select name, ts from instants") == [
        ("open", 1000 * at) for at in range(11, 15)]
    assert trace.warnings["missing_duration"].startswith("4,")


def test_digits_below_a_nanosecond_do_not_break_nesting(open_text):
    trace = open_text(document(
        complete("outer", 10.0009, 5.0009), complete("inner", 12.0001, 3.0017),
        complete("outer", 20.1, 2.1999999999999997), complete("inner", 21, 1.3),
        complete("next", 22.299999999999997, 1)))
    assert query(trace, "select depth, ts, end_ts from calls order by ts") == [
        (0, 10000, 15001), (1, 12000, 15001), (0, 20100, 22300), (1, 21000, 22300),
        (0, 22300, 23300)]
    assert not trace.warnings


def test_a_string_with_an_unknown_escape_is_taken_as_it_stands(open_text):
    name = r"\\host\new\base\users.py"
    assert open_text('[{"ph":"X","ts":0,"dur":1,"name":"%s"}]' % name).calls()[0][2] == name


def test_labels_stand_beside_the_calls_and_are_in_no_total(open_text):
    trace = open_text(document(
        complete("step", 0, 6, cat="gpu_user_annotation"), complete("gemm", 1, 9, cat="kernel"),
        complete("Profiler (0)", 0, 50, cat="Trace", pid="Spans", tid="Profiler"),
        complete("Total Parse", 0, 30, tid=3, args={"count": 2, "avg ms": 0}),
        complete("Total price", 0, 7, tid=4), complete("mine", 20, 2, cat="Trace"),
        *(complete("path", at, 1, tid=5, cat="critical path component") for at in range(3))))
    assert query(trace, "select distinct name, depth, label from calls order by label, name") == [
        ("Total price", 0, 0), ("gemm", 0, 0), ("mine", 0, 0),
        ("Profiler (0)", 0, 1), ("Total Parse", 0, 1), ("path", 0, 1), ("step", 0, 1)]
    assert sorted(trace.graph()) == [("Total price",), ("gemm",), ("mine",)]
    assert "Label" in tooltip(trace, 2, depth_key="LABEL_DEPTH")
    assert not trace.warnings


def test_a_counter_keeps_the_value_of_the_last_instant(open_text):
    trace = open_text(document(*(event("C", "c", at, args={"n": at}) for at in (1, 2))))
    assert query(trace, "select value, dur from counters order by ts") == [(1, 1000), (2, 0)]
