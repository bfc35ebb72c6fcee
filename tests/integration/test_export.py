"""The command `export` and its routes. tests/readback/ checks what is in the Parquet files."""
import contextlib
import csv
import io
import json
import resource
import shutil
import sqlite3

import pytest

from harness import BINARY, DATA, SAMPLE, command
from many_traces import NO_TRACE, TOTAL, write_run, write_runs


@pytest.fixture
def run(tmp_path):
    return lambda *arguments, **options: command(*arguments, data=tmp_path / "data", cwd=tmp_path,
                                                 **options)


def files(folder):
    """With the hidden ones."""
    return {str(path.relative_to(folder)): path.stat().st_ino
            for path in folder.rglob("*") if path.is_file()}


def query(path, text):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(text).fetchall()


def download(experiment, route="/export", status=200, **parameters):
    reply = experiment.daemon.send("POST", experiment.route + route, {"parameters": parameters})
    assert reply.status == status, reply.body[:300]
    return reply


def lines_of(reply):
    assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"
    return list(csv.reader(io.StringIO(reply.body.decode())))


@pytest.mark.threaded
def test_there_is_a_file_for_every_table_and_trace(run, tmp_path):
    write_runs(tmp_path / "runs", 3)[2].write_bytes(NO_TRACE)
    tables = {row["table"] for row in json.loads(run("tables", "--json").stdout)}
    done = run("export", "runs", "--to", "deep/out", status=4)
    assert "run3.json" in done.stderr
    assert done.stdout == f"{2 * len(tables)} files written, 0 up to date\n"
    assert set(files(tmp_path / "deep/out")) == {f"{table}/run{at}.json.parquet"
                                                 for table in tables for at in (1, 2)}
    whole = (tmp_path / "deep/out/calls/run1.json.parquet").read_bytes()
    assert whole[:4] == whole[-4:] == b"PAR1"


def test_it_resumes_with_what_is_missing_or_has_changed(run, tmp_path):
    paths = write_runs(tmp_path / "runs", 3)
    arguments = ("export", "runs", "--to=out", "--table=calls", f"--query=sums={TOTAL}")
    run(*arguments)
    before = files(tmp_path / "out")
    assert run(*arguments[:-1], "--data-dir=unused").stdout == "0 files written, 3 up to date\n"
    (tmp_path / "out/sums/run1.json.parquet").unlink()
    write_run(paths[1], 99)
    assert run(*arguments).stdout == "3 files written, 3 up to date\n"
    after = files(tmp_path / "out")
    assert set(after) == set(before)
    assert after["calls/run1.json.parquet"] == before["calls/run1.json.parquet"]
    assert after["calls/run2.json.parquet"] != before["calls/run2.json.parquet"]
    assert run(*arguments[:-1], "--query=sums=select 1").stdout == "3 files written, 3 up to date\n"
    assert run(*arguments, "--rewrite").stdout == "6 files written, 0 up to date\n"


def test_traces_of_one_name_never_replace_each_other(run, tmp_path):
    for day in ("monday", "tuesday", "later/a", "later/b"):
        write_run(tmp_path / day / "trace.json", 1)
    for operand in ("monday", "tuesday", "later", ".", "later/a"):
        run("export", operand + "/" + "trace.json" * (operand == "later/a"), "--table=calls",
            "--to=.out")
    names = sorted(files(tmp_path / ".out/calls"))
    assert len(names) == 4 and "trace.json.parquet" in names


def test_a_folder_that_is_left_with_two_schemas_is_reported(run, tmp_path):
    for name, value in (("a", 1), ("b", "text"), ("c", 3)):
        write_run(tmp_path / name, 1, args={"v": value})
    flags = ("--to=out", "--query=q=select fields ->> 'v' from events")
    run("export", "a", *flags)
    assert "narrower types" in run("export", "b", *flags, status=4).stderr
    assert run("export", "a", *flags).stdout == "1 files written, 0 up to date\n"
    run("export", "c", *flags)
    assert "another query" in run("export", "c", "--to=out", "--query=q=select 1", status=4).stderr


def test_a_file_that_is_no_export_stays(run, tmp_path):
    write_runs(tmp_path, 1)
    own = tmp_path / "out/calls/run1.json.parquet"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    run("export", "run1.json", "--table=calls", "--to=out")
    assert own.read_text() == "mine" and len(files(own.parent)) == 2
    query(tmp_path / "own.db", "create table notes (text)")
    assert "no earlier export" in run("export", "run1.json", "--to=own.db", status=1).stderr
    assert query(tmp_path / "own.db", "select name from sqlite_schema") == [("notes",)]


