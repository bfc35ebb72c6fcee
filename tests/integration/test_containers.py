"""A trace gives the same answers however it is compressed or archived."""
import bz2
import gzip
import lzma
import random
import subprocess
import tarfile

import pytest

from call_traces import call, write
from harness import DATA, SAMPLE, Daemon, command, paths_in
from reading import select
from test_uploads import CTF, SMALL, member, tar, zipped

TEXT = gzip.decompress(SAMPLE.read_bytes())
HALF = SMALL.index(b"\n", len(SMALL) // 2) + 1


def through(*program):
    return lambda data: subprocess.run(program, input=data, capture_output=True, check=True).stdout


STREAMS = {"gzip": gzip.compress, "zstd": through("zstd"), "bzip2": bz2.compress,
           "xz": lambda data: lzma.compress(data, preset=0), "lz4": through("lz4")}
WRAPPINGS = {
    **STREAMS, "zstd --long": through("zstd", "--long=31"), "old lz4": through("lz4", "-l"),
    "xz in gzip": lambda data: gzip.compress(STREAMS["xz"](data)),
    "zip": lambda data: zipped({"a/b/run": data, "a/README": b"Hello\n", "__MACOSX/run": SMALL}),
    "tar": lambda data: tar(member("./run", data)),
    "tar.xz": lambda data: STREAMS["xz"](tar(member("run.gz", gzip.compress(data)))),
    "tar.zst --long": lambda data: through("zstd", "--long=30")(tar(member("run", data))),
    "tar in zip": lambda data: zipped({"run.tgz": tar(member("run", data), compression="gz")}),
    "two tars": lambda data: tar(member("README", b"Hello\n")) + tar(member("run", data)),
}


def answers(trace):
    return (trace.properties["format"], warnings(trace),
            select(trace, "select name, count(*), min(ts), max(ts), sum(length(fields)) from events"
                          " group by 1"),
            select(trace, "select name, count(*), sum(dur) from calls group by 1"))


def warnings(trace):
    return {kind for kind in ("cut_short", "damaged_compression", "damaged_archive")
            if f"warning.{kind}" in trace.properties}


def saved(folder, data, name="file"):
    (folder / name).write_bytes(data)
    return folder / name


@pytest.fixture(scope="module")
def plain(daemon):
    return answers(daemon.open(SAMPLE))


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_wrapped_trace_opens_by_path_and_as_an_upload(daemon, plain, tmp_path, wrapping):
    data = WRAPPINGS[wrapping](TEXT)
    assert answers(daemon.open(saved(tmp_path, data))) == plain
    assert not paths_in(daemon.data / "index", "*/unpacked*")
    uploaded = daemon.call("PUT", f"/uploads/{tmp_path.name}", data)
    assert answers(daemon.open(uploaded["path"])) == plain


def test_a_confined_server_reads_archived_folders(daemon, tmp_path):
    with tarfile.open(CTF) as archive:
        archive.extractall(tmp_path / "ctf")
    uftrace = next(DATA.glob("uftrace/**/info")).parent
    with tarfile.open(tmp_path / "uftrace.tar.bz2", "w:bz2") as archive:
        archive.add(uftrace, "out/uftrace.data")
    with Daemon(tmp_path / "data", "--trace-root", DATA, tmp_path / "uftrace.tar.bz2") as confined:
        for packed, folder in (CTF, tmp_path / "ctf"), (tmp_path / "uftrace.tar.bz2", uftrace):
            assert answers(confined.open(packed)) == answers(daemon.open(folder))


def test_symbols_beside_the_trace_in_its_archive_are_used(tmp_path):
    run = write(tmp_path / "run.json", call("0x1000", 0, 5)).read_bytes()
    (tmp_path / "root").mkdir()
    path = saved(tmp_path / "root", zipped({"a/run.json": run, "a/run.nm": b"00001000 T first\n"}))
    with Daemon(tmp_path / "data", "--trace-root", path.parent) as confined:
        trace = confined.open(path)
        assert list(trace.graph()) == [("first",)]
        assert not paths_in(confined.data / "index", "*/unpacked*")
        path.write_bytes(zipped({"a/run.json": run + b" ", "a/run.nm": b"00001000 T another\n"}))
        confined.restart()
        assert list(trace.wait().graph()) == [("0x1000",)]
        assert "has changed" in trace.model("/callgraph")["warnings"][0]


def test_a_sparse_file_keeps_its_holes(daemon, tmp_path):
    with open(tmp_path / "run", "wb") as file:
        file.write(SMALL[:HALF])
        file.seek(1 << 20)
        file.write(b"\n" + SMALL[HALF:])
        file.truncate(2 << 20)
    subprocess.run(["tar", "-Scf", "run.tar", "run"], cwd=tmp_path, check=True)
    path = daemon.call("PUT", "/uploads/sparse", (tmp_path / "run.tar").read_bytes())["path"]
    with open(path, "rb") as unpacked:
        assert unpacked.read() == (tmp_path / "run").read_bytes()


@pytest.mark.parametrize("kind", STREAMS)
def test_streams_are_read_across_padding(daemon, tmp_path, kind):
    first, second = STREAMS[kind](SMALL[:HALF]), STREAMS[kind](SMALL[HALF:])
    whole = daemon.open(saved(tmp_path, SMALL)).info["nbEvents"]
    # Padding between streams is a part of the xz format.
    gap = set() if kind == "xz" else {"damaged_compression"}
    for name, data, wanted in [("joined", first + second, set()),
                               ("end", first + second + bytes(400000), set()),
                               ("between", first + bytes(400000) + second, gap)]:
        trace = daemon.open(saved(tmp_path, data, name))
        assert (trace.info["nbEvents"], warnings(trace)) == (whole, wanted), name


@pytest.mark.parametrize("kind", STREAMS)
def test_other_bytes_after_a_stream_are_a_warning(daemon, tmp_path, kind):
    trace = daemon.open(saved(tmp_path, STREAMS[kind](TEXT) + bytes(8) + SMALL))
    assert "damaged_compression" in warnings(trace) and trace.info["nbEvents"] > 40000


@pytest.mark.parametrize("wrapping", ["xz", "bzip2", "lz4", "zip", "tar", "tar.zst --long"])
def test_a_cut_file_gives_its_start_and_a_warning(daemon, tmp_path, wrapping):
    data = WRAPPINGS[wrapping](TEXT)
    trace = daemon.open(saved(tmp_path, data[:len(data) * 9 // 10]))
    assert "cut_short" in warnings(trace) and trace.info["nbEvents"] > 20000


def test_a_tar_that_is_cut_between_files_is_a_warning(daemon, tmp_path):
    data = tar(member("run"))[:512 + (len(SMALL) + 511) // 512 * 512]
    assert warnings(daemon.open(saved(tmp_path, data))) == {"cut_short"}


REFUSED = {
    "holds no known trace": lambda: zipped({"a": b"Hello\n", "b": b"there\n"}),
    "the archive holds no known": lambda: zipped({}),
    "file/run' is one stream": lambda: tar(member("run", b"\xc1\x1f\xfc\xc1" + bytes(96))),
    "leaves the archive's folder": lambda: tar(member("../run")),
    "is a link": lambda: tar(member("run", type=tarfile.SYMTYPE, linkname="other")),
    "over 200 times": lambda: zipped({"a.zip": zipped({"run": bytes(80 << 20)})}),
    "deep in one another": lambda: tar(member("a", tar(member("b", tar(member("c", tar(
        member("run")))))))),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_refused_archive_says_why_and_leaves_nothing(tmp_path, reason):
    done = command("index", saved(tmp_path, REFUSED[reason]()), data=tmp_path / "data", status=1)
    assert reason in done.stderr and "unpacked-" not in done.stderr
    assert not paths_in(tmp_path / "data", "**/unpacked*")


def test_an_archive_of_several_traces_is_not_one_trace(daemon, tmp_path):
    opened = daemon.submit(saved(tmp_path, zipped({"a/run": SMALL, "b/c/run": SMALL}))).wait()
    assert "such as 'a/run' and 'b/c/run'" in opened.properties["error"]


@pytest.mark.parametrize("wrapping", ["xz", "bzip2", "lz4", "zip"])
def test_a_changed_byte_is_never_silent(daemon, tmp_path, wrapping):
    dice, whole = random.Random(1), WRAPPINGS[wrapping](SMALL * 20)
    for turn in range(4):
        data = bytearray(whole)
        data[dice.randrange(60, 160)] ^= 0x10
        path = saved(tmp_path, data, str(turn))
        if daemon.send("POST", "/traces", {"parameters": {"uri": str(path)}}).status == 200:
            trace = daemon.submit(path).wait()
            assert "error" in trace.properties or warnings(trace)


@pytest.mark.parametrize("operand", ["-", "/dev/stdin"])
def test_a_trace_that_is_piped_to_the_server_is_kept_as_an_upload(plain, tmp_path, operand):
    with subprocess.Popen(["cat", saved(tmp_path, WRAPPINGS["zip"](TEXT))],
                          stdout=subprocess.PIPE) as cat:
        with Daemon(tmp_path / "data", operand, "--trace-root", DATA, stdin=cat.stdout) as daemon:
            upload, = daemon.call("GET", "/uploads")
            assert upload["name"].startswith("piped-")
            assert len(daemon.call("GET", "/experiments")) == 1
            assert answers(daemon.open(upload["path"])) == plain
