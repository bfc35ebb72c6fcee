"""Commands on several traces, and `sql --each`."""
import json
import tarfile

import pytest

from harness import BINARY, DATA, command
from many_traces import NO_TRACE, TOTAL, write_run, write_runs


@pytest.fixture
def run(tmp_path):
    return lambda *arguments, **options: command(*arguments, data=tmp_path / "data", cwd=tmp_path,
                                                 **options)


def totals(done):
    return [(row["source"], row["total"]) for row in json.loads(done.stdout)]


@pytest.mark.threaded
def test_rows_come_in_the_order_of_the_traces_and_bad_ones_lose_nothing(run, tmp_path):
    write_runs(tmp_path / "runs", 70)
    (tmp_path / "runs/run7.json").write_bytes(NO_TRACE)
    (tmp_path / "runs/run8.json").write_bytes(b"")
    (tmp_path / "runs/gone.json").symlink_to("nowhere")
    (tmp_path / "runs/README.md").write_text("Nightly runs.\n")
    done = run("sql", "--each", "--json", "--workers=3", "runs/", "missing.json", TOTAL, status=4)
    assert totals(done) == [(f"runs/run{at}.json", at * 1000) for at in range(1, 71)
                            if at not in (7, 8)]
    for name in ("run7.json", "run8.json", "gone.json", "missing.json", "README.md"):
        assert done.stderr.count(name) == 1, done.stderr
    assert done.stderr.endswith("4 of 72 traces could not be used\n")


def test_a_second_run_reuses_the_indexes(run, tmp_path):
    def built():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("data/index/*/*.sqlite")}

    write_runs(tmp_path / "runs", 3)
    first, before = run("sql", "--each", "runs", TOTAL), built()
    assert run("sql", "--each", "runs", TOTAL).stdout == first.stdout
    assert built() == before != {}


def test_a_bad_query_fails_before_any_trace_is_read(run, tmp_path):
    write_runs(tmp_path / "runs", 2)
    done = run("sql", "--each", "runs", "select absent from calls", status=1)
    assert (done.stdout, done.stderr) == ("", "tracewell: no such column: absent\n")
    assert not list(tmp_path.glob("data/index/*"))


