"""What the tests of both scripting languages share."""
import json
import sys

from harness import ROOT, paths_in

sys.path.insert(0, str(ROOT / "api/python"))
import tracewell  # noqa: E402

EXAMPLES = ROOT / "examples/scripts"
JOBS = EXAMPLES / "jobs.txt"
SCRIPTS = "/outputs/tracewell.scripts"


def example(name):
    return (EXAMPLES / name).read_text()


def post_lua(experiment, source, name=None, **parameters):
    name = name or f"script {len(experiment.outputs())}"
    return experiment.daemon.send("POST", experiment.route + SCRIPTS, {
        "name": name, "sourceTypeId": "tracewell.lua",
        "parameters": {"source": source, **parameters}})


def add_lua(experiment, source, name=None, **parameters):
    """The id of its time graph."""
    reply = post_lua(experiment, source, name, **parameters)
    assert reply.status == 200, reply.body
    return reply.json["id"]


def child(output, kind):
    return output.replace(".states:", f".{kind}:")


def paths(experiment, output):
    found = {}
    for entry in experiment.entries(output):
        above = found.get(entry["parentId"])
        found[entry["id"]] = () if above is None else (*above, entry["labels"][0])
    return {id: "/".join(path) for id, path in found.items() if path}


def states(experiment, output):
    """Sorted (path, label, start, end)."""
    names = paths(experiment, output)
    return sorted((names[id], state["label"], state["start"], state["end"])
                  for id, row in experiment.rows(output, names).items()
                  for state in row if "style" in state)


def runs(experiment, output):
    """What an active-thread script found, as Experiment.runs() has it."""
    return sorted((int(cpu), int(tid), start, end)
                  for cpu, tid, start, end in states(experiment, output))


def stored(daemon, pattern="*"):
    return paths_in(daemon.data / "configurations", "*/*/" + pattern)


def server_of(daemon, **options):
    return tracewell.connect(f"http://127.0.0.1:{daemon.port}", **options)


def as_lua(value):
    return "nil" if value is None else json.dumps(value)


def segments(experiment, table, *columns):
    """(start, duration, cell...) of each line of a latency table."""
    ids = {column["name"]: column["id"] for column in experiment.ask("table", table, "columns")}
    wanted = [ids[name] for name in ("Timestamp ns", "Duration", *columns)]
    lines = experiment.ask("table", table, "lines", requested_table_index=0,
                           requested_table_count=100000, requested_table_column_ids=wanted)["lines"]
    rows = ([cell["content"] for cell in line["cells"]] for line in lines)
    return [(int(start), int(length.replace(",", "")), *rest) for start, length, *rest in rows]


def statistics(experiment, output):
    """The labels of each kind, by its name."""
    entries = experiment.entries(output, "data")
    total = [entry["id"] for entry in entries[:2] if entry["labels"][0] == "Total"]
    return {entry["labels"][0]: entry["labels"][1:] for entry in entries
            if entry["parentId"] in total}


def messages(experiment, output):
    return [entry["labels"][0] for entry in experiment.entries(output, "data")
            if entry["parentId"] >= 0]
