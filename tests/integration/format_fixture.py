"""Makes the fixture of a format version: a small data folder, and the answers that it must give.

    /usr/bin/python3 tests/integration/format_fixture.py tests/data/formats/NAME.tar.xz

Make a new one whenever a release stores user data differently, and never change an old one.
test_formats.py opens them all.
"""
import json
import sys
import tarfile
import tempfile
from pathlib import Path

import user_data
from harness import ROOT, Daemon, command
from script_client import states
from survey import varied

XML_FILES = "/config/types/org.eclipse.tracecompass.tmf.core.config.xmlsourcetype/configs"
QUERIES = ["SELECT ts, name, cpu, tid, fields FROM events", "SELECT tid, pid, name FROM threads",
           "SELECT tid, state, ts, dur FROM thread_states"]
CALLS = [{"ph": "X", "name": name, "pid": 1, "tid": 2, "ts": start, "dur": length,
          "args": {"n": start, "ratio": 0.5, "text": "é"}}
         for name, start, length in (("inner", 2, 3), ("outer", 1, 9), ("last", 12, 1))]


def pick(item, *keys):
    return {key: item[key] for key in keys}


def describe_experiment(daemon, uuid):
    """Only what does not depend on ids or on the outputs that a version has."""
    experiment = user_data.experiment_at(daemon, uuid)
    derived = [output for output in experiment.outputs() if "configuration" in output]
    return {
        **pick(experiment.info, "nbEvents", "start", "end"),
        "traces": [pick(trace, "UUID", "name", "nbEvents") for trace in experiment.info["traces"]],
        "bookmarks": daemon.call("GET", experiment.route + "/bookmarks"),
        "configurations": {output["id"]: output["configuration"] for output in derived},
        "results": {output["name"]: states(experiment, output["id"]) for output in derived
                    if output["type"] == "TIME_GRAPH"},
        "calls": experiment.calls(),
        "graph": {"/".join(path): pick(node, "calls", "total", "self")
                  for path, node in experiment.graph().items()},
        "sql": {query: sorted(experiment.model("/sql", query=query)["rows"], key=json.dumps)
                for query in QUERIES}}


def describe(daemon):
    """Later versions may add to this, but must go on giving all that it has now."""
    return json.loads(json.dumps({
        "traces": [pick(trace, "UUID", "name") for trace in daemon.call("GET", "/traces")],
        "uploads": [pick(each, "name", "size", "sha256")
                    for each in daemon.call("GET", "/uploads")],
        "library": {kind: [pick(entry, "name", "added", "owner", "tags", "note")
                           for entry in daemon.call("GET", "/library/" + kind)[kind]]
                    for kind in ("traces", "experiments")},
        "marker sets": daemon.call("GET", user_data.MARKER_SETS),
        "XML files": daemon.call("GET", XML_FILES),
        "experiments": {each["name"]: describe_experiment(daemon, each["UUID"])
                        for each in daemon.call("GET", "/experiments")}}))


def fill(daemon, sources):
    traces = [daemon.post("/traces", uri=str(path))["UUID"] for path in sources]
    kernel = user_data.add_experiment(daemon, traces[0], "vanished")
    daemon.post(kernel + "/bookmarks", name="slow \"part\"", start=2**60 + 1, end=2**60 + 3,
                note="why?")
    xml = sources[0].with_name("active_thread.xml")
    xml.write_bytes((ROOT / "examples/scripts/active_thread.xml").read_bytes())
    daemon.call("POST", XML_FILES, {"parameters": {"path": str(xml)}})
    for route in (kernel, "/traces/" + traces[1]):
        daemon.call("PATCH", "/library" + route, {"parameters": {"tags": ["é"], "note": route}})
    user_data.experiment_at(daemon, kernel)
    user_data.run_script(daemon, kernel)
    user_data.write_result(daemon, kernel)
    user_data.add_marker_set(daemon)
    sent = user_data.upload(daemon)
    both = daemon.post("/experiments", name="uploaded and shifted", traces=[sent, traces[1]])
    user_data.derive(daemon, "/experiments/" + both["UUID"], "tracewell.time_offsets", "shift",
                     trace=traces[1], offset=100 * 10**9)


def make(archive):
    with tempfile.TemporaryDirectory(prefix="tracewell-fixture-", dir="/tmp") as name:
        folder = Path(name)
        sources = [folder / "kernel.txt", folder / "calls.json"]
        sources[0].write_text(varied(user_data.EVENTS))
        sources[1].write_text(json.dumps(CALLS))
        tokens = {role: command("token", "add", role, "--role", role,
                                data=folder / "data").stdout.strip()
                  for role in ("reader", "admin")}
        with Daemon(folder / "data") as daemon:
            fill(daemon, sources)
            answers = describe(daemon)
        (folder / "expected.json").write_text(json.dumps({"tokens": tokens, "answers": answers}))
        Path(archive).parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive, "w:xz") as packed:
            for member in ("data", "expected.json"):
                packed.add(folder / member, member)


if __name__ == "__main__":
    make(sys.argv[1])
