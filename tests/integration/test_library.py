"""The library: what is known of closed traces, searches, free names, and removal."""
import contextlib
import getpass
import io
import json
import shutil
import signal
import tarfile
import time
from urllib.parse import quote, urlencode

import pytest

from faults import DROPPED, FULL_DISK, KILL, NO_MEMORY, FaultyDaemon, spread
from harness import DATA, Daemon, Experiment, command, paths_in

CALLS = "SELECT t.name AS file, c.name FROM calls c JOIN traces t USING (trace) ORDER BY 1"
NO_EVENTS = b'{"traceEvents": []}'


def calls(name="work", count=1, microseconds=5):
    return json.dumps([{"ph": "X", "name": name, "ts": at * microseconds, "dur": microseconds,
                        "pid": 1, "tid": 1} for at in range(count)]).encode()


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    return path


def tar_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, contents in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return packed.getvalue()


def search(daemon, kind="traces", **arguments):
    return daemon.call("GET", f"/library/{kind}?{urlencode(arguments)}")


def names(daemon, kind="traces", **arguments):
    return [entry["name"] for entry in search(daemon, kind, **arguments)[kind]]


def label(daemon, kind, uuid, **parameters):
    return daemon.send("PATCH", f"/library/{kind}/{uuid}", {"parameters": parameters})


def upload(daemon, name, contents, **arguments):
    return daemon.call("PUT", f"/uploads/{quote(name)}?{urlencode(arguments)}", contents)


def upload_names(daemon):
    return [each["name"] for each in daemon.call("GET", "/uploads")]


def opened(daemon, answer):
    return Experiment(daemon, answer["UUID"]).wait()


def rows(experiment):
    return experiment.model("/sql", query=CALLS)["rows"]


def listed(data, *arguments):
    return json.loads(command("list", "--json", *arguments, data=data).stdout)


def test_a_trace_keeps_its_facts_while_it_is_closed(own_daemon, tmp_path):
    daemon, path = own_daemon, write(tmp_path / "run.json", calls(count=3))
    before = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 1))
    uuid = daemon.post("/traces", uri=str(path), tags=["ci", "arm 64"], note="a\nb")["UUID"]
    entry = daemon.call("GET", f"/library/traces/{uuid.upper()}")
    assert before <= entry["added"] <= time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    assert entry == {"UUID": uuid, "name": "run.json", "path": str(path), "added": entry["added"],
                     "owner": getpass.getuser(), "size": path.stat().st_size, "duration": None,
                     "events": None, "format": None, "state": "new", "error": None,
                     "tags": ["arm 64", "ci"], "note": "a\nb", "experiments": []}
    experiment = daemon.open(path)
    daemon.restart(signal.SIGKILL)
    assert search(daemon)["traces"] == [{
        **entry, "duration": 15000, "events": 3, "format": experiment.properties["format"],
        "state": "indexed", "experiments": [{"UUID": experiment.uuid,
                                             "name": experiment.info["name"]}]}]
    assert daemon.call("GET", "/experiments")[0]["indexingStatus"] == "CLOSED"


def test_a_failure_is_kept_until_the_trace_is_read(own_daemon, tmp_path):
    daemon, path = own_daemon, write(tmp_path / "late.json", calls())
    daemon.post("/traces", uri=str(path))
    uuid, = (each["UUID"] for each in daemon.call("GET", "/traces"))
    path.rename(tmp_path / "away")
    experiment = opened(daemon, daemon.post("/experiments", name="e", traces=[uuid]))
    daemon.restart()
    entry, = search(daemon, state="failed")["traces"]
    assert entry["error"] == experiment.properties["error"]
    assert search(daemon, "experiments", state="failed")["experiments"][0]["failed"] == 1
    (tmp_path / "away").rename(path)
    experiment.wait()
    assert [(each["state"], each["error"]) for each in search(daemon)["traces"]] == [
        ("indexed", None)]


