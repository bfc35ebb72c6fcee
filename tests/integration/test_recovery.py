"""Damaged indexes, sources that go away, and data folders that are not this server's to use."""
import concurrent.futures
import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile

import pytest

from faults import DENSITY, HOLD_READ, FaultyDaemon, spread
from ftrace_text import busy
from harness import BINARY, DATA, PATIENCE_S, Daemon, Experiment, append, command, wait_for
from script_client import add_lua, example, runs
from survey import answers, attempt, questions, varied

COUNT_EVENTS = "SELECT count(*), sum(length(fields)) FROM events"


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "trace.txt"
    path.write_text(varied(3000))
    return path


def index_folder(data):
    folder, = (data / "index").iterdir()
    return folder


def event_store(data):
    file, = index_folder(data).glob("events.*")
    return file


def contents(folder):
    """SQLite rebuilds its shared-memory file whenever it likes."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")
            if not path.name.endswith("-shm")}


def flip(file, offset):
    with file.open("r+b") as opened:
        byte = os.pread(opened.fileno(), 1, offset)[0]
        os.pwrite(opened.fileno(), bytes([byte ^ 0x55]), offset)


def damage_data_blocks(file):
    """Spares the named parts, which are read at opening, so that only a query can notice."""
    with contextlib.closing(sqlite3.connect(file)) as store, store:
        return store.execute("UPDATE blocks SET checksum = checksum + 1"
                             " WHERE id NOT IN (SELECT block FROM parts)").rowcount


@contextlib.contextmanager
def stopped(daemon):
    daemon.stop()
    yield
    daemon.start()


def test_damage_anywhere_in_any_file_changes_no_answer(tmp_path, source):
    with FaultyDaemon(tmp_path / "data") as daemon:
        experiment = daemon.open(source)
        asked = [each for each in questions(experiment) if not each[0].endswith("annotations")]
        expected = answers(experiment, asked)
        files = sorted(index_folder(daemon.data).iterdir())
        assert len(files) > 3
        for number, file in enumerate(files):
            whole = file.read_bytes()
            used = [offset for offset, byte in enumerate(whole) if byte]
            is_also_cut = number % 4 == 0 or DENSITY > 1
            for place in spread(len(used), 2) + [None] * is_also_cut:
                with stopped(daemon):
                    file.write_bytes(whole if place else whole[:len(whole) * 2 // 3])
                    if place:
                        flip(file, used[place - 1])
                assert answers(experiment, asked) == expected, (file.name, place)


def test_a_renamed_part_is_noticed_though_it_has_no_checksum(own_daemon, source):
    experiment = own_daemon.open(source)
    with stopped(own_daemon):
        file, = index_folder(own_daemon.data).glob("kernel.*")
        with contextlib.closing(sqlite3.connect(file)) as store, store:
            store.execute("INSERT INTO parts VALUES ('stray', 1)")
    experiment.wait()
    assert b"stray" not in file.read_bytes()


@pytest.mark.threaded
@pytest.mark.parametrize("path, parameters", [
    ("/sql", {"query": COUNT_EVENTS}), ("/events", {"names": ["sys_exit"]}),
    ("/explain", {"tid": 1001})], ids=["in a child", "of events", "of an analysis"])
def test_damage_met_by_queries_is_mended_while_they_wait(own_daemon, source, path, parameters):
    sharers = [own_daemon.open(source) for _ in range(2)]
    expected = sharers[0].model(path, **parameters)
    with stopped(own_daemon):
        file, = index_folder(own_daemon.data).glob("kernel.*" if path == "/explain" else "events.*")
        assert damage_data_blocks(file)
        damaged = file.read_bytes()
    assert all(each.refresh()["indexingStatus"] == "COMPLETED" for each in sharers)
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda each: own_daemon.post(each.route + path, **parameters),
                           sharers * 3)
        assert [reply["model"] for reply in replies] == [expected] * 6
    assert file.read_bytes() != damaged


@pytest.mark.parametrize("pattern", ["configurations/*/*/*.sqlite", "index/*/events.*"])
def test_a_script_gets_past_damage(own_daemon, source, pattern):
    experiment = own_daemon.open(source)
    output = add_lua(experiment, example("active_thread.lua"))
    expected = runs(experiment, output)
    with stopped(own_daemon):
        files = list(own_daemon.data.glob(pattern))
        assert files and all(map(damage_data_blocks, files))
        if "events" in pattern:
            next(own_daemon.data.glob("configurations/*/*/*.sqlite")).unlink()
    assert runs(experiment, output) == expected != []


@pytest.mark.parametrize("file, arguments", [
    ("events.*", ["sql", COUNT_EVENTS]), ("kernel.*", ["explain", "--thread", 1001])])
def test_damage_met_by_a_subcommand_is_mended_by_the_next(tmp_path, source, file, arguments):
    def run(status=0):
        return command(arguments[0], source, *arguments[1:], data=tmp_path / "data", status=status)
    expected = run().stdout
    assert damage_data_blocks(next(index_folder(tmp_path / "data").glob(file)))
    assert "damaged" in run(status=1).stderr
    assert run().stdout == expected


def test_a_vanished_source_is_served_from_its_event_store(own_daemon, source):
    experiment = own_daemon.open(source)
    asked = questions(experiment)
    expected = answers(experiment, asked)
    source.unlink()
    assert answers(experiment.wait(), asked) == expected
    own_daemon.restart(signal.SIGKILL)
    assert answers(experiment.wait(), asked) == expected
    with stopped(own_daemon):
        folder = index_folder(own_daemon.data)
        for file in set(folder.glob("*.sqlite")) - {event_store(own_daemon.data)}:
            damage_data_blocks(file)
        flip(folder / "small.v1.bundle", 100)
    assert answers(experiment.wait(), asked) == expected


def test_an_emptied_folder_counts_as_vanished(own_daemon, tmp_path):
    with tarfile.open(DATA / "shop-lttng-start.tar.gz") as archive:
        archive.extractall(tmp_path)
    experiment = own_daemon.open(tmp_path / "shop")
    graph = experiment.graph()
    shutil.rmtree(tmp_path / "shop")
    (tmp_path / "shop").mkdir()
    own_daemon.restart()
    assert experiment.wait().graph() == graph != {}


def test_a_damaged_event_store_with_no_source_is_kept_and_reported(own_daemon, source):
    experiment = own_daemon.open(source)
    calls, count = experiment.calls(), experiment.model("/sql", query=COUNT_EVENTS)
    away = source.rename(source.with_name("away"))
    with stopped(own_daemon):
        damage_data_blocks(event_store(own_daemon.data))
        kept = event_store(own_daemon.data).read_bytes()
    assert "damaged" in attempt(experiment, "/sql", {"query": COUNT_EVENTS})
    assert "index_damaged" in experiment.wait().warnings and experiment.calls() == calls
    assert event_store(own_daemon.data).read_bytes() == kept
    away.rename(source)
    assert experiment.wait().model("/sql", query=COUNT_EVENTS) == count


def test_an_earlier_event_store_goes_only_once_its_source_is_indexed_again(own_daemon, source):
    experiment = own_daemon.open(source)
    away = source.rename(source.with_name("away"))
    earlier = index_folder(own_daemon.data) / "events.v0.sqlite"
    with stopped(own_daemon):
        shutil.copy(event_store(own_daemon.data), earlier)
    assert experiment.wait().info["nbEvents"] == 3000 and earlier.exists()
    with stopped(own_daemon):
        for file in set(earlier.parent.iterdir()) - {earlier}:
            file.unlink()
    assert "error" in experiment.wait().properties and earlier.exists()
    away.rename(source)
    assert experiment.wait().info["nbEvents"] == 3000 and not earlier.exists()


def changed_while_read(daemon, source, change):
    """The trace, as it is first described."""
    trace = daemon.post("/traces", uri=str(source))["UUID"]
    with daemon.fault(HOLD_READ, 4):
        experiment = Experiment(daemon, daemon.post("/experiments", name="e",
                                                    traces=[trace])["UUID"])
        wait_for(lambda: daemon.plan.calls == 4)
        change()
    experiment.outputs()
    return experiment, daemon.call("GET", "/experiments")[0]["traces"][0]


def test_a_source_that_vanishes_while_it_is_read_is_read_whole(tmp_path):
    source = tmp_path / "trace.txt"
    source.write_text("".join(busy(40_000)))
    with FaultyDaemon(tmp_path / "data") as daemon:
        _, read = changed_while_read(daemon, source, source.unlink)
        assert "warning.source_changed" in read["properties"] and read["nbEvents"] == 40_000


def test_a_source_that_grows_while_it_is_read_is_read_again_at_rest(tmp_path):
    source, lines = tmp_path / "trace.txt", busy(40_100)
    source.write_text("".join(lines[:40_000]))
    with FaultyDaemon(tmp_path / "data") as daemon:
        experiment, read = changed_while_read(daemon, source,
                                              lambda: append(source, "".join(lines[40_000:])))
        assert "warning.source_changed" in read["properties"]
        os.utime(source, (0, 0))
        assert experiment.wait().info["nbEvents"] == 40_100
        assert "source_changed" not in experiment.warnings


def test_a_source_that_is_recorded_again_while_it_is_read_is_never_mixed(tmp_path):
    source = tmp_path / "trace.txt"
    source.write_text("".join(busy(40_000)))
    with FaultyDaemon(tmp_path / "data") as daemon:
        _, read = changed_while_read(daemon, source,
                                     lambda: source.write_text("".join(busy(50_000, seed=2))))
        assert "another recording" in read["properties"]["error"] and read["nbEvents"] == 0
        assert daemon.open(source).info["nbEvents"] == 50_000


@pytest.mark.threaded
@pytest.mark.parametrize("reconfigured", [False, True])
def test_deleting_an_experiment_ends_its_query(own_daemon, source, reconfigured):
    experiment = own_daemon.open(source)
    trace = experiment.info["traces"][0]["UUID"]
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        reply = pool.submit(experiment.envelope, "/sql", query=(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"))
        wait_for(own_daemon.children)
        if reconfigured:
            experiment.daemon.post(experiment.route + "/outputs/tracewell.time_offsets",
                                   trace=trace, offset=5)
        own_daemon.call("DELETE", experiment.route)
        own_daemon.call("DELETE", "/traces/" + trace)
        assert reply.result()["status"] == "CANCELLED"
    assert not list((own_daemon.data / "index").iterdir())


def refusal(data, *arguments):
    done = subprocess.run([BINARY, *arguments, "--data-dir", data], capture_output=True, text=True,
                          timeout=PATIENCE_S)
    assert done.returncode == 1
    return done.stderr


def test_a_second_daemon_is_refused_and_disturbs_nothing(own_daemon, source):
    experiment = own_daemon.open(source)
    graph, before = experiment.graph(), contents(own_daemon.data)
    assert "another server" in refusal(own_daemon.data, "serve", "--listen", "127.0.0.1:0")
    assert contents(own_daemon.data) == before and experiment.graph() == graph
    own_daemon.post(experiment.route + "/bookmarks", name="after", start=1, end=2)
    own_daemon.restart(signal.SIGKILL)
    assert len(own_daemon.call("GET", experiment.route + "/bookmarks")) == 1


@pytest.mark.parametrize("ending", ["catalog.close()", "os._exit(0)"], ids=["closed", "crashed"])
def test_a_newer_data_folder_is_refused_untouched(tmp_path, source, ending):
    with Daemon(tmp_path / "data") as daemon:
        daemon.open(source)
    subprocess.run([sys.executable, "-c", "import os, sqlite3; catalog = sqlite3.connect("
                    f"'catalog.sqlite'); catalog.execute('PRAGMA user_version = 999'); {ending}"],
                   cwd=daemon.data, check=True)
    (index_folder(daemon.data) / "of the newer version").touch()
    before = contents(daemon.data)
    for arguments in (["serve", "--listen", "127.0.0.1:0"], ["index", source]):
        assert "newer Tracewell" in refusal(daemon.data, *arguments)
        assert contents(daemon.data) == before


@pytest.mark.parametrize("name", ["events.v999.sqlite", "kernel.v999.1.1.sqlite"])
def test_a_newer_index_is_refused_untouched(own_daemon, source, name):
    experiment = own_daemon.open(source)
    with stopped(own_daemon):
        event_store(own_daemon.data).rename(index_folder(own_daemon.data) / name)
        before = contents(own_daemon.data / "index")
    assert "newer Tracewell" in experiment.wait().properties["error"]
    own_daemon.call("DELETE", experiment.route)
    own_daemon.call("DELETE", "/traces/" + experiment.info["traces"][0]["UUID"])
    assert contents(own_daemon.data / "index") == before
