"""The outputs of XML analyses."""
import random

import pytest

import ctf_writer
from chart_client import series
from ftrace_text import line, ns
from harness import SAMPLE, style_key
from script_client import JOBS, paths, runs, segments, states, statistics
from xml_files import (CHART, CONFIGS, JOBS_XML, STATISTICS, TABLE, action, change, check, compare,
                       frames, ids, load, on, pattern, provider, segment, state, tag, value)

SELF = tag("display", type="self")


@pytest.fixture(autouse=True)
def unload(daemon):
    yield
    for each in daemon.call("GET", CONFIGS):
        daemon.call("DELETE", f"{CONFIGS}/{each['id']}")


@pytest.fixture
def jobs(daemon):
    assert load(daemon, JOBS_XML).status == 200
    return daemon.open(JOBS)


@pytest.fixture
def shown(daemon, tmp_path, open_text):
    """The experiment for events (microsecond, name, fields), with these elements loaded."""
    def show(events, *elements):
        reply = load(daemon, tmp_path / "a.xml", *elements)
        assert reply.status == 200, reply.body
        return open_text("".join(line(at, 7, name, fields) for at, name, fields in events))
    return show


def view(*children, analysis="a"):
    return tag("timeGraphView", tag("head", tag("analysis", id=analysis)), *children, id="v")


def test_the_outputs_have_the_ids_and_names_of_trace_compass(jobs):
    listed = {each["id"]: each for each in jobs.outputs() if "jobs." in each["id"]}
    assert not [each for each in listed.values()
                if each.keys() - {"id", "name", "description", "type"}]
    assert {id: (each["name"], each["type"]) for id, each in listed.items()}.items() >= {
        "jobs.queues.states": ("Queues: Backlog", "TIME_GRAPH"),
        "jobs.queues.chart": ("Queues: Depth", "TREE_TIME_XY"),
        STATISTICS + "jobs.waits": ("Time in queue - Latency Statistics", "DATA_TREE"),
        TABLE + "jobs.stacks": ("Jobs - Latency Table", "TABLE"),
        CHART + "jobs.stacks": ("Jobs - Flame Chart", "TIME_GRAPH"),
        CHART.replace("chart", "graph") + "jobs.stacks": ("Jobs - Flame Graph", "GANTT_CHART"),
    }.items()


def test_a_defined_value_has_its_name_and_colour(jobs):
    output = "jobs.queues.states"
    assert [row[1:] for row in states(jobs, output) if row[0] == "mail"] == [
        ("1", ns(55), ns(210)), ("Empty", ns(210), ns(400))]
    styles = jobs.model(f"/outputs/{output}/style")["styles"]
    assert styles["Empty"]["values"]["background-color"] == "#5cb85c"
    mail, = (entry for entry in jobs.entries(output) if entry["labels"] == ["mail"])
    assert (mail["start"], mail["end"]) == (ns(55), ns(400))
    assert [style_key(each) for each in jobs.rows(output, [mail["id"]])[mail["id"]]][-1] == "Empty"
    assert jobs.tooltip(output, mail["id"], ns(60))["Attribute"] == "Queues/mail"


@pytest.mark.parametrize("kind, wanted", [("absolute", [0, 5, 5, 2.5, 0, 9, 0]),
                                          ("delta", [5, 5, 0, -2.5, -2.5, 9, -9])])
def test_a_chart_has_the_value_at_each_instant_or_its_change(shown, kind, wanted):
    trace = shown([(0, "f", ""), (10, "e", "x=5"), (25, "e", "x=2.5"), (40, "e", "x=text"),
                   (50, "e", "x=9"), (60, "e", "")], provider(on("e", change("a", "@x"))),
                  tag("xyView", tag("entry", SELF, path="a", displayType=kind), id="v"))
    assert series(trace, "v", [1], samples=7)[1] == {"a": wanted}


def test_entries_take_their_names_parents_and_states_from_attributes(shown):
    tasks = [(0, "e", "id=1 up=2 name=child"), (10, "e", "id=2 up=1 name=parent"),
             (20, "e", "id=3 up=9"), (30, "mute", "id=4"), (40, "f", "")]
    trace = shown(tasks, provider(
        on("e", *(change(f"T/@id/{field}", "@" + field) for field in ("id", "up", "name")),
           change("T/@id/status", "on")), on("mute", change("T/@id/id", "@id"))),
        view(tag("entry", *(tag(element, type="constant", value=name) for element, name in [
            ("display", "status"), ("id", "id"), ("parent", "up"), ("name", "name")]), path="T/*")))
    assert states(trace, "v") == [("3", "on", ns(20), ns(40)), ("parent", "on", ns(10), ns(40)),
                                  ("parent/child", "on", ns(0), ns(40))]


