"""What the elements of XML analyses mean, through the command."""
import json
import tarfile

import pytest

from ftrace_text import BASE_NS, line, ns
from harness import DATA, command
from script_client import JOBS
from xml_files import (JOBS_XML, action, change, check, compare, document, on, path, pattern,
                       provider, segment, state, tag, value)


@pytest.fixture
def run(tmp_path):
    """Events are (microsecond, name, fields), and the trace ends at 100. Gives (attribute, start,
    end, value), or with --segments (name, start, end, content)."""
    def run_it(analysis, *events, flag="--intervals", status=0):
        (tmp_path / "trace").write_text("".join(
            line(at, 7, name, fields, cpu=1) for at, name, fields in [*events, (100, "end", "")]))
        done = command("script", tmp_path / "trace", "-", flag, "--json", data=tmp_path / "data",
                       input=document(analysis), status=status)
        run_it.stderr = done.stderr
        return [(name, (ts - BASE_NS) // 1000, (ts + dur - BASE_NS) // 1000, what)
                for _, name, ts, dur, what in map(dict.values, json.loads(done.stdout or "[]"))
                if run_it.shows_scenarios or not name.startswith("scenarios")]
    run_it.shows_scenarios = False
    return run_it


def xs(*values):
    """An event "e" with the field x, every ten microseconds."""
    return [(10 * place, "e", f"x={x}") for place, x in enumerate(values)]


def test_the_example_runs_all_its_analyses(tmp_path):
    rows = json.loads(command("script", JOBS, JOBS_XML, "--json", data=tmp_path).stdout)
    assert {row["analysis"] for row in rows} == {"jobs.queues", "jobs.waits", "jobs.stacks"}
    assert command("script", JOBS, JOBS_XML, "--segments", "--csv", "--analysis", "jobs.waits",
                   data=tmp_path).stdout.splitlines()[1:2] == [
        f'"jobs.waits","images",{ns(20)},20000,"item=1, taker=501"']


def test_an_analysis_for_other_traces_runs_only_when_it_is_named(tmp_path):
    head = tag("head", tag("traceType", id="org.eclipse.linuxtools.lttng2.ust.tracetype"))
    text = document(provider(head, on("job_begin", change("a", 1))))
    assert "--analysis ID" in command("script", JOBS, "-", data=tmp_path, input=text,
                                      status=1).stderr
    assert command("script", JOBS, "-", "--analysis", "a", "--csv", data=tmp_path,
                   input=text).stdout.splitlines()[1] == '"a","a",1,400000'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    declared = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\n'
    text = declared + document(provider("<!-- é --><![CDATA[ ]]>", on("job_*", change("é", 1))))
    (tmp_path / "a.xml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert command("script", JOBS, tmp_path / "a.xml", "--csv",
                   data=tmp_path).stdout.splitlines()[1] == '"a","é",1,400000'


def test_the_same_value_is_no_change_and_a_null_step_makes_none(run):
    assert run(provider(on("e", change("a/@cpu", "@x"), change("b/@absent", 1))), *xs(5, 5, 6)) == [
        ("a/1", 0, 20, 5), ("a/1", 20, 100, 6)]


def test_a_name_must_match_whole_and_is_a_regular_expression(run):
    events = [(0, "sys_a", ""), (10, "my_sys_a", ""), (20, "irq1", ""), (30, "irq12", "")]
    named = tag("stateChange", path("a"), tag("stateValue", type="eventName"))
    assert run(provider(on("sys_*|irq[0-9]", named)), *events) == [
        ("a", 0, 20, "sys_a"), ("a", 20, 100, "irq1")]


def test_aspects_stand_in_for_fields(run):
    names = ["CPU", "timestamp", "tid", "pid", "Event type", "contents"]
    found = run(provider(on("e", *(change(name, "@" + name) for name in names))),
                (3, "e", "x=1 y=z"))
    assert [row[3] for row in found] == [1, ns(3), 7, 7, "e", "x=1, y=z"]


def test_the_arguments_of_json_have_trace_compass_s_names(tmp_path):
    (tmp_path / "trace").write_text(json.dumps([
        {"ph": "i", "name": "e", "ts": at, "pid": 3, "tid": 4, "args": {"n": 1.5, "o": {"p": "q"}}}
        for at in (0, 1)]))
    changes = (tag("stateChange", path(f"a{place}"), value("@" + name))
               for place, name in enumerate(["args/n", "args/o.p", "pid", "ph"]))
    done = command("script", tmp_path / "trace", "-", "--intervals", "--json", data=tmp_path / "d",
                   input=document(provider(on("e", *changes))))
    assert [row["value"] for row in json.loads(done.stdout)] == [1.5, "q", 3, "i"]


def test_a_member_is_found_whatever_stands_beside_it(tmp_path):
    members = {"wide": 2**64 - 2, "nul": "\0", "a.b": {"c": 2.5}, "yes": True, "text": 'é"', "n": 7}
    (tmp_path / "trace").write_text(json.dumps([
        {"ph": "i", "name": "e", "ts": at, "pid": 3, "tid": 4, "args": {"o": members}}
        for at in (0, 1)]))
    names = ["wide", "a.b.c", "yes", "text", "n", "a.b", "absent"]
    changes = (change(f"a{place}", "@o." + name) for place, name in enumerate(names))
    done = command("script", tmp_path / "trace", "-", "--intervals", "--json", data=tmp_path / "d",
                   input=document(provider(on("e", *changes))))
    assert [row["value"] for row in json.loads(done.stdout)] == [-2, 2.5, "true", 'é"', 7]


def test_lttng_s_user_space_has_its_type_and_its_contexts(tmp_path):
    with tarfile.open(DATA / "shop-lttng-start.tar.gz") as archive:
        archive.extractall(tmp_path)
    head = tag("head", tag("traceType", id="org.eclipse.linuxtools.lttng2.ust.tracetype"))
    text = document(provider(head, on("*:func_entry", change(
        "@context._procname/@context._vtid", "@tid"))))
    rows = json.loads(command("script", tmp_path / "shop", "-", "--intervals", "--json",
                              data=tmp_path / "data", input=text).stdout)
    assert rows and all(row["attribute"].endswith(f"/{row['value']}") for row in rows)
    assert "shop" in {row["attribute"].split("/")[0] for row in rows}


def test_update_rewrites_the_running_state_and_increment_adds(run):
    assert run(provider(on("b", change("a", "open")),
                        on("e", change("a", "@x", update="true"), change("a", None),
                           change("n", "@x", increment="true"))),
               (0, "b", ""), (10, "e", "x=4"), (20, "b", ""), (30, "e", "x=3")) == [
        ("a", 0, 10, 4), ("a", 20, 30, 3), ("n", 10, 30, 4), ("n", 30, 100, 7)]


def test_a_stack_holds_its_depth_and_can_be_peeked(run):
    peek = tag("stateChange", path("top"), tag("stateValue", path("s"), type="null", stack="peek"))
    assert run(provider(on("e", change("s", "@x", stack="push")),
                        on("pop", change("s", None, stack="pop")),
                        on("all", change("s", None, stack="popAll")), on("*", peek)),
               *xs("a", "b", "c"), (30, "pop", ""), (40, "all", ""), (50, "pop", "")) == [
        ("s", 0, 10, 1), ("s", 10, 20, 2), ("s", 20, 30, 3), ("s", 30, 40, 2), ("s/1", 0, 40, "a"),
        ("s/2", 10, 40, "b"), ("s/3", 20, 30, "c"), ("top", 0, 10, "a"), ("top", 10, 20, "b"),
        ("top", 20, 30, "c"), ("top", 30, 40, "b")]


def test_definitions_are_found_by_name(run):
    group = tag("mappingGroup", tag("entry", value(1), value("$ONE")),
                tag("entry", value("z"), value(26)), id="m")
    here = tag("stateAttribute", type="location", value="inner")
    assert run(provider(tag("definedValue", name="ONE", value="one"), group,
                        tag("location", path("a/b"), id="inner"),
                        tag("location", here, path("c"), id="outer", remark="any"),
                        on("e", tag("stateChange", here.replace("inner", "outer"),
                                    value("@x", mappingGroup="m")))), *xs(1, 2, "z")) == [
        ("a/b/c", 0, 10, "one"), ("a/b/c", 20, 100, 26)]


@pytest.mark.parametrize("x, type, wanted", [
    (2**32 + 5, "int", 5), (7, "string", "7"), (7, "double", 7.0), ("2.5", "double", 2.5)])
def test_a_type_can_be_forced(run, x, type, wanted):
    [(*_, found)] = run(provider(on("e", change("a", "@x", forcedType=type))), *xs(x))
    assert (found, isinstance(found, str)) == (wanted, isinstance(wanted, str))


@pytest.mark.parametrize("condition, passing", [
    *((compare("@x", 10, operator=operator), passing) for operator, passing in [
        ("eq", [10]), ("ne", [9, 11]), ("lt", [9]), ("le", [9, 10]), ("gt", [11]),
        ("ge", [10, 11])]),
    (compare("@x", "10", operator="gt"), [9, 11]),  # As text.
    (compare("@absent", None), [9, 10, 11]),
    (tag("condition", tag("field", name="x"), value(9)), [9]),
    (tag("condition", path("seen/9"), value(1)), []),
    (tag("not", compare("@x", 9)), [10, 11]),
    (tag("or", compare("@x", 9), tag("and", compare("@x", 11), compare("@cpu", 1))), [9, 11]),
    (tag("condition", tag("timerange", tag("in", begin=ns(10) // 1000, end=ns(20) // 1000),
                          unit="us")), [10, 11]),
    (tag("condition", tag("timerange", tag("out", begin=ns(0), end=ns(10)))), [11])])
def test_conditions(run, condition, passing):
    found = run(provider(on("e", tag("stateChange", tag("if", condition),
                                     tag("then", path("@x"), value("yes")),
                                     tag("else", path("@x"), value("no"))))), *xs(9, 10, 11))
    assert {int(name): answer for name, _, _, answer in found} == {
        x: "yes" if x in passing else "no" for x in (9, 10, 11)}


def test_future_changes_come_in_the_order_of_their_times(run):
    times = [70, 30, 90, 50, 200, 60, 1, 80]
    events = [(place + 2, "e", f"x={at} when={ns(at)}") for place, at in enumerate(times)]
    assert run(provider(on("e", change("a", "@x", value("@when", "futureTime")))), *events) == [
        ("a", at, end, at) for at, end in zip([30, 50, 60, 70, 80, 90], [50, 60, 70, 80, 90, 100])]
    assert f"line 2: changes whose <futureTime> has passed are dropped, first at {ns(8)}" \
        in run.stderr


def test_a_script_is_javascript_and_gives_null_if_it_throws(run):
    def script(source):
        return tag("stateValue", value("@x", id="x"), type="script", value=source)
    assert run(provider(on("e", tag("stateChange", path("a"), script("x.substring(1) + '!'")),
                           tag("stateChange", path("b"), script("isNaN(x) ? null : x / 2")))),
               *xs("abc", 4, 5)) == [("a", 0, 10, "bc!"), ("b", 10, 20, 2), ("b", 20, 100, 2.5)]
    assert run.stderr.count("line 2: the script threw") == 1


def requests(**machine):
    return pattern(action("done", segment(value("r"), by="@x")), tag(
        "fsm", state("idle", event="open", target="busy"),
        state("busy", event="close", target="over", action="done"), tag("final", id="over"),
        id="m", **machine))


@pytest.mark.parametrize("machine, wanted", [
    ({}, [(0, 20, "by=1"), (10, 30, "by=2"), (40, 50, "by=3")]),
    ({"consuming": "false"}, [(0, 20, "by=1"), (10, 20, "by=1"), (40, 50, "by=3")]),
    ({"multiple": "false"}, [(0, 20, "by=1")])])
def test_an_event_goes_to_the_oldest_scenario_or_to_all(run, machine, wanted):
    assert [row[1:] for row in run(
        requests(**machine), (0, "open", ""), (10, "open", ""), (20, "close", "x=1"),
        (30, "close", "x=2"), (40, "open", ""), (50, "close", "x=3"), flag="--segments")] == wanted


def test_scenarios_record_their_course(run):
    run.shows_scenarios = True
    found = run(requests(), (0, "other", ""), (10, "open", ""), (20, "close", ""))
    assert [row for row in found if row[0].startswith("scenarios/m/0/") and "/state/" not in row[0]
            ] == [("scenarios/m/0/" + name, *rest) for name, *rest in [
                ("status", 0, 10, 0), ("status", 10, 20, 1), ("status", 20, 100, 2),
                ("state", 0, 10, "idle"), ("state", 10, 20, "busy"), ("state", 20, 100, "over"),
                ("startTime", 10, 20, ns(10))]]


def test_actions_run_on_exit_then_on_the_way_then_on_entry(run):
    steps = [action(name, change("log", name, stack="push")) for name in "abcd"]
    machine = tag("fsm", tag("initial", tag("transition", target="first")),
                  state("second", tag("onentry", action="d"), event="never", target="first"),
                  state("first", tag("onexit", action="a"), target="second", action="b:c"),
                  id="m", multiple="false")
    assert [row[3] for row in run(pattern(*steps, machine), *xs(1))] == [4, "a", "b", "c", "d"]


def test_only_the_initial_machines_run_and_only_on_their_preconditions(run):
    def counter(id, *preconditions):
        return action(id, change(id, 1, increment="true")) + tag(
            "fsm", *preconditions, state("s", target="s", action=id), id=id, multiple="false")
    found = run(pattern(check("two", compare("@x", 2)), counter("off"),
                        counter("some", tag("precondition", event="e", cond="two"),
                                tag("precondition", event="f")), initial="some"),
                *xs(1, 2), (30, "f", ""))
    assert found == [("some", 10, 30, 1), ("some", 30, 100, 2)]


def test_a_scenario_has_a_clock_stored_fields_and_a_row_from_a_pool(run):
    late = tag("condition", tag("elapsedTime", tag("more", since="busy", value=15), unit="us"))
    analysis = pattern(
        check("late", late), action("take", change("rows/*", "@x")),
        action("done", segment(value("?./storedFields/kept"))),
        tag("fsm", tag("initialState", tag("transition", event="e", target="busy", action="take",
                                           saveStoredFields="true")),
            state("busy", cond="late", target="over", action="done"), tag("final", id="over"),
            id="m", consuming="false"), before=tag("storedField", id="x", alias="kept"))
    assert run(analysis, *xs("a", "b", "c")) == [
        ("rows/0", 0, 20, "a"), ("rows/0", 20, 100, "c"), ("rows/1", 10, 100, "b")]
    assert run(analysis, *xs("a", "b", "c"), flag="--segments") == [
        ("a", 0, 20, ""), ("b", 10, 100, ""), ("c", 20, 100, "")]


@pytest.mark.parametrize("times, wanted", [
    ("", (10, 10)), (value(ns(2), "begin") + value(ns(5), "end"), (2, 5)),
    (value("@timestamp", "begin") + value("@x", "duration"), (10, 510)),
    (value(ns(2), "begin") + value(ns(1), "end"), (2, 10))])
def test_a_segment_can_have_times_of_its_own(run, times, wanted):
    analysis = pattern(action("a", segment(value("s"), times and tag("segTime", times))),
                       tag("fsm", state("s", event="e", target="f", action="a"),
                           tag("final", id="f"), id="m"))
    assert run(analysis, (0, "other", ""), (10, "e", "x=500000"), flag="--segments") == [
        ("s", *wanted, "")]


@pytest.mark.parametrize("changes, message", [
    (change("a", "@x", forcedType="long"), "line 2: 'abc' is not a number of the type long"),
    (change("a", "@x") + change("a", 1, increment="true"), "line 2: the attribute holds text"),
    (change("a", "@x") + change("a", 1, stack="push"), "line 2: the attribute 'a' holds a value"),
    (change(".", 1), "line 2: outside a scenario, #CurrentScenario is no attribute")])
def test_a_failure_has_its_line(run, changes, message):
    run(provider(on("e", changes)), *xs("abc"), status=1)
    assert message in run.stderr


def test_an_endless_script_meets_the_time_limit(tmp_path):
    endless = tag("stateChange", path("a"), tag("stateValue", type="script", value="for (;;);"))
    done = command("script", JOBS, "-", "--timeout", 1, data=tmp_path, status=1,
                   input=document(provider(on("*", endless))))
    assert "the analysis" in done.stderr and "CPU time" in done.stderr