def test_names_are_ones_that_readers_do_not_pass_over(run, tmp_path):
    names = {".hidden": "trace.hidden", "_a[1]*=b": "trace_a_1___b", "é" * 127: "é" * 100}
    for name in names:
        write_run(tmp_path / name, 1)
    run("export", *names, "--table=calls", "--to=out")
    assert set(files(tmp_path / "out/calls")) == {f"{name}.parquet" for name in names.values()}


@pytest.mark.parametrize("table, to", [("events", "out"), ("threads", "out/all.sqlite")])
def test_a_full_disk_stops_it_and_leaves_no_part_of_a_file(run, tmp_path, table, to):
    run("index", SAMPLE)
    done = run("export", SAMPLE, "--table", table, "--to", to, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30000, 30000)))
    assert "cannot write" in done.stderr
    assert files(tmp_path / "out") == {}


@pytest.mark.parametrize("flags, status, complaint", [
    ([], 2, "needs --to"),
    (["--to=out", "--table=nothing"], 1, "no table 'nothing'"),
    (["--to=out", "--query=select 1"], 1, "NAME=QUERY"),
    (["--to=out", "--query=../up=select 1"], 1, "cannot name a query"),
    (["--to=out", "--query=Calls=select 1"], 1, "it is a table"),
    (["--to=out", "--query=a=select 1", "--query=A=select 2"], 1, "twice"),
    (["--to=out", "--query=a=select absent"], 1, "no such column"),
])
def test_mistakes_are_refused_before_any_work(run, tmp_path, flags, status, complaint):
    assert complaint in run("export", SAMPLE, *flags, status=status).stderr
    assert not list(tmp_path.glob("out")) + list(tmp_path.glob("data/index/*"))


def test_a_database_has_the_rows_that_sql_gives(run, tmp_path):
    odd = write_run(tmp_path / "odd.json", 5, tid="007", args={"a": 1})
    (tmp_path / "bad.json").write_bytes(NO_TRACE)
    run("export", SAMPLE, odd, "bad.json", "--to=all.sqlite", status=4)
    database = tmp_path / "all.sqlite"
    assert query(database, "pragma integrity_check") == [("ok",)]
    for text in ("select tid, name, ts, dur, self_dur, fields from calls",
                 "select * from (select kind, count(*), sum(dur) from thread_states group by 1)"):
        wanted = json.loads(run("sql", "--each", "--json", SAMPLE, odd, text).stdout)
        assert sorted(query(database, text), key=str) == sorted(
            (tuple(row.values())[1:] for row in wanted), key=str)
    assert query(database, "select distinct source from events") == [(str(SAMPLE),), (str(odd),)]
    times = query(database, f"select ts from thread_states where source = '{SAMPLE}'")
    assert times == sorted(times)

    run("export", "bad.json", "--to=all.sqlite", status=4)
    assert query(database, "select count(*) from traces") == [(2,)]
    run("export", "-", "--source=piped", f"--query=sums={TOTAL}", "--to=all.sqlite",
        input=odd.read_text())
    assert query(database, "select * from sums") == [("piped", 5000)]


@pytest.mark.parametrize("together", [[], ["--together"]])
def test_every_table_with_a_start_is_in_time_order(run, tmp_path, together):
    late = [{"ph": "X", "name": "a", "pid": 1, "tid": tid, "ts": 9 - tid, "dur": 1}
            for tid in (1, 2, 3)]
    (tmp_path / "late.json").write_text(json.dumps(late))
    run("export", SAMPLE, "late.json", DATA / "strace/mill.strace", "--to=all.sqlite", *together)
    filled = set()
    for row in json.loads(run("tables", "--json").stdout):
        if row["column"] == "ts":
            times = {}
            for source, ts in query(tmp_path / "all.sqlite",
                                    f"select source, ts from {row['table']} where ts is not null"):
                times.setdefault(source, []).append(ts)
                filled.add(row["table"])
            assert all(own == sorted(own) for own in times.values()), row["table"]
    assert filled >= {"threads", "futex_calls"}
    assert query(tmp_path / "all.sqlite", "select count(*) from futex_calls")[0][0] == sum(
        row["n"] for row in json.loads(run(
            "sql", "--each", "--json", SAMPLE, DATA / "strace/mill.strace",
            "select count(*) n from futex_calls").stdout))


