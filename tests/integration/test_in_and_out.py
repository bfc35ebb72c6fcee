"""The InAndOut configurator."""
import hashlib
import uuid

import pytest

from ftrace_text import line, ns
from script_client import JOBS, segments
from xml_files import CHART, TABLE, frames, ids

FACTORY = "org.eclipse.tracecompass.incubator.inandout.core.analysis.inAndOutdataProviderFactory"
TYPE = "org.eclipse.tracecompass.incubator.internal.inandout.core.config"
JOB = {"label": "{2}", "inRegex": "job_begin", "outRegex": "job_end", "classifier": "TID",
       "contextInRegex": r"name=(\w+)", "contextOutRegex": r"name=(\w+)"}


def post(experiment, *specifiers):
    return experiment.daemon.send("POST", f"{experiment.route}/outputs/{FACTORY}", {
        "name": "Mine", "sourceTypeId": TYPE, "parameters": {"specifiers": specifiers}})


def test_a_configuration_is_a_folder_of_views_under_trace_compass_s_ids(own_daemon):
    jobs = own_daemon.open(JOBS)
    made = post(jobs, JOB).json
    id = "org.eclipse.tracecompass.incubator.inandout.analysis+" + str(
        uuid.UUID(bytes=hashlib.md5(b"Mine").digest(), version=3))
    assert (made["id"], made["name"], made["type"], made["parentId"], made["capabilities"]) == (
        id, "InAndOut Analysis (Mine)", "NONE", FACTORY, {"canCreate": False, "canDelete": True})
    own_daemon.restart()
    assert frames(jobs.wait(), CHART + id)[0] == ("500/accept", 500, "accept", ns(0), ns(60))
    assert len(segments(jobs, TABLE + id)) == 8
    assert [each["name"] for each in jobs.outputs() if each.get("parentId") == id] == [
        "Mine - " + name for name in ("Flame Chart", "Flame Graph", "Latency Statistics",
                                      "Latency Table", "Latency vs Time", "Latency Density")]
    assert own_daemon.call("DELETE", f"{jobs.route}/outputs/{FACTORY}/{id}") == made
    assert ids(jobs, "inandout.analysis") == []


def test_calls_nest_by_classifier_and_an_end_with_no_beginning_is_passed_over(open_text):
    events = [(0, "x_exit", 0), (10, "a_entry", 0), (20, "b_entry", 0), (25, "c_entry", 1),
              (30, "b_exit", 0), (35, "not_a_entry_at_all", 0), (40, "a_exit", 0), (45, "start", 1),
              (50, "stop", 1), (60, "c_exit", 1)]
    trace = open_text("".join(line(at, 7, name, "x=1", cpu) for at, name, cpu in events))
    plain = {"contextInRegex": "", "contextOutRegex": " ", "classifier": "CPU"}
    id = post(trace, {**plain, "label": "{0}", "inRegex": r"(\S*)_entry", "outRegex": r"\S*_exit"},
              {**plain, "label": "fixed", "inRegex": "start", "outRegex": "stop"}).json["id"]
    assert frames(trace, CHART + id) == [
        ("0/no context", None, "a", ns(10), ns(40)), ("0/no context", None, "b", ns(20), ns(30)),
        ("1/no context", None, "c", ns(25), ns(60)), ("1/no context", None, "fixed", ns(45),
                                                      ns(50))]


@pytest.mark.parametrize("specifier, message", [
    ({**JOB, "outRegex": "("}, "specifiers[1].outRegex"), ({"label": "a"}, "inRegex")])
def test_a_wrong_specifier_is_refused(daemon, specifier, message):
    reply = post(daemon.open(JOBS), JOB, specifier)
    assert reply.status == 400 and message in reply.json["title"]
