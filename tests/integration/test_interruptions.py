"""A user's session is cut short at many points: by kill -9, a full disk or a failed allocation.
Whatever was acknowledged must be there afterwards, and nothing half made."""
import contextlib
import shutil
import signal

import pytest

import user_data
from faults import (DROPPED, FULL_DISK, KILL, NEVER, NO_MEMORY, FaultyDaemon, indexing_held_up,
                    spread)
from harness import PATIENCE_S, wait_for
from survey import attempt, varied


class Session:
    """`made` has what each step that was acknowledged returned."""

    def __init__(self, daemon, source):
        self.daemon, self.made = daemon, {}
        made = self.made
        self.steps = {
            "trace": lambda: daemon.post("/traces", uri=str(source))["UUID"],
            "experiment": lambda: user_data.add_experiment(daemon, made["trace"], "kept"),
            "index": lambda: daemon.call("GET", made["experiment"] + "/outputs"),
            "bookmark": lambda: daemon.post(made["experiment"] + "/bookmarks", name="b", start=1,
                                            end=2),
            "marker set": lambda: user_data.add_marker_set(daemon),
            "offset": lambda: user_data.derive(daemon, made["experiment"], "tracewell.time_offsets",
                                               "shift", trace=made["trace"], offset=0),
            "written": lambda: user_data.write_result(daemon, made["experiment"]),
            "script": lambda: user_data.run_script(daemon, made["experiment"]),
            "script's result": lambda: self.result("script"),
            "upload": lambda: user_data.upload(daemon),
            "doomed": lambda: user_data.add_experiment(daemon, made["trace"], "doomed"),
            "doomed result": lambda: user_data.write_result(daemon, made["doomed"]),
            "deletion": lambda: daemon.call("DELETE", made["doomed"]),
        }

    def result(self, step):
        return user_data.result_of(self.daemon, self.made["experiment"], self.made[step])

    def run(self, step):
        self.made[step] = self.steps[step]()

    def run_before(self, last):
        for step in self.steps:
            if step == last:
                return
            self.run(step)

    def listed(self, path, key):
        return [each[key] for each in self.daemon.call("GET", path)]

    def findings(self):
        """What can be seen of each step that was acknowledged."""
        made, daemon = self.made, self.daemon

        def graph(trace, name):
            route = user_data.add_experiment(daemon, made[trace], name)
            return user_data.experiment_at(daemon, route).graph()

        checks = {
            "trace": lambda: made["trace"] in self.listed("/traces", "UUID"),
            "experiment": lambda: "kept" in self.listed("/experiments", "name")
            and graph("trace", "kept"),
            "bookmark": lambda: made["bookmark"] in daemon.call(
                "GET", made["experiment"] + "/bookmarks"),
            "marker set": lambda: made["marker set"] in self.listed(user_data.MARKER_SETS, "id"),
            "offset": lambda: made["offset"] in self.listed(made["experiment"] + "/outputs", "id"),
            "written": lambda: self.result("written"),
            "script": lambda: self.result("script"),
            "upload": lambda: graph("upload", "sent"),
            "deletion": lambda: "doomed" not in self.listed("/experiments", "name"),
        }
        return {step: check() for step, check in checks.items() if step in made}

    def check(self, expected):
        if "script" in self.made:  # A build that the fault has failed is tried again in a while.
            kept = user_data.experiment_at(self.daemon, self.made["experiment"])
            tree = f"/outputs/timeGraph/{self.made['script']}/tree"
            wait_for(lambda: not isinstance(attempt(kept, tree, {}), str), tree)
        findings = self.findings()
        assert findings == {step: expected[step] for step in findings}, self.daemon.plan.nth

    def check_no_leftovers(self):
        outputs = "".join(id for uuid in self.listed("/experiments", "UUID")
                          for id in self.listed(f"/experiments/{uuid}/outputs", "id"))
        assert all(folder.name in outputs for folder in self.daemon.data.glob("configurations/*/*"))
        assert not list(self.daemon.data.glob("index/*/*.partial"))
        for name in self.listed("/uploads", "name"):
            assert user_data.upload(self.daemon, name), "an upload is whole or absent"


# Each is cut short on its own, with how many points to try.
PHASES = [(["trace"], 1), (["experiment", "index"], 6), (["bookmark", "marker set", "offset"], 2),
          (["written"], 3), (["script", "script's result"], 1), (["upload"], 3), (["deletion"], 2)]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "trace.txt"
    path.write_text(varied(user_data.EVENTS))
    return path


@pytest.fixture(scope="module")
def expected(tmp_path_factory, source):
    with FaultyDaemon(tmp_path_factory.mktemp("whole") / "data") as daemon:
        session = Session(daemon, source)
        session.run_before(None)
        findings = session.findings()
    assert len(findings) == 9 and all(findings.values())
    return findings


def cut_short(session, steps, fault, nth):
    """Returns the refusal, if there was one."""
    with session.daemon.fault(fault, nth), contextlib.suppress(*DROPPED):
        try:
            for step in steps:
                session.run(step)
        except AssertionError as refusal:
            return str(refusal)


@pytest.mark.parametrize("steps, points", PHASES, ids=[steps[0] for steps, _ in PHASES])
@pytest.mark.parametrize("fault", [KILL, FULL_DISK, NO_MEMORY], ids=["kill", "disk", "memory"])
def test_nothing_acknowledged_is_lost(tmp_path, source, expected, fault, steps, points):
    with FaultyDaemon(tmp_path / "data") as daemon:
        session = Session(daemon, source)
        session.run_before(steps[0])
        earlier = dict(session.made)
        daemon.stop()
        shutil.copytree(daemon.data, tmp_path / "before")

        def rewind():
            daemon.stop(signal.SIGKILL if fault == KILL else signal.SIGTERM)
            shutil.rmtree(daemon.data)
            shutil.copytree(tmp_path / "before", daemon.data)
            session.made.clear()
            session.made.update(earlier)
            daemon.start()

        rewind()
        assert not cut_short(session, steps, fault, NEVER)
        assert daemon.plan.calls
        for nth in spread(daemon.plan.calls, points):
            rewind()
            refusal = cut_short(session, steps, fault, nth)
            assert fault != FULL_DISK or not refusal or "space" in refusal or "full" in refusal
            if fault == KILL:
                assert daemon.process.wait(PATIENCE_S) == -signal.SIGKILL
            else:
                session.check(expected)
            daemon.restart(signal.SIGKILL if fault != NO_MEMORY else signal.SIGTERM)
            session.check(expected)
            session.check_no_leftovers()


def test_a_full_disk_is_named_and_indexing_is_tried_again(tmp_path, source):
    with FaultyDaemon(tmp_path / "data") as daemon:
        other = daemon.open(source)
        graph = other.graph()
        shutil.copy(source, tmp_path / "again")
        held_up = contextlib.ExitStack()
        held_up.enter_context(indexing_held_up(daemon, tmp_path / "again"))
        experiment = daemon.submit(tmp_path / "again")
        with daemon.fault(FULL_DISK, 8):
            held_up.close()
            experiment.wait()
            assert "No space left" in experiment.properties["error"]
            assert other.graph() == graph
        assert not list(daemon.data.glob("index/*/*.partial"))
        wait_for(lambda: "error" not in experiment.wait().properties)
        assert experiment.graph() == graph
