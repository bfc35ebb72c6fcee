"""An upload is whole or absent, and stays in its own folder."""
import gzip
import hashlib
import io
import signal
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ftrace_text import busy
from harness import DATA, SAMPLE, Daemon, paths_in, reply_on, wait_for

MIB = 1 << 20
SMALL = "".join(busy(20)).encode()
LARGE = gzip.decompress(SAMPLE.read_bytes())
CTF = DATA / "shop-lttng-start.tar.gz"


def stored(daemon):
    uploads = daemon.data / "uploads"
    return sorted(str(path.relative_to(uploads)) for path in paths_in(uploads)
                  if path.name != ".unfinished")


def is_clean(daemon):
    return (not stored(daemon) and not daemon.call("GET", "/traces")
            and daemon.metrics()["tracewell_upload_bytes"] == 0)


def member(name, contents=SMALL, **more):
    info = tarfile.TarInfo(name)
    info.size = 0 if more else len(contents)
    for key, value in more.items():
        setattr(info, key, value)
    return info, io.BytesIO(contents)


def tar(*members, compression=""):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:" + compression) as archive:
        for each in members:
            archive.addfile(*each)
    return out.getvalue()


def zipped(files, mode=0o100644):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, contents in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = mode << 16
            archive.writestr(info, contents, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def chunked(body, size):
    return b"".join(b"%x\r\n%s\r\n" % (len(body[at:at + size]), body[at:at + size])
                    for at in range(0, len(body), size)) + b"0\r\n\r\n"


def send_chunked(daemon, name, body):
    return reply_on(daemon.begin("PUT", f"/uploads/{name}", {"Transfer-Encoding": "chunked"},
                                 chunked(body, 3001)))


def begin_large(daemon, name):
    """Returns once a part of it is on disk."""
    client = daemon.begin("PUT", f"/uploads/{name}", {"Content-Length": len(LARGE)},
                          LARGE[:2 * MIB])
    wait_for(lambda: any(path.endswith("body") for path in stored(daemon)))
    return client


def test_an_upload_is_a_trace_that_outlives_a_kill_and_a_move(own_daemon, tmp_path):
    trace = own_daemon.call("PUT", "/uploads/caf%C3%A9%20run", LARGE)
    assert trace["name"] == "café run" and Path(trace["path"]).read_bytes() == LARGE
    own_daemon.stop(signal.SIGKILL)
    with Daemon(own_daemon.data.rename(tmp_path / "moved")) as daemon:
        listed, = daemon.call("GET", "/uploads")
        assert listed == {"name": "café run", "size": len(LARGE),
                          "path": daemon.call("GET", "/traces/" + trace["UUID"])["path"],
                          "sha256": hashlib.sha256(LARGE).hexdigest()}
        assert daemon.metrics()["tracewell_upload_bytes"] == len(LARGE)
        assert daemon.open(listed["path"]).info["nbEvents"] == 45449


def test_a_body_of_unknown_length_arrives_whole(daemon):
    assert Path(send_chunked(daemon, "chunks", LARGE).json["path"]).read_bytes() == LARGE


@pytest.mark.parametrize("size", [MIB - 1, MIB, MIB + 1])
def test_a_body_may_end_just_as_a_piece_goes_to_disk(daemon, size):
    for trace in (daemon.call("PUT", f"/uploads/plain-{size}", LARGE[:size]),
                  send_chunked(daemon, f"chunked-{size}", LARGE[:size]).json):
        assert Path(trace["path"]).read_bytes() == LARGE[:size]


def test_it_can_be_sent_again_but_is_replaced_only_after_deletion(own_daemon):
    daemon, other = own_daemon, SMALL + b"\n"
    trace = daemon.call("PUT", "/uploads/t", SMALL)
    assert daemon.call("PUT", "/uploads/t", SMALL) == trace
    assert daemon.send("PUT", "/uploads/t", other).status == 409
    daemon.call("DELETE", "/traces/" + trace["UUID"])
    assert Path(trace["path"]).read_bytes() == SMALL
    experiment = daemon.open(trace["path"])
    assert daemon.send("DELETE", "/uploads/t").status == 409
    daemon.call("DELETE", experiment.route)
    daemon.call("DELETE", "/uploads/t")
    assert is_clean(daemon) and not any((daemon.data / "index").iterdir())
    assert daemon.send("DELETE", "/uploads/t").status == 404
    assert Path(daemon.call("PUT", "/uploads/t", other)["path"]).read_bytes() == other


@pytest.mark.threaded
def test_of_rivals_for_a_name_one_wins(own_daemon):
    bodies = [SMALL + b"\n" * number for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda body: own_daemon.send("PUT", "/uploads/t", body), bodies))
    statuses = [reply.status for reply in replies]
    assert sorted(statuses) == [200] + [409] * 5
    assert Path(replies[statuses.index(200)].json["path"]).read_bytes() == bodies[
        statuses.index(200)]
    assert stored(own_daemon) == ["t", "t/files", "t/files/t", "t/receipt"]