def test_a_trace_that_fails_part_way_gives_no_rows(run, tmp_path):
    write_runs(tmp_path / "runs", 3)
    query = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 40000)
               select i, json(iif(i = 40000 and dur = 2000, '{', '1')) as total from n, calls"""
    done = run("sql", "--each", "--csv", "runs", query, status=4)
    lines = done.stdout.splitlines()
    assert lines[1:] == [f'"runs/run{at}.json",{i},"1"' for at in (1, 3) for i in range(1, 40001)]
    assert "runs/run2.json: malformed JSON" in done.stderr


def test_the_output_is_well_formed_when_no_trace_answers(run, tmp_path):
    (tmp_path / "empty").mkdir()
    done = run("sql", "--each", "--json", "empty", TOTAL, status=4)
    assert json.loads(done.stdout) == [] and "holds no known trace" in done.stderr


def test_a_trace_given_twice_answers_once_and_no_column_is_lost(run, tmp_path):
    write_runs(tmp_path / "runs", 1)
    done = run("sql", "--each", "--json", "runs", "runs/run1.json", "select 1 as source, 2 a, 3 A")
    assert json.loads(done.stdout) == [
        {"source": "runs/run1.json", "source:1": 1, "a": 2, "A:1": 3}]


def test_max_rows_is_for_each_trace(run, tmp_path):
    write_runs(tmp_path / "runs", 2)
    done = run("sql", "--each", "--json", "--max-rows=1", "runs", "select 1 total union select 2")
    assert totals(done) == [("runs/run1.json", 1), ("runs/run2.json", 1)]
    assert done.stderr.count("truncated") == 2


@pytest.mark.skipif(not BINARY.with_name("tracewell-archive").exists(), reason="needs libarchive")
def test_an_archive_stands_for_its_traces(run, tmp_path):
    write_runs(tmp_path / "runs", 2)
    with tarfile.open(tmp_path / "runs.tgz", "w:gz") as archive:
        archive.add(tmp_path / "runs", "night")
    assert totals(run("sql", "--each", "--json", "runs.tgz", TOTAL)) == [
        ("runs.tgz/night/run1.json", 1000), ("runs.tgz/night/run2.json", 2000)]
    assert run("index", "runs.tgz").stdout.count(" events over ") == 2


def sources(run, folder):
    """The traces of a folder, which must be the same one by one and together."""
    each = [row["source"] for row in json.loads(
        run("sql", "--each", "--json", folder, "select 1").stdout)]
    done = run("sql", "--json", folder, "select count(*) as count from traces")
    assert json.loads(done.stdout) == [{"count": len(each)}] and "//" not in done.stderr
    return each


def test_a_link_counts_unless_the_folder_has_its_target(run, tmp_path):
    runs = tmp_path / "runs"
    for name in ("runs/a.json", "runs/old/b.json", "runs/.objects/c", "elsewhere.json"):
        write_run(tmp_path / name, 1)
    for name, target in (("latest.json", "a.json"), ("before", "old"), ("c.json", ".objects/c"),
                         ("d.json", "../elsewhere.json")):
        (runs / name).symlink_to(target)
    assert sources(run, "runs/") == ["runs/a.json", "runs/c.json", "runs/d.json", "runs/old/b.json"]


@pytest.mark.parametrize("part, beside", [("kernel", "app.json"), ("archives", "new/app.json")])
def test_a_folder_named_like_a_part_of_a_session_hides_no_trace(run, tmp_path, part, beside):
    runs = tmp_path / "runs"
    with tarfile.open(DATA / "shop-lttng-start.tar.gz") as packed:
        packed.extractall(tmp_path / "unpacked")
    runs.mkdir()
    next((tmp_path / "unpacked").rglob("metadata")).parent.rename(runs / part)
    (runs / "README").write_text("Recorded at night.\n")
    assert sources(run, "runs") == ["runs"]
    write_run(runs / beside, 1)
    assert sorted(sources(run, "runs")) == sorted([f"runs/{part}", f"runs/{beside}"])


def test_an_empty_file_with_no_extension_is_no_failed_trace(run, tmp_path):
    write_run(tmp_path / "runs/trace", 1)
    (tmp_path / "runs/_SUCCESS").touch()
    assert sources(run, "runs/") == ["runs/trace"]


def test_without_each_the_traces_are_one_experiment(run, tmp_path):
    first, second, _ = write_runs(tmp_path / "runs", 3)
    assert json.loads(run("sql", "--json", first, second, TOTAL).stdout) == [{"total": 3000}]
    assert json.loads(run("sql", "--json", "runs", "-", input=TOTAL).stdout) == [{"total": 6000}]
    assert "cannot hold" in run("sql", "-", "-", input=TOTAL, status=1).stderr


def test_index_takes_a_folder_and_goes_on_past_a_bad_trace(run, tmp_path):
    write_runs(tmp_path / "runs", 3)[0].write_bytes(NO_TRACE)
    done = run("index", "runs", status=1)
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == ["runs/run2.json",
                                                                         "runs/run3.json"]
    assert "run1.json" in done.stderr


@pytest.mark.skipif(not BINARY.with_name("tracewell-lua").exists(), reason="needs Lua")
def test_a_script_runs_on_each_trace(run, tmp_path):
    paths = write_runs(tmp_path / "runs", 2)
    rows = json.loads(run("script", "--json", "runs", "-",
                          input="state:set('a', trace.start_time, 1)").stdout)
    assert [(row["source"], row["total"]) for row in rows] == [(str(paths[0]), 1000),
                                                               (str(paths[1]), 2000)]
