"""pprof, folded stacks, V8, Firefox and speedscope profiles."""
import base64
import gzip
import json
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, FLAME_CHART, command, metadata

US, MS = 1000, 1000000


def weights(trace, measure=None):
    """The self weight of each stack."""
    graph = trace.graph(**({"measure": measure} if measure else {}))
    return {";".join(path): node["self"] for path, node in graph.items() if node["self"]}


def measures(trace):
    return [(each["name"], each["unit"]) for each in trace.model("/callgraph")["measures"]]


def chart(trace):
    """The rows that are inferred from samples, as sorted (depth, name, start, end)."""
    depths = {entry["id"]: int(metadata(entry, "SAMPLE_DEPTH"))
              for entry in trace.entries(FLAME_CHART)
              if metadata(entry, "SAMPLE_DEPTH") is not None}
    return sorted((depths[id], state["label"], state["start"], state["end"])
                  for id, states in trace.rows(FLAME_CHART, depths).items()
                  for state in states if "style" in state)


def has_timeline(trace):
    return any(output["name"].endswith("Flame Chart") for output in trace.outputs())


def refusal(tmp_path, contents):
    path = tmp_path / "profile"
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return command("callgraph", path, data=tmp_path, status=1).stderr


# pprof


def varint(value):
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


STRINGS = ["", "objects", "count", "cpu", "milliseconds", "main", "outer", "inlined",
           "/lib/libc.so",
           "user", "ann"]


def pprof(*samples, more=()):
    return message(
        (1, message((1, 1), (2, 2))), (1, message((1, 3), (2, 4))),
        *((2, sample) for sample in samples),
        (3, message((1, 1), (5, 8))),
        (4, message((1, 70), (4, message((1, 50))))),
        (4, message((1, 30), (4, message((1, 52))), (4, message((1, 51))))),
        (4, message((1, 40), (2, 1), (3, 0x1234))),
        *((5, message((1, 50 + at), (2, 5 + at))) for at in range(3)),
        *((6, text.encode()) for text in STRINGS), *more)


def sample(locations, values, *more):
    return message((1, b"".join(map(varint, locations))), *((2, value) for value in values), *more)


PPROF = pprof(sample([30, 70], [2, 5], (3, message((1, 9), (2, 10)))), sample([40, 70], [0, 3]),
              sample([70], [1, 0]))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_pprof_gives_every_sample_type_and_no_timeline(open_text, pack):
    trace = open_text(pack(PPROF))
    assert measures(trace) == [("cpu", "ns"), ("objects", "count")]
    assert weights(trace) == {"main;outer;inlined": 5 * MS, "main;[libc.so]": 3 * MS}
    assert weights(trace, "objects") == {"main;outer;inlined": 2, "main": 1}
    assert (trace.warnings, has_timeline(trace)) == ({}, False)
    assert trace.info["traces"][0]["start"] == trace.info["traces"][0]["end"]


def test_pprof_chooses_its_own_default(open_text):
    assert measures(open_text(pprof(sample([70], [1, 1]), more=[(14, 1)])))[0][0] == "objects"


def test_negative_weights_are_a_measure_of_their_own(open_text):
    trace = open_text(pprof(sample([70], [0, -4]), sample([30], [0, 1])))
    assert weights(trace) == {"outer;inlined": MS}
    assert weights(trace, "cpu (negative)") == {"main": 4 * MS}
    assert list(trace.warnings) == ["negative_weight"]


def test_a_missing_location_keeps_its_weight(open_text):
    trace = open_text(pprof(sample([99, 70], [0, 1])))
    assert (weights(trace), list(trace.warnings)) == ({"main;[unknown]": MS}, ["broken_stack"])


def test_a_cut_pprof_gives_what_it_has_or_names_the_cause(open_text, tmp_path):
    trace = open_text(PPROF[:-2])
    assert (sum(weights(trace).values()), list(trace.warnings)) == (8 * MS, ["damaged_data"])
    assert "before its table of strings" in refusal(tmp_path, PPROF[:PPROF.index(b"2\0") - 1])


# Folded stacks

FOLDED = "# a comment\nmain;operator new(int);né 3\nmain 2\n\nmain;operator new(int);né 4\n"