def test_the_owner_is_the_token_that_added_it(tmp_path):
    with Daemon(tmp_path / "data", "--auth") as daemon:
        for owner in ("ana", "ben"):
            daemon.headers = {"Authorization": "Bearer " + daemon.add_token("writer", owner)}
            upload(daemon, "shared", calls())
            uuid = upload(daemon, owner, calls(owner), open="true")["UUID"]
        assert names(daemon, owner="ana") == ["ana", "shared"]
        assert names(daemon, "experiments", owner="ben") == ["ben"]
        assert label(daemon.log_in("reader"), "experiments", uuid, note="mine").status == 403


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("shelf")) as daemon:
        for name, contents, labels in (
                ("b.json", calls(count=9), {"tag": "ci,linux", "note": "Slow after 100% merge"}),
                ("C.json", calls(count=2, microseconds=90), {"tag": "ci"}),
                ("empty.json", NO_EVENTS, {})):
            opened(daemon, upload(daemon, name, contents, open="true", **labels))
        upload(daemon, "a's.json", calls(), tag="cinema")
        yield daemon


@pytest.mark.parametrize("arguments, expected", [
    ({}, ["a's", "empty", "C", "b"]),
    ({"order": "asc"}, ["b", "C", "empty", "a's"]),
    ({"sort": "name"}, ["a's", "b", "C", "empty"]),
    ({"sort": "size"}, ["b", "C", "a's", "empty"]),
    ({"sort": "duration", "limit": 2}, ["C", "b"]),
    ({"sort": "duration", "order": "asc", "limit": 2}, ["b", "C"]),
    ({"sort": "events", "offset": 1, "limit": 1}, ["C"]),
    ({"tag": "ci"}, ["C", "b"]),
    ({"tag": "ci,linux"}, ["b"]),
    ({"search": "CINE"}, ["a's"]),
    ({"search": "slow linux"}, ["b"]),
    ({"search": "slow cinema"}, []),
    ({"search": "%"}, ["b"]),
    ({"search": "'"}, ["a's"]),
    ({"state": "failed"}, ["empty"]),
    ({"state": "new"}, ["a's"]),
    ({"since": "2020-01-01", "before": "2999-01-01T00:00:00Z"}, ["a's", "empty", "C", "b"]),
    ({"before": "2020-01-01"}, []),
    ({"owner": "nobody at all"}, []),
], ids=str)
def test_searches_by_route_and_by_command(shelf, arguments, expected):
    expected = [name + ".json" for name in expected]
    assert names(shelf, **arguments) == expected
    flags = [word for key, value in arguments.items() for part in str(value).split(",")
             for word in ([part] if key == "search" else [f"--{key}", part])]
    assert [entry["name"] for entry in listed(shelf.data, *flags)] == expected


def test_a_page_counts_all_matches(shelf):
    assert search(shelf, tag="ci", limit=0) == {"traces": [], "total": 2}
    assert shelf.call("GET", "/library/tags") == [
        {"name": "ci", "traces": 2}, {"name": "cinema", "traces": 1},
        {"name": "linux", "traces": 1}]
    found, = search(shelf, "experiments", search="merge", tag="linux")["experiments"]
    assert (found["name"], found["traces"], found["duration"]) == ("b.json", 1, 45000)
    assert names(shelf, experiment=found["UUID"]) == ["b.json"]
    assert "45 µs" in command("list", "--experiments", "merge", data=shelf.data).stdout


@pytest.mark.parametrize("query", ["sort=colour", "order=up", "state=old", "since=5", "limit=-1",
                                   "before=2025-13-40", "limit=10001", "offset=x", "search=%zz",
                                   "search=" + "a+" * 65])
def test_a_wrong_search_is_refused(shelf, query):
    assert shelf.send("GET", "/library/traces?" + query).status == 400


def test_labels_change_only_what_is_named(own_daemon):
    daemon = own_daemon
    uuid = upload(daemon, "job", tar_of({"0.json": calls("a"), "1.json": calls("b")}), open="true",
                  tag="job")["UUID"]
    first, second = (each["UUID"] for each in search(daemon, sort="name")["traces"])
    label(daemon, "traces", first, add_tags=["slow"], note="of the first")
    assert label(daemon, "traces", second, tags=["other"]).json["tags"] == ["other"]
    entry = label(daemon, "experiments", uuid, add_tags=["x"], remove_tags=["job"], note="all").json
    assert (entry["tags"], entry["note"]) == (["other", "slow", "x"], "all")
    for wrong in ({"tags": "x"}, {"tags": ["a,b"]}, {"tags": [" "]}, {"tags": ["x" * 101]},
                  {"tags": ["a\nb"]}, {"note": "x" * 16385}, {"note": "\x1b[2J"},
                  {"add_tags": [str(n) for n in range(63)], "note": "lost"}):
        assert label(daemon, "traces", first, **wrong).status == 400, wrong
    daemon.restart(signal.SIGKILL)
    assert [(each["tags"], each["note"]) for each in search(daemon, sort="name")["traces"]] == [
        (["slow", "x"], "of the first"), (["other", "x"], "")]