def test_an_entry_can_lead_into_another_analysis(shown):
    events = [(0, "e", "n=a.b"), (10, "e", "n=axb"), (20, "f", "")]
    trace = shown(events, provider(on("e", change("P/@n", None), change("other/@n", None))),
                  provider(on("e", change("Q/@n/x1", "@n"), change("Q/@n/y1", 0)), id="b"),
                  view(tag("entry", tag("entry", SELF, path="Q/$1/x*", analysisId="b"),
                           tag("entry", SELF, path="*", analysisId="absent"), path="[P-R]/*")))
    assert states(trace, "v") == [("a.b/x1", "a.b", ns(0), ns(20)),
                                  ("axb/x1", "axb", ns(10), ns(20))]


def test_the_active_thread_example_is_that_of_the_resources_view(daemon):
    load(daemon, JOBS_XML.with_name("active_thread.xml"))
    sample = daemon.open(SAMPLE)
    found = runs(sample, "states:active_thread")
    assert set(found) <= set(sample.runs())
    assert len(found) >= len(sample.runs()) - len({cpu for cpu, *_ in found})  # Before a switch.


def test_a_view_can_show_the_built_in_kernel_analysis(daemon, tmp_path):
    load(daemon, tmp_path / "a.xml", view(
        tag("entry", tag("display", type="constant", value="Current_thread"), path="CPUs/*"),
        analysis="org.eclipse.tracecompass.analysis.os.linux.kernel"))
    sample = daemon.open(SAMPLE)
    assert sorted((int(cpu), int(tid), *times) for cpu, tid, *times in states(sample, "v")) == \
        sample.runs()
    assert "v" not in ids(daemon.open(JOBS))


def test_a_call_stack_has_the_views_of_calls_but_stays_out_of_their_table(jobs):
    assert frames(jobs, CHART + "jobs.stacks")[:3] == [
        ("500", 500, "accept", ns(0), ns(60)), ("501", 501, "decode", ns(70), ns(170)),
        ("501", 501, "resize", ns(45), ns(200))]
    assert segments(jobs, TABLE + "jobs.stacks", "TID", "Function name")[0] == (
        ns(0), 60000, "500", "accept")
    assert statistics(jobs, STATISTICS + "jobs.stacks")["resize"][4] == "3"
    assert jobs.graph(script="jobs.stacks")["resize", "decode"]["total"] == 220000
    graph = "flamegraph:jobs.stacks"
    rows = jobs.rows(graph, paths(jobs, graph), span={"start": 0, "end": 400000})
    assert "retry" in {each.get("label") for row in rows.values() for each in row}
    assert jobs.model("/sql", query="select count(*) from calls")["rows"] == [[0]]


@pytest.mark.parametrize("thread, tids", [
    ("", [None, None]), (tag("thread", level=1), [1, 2]),
    (tag("thread", level=1, type="value"), [50, None]), (tag("thread", cpu="cpu"), [7, 7])])
def test_the_levels_of_a_call_stack_are_its_process_and_thread(shown, thread, tids):
    events = [(0, "e", "row=1 who=50"), (10, "e", "row=2 who=60"), (20, "e", "row=2 who=61"),
              (30, "f", "")]
    trace = shown(events, provider(on(
        "e", change("G/g/T/@row", "@who"), change("G/g/T/@row/cpu", "@cpu"),
        change("G/g/T/@row/CallStack", "f", stack="push"),
        change("elsewhere/CallStack", "f", stack="push"))),
        tag("callstack", tag("callstackGroup", tag("level", path="G/*"), tag("level", path="T/*"),
                             thread), tag("analysis", id="a"), id="c"))
    assert sorted({row[:2] for row in frames(trace, CHART + "c")}) == list(zip(["g/1", "g/2"],
                                                                               tids))


# Agreement with the built-in views, which have the same ids.

FUTEX, IRQ = "lttng.analysis.futex", "lttng.analysis.irq"
OPERATIONS = {128: "WAIT", 129: "WAKE", 133: "WAKE_OP", 134: "LOCK_PI", 135: "UNLOCK_PI",
              136: "TRYLOCK_PI", 137: "WAIT_BITSET", 138: "WAKE_BITSET"}
KERNEL = tag("head", tag("traceType", id="org.eclipse.linuxtools.lttng2.kernel.tracetype"),
             tag("label", value="From XML"))