@pytest.mark.parametrize("contents", [
    FOLDED, FOLDED.replace("\n", "\r\n"), FOLDED.encode("utf-8-sig"), FOLDED.encode("utf-16")])
def test_folded_stacks_add_up_however_they_are_saved(open_text, contents):
    trace = open_text(contents)
    assert weights(trace) == {"main;operator new(int);né": 7, "main": 2}
    assert (trace.warnings, has_timeline(trace)) == ({}, False)


def test_a_profile_without_times_has_a_flame_graph(open_text):
    trace = open_text("7;b 3\n7;c 1\n")
    ids = [entry["id"] for entry in trace.entries("core.flamegraph") if entry.get("hasData")]
    rows = trace.rows("core.flamegraph", ids, span={"start": 0, "end": 4})
    assert sorted((state["label"].split()[0], state["end"] - state["start"])
                  for states in rows.values() for state in states if "style" in state) == [
                      ("7", 4), ("b", 3), ("c", 1)]


def test_fractions_are_kept_exactly(open_text):
    trace = open_text("a;b 0.25\na;c 2\n")
    assert measures(trace) == [("samples (millionths)", "count")]
    assert weights(trace) == {"a;b": 250000, "a;c": 2000000}


def test_two_numbers_are_a_baseline_only_if_all_lines_have_them(open_text):
    trace = open_text("a;b 1 2\na;c 3 0\n")
    assert (weights(trace), weights(trace, "baseline")) == ({"a;b": 2}, {"a;b": 1, "a;c": 3})
    assert weights(open_text("a;step 1 2\na;c 3\n", "other")) == {"a;step 1": 2, "a;c": 3}


def test_a_folded_line_without_a_weight_is_a_warning(open_text):
    trace = open_text("a;b 1\n" * 9 + "a;c\n")
    assert (weights(trace), list(trace.warnings)) == ({"a;b": 9}, ["unparsed_line"])


@pytest.mark.parametrize("contents", [
    "2024-05-01 10:00:00 INFO served;cached 200\n" * 9,
    "request done; status 200\nrequest failed; status 500\n",
    "listening on port 8080\nworkers started 4\n", "nr_free 3\nnr_used 70\n", "retries: 3\n",
    "1;2;3 4\n5;6;7 8\n", '{"nodes": [{"id": 1}], "meta": {"version": 3}, "profiles": []}',
    message((1, message((1, 5), (2, 6))), (2, b"a name"), (6, b"text"))])
def test_other_files_are_not_taken_for_profiles(tmp_path, contents):
    assert "Trace type not supported" in refusal(tmp_path, contents)


# V8


def node(id, name, **links):
    return {"id": id, "callFrame": {"functionName": name}, **links}


NODES = [node(1, "(root)", children=[2]), node(2, "main", children=[3]), node(3, "")]
V8 = {"nodes": NODES, "startTime": 1000, "samples": [2, 3, 3, 2], "timeDeltas": [10, 30, -10, 70]}
V8_TIMES = {"main": 20 * US, "main;(anonymous)": 70 * US}
OLD_V8 = {"head": {"functionName": "(root)", "children": [
    {"children": [{"functionName": "", "id": 3, "children": []}], "functionName": "main", "id": 2}],
    "id": 1}, "samples": [2, 3, 3, 2], "timestamps": [1010, 1040, 1030, 1100]}


@pytest.mark.parametrize("profile", [V8, dict(reversed(V8.items())), {"profile": V8}, OLD_V8])
def test_a_v8_sample_lasts_until_the_next(open_text, profile):
    trace = open_text("\ufeff" + json.dumps(profile, indent=1).replace("\n", "\r\n"))
    assert measures(trace) == [("time", "ns"), ("samples", "count")]
    assert weights(trace) == V8_TIMES
    assert weights(trace, "samples") == {"main": 2, "main;(anonymous)": 2}
    assert chart(trace) == [(0, "main", 1010 * US, 1100 * US),
                            (1, "(anonymous)", 1030 * US, 1100 * US)]
    assert (trace.warnings, trace.info["nbEvents"]) == ({}, 4)


