"""Reads exported Parquet back with DuckDB and pyarrow. Debian has neither: see .ci/readback."""
import json
import math

import duckdb
import pyarrow
import pyarrow.parquet
import pytest

from harness import DATA, ROOT, SAMPLE, Daemon, command
from many_traces import write_run

TRACES = [SAMPLE, ROOT / "examples/checkout.otlp.jsonl.gz",
          *sorted(ROOT.glob("examples/training/*")),
          *(DATA / "quirks" / name for name in (
              "string-ids.json", "wide-thread-ids.json", "bad-bytes-in-strings.json",
              "epoch-nanoseconds.json", "non-finite-args.json", "lost-events.txt"))]
TYPES = {"integer": pyarrow.int64(), "real": pyarrow.float64(), "number": pyarrow.float64()}
COUNT = "with recursive n(i) as (select 0 union all select i + 1 from n where i + 1 < {}) "


@pytest.fixture
def run(tmp_path):
    return lambda *arguments, **options: command(*arguments, data=tmp_path / "data", cwd=tmp_path,
                                                 **options)


def read(folder):
    """The rows, on which both readers must agree, and the schema, which all files must share."""
    paths = sorted(folder.glob("*.parquet"))
    tables = [pyarrow.parquet.read_table(path) for path in paths]
    whole = pyarrow.concat_tables(tables)
    whole.validate(full=True)
    rows = list(zip(*(column.to_pylist() for column in whole.columns)))
    assert duckdb.read_parquet(list(map(str, paths))).fetchall() == rows
    return rows, whole.schema


@pytest.fixture
def export_query(run, tmp_path):
    def export_it(query):
        run("export", write_run(tmp_path / "a.json", 1), "--to=out", f"--query=q={query}")
        rows, schema = read(tmp_path / "out/q")
        return [row[1:] for row in rows], [str(each) for each in schema.types[1:]]
    return export_it


def test_every_table_has_the_rows_that_sql_gives_under_one_schema(run, tmp_path):
    run("export", *TRACES, "--to=out")
    described, filled = json.loads(run("tables", "--json").stdout), set()
    for table in {row["table"] for row in described}:
        types = {row["column"]: TYPES.get(row["type"], pyarrow.string()) for row in described
                 if row["table"] == table and row["column"]}
        rows, schema = read(tmp_path / "out" / table)
        assert schema == pyarrow.schema({"source": pyarrow.string(), **types})
        casts = {pyarrow.string(): 'cast("{0}" as text)', pyarrow.float64(): '"{0}" * 1.0'}
        columns = ", ".join(casts.get(kind, '"{0}"').format(name) for name, kind in types.items())
        wanted = json.loads(run("sql", "--each", "--json", *TRACES,
                                f"select {columns} from {table}").stdout)
        assert sorted(rows, key=repr) == sorted((tuple(row.values()) for row in wanted), key=repr)
        filled |= {table} if rows else set()
    assert filled >= {"events", "calls", "thread_states", "counters", "intervals", "spans", "links"}
    for table in ("events", "calls", "sched", "thread_states", "intervals"):
        times = pyarrow.parquet.read_table(tmp_path / f"out/{table}/{SAMPLE.name}.parquet")["ts"]
        assert times.to_pylist() == sorted(times.to_pylist())


def test_rows_keep_their_own_text_among_many_tracks_blocks_and_traces(run, tmp_path):
    """Names are numbered anew in each block, and more threads take turns than are remembered."""
    def call(trace, i):
        name, tid, cat = f"{trace}{i // 3000}", i % 5000 + 1, f"{trace}{i // 2000}"
        opening = {f"a{n}": n for n in range(40 if i % 1000 == 0 else 0)}
        closing = {name: -value for name, value in opening.items()} | {"ret": i % 7} if i % 2 == 0 \
            else {}
        common = {"name": name, "cat": cat, "pid": 1, "tid": tid}
        return ([{**common, "ph": "B", "ts": 2 * i, "args": opening},
                 {**common, "ph": "E", "ts": 2 * i + 1, "args": closing}],
                (name, str(tid), cat, sorted({"ph": "B", "cat": cat, **closing}.items())))

    calls = {trace: [call(trace, i) for i in range(20_000)] for trace in "ab"}
    for trace, own in calls.items():
        (tmp_path / f"{trace}.json").write_text(
            json.dumps([event for events, _ in own for event in events]))
    run("export", "a.json", "b.json", "--together", "--to=out", "--table=calls", "--table=events")
    wanted = calls["a"] + calls["b"]
    assert [(*row[:3], sorted(json.loads(row[3], object_pairs_hook=list))) for row in duckdb.sql(
        f"select name, tid, category, fields from '{tmp_path}/out/calls/*.parquet'").fetchall()
            ] == [row for _, row in wanted]
    assert duckdb.sql(f"select name, fields ->> 'cat' from '{tmp_path}/out/events/*.parquet'"
                      ).fetchall() == [(event["name"], event["cat"]) for events, _ in wanted
                                       for event in events]


