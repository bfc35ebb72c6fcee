"""The list of tables is true of SQL's schema, and of the values in traces of every format."""
import json

import pytest

from harness import ROOT, SAMPLE, command

DATA = ROOT / "tests/data"
TRACES = [SAMPLE, ROOT / "examples/checkout.otlp.jsonl.gz",
          DATA / "shop.dat.gz", *sorted(DATA.glob("reported/*.json")),
          *sorted(DATA.glob("reported/*.pftrace")), DATA / "reported/perf-two-events.txt"]
STORAGE_CLASSES = {"integer": "'integer'", "real": "'real'", "number": "'integer', 'real'",
                   "text": "'text'", "json": "'text'", "id": "'integer', 'text'",
                   "any": "'integer', 'real', 'text'"}


@pytest.fixture(scope="module")
def tables(sample):
    return sample.daemon.call("GET", sample.route + "/tables")


def mistyped(table):
    """A query for the columns of this table that hold a value of another type than they declare."""
    cases = " ".join(
        f"""when typeof("{c['name']}") not in ('null', {STORAGE_CLASSES[c['type']]})"""
        + (f""" or not json_valid(coalesce("{c['name']}", 0))""" if c["type"] == "json" else "")
        + f" then '{table['name']}.{c['name']}'" for c in table["columns"])
    return f"select case {cases} end as wrong from {table['name']} where wrong is not null"


def wrong_columns(experiment, tables):
    return experiment.model("/sql", query=" union ".join(map(mistyped, tables)))["rows"]


def test_the_list_has_the_columns_that_sql_has(sample, tables):
    assert sample.model("/sql", query=r"""
        select t.name, c.name, c.hidden from sqlite_schema t, pragma_table_xinfo(t.name) c
        where c.name not like '\_%' escape '\'""")["rows"] == [
            [table["name"], column["name"], column["hidden"]]
            for table in tables for column in table["columns"]]


def test_values_have_their_columns_types(daemon, tables):
    assert wrong_columns(daemon.open(*TRACES), tables) == []


def test_ids_may_be_text_and_counters_real(open_text, tables):
    trace = open_text(json.dumps([
        {"ph": "X", "name": "f", "pid": "gpu", "tid": "stream", "ts": 1, "dur": 5},
        {"ph": "C", "name": "load", "pid": "gpu", "ts": 1, "args": {"a": 0.5, "b": 2, "c": "x"}}]))
    assert trace.model("/sql", query="select pid, tid from calls")["rows"] == [["gpu", "stream"]]
    assert wrong_columns(trace, tables) == []


def test_the_command_prints_what_the_route_does(tmp_path, tables):
    printed = json.loads(command("tables", "--json", data=tmp_path).stdout)
    assert [(row["table"], row["column"], row["type"], row["unit"], row["key"], row["description"])
            for row in printed if row["column"]] == [
                (table["name"], c["name"], c["type"], c.get("unit"), c["key"], c["description"])
                for table in tables for c in table["columns"]]


def test_the_command_describes_one_table(tmp_path):
    printed = json.loads(command("tables", "sched", "--json", data=tmp_path).stdout)
    assert {row["table"] for row in printed} == {"sched"}
    assert printed[0]["description"].startswith("One row for each run")
    assert "no table 'shed'" in command("tables", "shed", data=tmp_path, status=1).stderr