def test_nodes_may_follow_a_long_list_of_samples(open_text):
    count = 100000
    trace = open_text(json.dumps({"samples": [2] * count, "timeDeltas": [1] * count,
                                  "nodes": NODES}))
    assert weights(trace, "samples") == {"main": count}


def test_hit_counts_serve_where_there_are_no_samples(open_text):
    trace = open_text(json.dumps({"nodes": [node(1, "f", hitCount=4)]}))
    assert (weights(trace), has_timeline(trace)) == ({"f": 4}, False)


def test_a_cut_v8_profile_gives_the_samples_before_the_cut(open_text):
    text = json.dumps({"nodes": NODES, "timeDeltas": [1, 1, 1], "samples": [2, 3, 2]})
    trace = open_text(text[:-3])
    assert weights(trace, "samples") == {"main": 1, "main;(anonymous)": 1}
    assert list(trace.warnings) == ["cut_short"]


def test_a_cycle_of_callers_is_cut(open_text):
    trace = open_text(json.dumps({"nodes": [node(1, "a", parent=2), node(2, "b", parent=1)],
                                  "samples": [1], "timeDeltas": [1]}))
    assert (weights(trace), list(trace.warnings)) == ({"[unknown];b;a": 1}, ["broken_stack"])


def test_a_small_file_that_stands_for_endless_frames_is_refused(tmp_path):
    depth = 20000
    nodes = [node(id, "f", parent=id - 1) if id else node(id, "f") for id in range(depth)]
    text = json.dumps({"nodes": nodes, "samples": [depth - 1] * 10**5, "timeDeltas": [1] * 10**5})
    assert "its samples expand to over" in refusal(tmp_path, text)


def test_profiles_compare_and_gate(tmp_path):
    for name, last in ("old", 70), ("new", 700):
        (tmp_path / name).write_text(json.dumps({**V8, "timeDeltas": [10, 30, -10, last]}))
    for baseline, status in ("new", 0), ("old", 3):
        command("callgraph", tmp_path / "new", "--baseline", tmp_path / baseline, "--fail-above",
                "10%", data=tmp_path, status=status)


# Trace Event JSON

CALL = {"ph": "X", "name": "task", "pid": 7, "tid": 8, "ts": 1000, "dur": 200}


def part(name, ts, tid, data, pid=7):
    return {"ph": "P", "name": name, "pid": pid, "tid": tid, "ts": ts, "id": "0x1",
            "args": {"data": data}}


CHUNKS = [
    part("ProfileChunk", 1300, 9, {"cpuProfile": {"nodes": [node(3, "", parent=2)],
                                                  "samples": [3, 3, 2]},
                                   "timeDeltas": [30, -10, 70]}),
    part("Profile", 1001, 8, {"startTime": 1000}),
    part("Profile", 1001, 5, {"startTime": 1000}, pid=6),
    part("ProfileChunk", 1200, 9, {"cpuProfile": {
        "nodes": [node(1, "(root)"), node(2, "main", parent=1)], "samples": [2]},
        "timeDeltas": [10]}),
    part("ProfileChunk", 1400, 9, {"endTime": 1400})]


@pytest.mark.parametrize("events", [
    CHUNKS, [{**part("CpuProfile", 1400, 8, {"cpuProfile": V8}), "ph": "I"}]])
def test_samples_in_a_trace_are_shown_but_never_added_to_calls(open_text, events):
    trace = open_text(json.dumps({"traceEvents": [CALL, *events]}))
    assert (weights(trace), weights(trace, "time")) == ({"task": 200 * US}, V8_TIMES)
    assert trace.model("/sql", query="select distinct pid, tid from samples")["rows"] == [[7, 8]]
    assert trace.model("/sql", query="select name from calls")["rows"] == [["task"]]
    assert (trace.warnings, trace.info["nbEvents"]) == ({}, 1 + len(events))
    row = next(entry["id"] for entry in trace.entries(FLAME_CHART)
               if metadata(entry, "SAMPLE_DEPTH") is not None)
    assert "Inferred" in trace.tooltip(FLAME_CHART, row, 1050 * US)