@pytest.mark.parametrize("name, second", [
    ("run.json.gz", "run-2.json.gz"), ("run", "run-2"),
    ("é" * 98 + ".abc", "é" * 97 + "-2.abc"), ("x" + "é" * 99, "x" + "é" * 98 + "-2")],
    ids=["endings", "bare", "long", "cut in a character"])
def test_an_upload_takes_a_free_name_when_asked(own_daemon, name, second):
    daemon = own_daemon
    first = upload(daemon, name, calls("one"), if_taken="rename")
    assert daemon.send("PUT", f"/uploads/{quote(name)}", calls("two")).status == 409
    renamed = upload(daemon, name, calls("two"), if_taken="rename")
    assert (first["name"], renamed["name"]) == (name, second)
    assert upload(daemon, name, calls("two"), if_taken="rename") == renamed
    assert sorted(upload_names(daemon)) == sorted([name, second])
    assert rows(opened(daemon, daemon.post("/experiments", name="e", traces=[renamed["UUID"]]))) \
        == [[second, "two"]]


def test_wrong_arguments_store_no_upload(own_daemon):
    for query in ("if_taken=maybe", "open=yes", "tag=a,,b"):
        assert own_daemon.send("PUT", "/uploads/a?" + query, calls()).status == 400
    assert upload_names(own_daemon) == []


SEVERAL = {"a/trace.json": calls("a"), "b/trace.json": calls("b"), "README.md": b"# Runs\n"}
THEIR_ROWS = [["a/trace.json", "a"], ["b/trace.json", "b"]]


def test_an_uploaded_archive_of_several_traces_is_an_experiment(own_daemon):
    daemon, packed = own_daemon, tar_of(SEVERAL)
    for _ in range(2):
        refusal = daemon.send("PUT", "/uploads/runs.tar", packed)
        assert refusal.status == 400 and "open=true" in refusal.json["title"]
        assert rows(opened(daemon, upload(daemon, "runs.tar", packed, open="true"))) == THEIR_ROWS
    assert names(daemon, "experiments") == upload_names(daemon) == ["runs.tar"]
    refusal = daemon.send("PUT", "/uploads/cut?open=true", tar_of({**SEVERAL, "c.json": b""}))
    assert refusal.status == 406 and "c.json" in refusal.json["title"]
    assert (upload_names(daemon), search(daemon)["total"]) == (["runs.tar"], 2)


def test_all_traces_of_an_archive_may_be_added_without_an_experiment(own_daemon):
    added = upload(own_daemon, "runs.tar", tar_of(SEVERAL), all="true", tag="ci")
    assert [each["name"] for each in added] == ["a/trace.json", "b/trace.json"]
    assert (names(own_daemon, "experiments"), search(own_daemon, tag="ci")["total"]) == ([], 2)


def test_paths_may_be_folders_and_archives(own_daemon, tmp_path):
    daemon = own_daemon
    for name, contents in SEVERAL.items():
        write(tmp_path / "runs" / name, contents)
    several = write(tmp_path / "runs.tar", tar_of(SEVERAL))
    one = write(tmp_path / "one.tar", tar_of({"c.json": calls("c")}))
    for path in (tmp_path / "runs", several):
        experiment = opened(daemon, daemon.post("/experiments", paths=[str(path), one.as_uri()]))
        assert experiment.info["name"] == path.name
        assert rows(experiment) == [*THEIR_ROWS, ["one.tar", "c"]]
    assert upload_names(daemon) == ["runs.tar"]
    again = {"paths": [str(one)], "name": "runs"}
    assert daemon.send("POST", "/experiments", {"parameters": again}).status == 409
    for _ in range(2):
        assert daemon.post("/experiments", **again, if_taken="rename")["name"] == "runs(1)"
    for paths, status in (([], 400), ([5], 400), ("runs", 400), ([str(tmp_path / "none")], 404),
                          ([str(tmp_path / "runs/README.md")], 501)):
        reply = daemon.send("POST", "/experiments", {"parameters": {"paths": paths}})
        assert reply.status == status


