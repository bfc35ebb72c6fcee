"""Asks an experiment a question of every kind, so that tests can compare all of its answers."""
from ftrace_text import busy, line, marker
from harness import wait_for

KINDS = {"TIME_GRAPH": "timeGraph", "GANTT_CHART": "timeGraph", "TREE_TIME_XY": "XY",
         "TREE_GENERIC_XY": "genericXY", "DATA_TREE": "data", "TABLE": "table"}


def varied(events, seed=1):
    """The text of a trace that has something for each analysis."""
    return "".join([
        marker(0, 1000, "I|1000|instant"), marker(0, 1000, "C|1000|queue|3"),
        line(0, 1000, "cpu_frequency", "state=800000 cpu_id=0"),
        line(0, 1000, "sys_enter", "NR 0 (0, 0, 0, 0, 0, 0)"),
        line(1, 1000, "sys_exit", "NR 0 = 0"), *busy(events - 4, seed, threads=4)[1:]])


def questions_for(experiment, output):
    kind, whole = KINDS.get(output["type"]), experiment.whole
    base = f"/outputs/{kind}/{output['id']}"
    origin = whole["start"] if output["type"] == "GANTT_CHART" else 0
    window = {"start": whole["start"] - origin, "end": whole["end"] - origin,
              "nbSamples" if kind == "genericXY" else "nbTimes": 40}
    if kind == "table":
        yield base + "/columns", {}
        yield base + "/lines", {"requested_table_index": 0, "requested_table_count": 20}
    if kind in (None, "table"):
        return
    yield base + "/tree", {"requested_timerange": whole}
    ids = [entry["id"] for entry in experiment.model(base + "/tree")["entries"]][:12]
    shown = {"requested_timerange": window, "requested_items": ids}
    if kind == "timeGraph":
        yield base + "/states", shown
        yield base + "/arrows", {"requested_timerange": window}
        yield f"/outputs/{output['id']}/annotations", shown
        yield base + "/tooltip", {
            "requested_items": ids[-1:], "requested_element": {"elementType": "state"},
            "requested_times": [(window["start"] + window["end"]) // 2]}
    elif kind != "data":
        yield base + "/xy", shown


def questions(experiment):
    """As (path, parameters), for an experiment of a `varied` trace."""
    outputs = experiment.outputs()
    assert outputs
    return [*(each for output in outputs for each in questions_for(experiment, output)),
            ("/callgraph", {}), ("/explain", {"tid": 1001}),
            ("/events", {"names": ["sys_exit"]}),
            ("/sql", {"query": "SELECT count(*), sum(length(fields)) FROM events"})]


def answers(experiment, asked):
    return [experiment.model(path, **parameters) for path, parameters in asked]


def attempt(experiment, path, parameters):
    """The model, or else the reason why there is none, as a string."""
    def settled():
        reply = experiment.daemon.send("POST", experiment.route + path, {"parameters": parameters})
        assert reply.status <= 501
        if reply.status != 200:
            return [f"{reply.status}: {reply.json['title']}"]
        answer = reply.json
        if answer["status"] == "COMPLETED":
            return [answer["model"]]
        return answer["status"] != "RUNNING" and [f"{answer['status']}: {answer['statusMessage']}"]
    return wait_for(settled, path)[0]