def test_stack_frames_and_samples_join_their_thread(open_text):
    times = [1000, 1010, 1020, 5000]
    trace = open_text(json.dumps({
        "samples": [{"name": "cycles", "ts": str(ts), "tid": 8, "sf": "b", "weight": "5"}
                    for ts in times],
        "traceEvents": [CALL],
        "stackFrames": {"b": {"name": "f", "parent": 1.0}, "1": {"name": "main"}}}))
    assert (weights(trace, "cycles"), trace.warnings) == ({"main;f": 20}, {})
    assert trace.model("/sql", query="select distinct pid, tid from samples")["rows"] == [[7, 8]]
    assert chart(trace)[0] == (0, "main", 1000 * US, 1060 * US)


# Firefox

META = {"version": 27, "interval": 2, "startTime": 1000.5, "sampleUnits": {"threadCPUDelta": "µs"}}
STRING_TABLE = ["main", "paint", "Load"]


def table(columns, *rows):
    return {"schema": {name: at for at, name in enumerate(columns.split())}, "data": rows}


RAW_THREAD = {
    "name": "GeckoMain", "pid": 1, "tid": 2, "stringTable": STRING_TABLE,
    "frameTable": table("location line", [0], [1, 4]),
    "stackTable": table("prefix frame", [None, 0], [0, 1]),
    "samples": table("stack time threadCPUDelta", [0, 1], [1, 3, 500], [None, 5], [1, 7]),
    "markers": table("name startTime endTime phase", [2, 1, 4, 1])}
COLUMNS = {"funcTable": {"name": [1, 0]}, "frameTable": {"func": [1, 0]}}
PROCESSED_THREAD = {
    "name": "GeckoMain", "pid": "1", "tid": 2,
    "samples": {"stack": [0, 1, None, 1], "timeDeltas": [1, 2, 2, 2], "weight": None,
                "threadCPUDelta": [9, 500, 0, None]},
    "markers": {"name": [2], "startTime": [1], "endTime": [4], "phase": [1]}}


@pytest.mark.parametrize("profile", [
    {"meta": META, "threads": [RAW_THREAD]},
    {"meta": {**META, "startTime": 7}, "threads": [],
     "processes": [{"meta": META, "threads": [RAW_THREAD]}]},
    {"meta": {**META, "preprocessedProfileVersion": 50}, "threads": [{
        **PROCESSED_THREAD, **COLUMNS, "stringArray": STRING_TABLE,
        "stackTable": {"frame": [0, 1], "prefix": [None, 0]}}]},
    {"meta": {**META, "preprocessedProfileVersion": 70}, "threads": [PROCESSED_THREAD], "shared": {
        **COLUMNS, "stringArray": STRING_TABLE,
        "stackTable": {"frame": [0, 1], "prefixOffset": [0, 1]}}}])
def test_each_form_of_a_firefox_profile_gives_the_same(open_text, profile):
    trace = open_text(json.dumps(profile))
    start = 1000500000
    assert (weights(trace), trace.warnings) == ({"main": 1, "main;paint": 2}, {})
    assert weights(trace, "time") == {"main": 2 * MS, "main;paint": 4 * MS}
    assert weights(trace, "cpu") == {"main;paint": 500 * US}
    assert chart(trace) == [(0, "main", start + MS, start + 5 * MS),
                            (1, "paint", start + 3 * MS, start + 5 * MS)]
    assert trace.model("/sql",
                       query="select name, dur from async_spans")["rows"] == [["Load", 3 * MS]]


@pytest.mark.parametrize("counter", [
    {"sample_groups": [{"samples": table("time count", [1, 50], [3, -20])}]},
    {"pid": "1", "samples": {"timeDeltas": [1, 2], "count": [50, -20]}}])
def test_a_firefox_counter_sums_its_changes(open_text, counter):
    trace = open_text(json.dumps({"meta": META, "threads": [RAW_THREAD],
                                  "counters": [{"name": "malloc", **counter}]}))
    rows = trace.model("/sql", query="select pid, name, value from counters order by ts")["rows"]
    assert (rows, trace.warnings) == ([[1, "malloc", 50], [1, "malloc", 30]], {})


def test_a_devtools_recording_gives_its_allocations(open_text):
    profile = {"meta": META, "threads": [RAW_THREAD]}
    trace = open_text(json.dumps({"profile": profile, "allocations": {
        "sites": [1, 1], "timestamps": [1, 2], "sizes": [64, 32],
        "frames": [None, {"functionDisplayName": "f", "parent": 0}]}}))
    assert weights(trace, "js-allocations") == {"(root);f": 96}


