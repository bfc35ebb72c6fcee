"""What release 0.1.0 stored still means what it meant, with its sources or without."""
import contextlib
import hashlib
import sqlite3
import tarfile
import uuid
from pathlib import Path

import pytest

import upgrade_fixture
from ftrace_text import BASE_NS, ns
from harness import DATA, SAMPLE, Daemon, Experiment, command
from script_client import states

CALLS = "SELECT name, ts FROM calls WHERE analysis = 'callstack' ORDER BY name"


def uuid_of(text):
    return str(uuid.UUID(bytes=hashlib.md5(str(text).encode()).digest(), version=3))


@pytest.fixture
def sources(tmp_path):
    """Unpacks the data folder as if its traces had been at these paths."""
    with tarfile.open(DATA / "upgrades/0.1.0.tar.xz") as packed:
        packed.extractall(tmp_path)
    upgrade_fixture.write_sources(folder := tmp_path / "sources")
    index = tmp_path / "data/index"
    with contextlib.closing(sqlite3.connect(tmp_path / "data/catalog.sqlite")) as catalog, catalog:
        for old, in catalog.execute("SELECT path FROM traces").fetchall():
            new = str(folder / Path(old).name)
            catalog.execute("UPDATE traces SET path = ? WHERE path = ?", (new, old))
            (index / uuid_of(old)).rename(index / uuid_of(new))
    return folder


@pytest.fixture(params=["kept", "gone", "replaced"])
def upgraded(request, sources, tmp_path):
    for path in sources.iterdir():
        if request.param == "gone":
            path.unlink()
        elif request.param == "replaced":
            path.write_bytes(SAMPLE.read_bytes())
            command("index", path, "--index-cache", 1, data=tmp_path / "data")
    with Daemon(tmp_path / "data") as daemon:
        yield lambda name: Experiment(daemon, uuid_of(name)).wait()


def test_bookmarks_offsets_and_results_meet_the_same_events(upgraded):
    marked = upgraded("marked")
    assert marked.model("/sql", query=CALLS)["rows"] == \
        [["rank0.json", BASE_NS], ["rank1.json", BASE_NS + 60_000]]
    assert marked.daemon.call("GET", marked.route + "/bookmarks")[0]["start"] == BASE_NS
    assert upgraded("plain").model("/sql", query=CALLS)["rows"] == \
        [[name, base + BASE_NS] for name, base in upgrade_fixture.BASES.items()]
    written = upgraded("written")
    output, = [each["id"] for each in written.outputs() if each["name"] == "written"]
    assert written.whole["start"] == BASE_NS
    assert ("phase", "load", ns(10), ns(30)) in states(written, output)


def test_stored_samples_gain_their_unit(upgraded):
    for name, unit, total in (("cycles", "count", 300_000_000), ("clock", "ns", 250_000)):
        model = upgraded(name).model("/callgraph")
        assert (model["unit"], model["nodes"][0]["total"]) == (unit, total)
        assert name in model["measure"]


def test_an_unchanged_source_is_the_listed_trace_and_a_changed_one_is_not(sources, tmp_path):
    (sources / "clock.txt").write_bytes(SAMPLE.read_bytes())
    with Daemon(tmp_path / "data") as daemon:
        listed = {trace["name"]: trace["UUID"] for trace in daemon.call("GET", "/traces")}
        for name, is_same in (("cycles.txt", True), ("clock.txt", False)):
            again = daemon.post("/traces", uri=str(sources / name))
            assert (again["UUID"] == listed[name]) == is_same


def test_an_old_store_with_a_damaged_block_is_kept_and_reported(sources, tmp_path):
    (sources / "cycles.txt").unlink()
    old = tmp_path / "data/index" / uuid_of(sources / "cycles.txt") / "events.v2.sqlite"
    with contextlib.closing(sqlite3.connect(old)) as store, store:
        store.execute("UPDATE blocks SET checksum = checksum + 1"
                      " WHERE id NOT IN (SELECT block FROM parts)")
    with Daemon(tmp_path / "data") as daemon:
        assert "index_damaged" in Experiment(daemon, uuid_of("cycles")).wait().warnings
    assert old.exists()
