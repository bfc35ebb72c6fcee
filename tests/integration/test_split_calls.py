"""Call graphs whose names are split by a field, and builds of many clang traces."""
import json
from pathlib import Path

import pytest

from call_traces import call, event, random_calls, write
from harness import FLAME_GRAPH, command
from script_client import server_of

SAME_START = Path(__file__).parents[1] / "data/reported/async-pairs-same-start.json"
EPOCH_US = 1_700_000_000_000_000


def source(header, start, end, **more):
    return call("Source", start, end, args={"detail": header}, **more)


def span(header, start, end, id=0):
    shared = {"cat": "Source", "id": id}
    return (event("b", start, "Source", args={"detail": header} if header else {}, **shared),
            event("e", end, "Source", **shared))


def unit(path, began_us, *events):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"traceEvents": events, "beginningOfTime": EPOCH_US + began_us}))
    return path


def times(graph):
    """Total and self time in microseconds, by path."""
    return {";".join(path): (node["total"] // 1000, node["self"] // 1000)
            for path, node in graph.items()}


def folded(*arguments, tmp_path):
    done = command("callgraph", *arguments, "--folded", data=tmp_path / "data")
    return {path: int(weight) // 1000
            for path, weight in (line.rsplit(" ", 1) for line in done.stdout.splitlines())}


@pytest.fixture(scope="module")
def compiled(daemon, tmp_path_factory):
    return daemon.open(write(
        tmp_path_factory.mktemp("split") / "unit.json", call("Frontend", 0, 100),
        source("b.h", 0, 10), source("a.h", 0, 40), source("b.h", 50, 55),
        call("Parse", 60, 70, args={"detail": "Map", "size": 3})))


def test_calls_with_the_field_are_named_by_its_value(compiled):
    assert times(compiled.graph(split_by="detail")) == {
        "Frontend": (100, 45), "Frontend;Source: a.h": (40, 30),
        "Frontend;Source: a.h;Source: b.h": (10, 10), "Frontend;Source: b.h": (5, 5),
        "Frontend;Parse: Map": (10, 10)}
    assert compiled.graph(split_by="detail", inverted=True)["Source: b.h",]["self"] == 15_000


def test_a_rule_may_be_for_one_name_and_the_first_that_fits_counts(compiled):
    assert ("Frontend", "Parse") in compiled.graph(split_by="Source=detail")
    assert {("Frontend", "Parse: 3"), ("Frontend", "Source: a.h")} < set(
        compiled.graph(split_by=["Parse=size", "detail"]))


def test_a_field_that_nothing_has_is_a_warning(compiled):
    assert "no name is split" in compiled.model("/callgraph", split_by="detial")["warnings"][0]
    assert "warnings" not in compiled.model("/callgraph", split_by="detail")


@pytest.mark.parametrize("rules", ["", "Source=", "=detail", 7, [7], ["detail"] * 17])
def test_bad_rules_are_refused(compiled, rules):
    assert compiled.daemon.send("POST", compiled.route + "/callgraph",
                                {"parameters": {"split_by": rules}}).status == 400


@pytest.mark.parametrize("choice", [
    {}, {"group_by": "thread"}, {"tids": [2]}, {"inverted": True},
    {"requested_timerange": {"start": 333_000, "end": 1_777_000}, "group_by": "process"}])
def test_the_graph_is_that_of_a_trace_with_the_values_in_its_names(daemon, tmp_path, choice):
    def opened(file, made):
        return daemon.open(write(
            tmp_path / file,
            *(event("X", start, dur=end - start, tid=tid, **made(names[-1]))
              for tid, names, start, end in random_calls(seed=2)),
            event("B", 400, tid=4, **made("unfinished")),
            event("X", 410, dur=90, tid=4, **made("outer")),
            event("X", 420, dur=30, tid=4, **made("early")),
            event("X", 440, dur=30, tid=4, **made("overlapping")),
            event("X", 400, dur=900, tid=4, cat="cuda_sync", **made("label"))))

    def figures(graph):
        return {path: {key: node[key] for key in node if key not in ("id", "parentId")}
                for path, node in graph.items()}

    fields = opened("fields", lambda value: {"name": "f", "args": {"v": value}})
    names = opened("names", lambda value: {"name": f"f: {value}"})
    assert figures(fields.graph(split_by="v", **choice)) == figures(names.graph(**choice)) != {}


def test_the_field_of_an_end_names_only_the_call_that_it_ends(daemon, tmp_path):
    trace = daemon.open(write(tmp_path / "trace", event("B", 0, "get"), call("read", 5, 10),
                              event("E", 10, args={"status": 404})))
    assert list(times(trace.graph(split_by="status"))) == ["get: 404", "get: 404;read"]


def test_long_values_that_begin_alike_stay_apart(daemon, tmp_path):
    trace = daemon.open(write(tmp_path / "trace", source("é" * 5000 + "a", 0, 1),
                              source("é" * 5000 + "b", 1, 2)))
    assert [len(name) < 600 for name, in trace.graph(split_by="detail")] == [True, True]


def test_headers_that_are_async_spans_nest_and_rank(tmp_path):
    assert folded(SAME_START, "--split-by", "detail", tmp_path=tmp_path) == {
        "Source: umbrella.h (async)": 770, "Source: umbrella.h (async);Source: small.h (async)": 30}


def test_spans_of_different_ids_do_not_nest(daemon, tmp_path):
    trace = daemon.open(write(tmp_path / "trace", call("main", 0, 100), *span("a", 0, 50, id=1),
                              *span("b", 10, 20, id=2), *span(None, 60, 70, id=3)))
    assert times(trace.graph(split_by="detail")) == {
        "main": (100, 100), "Source: a (async)": (50, 50), "Source: b (async)": (10, 10)}
    assert list(times(trace.graph(split_by="detail", tids=[1]))) == ["main"]


@pytest.mark.parametrize("made, path", [(lambda *each: [source(*each)], "main;Source: b.h"),
                                        (span, "Source: b.h (async)")])
def test_the_gate_names_the_header_that_grew(tmp_path, made, path):
    old, new = (unit(tmp_path / name, began, call("main", 0, 100_000), *made("a.h", 0, middle),
                     *made("b.h", middle, 90_000))
                for name, began, middle in (("old.json", 0, 60_000), ("new.json", 10**9, 30_000)))
    gate = ("callgraph", new, "--baseline", old, "--fail-above", "10%", "--json")
    command(*gate, data=tmp_path / "data")
    changes = json.loads(command(*gate, "--split-by", "detail", data=tmp_path / "data",
                                 status=3).stdout)
    assert changes[0]["path"] == path
    assert "Source (async)" not in [change["path"] for change in changes]


def test_a_baseline_is_split_too(daemon, compiled, tmp_path):
    newer = daemon.open(write(tmp_path / "newer", call("Frontend", 0, 100), source("a.h", 0, 70)))
    assert "Frontend;Source: a.h 30000 70000" in newer.model(
        "/callgraph", split_by="detail", baseline=compiled.uuid, format="folded")["folded"]


def test_python_splits_graphs_and_comparisons(compiled):
    trace = server_of(compiled.daemon).trace(compiled.uuid)
    for rows in (trace.callgraph(split_by="detail"), trace.compare([trace], split_by=["detail"])):
        assert "Frontend;Parse: Map" in [row["path"] for row in rows]


def test_a_derived_flame_graph_may_be_split(compiled):
    route = f"{compiled.route}/outputs/{compiled.output(FLAME_GRAPH)}"
    made = compiled.daemon.call("POST", route, {
        "name": "Headers", "sourceTypeId": "tracewell.flamegraph.inverted",
        "parameters": {"split_by": "Source=detail"}})
    rows = compiled.rows(made["id"], [entry["id"] for entry in compiled.entries(made["id"])])
    assert {state.get("label") for states in rows.values() for state in states} >= {
        "Source: a.h", "Source: b.h", "Parse"}


@pytest.fixture
def build(tmp_path):
    unit(tmp_path / "build/a.json", 5000, source("x.h", 0, 10))
    unit(tmp_path / "build/lib/deep/b.json", 0, source("x.h", 2, 22), source("y.h", 30, 35))
    for name in ("a.o", "lib/deep/b.o"):
        (tmp_path / "build" / name).write_bytes(b"\x7fELF\2\1\1" + bytes(99))
    (tmp_path / "build/compile_commands.json").write_text('[{"file": "a.c", "command": "cc"}]')
    (tmp_path / "build/lib/stamp").touch()
    (tmp_path / "build/lib/loop").symlink_to(tmp_path / "build")
    return tmp_path / "build"


def starts(path, *options, tmp_path):
    done = command("sql", path, "select ts / 1000 from calls order by 1", "--csv", *options,
                   data=tmp_path / "data")
    return [int(line) for line in done.stdout.split("\n")[1:-1]], done.stderr.splitlines()


def test_a_build_tree_lies_on_one_axis_from_its_first_compilation(build, tmp_path):
    found, remarks = starts(build, tmp_path=tmp_path)
    assert found == [2, 30, 5000]
    assert len(remarks) == 1 and "4 files that are no known traces" in remarks[0]
    assert starts(build / "a.json", tmp_path=tmp_path) == ([0], [])
    assert starts(build, "--align", "off", tmp_path=tmp_path)[0] == [0, 2, 30]
    assert starts(build, "--align", "starts", tmp_path=tmp_path)[0] == [5000, 5000, 5028]


def test_headers_rank_over_a_build_tree(build, tmp_path):
    ranked = (build, "--split-by", "Source=detail", "--inverted")
    assert folded(*ranked, tmp_path=tmp_path) == {"Source: x.h": 30, "Source: y.h": 5}
    assert folded(*ranked, "--range", "1000000:5004000", tmp_path=tmp_path) == {"Source: x.h": 4}


def test_a_build_may_have_more_files_than_an_experiment(tmp_path):
    for number in range(4100):
        unit(tmp_path / f"build/{number}.json", number, source("x.h", 0, 3), source("y.h", 1, 2))
    assert folded(tmp_path / "build", "--split-by", "detail", tmp_path=tmp_path) == {
        "Source: x.h": 8200, "Source: x.h;Source: y.h": 4100}
    assert "at most 4096" in command("callgraph", tmp_path / "build", "--range", "0:9",
                                     data=tmp_path / "data", status=1).stderr


def test_an_empty_trace_in_a_folder_is_not_passed_over(build, tmp_path):
    (build / "lib/c.json").touch()
    assert "c.json': it is empty" in command("callgraph", build, data=tmp_path / "data",
                                             status=1).stderr
