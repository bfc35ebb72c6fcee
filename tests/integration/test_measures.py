"""Weights keep their measure and unit, and different measures are never added or compared."""
import pytest

from call_traces import call, derive, drawn, write
from harness import FLAME_GRAPH

CLOCK = {"name": "cpu-clock", "unit": "ns"}
FAULTS = {"name": "page-faults", "unit": "count"}
CYCLES = {"name": "cycles", "unit": "count"}


def samples(*rows):
    """perf script's text, from rows of (second, period, event, function)."""
    return "".join(f"app 5/5 {second:.6f}: {period} {name}: \n"
                   f"\t4005d0 {function}+0x10 (/bin/app)\n\t4005e0 main+0x10 (/bin/app)\n\n"
                   for second, period, name, function in rows)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measures")
    (folder / "two").write_text(samples((1, 40, "page-faults", "touch"),
                                        (2, 5000, "cpu-clock", "compute"),
                                        (3, 2, "page-faults", "touch")))
    (folder / "cycles").write_text(
        samples(*((i, 3 * 10**9, "cycles", "f") for i in range(1, 9001))))
    write(folder / "calls", call("main", 0, 7))
    return folder


def totals(model):
    return {node["name"]: node["total"] for node in model["nodes"]}


def test_time_is_the_default_and_another_measure_can_be_chosen(daemon, paths):
    trace = daemon.open(paths / "two")
    model = trace.model("/callgraph")
    assert (model["measure"], model["unit"]) == ("cpu-clock", "ns")
    assert model["measures"] == [CLOCK, FAULTS]
    assert totals(model) == {"main": 5000, "compute": 5000}
    model = trace.model("/callgraph", measure="page-faults", format="folded")
    assert (model["unit"], model["folded"]) == ("count", "main;touch 42\n")


def test_a_range_takes_the_samples_in_it_whole_whatever_they_weigh(daemon, paths):
    model = daemon.open(paths / "cycles").model(
        "/callgraph", requested_timerange=[2_500_000_000, 8_902_500_000_000])
    assert totals(model) == {"main": 8900 * 3 * 10**9, "f": 8900 * 3 * 10**9}


def test_the_traces_of_an_experiment_add_up_only_within_a_measure(daemon, paths):
    trace = daemon.open(paths / "two", paths / "calls", paths / "cycles")
    model = trace.model("/callgraph")
    assert model["measures"][0] == {"name": "calls", "unit": "ns"}
    assert all(measure in model["measures"] for measure in (CLOCK, FAULTS, CYCLES))
    assert totals(model) == {"main": 7000}
    assert "'cycles' has no measure 'calls' (ns), only 'cycles' (count): it is left out" \
        in model["warnings"]
    assert totals(trace.model("/callgraph", measure="cpu-clock"))["main"] == 5000
    assert sorted(entry["labels"][1] for entry in trace.entries(FLAME_GRAPH, measure="cpu-clock")
                  if entry["parentId"] == -1) == ["0", "0", "5 µs"]


def test_a_baseline_of_another_measure_is_refused(daemon, paths):
    new, old = daemon.open(paths / "two"), daemon.open(paths / "cycles")
    reply = daemon.send("POST", new.route + "/callgraph",
                        {"parameters": {"baseline": old.uuid}})
    assert reply.status == 400
    assert "'cpu-clock' (ns)" in reply.json["title"] and "'cycles' (count)" in reply.json["title"]


def check_faults(trace, output, entries, top):
    root, row = entries[0], next(entry for entry in entries if entry["hasData"])
    assert root["labels"][1] == "42 page-faults" and root["metadata"]["unit"] == ["count"]
    assert drawn(trace, row, output, span={"start": 0, "end": 42}) == [
        (f"{top} (42 page-faults)", 0, 0.042)]
    assert trace.tooltip(output, row["id"], 0).items() >= {
        "Object": top, "Measure": "page-faults", "Number of samples": "2",
        "Total": "42 page-faults"}.items()


def test_a_flame_graph_shows_the_chosen_measure_in_its_unit(daemon, paths):
    trace = daemon.open(paths / "two")
    entries = trace.entries(FLAME_GRAPH, measure="page-faults")
    assert trace.entries(FLAME_GRAPH)[0]["labels"][1] == "5 µs"
    check_faults(trace, FLAME_GRAPH, entries, "main")


@pytest.mark.parametrize("inverted, top", [(True, "touch"), (False, "main")])
def test_a_derived_flame_graph_takes_a_measure(daemon, paths, inverted, top):
    trace = daemon.open(paths / "two")
    output = derive(trace, FLAME_GRAPH, "tracewell.flamegraph.inverted", top,
                    measure="page-faults", inverted=inverted)["id"]
    check_faults(trace, output, trace.entries(output), top)
