"""Makes one of each thing that a user can leave with the server."""
from ftrace_text import ns
from harness import Experiment
from script_client import example, states
from survey import varied

MARKER_SETS = "/config/types/tracewell.marker_set/configs"
EVENTS = 400


def add_experiment(daemon, trace, name):
    return "/experiments/" + daemon.post("/experiments", name=name, traces=[trace])["UUID"]


def derive(daemon, route, parent, name, **parameters):
    return daemon.call("POST", f"{route}/outputs/{parent}",
                       {"name": name, "parameters": parameters})["id"]


def write_result(daemon, route):
    """As the Python client does it."""
    writer = f"{route}/writers/" + daemon.post(route + "/writers", name="written")["id"]
    daemon.post(writer + "/changes", batch=0, changes=[
        ["attribute", 0, "phase"], ["set", 1, ns(10), "load"], ["set", 1, ns(30), 0.5],
        ["attribute", 0, "stack"], ["push", 2, ns(5), "outer"], ["pop", 2, ns(40)]])
    return daemon.post(writer + "/commit", batches=1)["id"]


def run_script(daemon, route):
    return daemon.call("POST", route + "/outputs/tracewell.scripts", {
        "name": "scripted", "sourceTypeId": "tracewell.lua",
        "parameters": {"source": example("active_thread.lua")}})["id"]


def upload(daemon, name="sent.txt"):
    return daemon.call("PUT", "/uploads/" + name, varied(EVENTS, seed=2).encode())["UUID"]


def add_marker_set(daemon):
    return daemon.call("POST", MARKER_SETS, {
        "name": "frames", "parameters": {"markers": [{"name": "Frame", "period": 1000}]}})["id"]


def experiment_at(daemon, route):
    return Experiment(daemon, route.split("/")[-1]).wait()


def result_of(daemon, route, output):
    return states(experiment_at(daemon, route), output)