def pairing(begin, end, **conditions):
    return tag("fsm", state("out", event=begin, target="in", action="begin", **conditions),
               state("in", event=end, cond="same", target="over", action="end"),
               tag("final", id="over"), id="pair")


FUTEX_XML = pattern(
    check("known", tag("and", compare("?running/@cpu", None, operator="ne"), tag(
        "or", *(compare("@op", op) for op in OPERATIONS)))),
    check("same", compare("?./thread", "?running/@cpu")),
    action("switch", change("running/@cpu", "@next_tid"), change("names/@cpu", "@next_comm")),
    action("begin", change("./thread", "?running/@cpu"), change("./name", "?names/@cpu"),
           change("./op", "@op", mappingGroup="ops"), change("./uaddr", "@uaddr")),
    action("end", segment(value("?./op"), name="?./name", uaddr="?./uaddr", thread="?./thread")),
    tag("fsm", state("on", event="sched_switch", target="on", action="switch"), id="cpus",
        multiple="false"),
    pairing("syscall_entry_futex", "syscall_exit_futex", cond="known"), id=FUTEX,
    before=KERNEL + tag("mappingGroup", *(tag("entry", value(op), value(name))
                                          for op, name in OPERATIONS.items()), id="ops"))
IRQ_XML = pattern(
    check("same", compare("?./cpu", "@cpu")),
    action("begin", *(change("./" + field, "@" + field) for field in ("cpu", "irq", "name"))),
    action("end", segment(value("?./name"), ret="@ret", irq="?./irq", cpu="@cpu")),
    pairing("irq_handler_entry", "irq_handler_exit"), id=IRQ, before=KERNEL)


def kernel_trace(folder):
    """Threads that enter and leave futex calls, and move between two CPUs that take interrupts."""
    writer = ctf_writer.Trace({
        "sched_switch": "prev_comm:comm prev_tid:int prev_prio:int prev_state:long "
                        "next_comm:comm next_tid:int next_prio:int",
        "syscall_entry_futex": "uaddr:hex op:int val:int", "syscall_exit_futex": "ret:long",
        "irq_handler_entry": "irq:int name:comm", "irq_handler_exit": "irq:int ret:int"},
        "kernel", tracer_name="lttng-modules")
    dice, events, running, inside = random.Random(1), ([], []), [1, 2], set()
    for at in range(10, 9000, 10):
        cpu = at // 10 % 2
        tid, choice = running[cpu], dice.random() if at > 20 else 0
        if choice < 0.3:
            running[cpu] = dice.choice([each for each in range(1, 7) if each not in running])
            events[cpu].append((at, "sched_switch", f"t{tid}", tid, 20, 1, f"t{running[cpu]}",
                                running[cpu], 20))
        elif choice < 0.5:
            irq = dice.randrange(3)
            events[cpu].extend([(at, "irq_handler_entry", irq, f"device{irq}"),
                                (at + dice.randrange(1, 19), "irq_handler_exit", irq, 1)])
        else:
            events[cpu].append((at, "syscall_exit_futex", 0) if tid in inside else (
                at, "syscall_entry_futex", 4096 * dice.randrange(1, 4),
                dice.choice([*OPERATIONS, 0]), 2))
            inside ^= {tid}
    return writer.write(folder, *(writer.packet(cpu, events[cpu]) for cpu in (0, 1)))


def test_a_file_takes_the_place_of_the_built_in_views_and_agrees_with_them(daemon, tmp_path):
    def answers():
        return {id: (sorted((*row[:3], sorted(row[3].split(", ")))
                            for row in segments(trace, TABLE + id, "Name", "Content")),
                     statistics(trace, STATISTICS + id)) for id in (FUTEX, IRQ)}

    def from_xml(experiment):
        return [each["name"].startswith("From XML") for each in experiment.outputs()
                if each["id"] in (TABLE + FUTEX, TABLE + IRQ)]
    trace, sample = daemon.open(kernel_trace(tmp_path / "kernel")), daemon.open(SAMPLE)
    built_in, of_sample = answers(), segments(sample, TABLE + IRQ)
    assert all(len(rows) > 150 for rows, _ in built_in.values()) and of_sample
    assert load(daemon, tmp_path / "a.xml", FUTEX_XML, IRQ_XML).status == 200
    assert from_xml(trace) == [True, True] and not any(from_xml(sample))
    assert answers() == built_in and segments(sample, TABLE + IRQ) == of_sample
    daemon.call("DELETE", CONFIGS + "/a.xml")
    assert from_xml(trace) == [False, False]
