"""Mistakes and limits: each names its line and cause, and harms nothing else."""

import pytest

from harness import command, wait_for
from script_client import JOBS, SCRIPTS, add_lua, post_lua, states, stored


@pytest.fixture(scope="module")
def jobs(daemon):
    return daemon.open(JOBS)


def failure(experiment, source, **parameters):
    output = add_lua(experiment, "local t = trace.start_time\n" + source, **parameters)
    reply = experiment.envelope(f"/outputs/timeGraph/{output}/tree")
    assert reply["status"] == "FAILED"
    assert not stored(experiment.daemon, "*.partial")
    experiment.daemon.call("DELETE", f"{experiment.route}{SCRIPTS}/{output}")
    return reply["statusMessage"]


@pytest.mark.parametrize("source, cause", [
    ("x = 1\n\nfor", "line 3: "), ("\x1bLua", "binary chunk"), ("-" * 2**20 + "-", "1 MiB")],
    ids=["syntax", "bytecode", "size"])
def test_what_does_not_compile_is_refused(jobs, source, cause):
    reply = post_lua(jobs, source)
    assert reply.status == 400 and cause in reply.json["title"]


@pytest.mark.parametrize("source, cause", [
    ("error('stop')", "stop"),
    ("error({})", "not text"),
    ("state:set('a/b', t + 1, 1) state:set('a/b', t, 2)", "backwards on the attribute 'a/b'"),
    ("state:set('a/b', t + 1, 1) state:clear('a', t)", "backwards on the attribute 'a/b'"),
    ("state:set('a', t / 1, 1)", "must be an integer"),
    ("state:set(nil, t, 1)", "attribute or path"),
    ("state:set('a//b', t, 1)", "must not be empty"),
    ("state:set('a', t)", "nil expected"),
    ("state:set('a', t, 0/0)", "finite"),
    ("state.set('a', t, 1)", "colon"),
    ("state:push('a', t, 1) state:set('a', t, 1)", "is a stack"),
    ("state:push('a', t, 1) state:attribute('a/1')", "has no children"),
    ("state:set('a', t, 1) state:push('a', t, 1)", "holds a value"),
    ("state:attribute('a/b') state:push('a', t, 1)", "has children"),
    ("state:set('a', t, 'x') state:increment('a', t)", "holds text"),
    ("state:set('a', t, math.maxinteger) state:increment('a', t)", "overflow"),
    ("state:arrow('a', t + 1, 'b', t)", "before it starts"),
    ("state:arrow('a', t, 'b', t + 2) state:arrow('a', t, 'b', t + 1)", "order of their ends"),
    ("state:color('x', 'red')", "#rrggbb"),
    ("trace:events { kinds = 'swich' }", "'swich'"),
    ("trace:events { from = 1 }", "no 'from'"),
    ("for event in trace:events() do print(event.queue) end", "event.fields"),
    ("trace:query('other', 'a', t)", "'kernel' or 'callstack'"),
    ("setmetatable({}, { __gc = print })", "__gc"),
    ("local function f() return 1 + f() end f()", "stack overflow"),
    ("while true do pcall(state.push, state, 'a', t, 1) end", "4096 levels"),
    ("for i = 1, 1e9 do state:attribute(i) end", "262144 attributes"),
    ("state:attribute(('a/'):rep(64) .. 'a')", "64 parts"),
    ("state:set('a', t, ('x'):rep(1e5))", "64 KiB"),
    ("local s = ('x'):rep(6e4) for i = 1, 1e9 do state:set('a', t, s .. i) end", "64 MiB"),
    ("for i = 1, 999 do state:attribute('a', i) end while true do state:clear('a', t) end",
     "changes"),
    ("while true do pcall(print, ('x'):rep(999)) end", "printed more"),
    ("pcall(string.rep, 'x', 2e9)", "memory limit of 256 MiB"),
])
def test_a_failure_names_its_line_and_cause(jobs, source, cause):
    message = failure(jobs, source)
    assert message.startswith("line 2: ") and cause in message


@pytest.mark.parametrize("source", [
    "while true do pcall(function() while true do end end) end",
    "('a'):rep(200):find(('a*'):rep(8) .. 'b')"])
def test_nothing_outlasts_the_time_limit(jobs, source):
    assert failure(jobs, ";" + source, timeout_ms=50) == \
        "line 2: the script passed the limit of 0.05 s of CPU time"


def test_the_memory_limit_counts_no_garbage(tmp_path):
    def run(source, status):
        return command("script", JOBS, "-", "--max-memory", 32, data=tmp_path, input=source,
                       status=status).stderr

    assert "line 2: the script passed the memory limit of 32 MiB" in run(
        "local t = {}\nwhile true do pcall(function() t[#t + 1] = ('x'):rep(999) end) end", 1)
    run("local s = ('x'):rep(1 << 20) local kept = {} for i = 1, 99 do kept[i % 25] = s .. i end",
        0)


def test_a_script_reaches_no_files_processes_or_other_code(tmp_path):
    names = command("script", JOBS, "-", data=tmp_path, input="""
        for name in pairs(_G) do print(name) end
        assert(not ("").dump and not getmetatable(state:attribute("a")))""").stderr.split()
    assert set(names) == set("""_G _VERSION arguments assert error getmetatable ipairs math next
        pairs pcall print rawequal rawget rawlen rawset select setmetatable state string table
        tonumber tostring trace type utf8 warn""".split())


def test_a_caught_mistake_changes_nothing(jobs):
    output = add_lua(jobs, """local t = trace.start_time
        state:set("a/early", t, 1) state:set("a/late", t + 9, 2) state:set("a/also", t, 3)
        assert(not pcall(state.clear, state, "a", t + 5))""")
    assert {state[3] for state in states(jobs, output)} == {jobs.whole["end"]}


def test_a_failed_script_leaves_sql_working(daemon):
    trace = daemon.open(JOBS)
    add_lua(trace, "error('stop')")
    add_lua(trace, "state:set('a', 0, 1)", "good")
    assert trace.model("/sql", query="select analysis from intervals where attribute = 'a'")[
        "rows"] == [["script:good"]]


def test_deleting_a_script_ends_its_program(jobs):
    output = add_lua(jobs, "while true do end", timeout_ms=3600000)
    assert jobs.daemon.post(f"{jobs.route}/outputs/timeGraph/{output}/tree")["status"] == "RUNNING"
    wait_for(jobs.daemon.children)
    jobs.daemon.call("DELETE", f"{jobs.route}{SCRIPTS}/{output}")
    wait_for(lambda: not jobs.daemon.children() and not stored(jobs.daemon, "*.partial"))
