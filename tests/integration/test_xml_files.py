"""Loading XML files into a server, and refusing them."""
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from harness import SAMPLE, Daemon, bearer, wait_for
from script_client import JOBS, messages, segments, states
from xml_files import (CONFIGS, JOBS_XML, TABLE, XML_TYPE, action, change, document, ids, load, on,
                       path, pattern, provider, state, tag, value)

STATES = "tracewell.scripts.states:"
GOOD = on("job_begin", change("a", 1))
MACHINE = tag("fsm", state("s", target="s"), id="m")


def test_the_type_is_described_as_trace_compass_describes_it(daemon):
    type = daemon.call("GET", XML_TYPE)
    assert type in daemon.call("GET", "/config/types") and "schema" not in type
    assert [each["keyName"] for each in type["parameterDescriptors"]] == ["path"]


def test_a_file_is_copied_and_kept_until_it_is_deleted(own_daemon, tmp_path):
    jobs = own_daemon.open(JOBS)
    file = shutil.copy(JOBS_XML, tmp_path / "my jobs.v2.xml")
    made = load(own_daemon, file).json
    assert (made["id"], made["name"], made["parameters"]) == (
        "my jobs.v2.xml", "my jobs.v2", {"path": str(file)})
    waits = segments(jobs, TABLE + "jobs.waits", "Name")
    assert len(waits) == 4
    [result] = own_daemon.data.glob("index/*/scripts/*/*.sqlite")
    built = result.stat().st_mtime_ns
    file.unlink()
    own_daemon.restart()
    assert own_daemon.call("GET", CONFIGS) == [made]
    assert segments(jobs, TABLE + "jobs.waits", "Name") == waits
    assert result.stat().st_mtime_ns == built
    assert own_daemon.call("DELETE", CONFIGS + "/my%20jobs.v2.xml") == made
    assert own_daemon.send("GET", CONFIGS + "/my%20jobs.v2.xml").status == 404
    assert ids(jobs, "jobs.") == []


def test_the_form_in_which_a_file_is_stored_still_loads(own_daemon):
    def element(tag, *children, **attributes):
        return {"tag": tag, "line": 1, "attributes": attributes, "children": children}
    root = element("tmfxml", element("stateProvider", element("eventHandler", element(
        "stateChange", element("stateAttribute", type="constant", value="a"),
        element("stateValue", type="int", value="7")), eventName="*"), id="old", version="1"))
    own_daemon.stop()
    with closing(sqlite3.connect(own_daemon.data / "catalog.sqlite")) as catalog, catalog:
        catalog.execute(
            "insert into configurations (uuid, type, name, description, parent, parameters) "
            "values ('00000000-0000-3000-8000-000000000000', ?, 'old', '', '', ?)",
            (XML_TYPE.split("/")[-1],
             json.dumps({"path": "/old.xml", "revision": "1", "root": root})))
    assert states(own_daemon.start().open(JOBS), STATES + "old")[0][:2] == ("a", "7")


def test_a_file_of_the_same_name_replaces_it_unless_it_is_wrong(own_daemon, tmp_path):
    def values():
        return [label for _, label, _, _ in states(jobs, "v")]

    def put(file):
        return own_daemon.send("PUT", CONFIGS + "/a.xml",
                               {"parameters": {"path": str(file)}}).status
    jobs, file = own_daemon.open(JOBS), tmp_path / "a.xml"
    load(own_daemon, tmp_path / "view.xml", tag(
        "timeGraphView", tag("head", tag("analysis", id="a")),
        tag("entry", tag("display", type="self"), path="a"), id="v"))
    assert "v" not in ids(jobs)
    load(own_daemon, file, provider(GOOD))
    assert values() == ["1"]
    assert load(own_daemon, file, provider(on("job_begin", change("a", 2)))).status == 200
    assert values() == ["2"]
    file.write_text(document(provider(on("job_begin", change("a", 3)))))
    assert (put(file), put(JOBS_XML), values()) == (200, 400, ["3"])
    assert load(own_daemon, file, "<oops/>").status == 400
    assert values() == ["3"] and len(own_daemon.call("GET", CONFIGS)) == 2