def test_together_the_traces_are_one_experiment(run, tmp_path):
    paths = write_runs(tmp_path / "runs", 2)
    flags = ("--together", "--table=calls", f"--query=sums={TOTAL}")
    run("export", "runs", *flags, "--to=all.db")
    assert query(tmp_path / "all.db", "select source, trace from calls") == [(str(paths[0]), 0),
                                                                             (str(paths[1]), 1)]
    assert query(tmp_path / "all.db", "select * from sums") == [(3000,)]
    run("export", "runs", *flags, "--to=out")
    assert set(files(tmp_path / "out")) == {"calls/runs.parquet", "sums/runs.parquet"}


@pytest.mark.skipif(not BINARY.with_name("tracewell-archive").exists(), reason="needs libarchive")
def test_the_traces_of_an_archive_have_one_source_alone_and_together(run, tmp_path):
    write_runs(tmp_path / "runs", 2)
    archive = shutil.make_archive(tmp_path / "runs", "tar", tmp_path / "runs")
    for flags in ([], ["--together"]):
        run("export", "runs.tar", "--table=calls", "--to=all.db", *flags)
        assert query(tmp_path / "all.db", "select source from calls") == [
            (f"{archive}/run1.json",), (f"{archive}/run2.json",)]


def test_a_set_of_traces_replaces_only_its_own_files(run, tmp_path):
    a, b, c = write_runs(tmp_path, 3)
    run("export", a, "--table=calls", "--to=out")
    alone = files(tmp_path / "out")
    for other in (b, c, b):
        run("export", a, other, "--together", "--table=calls", "--to=out")
    written = files(tmp_path / "out")
    assert len(written) == 3 and alone.items() <= written.items()
    assert all(name.startswith("calls/run1.json") for name in written)


def test_a_pipe_needs_a_name_that_tells_it_from_the_last(run, tmp_path):
    trace = write_run(tmp_path / "a.json", 1).read_text()
    assert "--source" in run("export", "-", "--to=out", input=trace, status=2).stderr
    run("export", "-", "--source=first", "--table=calls", "--to=out", input=trace)
    assert set(files(tmp_path / "out")) == {"calls/first.parquet"}


def test_the_route_gives_all_rows_where_sql_would_truncate(sample):
    reply = download(sample, format="csv", query="""
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 150000)
        select i, '=1+1' as "a b", null as i from n""")
    assert reply.headers["Content-Disposition"] == "attachment"
    assert lines_of(reply) == [["i", "a b", "i:1"]] + [[str(i), "'=1+1", ""]
                                                       for i in range(1, 150001)]


def test_the_route_gives_a_table_in_each_format(sample, tmp_path):
    (count,), = sample.model("/sql", query="select count(*) from calls")["rows"]
    heading, *rows = lines_of(download(sample, table="calls", format="csv"))
    assert heading[0] == "source" and "fields" in heading and len(rows) == count
    assert download(sample, table="calls").body[-4:] == b"PAR1"
    (tmp_path / "all.db").write_bytes(download(sample, format="sqlite").body)
    assert query(tmp_path / "all.db", "select count(*) from calls") == [(count,)]
    assert not list(sample.daemon.data.rglob("scratch-*"))


@pytest.mark.parametrize("parameters, complaint", [
    ({}, "either"), ({"table": "calls", "query": "select 1"}, "either"),
    ({"table": "nothing"}, "no table"), ({"table": "calls", "format": "xls"}, "parquet, csv"),
    ({"query": "delete from calls"}, "calls"),
    ({"query": "select json(iif(rank < 20000, '1', '{')) from events"}, "malformed JSON"),
])
def test_the_route_fails_with_an_error_and_never_a_short_file(sample, parameters, complaint):
    assert complaint in download(sample, status=400, **parameters).json["title"]


def test_the_lines_of_a_view_are_exported_with_its_search(sample):
    output = sample.output("EventTableDataProvider")
    ids = {column["name"]: column["id"] for column in sample.ask("table", output, "columns")}
    reply = download(sample, f"/outputs/table/{output}/export", format="csv",
                     requested_table_column_ids=[ids["Timestamp ns"], ids["Event type"]],
                     table_search_expressions={ids["Event type"]: "^sched_switch$"})
    wanted = sample.model("/sql", query="select cast(ts as text), name from events "
                                        "where name = 'sched_switch'")["rows"]
    assert lines_of(reply) == [["Timestamp ns", "Event type"], *wanted] and wanted