def test_a_folder_does_not_lead_outside_the_roots(tmp_path):
    secret = write(tmp_path / "outside/secret.json", calls())
    write(tmp_path / "root/runs/a.json", calls())
    with Daemon(tmp_path / "data", "--trace-root", tmp_path / "root") as daemon:
        for target in (secret, secret.with_name("absent")):
            (link := tmp_path / "root/runs/b.json").symlink_to(target)
            for path in (link.parent, secret.parent):
                assert daemon.send("POST", "/experiments",
                                   {"parameters": {"paths": [str(path)]}}).status == 403
            link.unlink()
        assert names(daemon) == []


def test_commands_reuse_the_indexes_of_an_archive(tmp_path):
    archive, data = write(tmp_path / "runs.tar", tar_of(SEVERAL)), tmp_path / "data"

    def ask():
        done = command("sql", archive, CALLS, "--json", data=data)
        assert f"{archive}/README.md" in done.stderr
        assert [list(row.values()) for row in json.loads(done.stdout)] == [
            [f"{archive}/{trace}", name] for trace, name in THEIR_ROWS]
        return [path.stat().st_mtime_ns for path in paths_in(data, "index/*/events.*")]
    assert len(first := ask()) == 2 and ask() == first
    paths_in(data, "index/*/files/a/trace.json")[0].unlink()
    ask()
    command("clean", data=data)
    assert paths_in(data, "index/*") == []


def stock(daemon, tmp_path):
    """Two experiments that share an upload, and an upload that is in neither."""
    own, shared, _ = (upload(daemon, name, calls(name))["UUID"] for name in ("own", "both", "idle"))
    outside = daemon.post("/traces", uri=str(write(tmp_path / "outside.json", calls())))["UUID"]
    return [opened(daemon, daemon.post("/experiments", name=name, traces=traces))
            for name, traces in (("going", [own, shared, outside]), ("staying", [shared]))]


def assert_only_the_shared_is_left(daemon, staying, tmp_path):
    assert names(daemon, sort="name") == upload_names(daemon) == ["both", "idle"]
    assert len(paths_in(daemon.data, "index/*")) == 1
    assert rows(staying) == [["both", "both"]] and (tmp_path / "outside.json").exists()


def test_a_purge_takes_what_only_the_experiment_uses(own_daemon, tmp_path):
    going, staying = stock(own_daemon, tmp_path)
    assert own_daemon.send("DELETE", going.route + "?purge=1").status == 400
    assert own_daemon.call("DELETE", going.route + "?purge=true")["removed"] == {
        "traces": 2, "uploads": 1}
    assert_only_the_shared_is_left(own_daemon, staying, tmp_path)
    assert own_daemon.metrics()["tracewell_upload_bytes"] == 2 * len(calls("both"))


def test_a_purge_spares_an_upload_and_an_index_that_another_name_shares(own_daemon):
    daemon = own_daemon
    experiment = opened(daemon, upload(daemon, "run", calls(), open="true"))
    daemon.post("/traces", uri=experiment.info["traces"][0]["path"], name="alias")
    assert daemon.call("DELETE", experiment.route + "?purge=true")["removed"] == {
        "traces": 1, "uploads": 0}
    assert (names(daemon), upload_names(daemon)) == (["alias"], ["run"])
    assert len(paths_in(daemon.data, "index/*/events.*")) == 1


