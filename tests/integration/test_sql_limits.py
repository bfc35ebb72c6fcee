"""What a query may not do, the limits that it runs under, and the subcommand."""
import csv
import io
import json
import shutil

import pytest

from ftrace_text import begin, end
from harness import SAMPLE, command

COUNTING = "with recursive n(i) as (select 1 union all select i + 1 from n) "
ENDLESS = COUNTING + "select count(*) from n"
LARGE_SORT = COUNTING + """select count(*), sum(length(t)) from (select printf('%1000d', i * 7919 %
    40009) as t from (select i from n limit 24000) order by t limit -1 offset 1)"""


def send(experiment, query, **more):
    return experiment.daemon.send("POST", experiment.route + "/sql",
                                  {"parameters": {"query": query, **more}})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("offline")


@pytest.mark.parametrize("query, message", [
    ("selec", 'near "selec": syntax error'),
    ("select nothing_here from calls", "no such column: nothing_here"),
    ("select sum(1 << 62) from threads", "integer overflow"),
    ("select json('{')", "malformed JSON"),
    ("select 'a' regexp '('", "REGEXP: missing closing parenthesis"),
    ("select percentile(dur, 101) from calls", "from 0 to 100"),
    ("select zeroblob(1e8)", "too big"),
    ("select :name", "variables"),
    (" -- nothing\n;", "empty"),
    ("select 1; select 2", "one statement"),
    ("select 1; drop table calls", "one statement"),
    ("delete from calls", "may not be modified"),
    ("update threads set name = 'x'", "may not be modified"),
    ("drop table calls", "may only read"),
    ("create temp table t as select 1", "may only read"),
    ("create virtual table t using calls", "may only read"),
    ("begin", "may only read"),
    ("pragma temp_store_directory = 'FILE'", "may only read"),
    ("pragma hard_heap_limit = 0", "may only read"),
    ("vacuum into 'FILE'", "may only read"),
    ("attach 'FILE' as other", "may only read"),
    ("select load_extension('FILE')", "load_extension"),
    ("select readfile('FILE')", "readfile"),
    ("select fts3_tokenizer('simple')", "fts3_tokenizer"),
    ("select * from dbstat", "no such table"),
])
def test_a_bad_query_is_refused_with_the_reason(sample, tmp_path, query, message):
    reply = send(sample, query.replace("FILE", str(tmp_path / "made")))
    assert reply.status == 400 and message in reply.json["title"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("parameters", [{"query": None}, {"query": 5}, {"max_rows": 0},
                                        {"timeout_ms": 10**9}, {"max_rows": "all"}])
def test_bad_parameters_are_named(sample, parameters):
    reply = send(sample, **{"query": "select 1", **parameters})
    assert reply.status == 400 and next(iter(parameters)) in reply.json["title"]


def test_every_value_is_exact_and_valid_json(sample):
    reply = send(sample, """select 9223372036854775807, -9223372036854775808, 0.1 + 0.2, 1e308, 2.0,
        9e999, -9e999, 9e999 - 9e999, x'00ff', x'', cast(x'61ff0062' as text), '', null as "\"\"";
        -- The end.""")
    model = json.loads(reply.body.decode(), parse_constant=pytest.fail)["model"]
    assert model["rows"] == [[2**63 - 1, -2**63, 0.1 + 0.2, 1e308, 2.0, "Infinity", "-Infinity",
                              None, "X'00FF'", "X''", "a\ufffd\0b", "", None]]
    assert model["columns"][-1] == '"'


def test_added_functions(sample):
    assert sample.model("/sql", query="""select median(value), percentile(value, 0),
        percentile(value, 90), median(null), sum(value regexp '^[12]0$')
        from json_each('[40, 10, null, 30, 20]')""")["rows"] == [[25, 10, 37, None, 2]]


def test_truncated_says_whether_rows_were_left_out(sample):
    for count, truncated in ((3, False), (4, True)):
        model = sample.model("/sql", query=COUNTING + f"select i from n limit {count}", max_rows=3)
        assert (model["rows"], model["truncated"]) == ([[1], [2], [3]], truncated)
    model = sample.model("/sql", query=COUNTING + "select i from n")
    assert (len(model["rows"]), model["truncated"]) == (100000, True)
    model = sample.model("/sql", query=COUNTING + "select printf('%1048576d', i) from n")
    assert (len(model["rows"]), model["truncated"]) == (64, True)


@pytest.mark.parametrize("query", [
    ENDLESS, "select instr(printf('%9000000d', 1), printf('%4000000d', 2))"])
def test_a_query_is_stopped_at_its_time_limit_even_inside_a_function(sample, query):
    reply = sample.envelope("/sql", query=query, timeout_ms=100)
    assert reply["status"] == "FAILED" and "time limit of 0.1 s" in reply["statusMessage"]
    assert not sample.daemon.children()


def test_the_size_of_a_row_is_limited(sample):
    reply = sample.envelope("/sql", query="select t, t, t from (select printf('%23000000d', 1) t)")
    assert reply["status"] == "FAILED" and "64 MiB" in reply["statusMessage"]


def test_the_length_of_a_query_is_limited(sample):
    assert sample.model("/sql", query="select 1".ljust(2**20))["rows"] == [[1]]
    reply = send(sample, "select 1".ljust(2**20 + 1))
    assert reply.status == 400 and "too long" in reply.json["title"]


def test_memory_is_limited_but_sorts_spill(data):
    greedy = "select " + ", ".join(f"printf('%4000000d', {each})" for each in range(5))
    assert "memory limit of 16 MiB" in command(
        "sql", SAMPLE, greedy, "--max-memory", 16, data=data, status=1).stderr
    assert command("sql", SAMPLE, LARGE_SORT, "--max-memory", 16, "--csv",
                   data=data).stdout.endswith("\n23999,23999000\n")
    assert "scratch limit of 1 MiB" in command(
        "sql", SAMPLE, LARGE_SORT, "--max-memory", 16, "--max-scratch", 1, data=data,
        status=1).stderr
    assert [path.name for path in data.iterdir()] == ["index"]


def test_answers_come_from_the_files_that_the_daemon_opened(own_daemon, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(begin(0, 7, name) + end(5, 7))
    query = "select c.name, count(*) from calls c, events, intervals"
    first = own_daemon.open(tmp_path / "a")
    folder, = (own_daemon.data / "index").iterdir()
    shutil.rmtree(folder)
    assert first.model("/sql", query=query)["rows"] == [["a", 2]]
    assert own_daemon.open(tmp_path / "b").model("/sql", query=query)["rows"] == [["b", 2]]
    shutil.copytree(next((own_daemon.data / "index").iterdir()), folder)
    assert first.model("/sql", query=query)["rows"] == [["a", 2]]


def test_a_damaged_block_is_mended_and_is_not_blamed_on_the_query(own_daemon):
    trace = own_daemon.open(SAMPLE)
    store = next((own_daemon.data / "index").glob("*/events.v*"))
    with store.open("r+b") as file:
        file.seek(store.stat().st_size // 2)
        file.write(b"\x55" * 20000)
    assert trace.model("/sql", query="select count(ts) from events")["rows"] == [[45449]]
    assert b"\x55" * 20000 not in store.read_bytes()


def test_the_subcommand_prints_each_form(tmp_path):
    (tmp_path / "trace").write_text(begin(0, 7, "=2+5\033[2J") + end(5, 7))

    def run(*flags, query="select name, -dur as d from calls", **options):
        return command("sql", tmp_path / "trace", query, *flags, data=tmp_path / "data", **options)

    assert run().stdout == "name               d\n=2+5\\u001b[2J  -5000\n"
    assert json.loads(run("--json").stdout) == [{"name": "=2+5\033[2J", "d": -5000}]
    assert list(csv.reader(io.StringIO(run("--csv").stdout))) == [
        ["name", "d"], ["'=2+5\\u001b[2J", "-5000"]]
    assert run("--csv", query="-", input="-- A file.\nselect 1 as a;\n").stdout == "a\n1\n"
    cut = run("--csv", "--max-rows", 1, query="select rank from events")
    assert cut.stdout == "rank\n0\n" and "truncated" in cut.stderr
    assert "syntax error" in run(query="selec", status=1).stderr
    assert "together" in run("--csv", "--json", status=1).stderr