def test_of_two_analyses_with_one_id_the_later_is_used(own_daemon, tmp_path):
    jobs = own_daemon.open(JOBS)
    for number in (1, 2):
        load(own_daemon, tmp_path / f"{number}.xml", provider(on("job_begin", change("a", number))))
    assert ids(jobs, STATES) == [STATES + "a"]
    assert jobs.model("/sql", query="select value from intervals where analysis = 'script:a'"
                      )["rows"] == [[2]]


def test_an_analysis_is_for_the_traces_that_it_names(own_daemon, tmp_path):
    (tmp_path / "calls.json").write_text('[{"ph":"X","name":"f","ts":0,"dur":9,"pid":1,"tid":1}]')
    types = {"ftrace": "org.eclipse.tracecompass.incubator.ftrace.core", "own": "trace-event-json",
             "json": "org.eclipse.tracecompass.incubator.traceevent.core.trace",
             "lttng": "org.eclipse.linuxtools.lttng2.kernel.tracetype",
             "whole": "org.eclipse.linuxtools.tmf.core.experiment.generic"}
    load(own_daemon, tmp_path / "a.xml", provider(GOOD, id="any"), *(
        provider(tag("head", tag("traceType", id=type)), GOOD,
                 id=id) for id, type in types.items()))
    jobs, both = own_daemon.open(JOBS), own_daemon.open(JOBS, tmp_path / "calls.json")
    assert ids(jobs, STATES) == [STATES + id for id in ("any", "ftrace", "whole")]
    assert {id: [entry["labels"][0] for entry in both.entries(STATES + id) if entry["parentId"] < 0]
            for id in ("any", "ftrace", "own", "json")} == {
        "any": ["jobs.txt", "calls.json"], "ftrace": ["jobs.txt"], "own": ["calls.json"],
        "json": ["calls.json"]}
    assert states(jobs, STATES + "whole")
    assert "not supported with several traces" in messages(both, "messages:whole")[0]


def test_a_failure_reaches_the_editors_and_spares_the_rest(own_daemon, tmp_path):
    jobs = own_daemon.open(JOBS)
    load(own_daemon, tmp_path / "a.xml", provider(GOOD, id="good"),
         provider(on("job_begin", change("a", "@name", forcedType="int")), id="bad"),
         tag("xyView", tag("head", tag("analysis", id="bad")),
             tag("entry", tag("display", type="self"), path="a"), id="v"))
    why = "line 3: 'accept' is not a number of the type int"
    reply = jobs.envelope("/outputs/XY/v/tree")
    assert (reply["status"], reply["statusMessage"]) == ("FAILED", why)
    assert f"bad - Messages (failed: {why})" in [each["name"] for each in jobs.outputs()]
    assert messages(jobs, "messages:bad") == ["Failed: " + why]
    assert states(jobs, STATES + "good") and not ids(jobs, "messages:good")


def test_an_endless_analysis_holds_up_no_other_and_ends_with_its_file(own_daemon, tmp_path):
    jobs = own_daemon.open(JOBS)
    endless = tag("stateChange", path("a"), tag("stateValue", type="script", value="for (;;);"))
    load(own_daemon, tmp_path / "a.xml", provider(on("*", endless), id="slow"), provider(GOOD))
    assert own_daemon.post(f"{jobs.route}/outputs/timeGraph/{STATES}slow/tree")["status"] == \
        "RUNNING"
    [spinning] = wait_for(own_daemon.children)
    assert states(jobs, STATES + "a") and spinning in own_daemon.children()
    own_daemon.call("DELETE", CONFIGS + "/a.xml")
    wait_for(lambda: not own_daemon.children())