def test_values_survive_many_pages_and_row_groups(export_query, tmp_path):
    count = 540_000
    rows, types = export_query(COUNT.format(count) + """
        select i, iif(i % 3, i * i % 1000003 - 500000, null), iif(i < 40000, null, i / 4.0),
               'name ' || (i % 70000), iif(i % 5, printf('%020d', i), ''),
               iif(i = 20000, 'one', null)
        from n""")
    assert types == ["int64", "int64", "double", "string", "string", "string"]
    assert rows == [(i, i * i % 1000003 - 500000 if i % 3 else None, None if i < 40000 else i / 4,
                     f"name {i % 70000}", f"{i:020}" if i % 5 else "",
                     "one" if i == 20000 else None)
                    for i in range(count)]
    metadata = pyarrow.parquet.read_metadata(tmp_path / "out/q/a.json.parquet")
    assert metadata.num_row_groups == 2
    first = metadata.row_group(0)
    for at in (1, 2, 3, 4, 6):
        values = [row[at - 1] for row in rows[:first.num_rows] if row[at - 1] is not None]
        statistics = first.column(at).statistics
        assert (statistics.min, statistics.max, statistics.null_count) == (
            min(values), max(values), first.num_rows - len(values))
    last = duckdb.sql(f"select count(*) from '{tmp_path}/out/q/*.parquet' where i >= 530000")
    assert last.fetchone() == (10000,)


@pytest.mark.parametrize("count", [1, 2, 33, 129, 130, 64 * 128 + 1])
def test_integers_of_every_width(export_query, count):
    rows, _ = export_query(COUNT.format(count) + """
        select iif(i % 2, (1 << i / 128 % 63) - 1, i % 3),
               iif(i % 2, 9223372036854775807, -1 << 63),
               (i * 2654435761 % 4294967296 << 32) | (i * 40503 % 65536)
        from n""")
    assert rows == [((1 << i // 128 % 63) - 1 if i % 2 else i % 3,
                     2 ** 63 - 1 if i % 2 else -2 ** 63,
                     ((i * 2654435761 << 32 | i * 40503 % 65536) + 2 ** 63) % 2 ** 64 - 2 ** 63)
                    for i in range(count)]


def test_a_column_gets_the_narrowest_type_that_loses_nothing(export_query):
    rows, types = export_query("""
        values (1, 1, 9007199254740993, null, x'00ff', cast(x'61ff62' as text), 1e999),
               (2.5, 'a', 0.5, null, null, 'é' || char(0), -0.0)""")
    assert types == ["double", "string", "string", "int64", "string", "string", "double"]
    assert rows == [(1.0, "1", "9007199254740993", None, "X'00FF'", "a�b", math.inf),
                    (2.5, "a", "0.5", None, None, "é\0", 0.0)]


def test_the_empty_string_may_come_at_any_place_in_a_dictionary(export_query):
    rows, _ = export_query(COUNT.format(20_000) + """
        select iif(i % 9000 = 8999, '', 'n' || (i / 100)), iif(i, 'a', ''), '' from n""")
    assert rows == [("" if i % 9000 == 8999 else f"n{i // 100}", "a" if i else "", "")
                    for i in range(20_000)]


def test_a_counter_past_the_digits_of_a_double_stays_exact(run, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([
        {"ph": "C", "name": "c", "pid": 1, "ts": ts, "args": {"value": value}}
        for ts, value in enumerate((2 ** 53 + 1, 0.5, 7))]))
    run("export", "a.json", "--to=out", "--table=counters")
    assert duckdb.sql(f"select value, integer_value from '{tmp_path}/out/counters/*.parquet'"
                      ).fetchall()[:2] == [(2.0 ** 53, 2 ** 53 + 1), (0.5, None)]


def test_a_result_with_no_rows_has_the_types_of_its_table(export_query):
    assert export_query("select pid, name, ts, value from counters") == (
        [], ["string", "string", "int64", "double"])


def test_huge_values_and_many_columns(export_query):
    assert export_query(COUNT.format(4) + "select printf('%.*c', 5000000, char(97 + i)) from n")[
        0] == [(letter * 5000000,) for letter in "abcd"]
    assert export_query("select " + ", ".join(["7"] * 300))[0] == [(7,) * 300]


def test_a_query_gets_one_schema_whatever_each_trace_holds(run, tmp_path):
    arguments = ("export", "runs", "--to=out", "--query=q=select fields ->> 'v' from events")
    for name, value in (("a", 1), ("b", None), ("c", 2.5)):
        write_run(tmp_path / "runs" / name, 1, args={"v": value})
    run(*arguments)
    assert [row[1] for row in read(tmp_path / "out/q")[0]] == [1.0, None, 2.5]
    write_run(tmp_path / "runs/d", 1, args={"v": "text"})
    run(*arguments)
    assert [row[1] for row in read(tmp_path / "out/q")[0]] == ["1", None, "2.5", "text"]


def test_the_route_writes_tables_and_queries(tmp_path):
    paths = [write_run(tmp_path / "a.json", 1), write_run(tmp_path / "b.json", 2, tid="main")]
    with Daemon(tmp_path / "data") as daemon:
        route = daemon.open(*paths).route + "/export"
        table, query = (pyarrow.parquet.read_table(pyarrow.BufferReader(
            daemon.send("POST", route, {"parameters": parameters}).body))
            for parameters in ({"table": "calls"}, {"query": "select sum(dur) total from calls"}))
    assert table.select(["source", "tid", "dur"]).to_pylist() == [
        {"source": "a.json", "tid": "1", "dur": 1000},
        {"source": "b.json", "tid": "main", "dur": 2000}]
    assert query.to_pylist() == [{"total": 3000}]