def test_a_newer_firefox_profile_is_refused_by_its_version(tmp_path):
    profile = {"meta": {**META, "preprocessedProfileVersion": 999}, "threads": []}
    assert "version 999" in refusal(tmp_path, json.dumps(profile))


# speedscope


def speedscope(*profiles):
    return json.dumps({"shared": {"frames": [{"name": "a"}, {"name": "é"}]}, "profiles": profiles})


def evented(unit):
    return {"type": "evented", "unit": unit, "events": [
        {"type": kind, "frame": frame, "at": at}
        for kind, frame, at in [("O", 0, 0), ("O", 1, 2), ("C", 1, 5), ("C", 0, 9)]]}


def test_each_speedscope_profile_has_its_own_unit(open_text):
    trace = open_text(speedscope(
        {"type": "sampled", "unit": "seconds", "startValue": 1, "samples": [[0], [], [0, 1]],
         "weights": [0.005, 0.001, 0.007]}, evented("bytes")))
    assert measures(trace) == [("time", "ns"), ("bytes", "bytes")]
    assert (weights(trace), weights(trace, "bytes")) == ({"a": 5 * MS, "a;é": 7 * MS},
                                                         {"a": 6, "a;é": 3})
    assert chart(trace) == [(0, "a", 1000 * MS, 1005 * MS), (0, "a", 1006 * MS, 1013 * MS),
                            (1, "é", 1006 * MS, 1013 * MS)]


def test_speedscope_events_in_time_are_calls(open_text):
    trace = open_text(speedscope(evented("milliseconds")))
    assert trace.calls() == [("1", 0, "a", 0, 9 * MS), ("1", 1, "é", 2 * MS, 5 * MS)]


# Reading back what Tracewell writes

CALLS = [{"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": dur}
         for name, ts, dur in [("main", 0, 100), ("step 1", 10, 30), ("é", 20, 5),
                               ("idle", 200, 7)]]


@pytest.mark.parametrize("contents, written", [
    (json.dumps(CALLS), ("wall", "ns")), (PPROF, ("cpu", "ns")),
    ("main 5\n", ("samples", "count"))])
def test_written_profiles_read_back_to_the_same_graph(open_text, contents, written):
    trace = open_text(contents)
    folded = open_text(trace.model("/callgraph", format="folded")["folded"], "folded")
    profile = open_text(base64.b64decode(trace.model("/callgraph", format="pprof")["pprof"]),
                        "pprof")
    assert weights(folded) == weights(profile) == weights(trace)
    assert (measures(profile), profile.warnings, folded.warnings) == ([written], {}, {})


def test_the_command_writes_the_same_pprof_as_the_route(open_text, tmp_path):
    route = open_text(PPROF).model("/callgraph", format="pprof", measure="objects")["pprof"]
    done = subprocess.run([BINARY, "callgraph", tmp_path / "trace", "--pprof", "--measure",
                           "objects",
                           "--data-dir", tmp_path / "data"], capture_output=True, check=True)
    assert done.stdout == base64.b64decode(route)


def test_a_baseline_is_a_further_sample_type(open_text):
    old, new = open_text("a;b 1\n", "old"), open_text("a;c 2\n", "new")
    written = new.model("/callgraph", format="pprof", baseline=old.uuid)["pprof"]
    both = open_text(base64.b64decode(written))
    assert (weights(both), weights(both, "baseline")) == ({"a;c": 2}, {"a;b": 1})


@pytest.mark.parametrize("name, format", [
    ("two-types.pb", "pprof"), ("stacks.folded", "folded"), ("nodes.cpuprofile", "cpuprofile"),
    ("head.cpuprofile", "cpuprofile"), ("chunks.json", "trace-event-json"),
    ("firefox-raw.json", "gecko"), ("firefox-processed.json", "gecko"),
    ("speedscope.json", "speedscope")])
def test_the_seeds_of_the_fuzzers_are_sound(daemon, name, format):
    trace = daemon.open(Path(__file__).parents[1] / "data/profiles" / name)
    assert (trace.properties["format"], trace.warnings) == (format, {})
