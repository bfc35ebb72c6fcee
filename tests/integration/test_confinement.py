"""Nothing outside the trace roots is read, or shown to exist."""
import os
import shutil
import tarfile
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from call_traces import Ust, call, derive, write
from harness import DATA, FLAME_CHART, SAMPLE, Daemon, command

LISTING = "0000000000001000 T secret\n0000000000002000 T end\n"


@pytest.fixture
def place(tmp_path):
    """The root is named through a link, and has a neighbour whose name starts like its own."""
    root, outside = tmp_path / "disk/root", tmp_path / "disk/root-not"
    for folder in (root, outside):
        folder.mkdir(parents=True)
        write(folder / "trace", call("0x1000", 0, 1))
    (outside / "names.nm").write_text(LISTING)
    (tmp_path / "mount").symlink_to("disk")
    with Daemon(tmp_path / "data", "--trace-root", tmp_path / "mount/root") as daemon:
        yield SimpleNamespace(daemon=daemon, root=root, outside=outside)


def add(daemon, path):
    return daemon.send("POST", "/traces", {"parameters": {"uri": str(path)}})


def listing(daemon, path):
    return daemon.send("GET", f"/files?path={quote(str(path))}")


def names(trace):
    return [name for _, _, name, _, _ in trace.calls()]


def ctf_folder(parent):
    with tarfile.open(DATA / "shop-lttng-start.tar.gz") as archive:
        archive.extractall(parent)
    return parent / "shop"


def test_every_way_that_stays_inside_is_served(place, tmp_path):
    (place.root / "sub").mkdir()
    (place.root / "sub/link").symlink_to("../trace")
    (place.root / "absolute").symlink_to(tmp_path / "mount/root/sub")
    (place.root / "loop").symlink_to("loop")
    for path in ("disk/root/trace", "mount/root/trace", "disk/root/absolute/link",
                 "disk/root/../root/.//sub/../trace"):
        assert add(place.daemon, f"{tmp_path}/{path}").json["path"] == str(place.root / "trace")
    for name, status in (("absent", 404), ("loop", 406)):
        assert add(place.daemon, place.root / name).status == status
    for folder in (ctf_folder(place.root),
                   shutil.copytree(DATA / "uftrace/auto-arguments", place.root / "uftrace")):
        assert place.daemon.open(folder).calls()


def test_outside_is_refused_alike_whether_it_exists_or_not(place):
    (place.root / "out").symlink_to(place.outside)
    for name in ("trace", "absent"):
        (place.root / f"to-{name}").symlink_to(place.outside / name)
    titles = set()
    for path in ("../root-not/trace", "../root-not/absent", "../absent/trace", "out/trace",
                 "out/absent", "to-trace", "to-absent", "..", "../root-not/../root/trace",
                 "../absent/../root/trace", "out/../root/trace", "../../data/catalog.sqlite"):
        given = f"{place.root}/{path}"
        for reply in (add(place.daemon, given), add(place.daemon, "file://" + given),
                      listing(place.daemon, given)):
            assert reply.status == 403, path
            titles.add(reply.json["title"].replace(given, "PATH"))
    assert len(titles) == 1 and place.daemon.call("GET", "/traces") == []


@pytest.mark.parametrize("name", ["ust/metadata", "ust/channel0_1"])
def test_a_file_in_a_trace_folder_may_not_lead_outside(place, name):
    folder = ctf_folder(place.root)
    trace = add(place.daemon, folder).json["UUID"]
    (folder / name).rename(place.outside / "moved")
    (folder / name).symlink_to(place.outside / "moved")
    assert add(place.daemon, folder).status == 403
    assert place.daemon.send("POST", "/experiments",
                             {"parameters": {"name": "e", "traces": [trace]}}).status == 403


def test_a_trace_that_becomes_a_link_is_not_followed(place):
    trace = place.daemon.open(place.root / "trace")
    write(place.outside / "trace", call("secret", 0, 1))
    (place.root / "trace").unlink()
    (place.root / "trace").symlink_to(place.outside / "trace")
    assert names(trace.wait()) == ["0x1000"]
    place.daemon.restart()
    assert "leads outside" in trace.wait().properties["error"]


