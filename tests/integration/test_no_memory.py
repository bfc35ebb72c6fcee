"""An allocation that fails may fail its request or its indexing. It must never end the daemon, give
a wrong answer, or leave anything broken for the next try."""
import contextlib
import json
import random

import pytest

from faults import DROPPED, NO_MEMORY, FaultyDaemon, spread
from harness import Experiment
from script_client import add_lua, example
from survey import answers, attempt, questions, varied


@pytest.fixture
def faulty(tmp_path):
    with FaultyDaemon(tmp_path / "data") as daemon:
        yield daemon


def shuffled_json():
    """Out of order, so that it is sorted."""
    events = [{"ph": "X", "name": f"f{at % 7}", "pid": 1, "tid": at % 3, "ts": at * 10, "dur": 5,
               "args": {"n": at}} for at in range(9000)]
    random.Random(1).shuffle(events)
    return json.dumps(events)


@pytest.mark.parametrize("is_json", [False, True], ids=["ftrace", "json"])
def test_while_indexing(faulty, tmp_path, is_json):
    source = tmp_path / "trace"
    source.write_text(shuffled_json() if is_json else varied(400))

    def submit():
        return Experiment(faulty, faulty.post("/experiments", name="e", traces=[trace])["UUID"])

    def index(nth):
        with faulty.fault(NO_MEMORY, nth), contextlib.suppress(*DROPPED):
            faulty.send("POST", "/experiments", {"parameters": {"name": "e", "traces": [trace]}})
            faulty.send("GET", experiment.route + "/outputs")

    def forget():
        faulty.call("DELETE", experiment.route)
        faulty.call("DELETE", "/traces/" + trace)
        faulty.post("/traces", uri=str(source))

    trace = faulty.post("/traces", uri=str(source))["UUID"]
    experiment = submit().wait()
    asked = [each for each in questions(experiment)
             if not each[0].endswith(("tooltip", "annotations", "columns", "explain"))]
    expected = (experiment.info, answers(experiment, asked))
    forget()
    index(nth=0)
    failures = 0
    for nth in spread(faulty.plan.calls, 12):
        forget()
        index(nth)
        failures += "memory" in json.dumps(faulty.call("GET", "/experiments"))
        assert (submit().wait().info, answers(experiment, asked)) == expected, nth
    assert failures


def test_in_each_kind_of_query(faulty, tmp_path):
    (tmp_path / "trace").write_text(varied(400))
    experiment = faulty.open(tmp_path / "trace")
    add_lua(experiment, example("active_thread.lua"))
    failures = 0
    for path, parameters in questions(experiment):
        with faulty.fault(NO_MEMORY):
            expected = experiment.model(path, **parameters)
        for nth in spread(faulty.plan.calls, 12):
            answer = "dropped"
            with faulty.fault(NO_MEMORY, nth), contextlib.suppress(*DROPPED):
                answer = attempt(experiment, path, parameters)
            failures += isinstance(answer, str)
            assert isinstance(answer, str) or answer == expected, (path, nth)
        assert experiment.model(path, **parameters) == expected
    assert failures


def test_in_listings(faulty, tmp_path):
    (tmp_path / "trace").write_text(varied(400))
    route = faulty.open(tmp_path / "trace").route
    faulty.post(route + "/bookmarks", name="kept", start=1, end=2)
    for path in ("/traces", "/experiments", "/config/types", "/uploads", route,
                 route + "/outputs", route + "/bookmarks"):
        with faulty.fault(NO_MEMORY):
            expected = faulty.call("GET", path)
        assert faulty.plan.calls, path
        for nth in spread(faulty.plan.calls, 20):
            with faulty.fault(NO_MEMORY, nth), contextlib.suppress(*DROPPED):
                reply = faulty.send("GET", path)
                assert reply.status in (429, 500) or reply.json == expected, (path, nth)
