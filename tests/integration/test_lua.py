"""What Lua scripts see and make, and how their results are kept."""
import json
import signal
import sqlite3
import tarfile
from contextlib import closing

import pytest

from ftrace_text import begin, busy, end, line, ns, switch
from harness import DATA, SAMPLE, command, metadata, wait_for
from script_client import (EXAMPLES, JOBS, SCRIPTS, add_lua, child, example, paths, post_lua, runs,
                           states, stored)


@pytest.fixture
def jobs(daemon):
    return daemon.open(JOBS)


@pytest.fixture
def printed(tmp_path):
    """The lines that a script prints for a trace, which is a path or text."""
    def run(source, trace=JOBS, *flags):
        if isinstance(trace, str):
            (tmp_path / "trace").write_text(trace)
            trace = tmp_path / "trace"
        return command("script", trace, "-", *flags, data=tmp_path / "data",
                       input=source).stderr.splitlines()
    return run


def sql(experiment, query):
    return sorted(map(tuple, experiment.model("/sql", query=query)["rows"]))


def test_the_active_thread_is_that_of_the_resources_view(sample):
    output = add_lua(sample, example("active_thread.lua"))
    assert runs(sample, output) == sample.runs() != []


def test_the_vocabulary_is_the_same_in_every_format(printed, tmp_path):
    with tarfile.open(DATA / "shop-lttng-start.tar.gz") as archive:
        archive.extractall(tmp_path)
    for trace in (SAMPLE, DATA / "shop.dat.gz"):
        assert int(printed("""local count = 0
            for event in trace:events("sched_switch") do
              local f = event.fields
              assert(math.type(f.next_tid) == "integer" and f.next_tid == f.next_pid)
              assert(f.prev_letters:match("^%u"))
              count = count + 1
            end
            print(count)""", trace)[-1]) > 1000
    assert printed("""local event = trace:events { kinds = "call_begin" }()
        print(event.name, event.fields.address == event.fields.addr)""", tmp_path / "shop")[-1] == \
        "lttng_ust_cyg_profile:func_entry\ttrue"


def test_pushes_get_the_views_of_calls(jobs):
    output = add_lua(jobs, example("call_stack.lua"), "jobs")
    assert ("500/501/2", "retry", ns(240), ns(340)) in states(jobs, output)
    chart = child(output, "stackChart")
    rows = {(metadata(entry, "TID"), metadata(entry, "DEPTH")): entry["id"]
            for entry in jobs.entries(chart) if metadata(entry, "DEPTH") is not None}
    assert list(rows) == [(500, 0), (501, 0), (501, 1), (502, 0), (502, 1)]
    frames = [state for state in jobs.rows(chart, [rows[501, 1]])[rows[501, 1]] if "label" in state]
    assert [frame["label"] for frame in frames] == ["decode", "retry"]
    assert frames[1]["style"]["values"]["background-color"].lower() == "#d9534f"
    assert jobs.tooltip(chart, rows[501, 1], ns(250))["Value"] == "retry"

    graph = jobs.graph(script="jobs")
    assert {path: (node["calls"], node["total"], node["self"]) for path, node in graph.items()} == {
        ("accept",): (1, 60000, 60000), ("resize",): (3, 435000, 215000),
        ("resize", "decode"): (2, 220000, 220000), ("send",): (1, 130000, 30000),
        ("send", "retry"): (1, 100000, 100000)}
    assert jobs.graph() == {}

    flames = child(output, "stackGraph")
    boxes = jobs.rows(flames, [entry["id"] for entry in jobs.entries(flames)],
                      span={"start": 0, "end": 10**6})
    assert {(box["label"], box["end"] - box["start"]) for row in boxes.values() for box in row
            if "label" in box} >= {("resize", 280000), ("retry", 100000)}
    lines = {entry["labels"][0]: entry["labels"]
             for entry in jobs.entries(child(output, "statistics"), "data")}
    assert lines["decode"][1:3] == ["100 µs", "120 µs"]
    assert sql(jobs, "select analysis, pid, tid, depth, ts, dur from calls where name = 'retry'") \
        == [("script:jobs", 500, 501, 1, ns(240), 100000)]


