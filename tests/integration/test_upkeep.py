"""The limits on open experiments and on the size of the indexes."""
import concurrent.futures
import fcntl
import os
import time

import pytest

from faults import indexing_held_up
from harness import Daemon, command, paths_in, wait_for
from script_client import add_lua, example, runs
from survey import varied

DAY_S = 24 * 60 * 60
EVENTS = 12000  # Enough for the analyses to have files of their own.


@pytest.fixture
def sources(tmp_path):
    paths = [tmp_path / f"{seed}.txt" for seed in range(5)]
    for seed, path in enumerate(paths):
        path.write_text(varied(EVENTS, seed))
    return paths


def open_ones(daemon):
    return {each["UUID"] for each in daemon.call("GET", "/experiments")
            if each["indexingStatus"] != "CLOSED"}


def folders(data):
    return set((data / "index").iterdir())


def index(path, data):
    """The folder that it makes."""
    before = folders(data) if (data / "index").exists() else set()
    command("index", path, data=data)
    made, = folders(data) - before
    return made


def size(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_the_idlest_experiment_makes_room_and_reopens_unseen(tmp_path, sources):
    with Daemon(tmp_path / "data", "--max-open-experiments", 2) as daemon:
        first, second = daemon.open(sources[0]), daemon.open(sources[1])
        info, graph = second.info, second.graph()
        time.sleep(0.01)  # Uses are timed in milliseconds.
        first.graph()
        third = daemon.open(sources[2])
        assert open_ones(daemon) == {first.uuid, third.uuid}
        assert second.refresh() == info and second.graph() == graph
        assert open_ones(daemon) == {second.uuid, third.uuid}


@pytest.mark.threaded
def test_when_all_are_busy_one_more_is_a_429_that_changes_nothing(tmp_path, sources):
    with Daemon(tmp_path / "data", "--max-open-experiments", 1) as daemon:
        with indexing_held_up(daemon, sources[0]):
            closed = daemon.open(sources[1])
            busy = daemon.submit(sources[0])
            trace = daemon.post("/traces", uri=str(sources[2]))["UUID"]
            for path, body in (("/experiments", {"name": "more", "traces": [trace]}),
                               (closed.route + "/callgraph", {})):
                reply = daemon.send("POST", path, {"parameters": body})
                assert reply.status == 429 and "try again" in reply.json["title"]
            assert len(daemon.call("GET", "/experiments")) == 2
        assert busy.wait().graph() and closed.graph()


@pytest.mark.threaded
def test_an_idle_experiment_closes_and_reopens_even_behind_an_import(tmp_path, sources):
    with Daemon(tmp_path / "data", "--experiment-timeout", 1, "--workers", 1) as daemon:
        with indexing_held_up(daemon, sources[0]):
            idle = daemon.open(sources[1])
            script = add_lua(idle, example("active_thread.lua"))
            info, found = idle.refresh(), runs(idle, script)
            held = daemon.submit(sources[0])
            wait_for(lambda: open_ones(daemon) == {held.uuid})
            assert idle.refresh() == info and runs(idle, script) == found


def test_deleting_an_experiment_answers_those_who_wait_for_its_index(own_daemon, sources):
    with concurrent.futures.ThreadPoolExecutor(1) as pool, indexing_held_up(own_daemon, sources[0]):
        doomed, _ = own_daemon.submit(sources[0]), own_daemon.submit(sources[0])
        waiting = pool.submit(own_daemon.send, "GET", doomed.route + "/outputs")
        doomed.refresh()
        own_daemon.call("DELETE", doomed.route)
        assert waiting.result(30).status == 404


def kinds(folder):
    return {file.name.split(".")[0] for file in paths_in(folder, "*")}


def total(data):
    return sum(map(size, folders(data)))


def test_eviction_takes_derived_files_first_from_the_oldest_and_no_more_than_it_must(
        tmp_path, sources):
    data = tmp_path / "data"
    made = [index(path, data) for path in sources]
    whole, limit_mib = kinds(made[0]), total(data) // 2**20 - 1
    command("index", sources[0], "--index-cache", limit_mib, data=data)
    by_age = [kinds(folder) for folder in (*made[1:], made[0])]
    stripped = by_age.count({"events"})
    assert 0 < stripped < 5 and by_age == [{"events"}] * stripped + [whole] * (5 - stripped)
    assert total(data) <= limit_mib * 2**20 < total(data) + size(made[0]) - size(made[1])
    for path in sources:
        command("index", path, data=data)
    with Daemon(data, "--index-cache", 1) as daemon:
        wait_for(lambda: daemon.metrics()["tracewell_evicted_indexes_total"])
        assert total(data) <= 2**20 and folders(data) == set(made)
        assert daemon.open(sources[1]).info["nbEvents"] == EVENTS


def test_event_stores_of_unlisted_traces_go_before_those_of_listed_ones(tmp_path):
    data, paths = tmp_path / "data", [tmp_path / f"{seed}.txt" for seed in range(24)]
    for seed, path in enumerate(paths):
        path.write_text(varied(200, seed))
    with Daemon(data) as daemon:
        daemon.post("/traces", uri=str(paths[0]))
    listed, oldest, *_, newest = [index(path, data) for path in paths]
    command("index", paths[-1], "--index-cache", 1, data=data)
    assert total(data) <= 2**20
    assert listed.exists() and newest.exists() and not oldest.exists()


def test_eviction_spares_what_is_in_use_or_cannot_be_rebuilt(tmp_path, sources):
    data = tmp_path / "data"
    vanished, newer, claimed, in_use, spare = [index(path, data) for path in sources]
    with Daemon(data) as daemon:
        orphan = daemon.open(sources[0])
        graph = orphan.graph()
        daemon.post("/traces", uri=str(sources[4]))
    sources[0].unlink()
    (newer / "events.v999.sqlite").touch()
    for folder in (vanished, newer, claimed, in_use):
        os.utime(folder, (time.time() - DAY_S,) * 2)
    with next(claimed.glob("events.*")).open() as store:
        fcntl.flock(store, fcntl.LOCK_SH)  # As a subcommand that is running does.
        daemon.flags = ["--index-cache", "1", str(sources[3])]
        with daemon:
            wait_for(lambda: not spare.exists())
            assert folders(data) == {vanished, newer, claimed, in_use}
            assert orphan.graph() == graph


def test_indexes_of_unlisted_traces_go_after_a_month_unused(tmp_path, sources):
    data = tmp_path / "data"
    listed, recent, forgotten = [index(path, data) for path in sources[:3]]
    with Daemon(data) as daemon:
        daemon.post("/traces", uri=str(sources[0]))
    for folder, days in ((listed, 40), (recent, 29), (forgotten, 31)):
        os.utime(folder, (time.time() - days * DAY_S,) * 2)
    with daemon:
        wait_for(lambda: not forgotten.exists())
    assert folders(data) == {listed, recent}