def test_a_trace_from_before_the_roots_is_no_longer_served(place):
    flags, place.daemon.flags = place.daemon.flags, []
    place.daemon.restart()
    trace = place.daemon.open(place.outside / "trace")
    place.daemon.flags = flags
    place.daemon.restart()
    assert "leads outside" in trace.wait().properties["error"]
    assert trace.envelope("/callgraph")["status"] == "FAILED"


def test_a_named_symbol_file_must_be_inside_and_stay_there(place):
    trace, inside = place.daemon.open(place.root / "trace"), place.root / "mine.txt"
    inside.write_text(LISTING.replace("secret", "mine"))
    for path, status in ((place.outside / "names.nm", 403), (place.outside / "absent", 403),
                         (inside, 200)):
        derive(trace, FLAME_CHART, "tracewell.symbols", "n", status=status, paths=[str(path)])
    assert names(trace) == ["mine"]
    inside.unlink()
    inside.symlink_to(place.outside / "names.nm")
    assert names(trace) == ["0x1000"]


def test_a_symbol_file_that_is_found_outside_counts_as_absent(place):
    base = 0x7f0000000000
    (place.root / "trace.nm").symlink_to(place.outside / "names.nm")
    Ust().load(0, place.outside / "names.nm", base).call(1, base + 0x1000).write(place.root / "ust")
    for name, address in (("trace", 0x1000), ("ust", base + 0x1000)):
        trace = place.daemon.open(place.root / name)
        assert names(trace) == [hex(address)]
        assert trace.envelope("/callgraph")["statusMessage"] == "Completed"
    place.daemon.flags += ["--trace-root", str(place.outside)]
    place.daemon.restart()
    for name in ("trace", "ust"):
        assert names(place.daemon.open(place.root / name)) == ["secret"]


def test_what_is_under_the_roots_can_be_listed(place):
    (place.root / "a b+c").mkdir()
    (place.root / ".hidden").touch()
    (place.root / "in").symlink_to("trace")
    (place.root / "out").symlink_to(place.outside / "trace")
    os.mkfifo(place.root / "pipe")
    size = (place.root / "trace").stat().st_size
    assert place.daemon.call("GET", "/files")["entries"] == [
        {"name": "root", "path": str(place.root), "type": "folder", "size": 0}]
    assert listing(place.daemon, place.root / "a b+c/..").json == {
        "path": str(place.root), "truncated": False, "entries": [
            {"name": name, "path": str(place.root / name), "type": kind, "size": bytes}
            for name, kind, bytes in (("a b+c", "folder", 0), ("in", "file", size),
                                      ("trace", "file", size))]}
    assert [listing(place.daemon, path).status for path in (
        place.root / "absent", place.root / "pipe", place.daemon.data / "uploads")] == [
            404, 406, 403]
    assert place.daemon.send("GET", "/files?path=%00").status == 400


def test_with_no_root_nothing_is_listed(daemon, tmp_path):
    assert daemon.call("GET", "/files")["entries"] == []
    assert listing(daemon, tmp_path).status == 403


def test_behind_a_proxy_only_uploads_and_operands_are_read(tmp_path):
    with Daemon(tmp_path / "data", "--proxy-auth", SAMPLE) as daemon:
        other = write(tmp_path / "trace", call("f", 0, 1))
        assert add(daemon, other).status == 403
        assert daemon.open(SAMPLE).info["nbEvents"] == 45449
        uploaded = daemon.call("PUT", "/uploads/t", other.read_bytes())
        assert names(daemon.open(uploaded["path"])) == ["f"]


@pytest.mark.parametrize("root, cause", [(DATA / "absent", "No such"), (SAMPLE, "not a folder")])
def test_a_root_must_be_a_folder(tmp_path, root, cause):
    assert cause in command("--listen", "127.0.0.1:0", "--trace-root", root, data=tmp_path,
                            status=1).stderr