def test_frames_of_one_instant_keep_their_callers(jobs):
    add_lua(jobs, """local t = trace.start_time
        for _, name in ipairs { "a", "b" } do
          state:push("main", t, name) state:push("main", t, name .. "1") state:pop("main", t)
          if name == "a" then state:pop("main", t) end
        end""", "zero")
    assert set(jobs.graph(script="zero")) == {("a",), ("a", "a1"), ("b",), ("b", "b1")}
    assert sql(jobs, "select tid, name from calls where unfinished") == [("main", "b")]


def test_numbers_get_a_chart_and_arrows_join_rows(jobs):
    output = add_lua(jobs, example("queue_depth.lua"), "queues")
    names = paths(jobs, output)
    assert [(names[arrow["sourceId"]], arrow["start"], names[arrow["targetId"]], arrow["end"])
            for arrow in jobs.arrows(output)][:2] == [
        ("Threads/500", ns(20), "Threads/501", ns(40)),
        ("Threads/500", ns(30), "Threads/502", ns(90))]
    assert [each["id"] for each in jobs.outputs() if each.get("parentId") == output] == [
        child(output, "chart")]
    images = next(id for id, path in names.items() if path == "Queues/images")
    series, = jobs.ask("XY", child(output, "chart"), "xy", requested_items=[images],
                       requested_times=[ns(us) for us in (10, 25, 35, 45, 55)])["series"]
    assert series["yValues"] == [0, 1, 2, 1, 2]
    assert sql(jobs, """select value, ts from intervals
        where analysis = 'script:queues' and attribute = 'Queues/mail'""") == [
        (0, ns(210)), (1, ns(55))]


def test_events_are_filtered_by_name_kind_cpu_and_time(printed):
    trace = "".join([switch(0, 0, 7), begin(1, 7, "f"), line(2, 7, "mine", "x=1", cpu=70),
                     end(3, 7), switch(4, 7, 0)])
    assert printed(f"""
        local function list(...)
          local found = {{}}
          for event in trace:events(...) do
            found[#found + 1] = (event.time - trace.start_time) // 1000
          end
          print(table.concat(found, " "))
        end
        list() list("mine", "sched_switch") list("absent") list {{ kinds = "call_begin" }}
        list {{ start_time = {ns(1)}, end_time = {ns(3)} }}
        list {{ "sched_switch", "mine", kinds = {{ "switch", "call_end" }}, start_time = {ns(1)} }}
        list {{ cpus = {{ 70, -1, 1 << 40 }} }}
        """, trace) == ["0 1 2 3 4", "0 2 4", "", "1", "1 2 3", "4", "2"]


def test_fields_are_typed_and_a_missing_one_is_nil(printed):
    trace = json.dumps([{"ph": "X", "ts": 1, "dur": 2, "pid": 1, "tid": "io", "name": "f", "args": {
        "n": 3, "r": 0.5, "s": "4", "o": {"list": [1, True]}}}])
    assert printed("""for event in trace:events("f") do
        local f = event.fields
        print(event.time, event.kind, event.cpu, event.tid, event.pid, f.duration_ns, f.absent)
        print(math.type(f.n), math.type(f.r), type(f.s), f.o.list[2])
        local names = {}
        for name in pairs(f) do names[name] = (names[name] or 0) + 1 end
        print(names.n, names.o, names.name, names.duration_ns)
        end""", trace) == ["1000\tcall_complete\tnil\tio\t1\t2000\tnil",
                           "integer\tfloat\tstring\ttrue", "1\t1\t1\t1"]


@pytest.mark.threaded
def test_a_kept_event_outlives_its_block(printed):
    trace = "".join(line(us, 7, "tick", f"n={us} s=x{us}") for us in range(90000))
    assert printed("""local kept, sum = {}, 0
        for event in trace:events() do
          sum = sum + event.fields.n
          if event.fields.n % 30000 == 0 then
            kept[#kept + 1] = event
            for inner in trace:events { start_time = event.time + 1 } do
              print(inner.fields.s) break
            end
          end
        end
        print(sum, kept[1].fields.s, kept[3].fields.s)""", trace) == [
        "x1", "x30001", "x60001", f"{sum(range(90000))}\tx0\tx60000"]