def test_only_an_admin_loads_a_file_and_only_from_the_roots(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/link.xml").symlink_to(JOBS_XML)
    inside = shutil.copy(JOBS_XML, tmp_path / "root")
    with Daemon(tmp_path / "data", "--auth", "--trace-root", tmp_path / "root") as daemon:
        daemon.headers = bearer(daemon.add_token("writer"))
        assert load(daemon, inside).status == 403
        daemon.log_in("admin")
        wanted = {JOBS_XML: 403, tmp_path / "absent.xml": 403, tmp_path / "root/link.xml": 403,
                  tmp_path / "root/absent.xml": 400, tmp_path / "root": 400, inside: 200}
        assert {file: load(daemon, file).status for file in wanted} == wanted


def test_no_entity_is_read_or_expanded(daemon, tmp_path):
    (tmp_path / "secret").write_text("hidden words")
    for declaration in (f'<!ENTITY e SYSTEM "file://{tmp_path}/secret">', '<!ENTITY e "inner">'):
        (tmp_path / "a.xml").write_text(
            f"\n<!DOCTYPE tmfxml [{declaration}]>\n<tmfxml>&e;</tmfxml>")
        assert load(daemon, tmp_path / "a.xml").json == {
            "title": "cannot load 'a.xml': line 2: <!DOCTYPE> is not supported"}


def call_stack(*children):
    return tag("callstack", tag("callstackGroup", tag("level", path="*"), *children),
               provider(GOOD), id="c")


@pytest.mark.parametrize("element, message", [
    ("<gadget/>", "<gadget> is not supported in <tmfxml>"),
    (pattern(action("a", tag("fsmScheduleAction", id="m")), MACHINE),
     "<fsmScheduleAction> is not supported in <action>"),
    (pattern(tag("fsm", state("s", state("inner")), id="m")),
     "<state> is not supported in <state>"),
    (call_stack(tag("host", level=0)), "<host> is not supported in <callstackGroup>"),
    (tag("xyView", tag("entry", tag("display", type="query"), path="a"), id="v"),
     '<display type="query"> is not supported: use constant|self'),
    (provider(on("e", change("a", 1, colour="red"))), "attribute 'colour' of <stateValue> is not"),
    (provider(on("e", tag("stateChange", path("a"), tag("stateValue", path("b"), type="null")))),
     '<stateAttribute> is not supported in <stateValue type="null">'),
    (provider(GOOD, "words"), "<stateProvider> must not hold text"),
    (provider(), "<stateProvider> needs <eventHandler>"),
    (provider(tag("eventHandler", change("a", 1))),
     "<eventHandler> needs the attribute 'eventName'"),
    (provider(on("e", change("a", 1, value(2)))), "<stateChange> may have only one <stateValue>"),
    (provider(on("e", tag("stateChange", path("a")))), "<stateChange> needs either"),
    (provider(on("e", change("a", "$X"))), "the <definedValue> 'X', which is not defined"),
    (provider(tag("location", tag("stateAttribute", type="location", value="l"), id="l"), GOOD),
     "the <location> 'l', which is not defined"),
    (provider(on("e", change("a", 1).replace('"1"', '"one"'))), "'one' is not a number"),
    (provider(on("(", change("a", 1))), "is not a regular expression"),
    (provider(on("e", tag("stateChange", path("a"), tag("stateValue", type="script", value="(")))),
     "the script does not compile"),
    (pattern(tag("fsm", state("s", target="t"), id="m")), "the <state> 't', which is not defined"),
    (pattern(MACHINE, initial="m:n"), "the <fsm> 'n', which is not defined"),
    (tag("timeGraphView", tag("entry", path="a/["), id="v"), "is not a regular expression"),
    (provider(GOOD, id="x" * 129), "must have from 1 to 128 bytes"),
    (provider(GOOD, id="first"), "the id 'first' of <stateProvider> is already used in line 2"),
    ("<a></b>", "mismatch"), ("<a>" * 300, "")], ids=lambda each: each[:40])
def test_what_is_unsupported_or_wrong_is_refused_with_its_line(daemon, tmp_path, element, message):
    reply = load(daemon, tmp_path / "a.xml", provider(GOOD, id="first"), element)
    assert reply.status == 400 and daemon.call("GET", CONFIGS) == []
    assert reply.json["title"].startswith("cannot load 'a.xml': line 3: ")
    assert message in reply.json["title"]


@pytest.mark.parametrize("contents, message", [
    (b"", "empty"), (SAMPLE.read_bytes()[:999], "line 1"), (b"<html/>", "must be <tmfxml>"),
    (b" " * 2**20 + b"<tmfxml/>", "may have 1 MiB")], ids=["empty", "binary", "html", "large"])
def test_other_files_are_refused(daemon, tmp_path, contents, message):
    (tmp_path / "a.xml").write_bytes(contents)
    reply = load(daemon, tmp_path / "a.xml")
    assert reply.status == 400 and message in reply.json["title"]
