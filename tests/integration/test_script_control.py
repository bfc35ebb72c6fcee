"""Reading a Lua script back, stopping it, replacing it, and learning why it failed."""
import json

import pytest

from harness import wait_for
from script_client import (JOBS, SCRIPTS, add_lua, child, messages, server_of, states, stored,
                           tracewell)

GOOD = "state:set('a', trace.start_time, arguments.value)"


@pytest.fixture
def jobs(daemon):
    return daemon.open(JOBS)


def script(experiment, output):
    return experiment.daemon.call("GET", f"{experiment.route}/outputs/{output}/script")


def act(experiment, output, action, **parameters):
    return experiment.daemon.send("POST", f"{experiment.route}/outputs/{output}/{action}",
                                  {"parameters": parameters})


def values(experiment, output):
    return [label for _, label, _, _ in states(experiment, output)]


def test_a_failure_is_in_a_tree_and_a_name_which_editors_show(jobs):
    output = add_lua(jobs, "\nerror('no such queue')", "mine")
    assert messages(jobs, child(output, "messages")) == ["Failed: line 2: no such queue"]
    assert "mine - Messages (failed: line 2: no such queue)" in [
        each["name"] for each in jobs.outputs()]
    assert jobs.envelope(f"/outputs/timeGraph/{output}/tree")["status"] == "FAILED"
    assert script(jobs, output).items() >= {"status": "failed",
                                            "error": "line 2: no such queue"}.items()


def test_messages_are_listed_after_a_good_run_only_if_it_printed(jobs):
    loud, quiet = add_lua(jobs, "print('one') print('two')"), add_lua(jobs, "return")
    assert messages(jobs, child(loud, "messages")) == ["one", "two"]
    assert states(jobs, quiet) == []
    ids = [each["id"] for each in jobs.outputs()]
    assert child(loud, "messages") in ids and child(quiet, "messages") not in ids


def test_arguments_are_read_back_exactly(jobs):
    arguments = {"value": 0.1234567890123456, "constructor": [2**62 + 1, None, {"a": "é"}]}
    output = add_lua(jobs, GOOD, arguments=arguments, timeout_ms=9000)
    read = script(jobs, output)
    assert json.loads(read.pop("arguments")) == arguments
    assert read == {"source": GOOD, "timeout_ms": 9000, "status": "unstarted"}
    states(jobs, output)
    assert script(jobs, output)["status"] == "done"


def test_a_stopped_script_stays_and_can_run_again(jobs):
    output = add_lua(jobs, "while true do end", timeout_ms=3600000)
    for _ in range(2):
        assert jobs.daemon.post(f"{jobs.route}/outputs/timeGraph/{output}/tree")["status"] == \
            "RUNNING"
        assert script(jobs, output)["status"] == "running"
        assert act(jobs, output, "stop").json == {"id": output}
        assert messages(jobs, child(output, "messages")) == ["Failed: the script was stopped"]
        wait_for(lambda: not jobs.daemon.children(), "the program to end")
        assert act(jobs, output, "rebuild").status == 200


def test_stopping_does_nothing_to_a_script_that_is_not_running(jobs):
    output = add_lua(jobs, GOOD, arguments={"value": "x"})
    assert act(jobs, output, "stop").status == 200
    assert values(jobs, output) == ["x"]
    assert act(jobs, "tracewell.scripts", "stop").status == 400


def test_a_new_version_replaces_the_old_only_if_it_runs(own_daemon):
    jobs = own_daemon.open(JOBS)
    output = add_lua(jobs, GOOD, "mine", arguments={"value": "old"})
    bad = add_lua(jobs, "error('oops')")
    refusal = act(jobs, bad, "promote", replaces=output)
    assert (refusal.status, refusal.json["title"]) == (406, "line 1: oops")
    assert values(jobs, output) == ["old"]
    own_daemon.call("DELETE", f"{jobs.route}{SCRIPTS}/{bad}")

    good = add_lua(jobs, GOOD, arguments={"value": "new"})
    assert act(jobs, good, "promote", replaces=good).status == 400
    assert values(jobs, good) == ["new"]
    made, = (path.stat().st_ino for path in stored(own_daemon, "*.sqlite")
             if path.parent.name in good)
    assert act(jobs, good, "promote", replaces=output).json == {"id": output}
    own_daemon.restart()
    assert values(jobs, output) == ["new"]
    assert [path.stat().st_ino for path in stored(own_daemon, "*.sqlite")] == [made]
    assert [each["name"] for each in jobs.outputs()
            if each.get("parentId") == "tracewell.scripts"] == ["mine"]


def test_python_keeps_the_version_that_works(daemon):
    trace = server_of(daemon).open(JOBS)
    first = trace.run_lua("mine", GOOD, {"value": 1})
    with pytest.raises(tracewell.Error, match="line 1: oops"):
        trace.run_lua("mine", "error('oops')")
    assert [row["value"] for row in trace.result("mine").intervals()] == [1]
    second = trace.run_lua("mine", GOOD, {"value": 2})
    assert second.output == first.output and [row["value"] for row in second.intervals()] == [2]
    assert not [each for each in daemon.call("GET", trace.experiment.route + "/outputs")
                if "trial" in each["name"]]