def test_built_in_analyses_can_be_queried(printed):
    trace = "".join([switch(0, 0, 7), begin(1, 7, "f"), end(3, 7), switch(4, 7, 0),
                     switch(9, 0, 7)])
    assert printed(f"""print(trace:query("kernel", "CPUs/0/Current_thread", {ns(2)}))
        print(trace:query("kernel", "CPUs/0/Current_thread", {ns(5)}))
        print(trace:query("kernel", "CPUs/9/Current_thread", {ns(2)}))
        print((trace:query("callstack", "Processes/t7 (7)/t7 (7)/CallStack/1", {ns(2)})))
        """, trace) == [f"7\t{ns(0)}\t{ns(4)}", "nil", "nil", "f"]


def test_each_trace_of_an_experiment_has_its_own_result(daemon):
    both = daemon.open(JOBS, SAMPLE)
    source = "state:set('count', trace.start_time, trace.event_count)"
    assert [state[1] for state in states(both, add_lua(both, source))] == sorted(
        str(trace["nbEvents"]) for trace in both.info["traces"])
    assert [state[1] for state in states(both, add_lua(both, source, trace="jobs.txt"))] == ["24"]


def test_the_schema_has_a_default_that_runs(sample):
    kind, = sample.daemon.call("GET", sample.route + SCRIPTS + "/configTypes")
    assert states(sample, add_lua(sample, kind["schema"]["properties"]["source"]["default"]))
    assert post_lua(sample, "", unknown=1).status == 400


def test_a_result_is_reused_until_it_is_rebuilt_or_the_trace_grows(own_daemon, tmp_path):
    path = tmp_path / "trace"
    path.write_text("".join(busy(50)))
    trace = own_daemon.open(path)
    output = add_lua(trace, example("active_thread.lua"))

    def files():
        assert runs(trace.wait(), output) == trace.runs()
        return [(each.name, each.stat().st_mtime_ns) for each in stored(own_daemon)]

    first = files()
    own_daemon.restart(signal.SIGKILL)
    assert files() == first
    assert own_daemon.call("POST", f"{trace.route}/outputs/{output}/rebuild") == {"id": output}
    second = files()
    own_daemon.stop()
    stored(own_daemon)[0].write_bytes(b"damaged" * 9999)
    own_daemon.start()
    third = files()
    path.write_text("".join(busy(90)))
    fourth = files()
    assert len({*first, *second, *third, *fourth}) == 4
    own_daemon.call("DELETE", f"{trace.route}{SCRIPTS}/{output}")
    wait_for(lambda: not stored(own_daemon))


def test_damage_deep_in_a_result_is_mended_by_the_next_run(tmp_path):
    def run(status=0):
        return command("script", SAMPLE, EXAMPLES / "active_thread.lua", data=tmp_path,
                       status=status)

    expected = run().stdout
    file, = tmp_path.glob("index/*/scripts/*")
    with closing(sqlite3.connect(file)) as store, store:
        store.execute("update blocks set checksum = 0 where id = 1")
    assert "damaged" in run(1).stderr
    assert run().stdout == expected


def test_the_command_prints_the_result_and_keeps_it(tmp_path):
    def run(*flags, script=EXAMPLES / "queue_depth.lua", **options):
        return command("script", JOBS, script, *flags, data=tmp_path, **options)

    def files():
        return [each.stat().st_mtime_ns for each in tmp_path.glob("index/*/scripts/*")]

    assert json.loads(run("--json").stdout) == [
        {"attribute": "Queues/images", "intervals": 6, "total": 380000},
        {"attribute": "Queues/mail", "intervals": 2, "total": 345000}]
    first = files()
    assert run("--intervals", "--csv").stdout.splitlines()[-1] == \
        f'"Queues/mail",{ns(210)},190000,0'
    assert files() == first
    run("--rebuild")
    assert len(files()) == 1 and files() != first
    for number in (2, 2, 3):
        assert run("--arg", f"n={number}", "--arg", "s=a", script="-",
                   input="print(arguments.n + 1, arguments.s)").stderr == f"{number + 1}\ta\n"
    assert "line 2" in run(script="-", input="\nfor", status=1).stderr
    assert "cannot read the script" in run(script=tmp_path / "absent", status=1).stderr