@pytest.mark.parametrize("fault", [KILL, FULL_DISK, NO_MEMORY], ids=["kill", "disk", "memory"])
def test_a_purge_that_is_cut_short_loses_nothing_that_stays(tmp_path, fault):
    def rewind():
        daemon.stop(signal.SIGKILL)
        shutil.rmtree(daemon.data)
        shutil.copytree(tmp_path / "before", daemon.data)
        daemon.start()

    def purge(*nth):
        with daemon.fault(fault, *nth), contextlib.suppress(*DROPPED):
            daemon.send("DELETE", going.route + "?purge=true")

    with FaultyDaemon(tmp_path / "data") as daemon:
        going, staying = stock(daemon, tmp_path)
        daemon.stop()
        shutil.copytree(daemon.data, tmp_path / "before")
        daemon.start()
        purge()
        for nth in spread(daemon.plan.calls, 5):
            rewind()
            purge(nth)
            daemon.restart(signal.SIGKILL)
            assert rows(staying.wait()) == [["both", "both"]]
            if "going" in names(daemon, "experiments"):
                assert len(rows(going.wait())) == 3 and "own" in upload_names(daemon)
            else:
                assert names(daemon, sort="name") == ["both", "idle"]


def test_remove_does_the_same_without_a_server(own_daemon, tmp_path):
    data = own_daemon.data
    _, staying = stock(own_daemon, tmp_path)
    assert "purge=true" in command("remove", "going", data=data, status=1).stderr
    own_daemon.stop()
    assert "'typo'" in command("remove", "going", "typo", data=data, status=1).stderr
    assert "in use" in command("remove", "both", data=data, status=1).stderr
    assert command("remove", "going", data=data).stdout.splitlines() == [
        "Removed experiment going", "Removed trace own", "Removed trace outside.json",
        "Removed upload own"]
    assert_only_the_shared_is_left(own_daemon.start(), staying, tmp_path)
    own_daemon.stop()
    assert "is a trace" in command("remove", "--keep-traces", staying.uuid, "idle", data=data,
                                   status=1).stderr
    command("remove", "--keep-traces", staying.uuid, data=data)
    command("remove", "idle", data=data)
    assert [path.name for path in paths_in(data, "uploads/[!.]*")] == ["both"]
    assert ([entry["name"] for entry in listed(data)], listed(data, "--experiments")) == (
        ["both"], [])


def test_clean_takes_user_data_only_when_asked(own_daemon, tmp_path):
    data = own_daemon.data
    going, _ = stock(own_daemon, tmp_path)
    command("index", write(tmp_path / "unlisted.json", calls()), data=data)
    command("clean", "--all-indexes", data=data)
    assert len(paths_in(data, "index/*/events.*")) == 3  # The server has these open.
    own_daemon.stop()
    (tmp_path / "outside.json").unlink()
    command("clean", data=data)
    assert len(paths_in(data, "index/*/events.*")) == 3
    assert command("clean", "--unused", "--dry-run", data=data).stdout.splitlines() == [
        "Would remove trace idle", "Would remove upload idle"]
    assert len(listed(data)) == 4
    command("clean", "--unused", "--all-indexes", data=data)
    assert len(paths_in(data, "index/*/events.*")) == 1  # The only copy of outside.json.
    assert upload_names(own_daemon.start()) == ["both", "own"]
    assert len(rows(going.wait())) == 3


def test_list_makes_no_data_folder(tmp_path):
    assert listed(tmp_path / "data") == [] and not (tmp_path / "data").exists()


@pytest.mark.parametrize("archive", sorted(DATA.glob("formats/*.tar.xz")), ids=lambda it: it.name)
def test_a_released_catalog_becomes_a_library(tmp_path, archive):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path)
    before = {entry["uuid"]: entry for entry in listed(tmp_path / "data")}
    with Daemon(tmp_path / "data") as daemon:
        assert set(before) == {trace["UUID"] for trace in daemon.call("GET", "/traces")}
        assert any(entry["size"] for entry in before.values())
        compared = 0
        for experiment in daemon.call("GET", "/experiments"):
            for trace in opened(daemon, experiment).info["traces"]:
                entry = before[trace["UUID"]]
                if entry["state"] == "indexed":
                    compared += 1
                    assert (entry["events"], entry["duration"]) == (
                        trace["nbEvents"], trace["end"] - trace["start"])
        assert compared
        assert label(daemon, "experiments", experiment["UUID"], tags=["old"]).status == 200
        assert names(daemon, "experiments", tag="old", search=experiment["name"])
        assert daemon.call("DELETE", f"/experiments/{experiment['UUID']}?purge=true")