def folder_files(folder, prefix):
    return {prefix + path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("form", ["", "gz", "bz2", "xz", "zip"])
def test_an_archive_gives_the_folder_that_it_holds(daemon, form):
    folder = DATA / "uftrace/auto-arguments"
    files = {**folder_files(folder, "./wrapper/é/" if form else ""), "__MACOSX/._x": b"x"}
    body = zipped(files) if form == "zip" else tar(
        *(member(*each) for each in files.items()), compression=form)
    trace = daemon.call("PUT", f"/uploads/folder.{form}", body)
    assert daemon.open(trace["path"]).calls() == daemon.open(folder).calls() != []


def test_a_ctf_archive_opens_on_a_confined_server(tmp_path):
    with Daemon(tmp_path, "--proxy-auth") as daemon:
        assert daemon.open(daemon.call("PUT", "/uploads/ctf", CTF.read_bytes())["path"]).calls()


def test_an_archive_may_hold_one_file_with_its_symbols(daemon):
    trace = daemon.call("PUT", "/uploads/one.zip", zipped({
        "run.json": '[{"ph":"X","name":"0x10","ts":0,"dur":1,"pid":1,"tid":1}]',
        "run.nm": "00000010 T named\n00000020 T end\n"}))
    assert list(daemon.open(trace["path"]).graph()) == [("named",)]


REFUSED = {
    "empty": (b"", 400, "empty"),
    "junk": (b"\0\1\2" * 999, 501, "'t' is in no known"),
    "no trace": (zipped({"a": b"\1", "b": b"\1"}), 501, "no known trace"),
    "two traces": (zipped({"a": SMALL, "b": SMALL}), 400, "several"),
    "dots": (tar(member("a"), member("b/../../../../escaped")), 400, "leaves"),
    "zip dots": (zipped({"../../../escaped": SMALL}), 400, "leaves"),
    "absolute": (tar(member("/dev/null/escaped")), 400, "absolute"),
    "link": (tar(member("l", type=tarfile.SYMTYPE, linkname="../../.."), member("l/escaped")),
             400, "link"),
    "zip link": (zipped({"l": "../../.."}, 0o120777), 400, "link"),
    "hard link": (tar(member("a"), member("l", type=tarfile.LNKTYPE, linkname="a")), 400, "link"),
    "device": (tar(member("d", type=tarfile.CHRTYPE)), 400, "special"),
    "pipe": (tar(member("d", type=tarfile.FIFOTYPE)), 400, "special"),
    "twice": (tar(member("a"), member("a")), 400, "twice"),
    "file as folder": (tar(member("a"), member("a/b")), 400, "twice"),
    "deep": (tar(member("a/" * 40 + "b")), 400, "deep"),
    "cut tar": (tar(member("a"))[:1000], 406, "cannot unpack"),
    "cut tar.gz": (CTF.read_bytes()[:-2000], 406, "cannot unpack"),
    "cut zip": (zipped({"a": SMALL})[:200], 406, "cannot unpack"),
}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("data"), "--upload-quota", 3) as running:
        yield running


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_refused_leaves_nothing(strict, case):
    body, status, cause = REFUSED[case]
    reply = strict.send("PUT", "/uploads/t", body)
    assert reply.status == status and cause in reply.json["title"], reply.body
    assert is_clean(strict) and not list(strict.data.rglob("escaped"))


@pytest.mark.parametrize("name", ["..", ".unfinished", "a%2Fb", "%2E%2E%2Fx", "a%0Ab", "%FF",
                                  "x" * 201])
def test_a_name_is_one_plain_word(strict, name):
    assert [strict.send(method, f"/uploads/{name}", SMALL).status
            for method in ("PUT", "DELETE")] == [400, 400]


def test_the_quota_holds_however_the_bytes_come(strict):
    packed = tar(member("t", LARGE), compression="gz")
    for reply in (strict.send("PUT", "/uploads/t", LARGE), send_chunked(strict, "t", LARGE),
                  strict.send("PUT", "/uploads/t", packed)):
        assert reply.status == 413 and "quota of 3 MiB" in reply.json["title"]
    assert is_clean(strict)
    part = LARGE[:2 * MIB]
    assert [strict.send("PUT", f"/uploads/{name}", part).status for name in "ab"] == [200, 413]
    strict.call("DELETE", "/uploads/a")
    strict.call("PUT", "/uploads/b", part)
    strict.call("DELETE", "/uploads/b")


def test_an_archive_cannot_swell_without_bound(own_daemon):
    reply = own_daemon.send("PUT", "/uploads/t", zipped({"zeros": bytes(90 * MIB)}))
    assert reply.status == 413 and "200 times" in reply.json["title"] and is_clean(own_daemon)


def test_a_stalled_upload_holds_up_only_other_uploads(tmp_path):
    with Daemon(tmp_path, "--max-uploads", 1) as daemon:
        client = begin_large(daemon, "slow")
        refused = daemon.send("PUT", "/uploads/other", SMALL)
        assert refused.status == 429 and refused.headers["Retry-After"]
        assert daemon.call("GET", "/uploads") == daemon.call("GET", "/traces") == []
        client.sendall(LARGE[2 * MIB:])
        assert Path(reply_on(client).json["path"]).read_bytes() == LARGE
        daemon.call("PUT", "/uploads/other", SMALL)


def test_a_client_that_vanishes_or_falls_silent_leaves_nothing(tmp_path):
    with Daemon(tmp_path, "--connection-timeout", 1) as daemon:
        begin_large(daemon, "t").close()
        wait_for(lambda: is_clean(daemon))
        with begin_large(daemon, "t"):
            wait_for(lambda: is_clean(daemon))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_server_that_stops_in_mid_upload_keeps_none_of_it(own_daemon, how):
    with begin_large(own_daemon, "t"):
        own_daemon.restart(how)
    assert is_clean(own_daemon)
