"""Each faster plan is taken where it should be, and gives the rows of plain SQLite tables."""
import contextlib
import json
import random
import sqlite3

import pytest

from call_traces import call, event, random_calls, write
from ftrace_text import busy
from sql_twins import Twins

TABLES = ("calls", "events", "threads", "sched", "thread_states", "wakeups", "counters",
          "instants")
# Each real is a short binary fraction, so that sums do not depend on their order.
VALUES = [0, 1, 7, -3, 2**40, 2.5, -0.25, "7", "a", "A", "", "é\n\"", "1e3", True, None,
          [1, {"y": 2}], {"y": [3, 4]}, {"y": "a"}]


def arguments(dice):
    return {key: dice.choice(VALUES) for key in dice.sample(["x", "n", "a b", "a.b"], 2)}


def program(seed):
    """Calls of all three forms with arguments, async spans, instants and counters."""
    dice, events = random.Random(seed), []
    for tid, names, start, end in random_calls(seed, length=1500):
        more = {"tid": tid, "cat": dice.choice(["io", "gc", "gc", ""]), "args": arguments(dice)}
        if tid == 1:
            events += [event("B", start, names[-1], **more), event("E", end, args=arguments(dice))]
        else:
            events.append(call(names[-1], start, end + (dice.random() < 0.01) * 9, **more))
    for number in range(200):
        start = dice.randrange(1500)
        events += [event("b", start, "load", id=number, cat="net", args=arguments(dice)),
                   event("e", start + dice.randrange(50), "load", id=number, cat="net"),
                   event("i", start, "7", tid="main", args=arguments(dice)),
                   event("C", start, "level", args={"value": dice.choice([1, 2, 0.5])})]
    return events


@pytest.fixture(scope="module")
def twins(daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    (folder / "kernel").write_text("".join(busy(3000, seed=3)))
    both = daemon.open(write(folder / "program", *program(1)), folder / "kernel")
    daemon.call("POST", both.route + "/outputs/tracewell.time_offsets", {
        "name": "shift", "parameters": {"trace": both.info["traces"][0]["UUID"], "offset": -777}})
    return Twins(both, TABLES, hidden=True)


def expressions(row):
    """Those to group by, and those to aggregate."""
    keys = [name for name in row if name not in ("fields", "ts", "end_ts", "rank", "id")]
    keys += ["ts / 100000", "(ts - 700000) / 90000", "2 * ts / 70000", "-ts / 50000 * 2"]
    numbers = ["ts % 1000003", "trace", "trace > 0"]
    if "dur" in row:
        numbers += ["dur"] * 4 + ["dur / 4.0", "iif(dur > 2000, dur, null)"]
    if "self_dur" in row:
        numbers += ["self_dur", "depth", "unfinished"]
    if "fields" in row:
        members = ["fields ->> 'x'", "fields -> '$.n'", "json_extract(fields, '$.x.y')",
                   "fields ->> 'prev_pid'"]
        keys += members + ["json_type(fields, '$.\"a.b\"')", "fields ->> 'a b'"]
        numbers += ["fields ->> 'x'", "fields ->> 'prev_pid'"]
    return keys, numbers


def aggregate(dice, row):
    keys, numbers = expressions(row)
    function = dice.choice(["count", "sum", "total", "avg", "min", "max"])
    column = dice.choice([name for name in ("dur", "self_dur", "ts", "trace") if name in row])
    return dice.choice([
        "count(*)", f"{function}({dice.choice(numbers)})", f"{function}({dice.choice(numbers)})",
        f"count(distinct {dice.choice(keys)})", f"count({dice.choice(keys)})", f"max({column})",
        f"percentile({column}, {dice.choice([0, 25, 99.5, 100])})", f"median({column})",
        f"{function}({dice.choice(numbers)}) filter (where {condition(dice, row)})"])


def condition(dice, row):
    column = dice.choice([name for name in row if name != "fields"] + ["ts", "ts"]
                         + ["dur", "ts + dur"] * ("dur" in row))
    value = row.get(column, row.get("end_ts"))
    if "fields" in row and dice.random() < 0.15:
        return dice.choice(["fields ->> 'x' = 7", "fields ->> 'x' = '7'", "fields ->> 'n' > 0",
                            "fields ->> 'x' is null", "fields ->> 'x' like 'a'"])
    if not isinstance(value, int):
        return f"{column} is null" if value is None else f"{column} = '{value}'"
    one = dice.choice([f"{value}"] * 4 + [f"{value}.5", f"{value}.0", f"'{value}'", "null", "9e99",
                                          f"{value} + 2 * 500", f"(select {value})", "-1"])
    sign = dice.choice(["=", "<", "<=", ">", ">=", ">", "<", "!="])
    return dice.choice([f"{column} {sign} {one}"] * 4 + [
        f"{one} {sign} {column}", f"{column} between {one} and {value} + 90000",
        f"{column} not between {one} and {value} + 90000", f"not {column} {sign} {one}",
        f"{column} in ({one}, {value + 1000})", f"{column} {sign} {one} = 0"])


def where(dice, row):
    joint = dice.choice([" and "] * 5 + [" or "])
    return joint.join(condition(dice, row) for _ in range(dice.randrange(3))) or "1"


@pytest.mark.parametrize("table", [name for name in TABLES if name != "threads"])
def test_seeded_aggregates_give_the_rows_of_a_plain_table(twins, table):
    dice, found, grouped = random.Random(table), 0, 0
    for _ in range(10):
        parts = []
        for number in range(8):
            row = dice.choice(twins.rows[table])
            keys = dice.sample(expressions(row)[0], dice.choice([0, 1, 1, 2]))
            results = [*keys, *(aggregate(dice, row) for _ in range(4 - len(keys)))]
            parts.append(f"select {number}, {', '.join(results)} from {table} "
                         f"where {where(dice, row)} {'group by ' * bool(keys)}{', '.join(keys)}")
        found += len(twins.check(" union all ".join(parts)))
        grouped += twins.plan(" union all ".join(parts)).count("grouped")
    assert found > 100 and grouped > 40


@pytest.mark.parametrize("table", ["calls", "events", "thread_states", "wakeups"])
def test_seeded_top_rows_are_those_of_a_plain_table(twins, table):
    dice, cut = random.Random(table), 0
    for _ in range(4):
        parts = []
        for number in range(10):
            row = dice.choice(twins.rows[table])
            columns = [name for name in ("ts", "dur", "end_ts", "self_dur", "tid") if name in row]
            order = f"{dice.choice(columns[:4])} {dice.choice(['desc', 'desc', 'asc', ''])}"
            limit = dice.choice(["1", "5", "300", "4 offset 7", "20, 3"])
            parts.append(f"select * from (select {number}, {', '.join(columns)} from {table} "
                         f"where {where(dice, row)} order by {order}, {', '.join(columns)} "
                         f"limit {limit})")
        twins.check(" union all ".join(parts))
        cut += twins.plan(" union all ".join(parts)).count("top ")
    assert cut >= 15


@pytest.mark.parametrize("plan, query", [
    ("grouped", "select name, count(*), sum(dur), max(dur) from calls group by name"),
    ("grouped", "SELECT [name], Sum(\"dur\") FROM \"Calls\" /* by */ GROUP BY 1 -- name"),
    ("grouped", "select distinct name, tid from calls"),
    ("grouped", "select count(*), count(), sum(dur), avg(dur), median(dur) from calls where 0"),
    ("grouped", "select name, max(ts), dur from calls where tid = 2 and depth = 0 group by name"),
    ("grouped", "select name, sum(dur) dur from calls group by 1 having max(dur) > 9 order by dur"),
    ("grouped", "select dur / 9000 d, count(*) from calls where d > 1 group by d"),
    ("grouped", "select name, sum(sum(dur)) over (order by name) from calls group by name"),
    ("grouped", "select name, sum(dur) * 100 / (select sum(dur) from calls) from calls group by 1"),
    ("grouped", "select tid, sum(name = 'f1'), sum(name), avg(tid) from calls group by tid"),
    ("grouped", "select count(*) from calls where category is not distinct from 'io' group by tid"),
    ("grouped", """select t.name, sum(s.dur), count(*), sum(t.tid) from sched s
                   join threads t using (utid) group by t.utid"""),
    ("grouped", """select t.tid, count(*), count(t.name), avg(c.dur) from calls c
                   left join threads t on t.utid = c.utid and c.depth = 1 group by 1"""),
    ("grouped", """select p.name, c.name, sum(c.dur), sum(p.dur) from calls c
                   join calls p on p.id = c.parent_id where c.ts < 300000 group by 1, 2"""),
    ("grouped", "select t.tid, (select sum(dur) from calls where utid = t.utid) from threads t"),
    ("grouped", "select count(*), sum(dur) from sched join threads using (dur) where dur > 5"),
    ("grouped", "with s as (select tid, count(*) n from events group by 1) select max(n) from s"),
    ("grouped", "select j.value, count(*) from calls, json_each(fields -> 'x') j group by 1"),
    ("ts bounded", "select name, count(*) from events where ts between 9e4 and 1.1e6 group by 1"),
    ("ts bounded", "select trace, count(*) from events where ts > 100000500000 group by 1"),
    ("name=", "select count(*) from events where name = 'sched_switch'"),
    ("dur bounded", "select count(*) from calls where dur > (select avg(dur) from calls)"),
    ("_end bounded", "select count(*) from calls where ts < 7e5 and ts + dur > 6e5"),
    ("buckets", """select (ts - (select min(ts) from sched)) / 1000000 ms, sum(dur / 7) from sched
                   where ts / 1000 % 3 > 0 group by ms"""),
    ("grouped", "select ts / 500000.0 > 1, abs(ts - 9) / 40000, count(*) from calls group by 1, 2"),
    ("grouped", "select (ts - 9 - 5) / 9000, dur / 0, count(*) from calls group by 1, 2"),
    ("field x", "select ts, fields ->> 'x', fields -> 'x', fields ->> '$.x[1].y' from calls"),
    ("field x", "select fields, json_array(json_extract(fields, '$.x')) from instants"),
    ("field x", "select count(*) from instants where fields ->> 'x' = name"),
    ("top 3", """select c.dur, t.tid from calls c join threads t on t.tid >= c.tid
                 where c.name like '%2' order by c.dur desc, 2 limit 3"""),
    ("top 2", """select t.tid, (select dur from calls where utid = t.utid
                 order by dur desc limit 1 offset 1) from threads t"""),
    ("top 9", "select dur from calls where tid = 3 or ts < 9000 order by dur desc limit 9"),
])
def test_a_faster_plan_gives_the_rows_of_plain_tables(twins, plan, query):
    assert plan in twins.plan(query)
    assert twins.check(query)


@pytest.mark.parametrize("query", [
    "with calls as (select 1 name, 5 dur) select name, sum(dur), count(*) from calls group by 1",
    "with calls(dur) as (values (1), (2)) select dur from calls order by dur desc limit 1",
    "with sched as (select 5000 x) select count(*) from calls where dur > (select x from sched)",
    "select \"count(*)\" from (select count(*) from calls)",
    "select \"ts / 90000\" from (select ts / 90000, count(*) from calls group by 1)",
    """select * from (select tid, count(*) from calls group by 1)
       natural join (select tid, count(*) from calls where tid = 2 or depth group by 1)""",
    """select name, count(*) from calls group by 1 union all
       select count(*), name from threads group by 2 order by count(*), 1 limit 3""",
    """select ts / 90000, count(*) from calls group by 1 union all
       select 5, ts / 90000 from sched order by ts / 90000, 2 limit 5""",
    "select exists (select distinct name from calls order by 1 limit 1 offset 400)",
    "select 3 * -ts / 70000, count(*) from calls group by 1",
    "select \"sum\"(dur), count(*) from calls",
    "select (select sum(c.dur) from threads limit 1), count(*) from calls c",
    "select (select sum(c.dur) from sched) from calls c order by c.dur desc limit 1",
    "select length(group_concat(name)), count(*) from calls",
    "select distinct count(*) over () from calls",
    "select count(*) over w, dur from calls window w as () order by dur desc limit 1",
    "select count(*) over (), dur from calls order by dur desc limit 1",
    "select count(*), sum(dur) from calls where tid = 2 or ts between 9000 and 400000",
    "select count(*) from calls where case when tid = 2 and dur > 5000 and 1 then 0 else 1 end",
    "select count(*) from calls where depth between 0 and 1 and 2 > dur between 0 and 0",
    "select count(*) from threads t left join calls c using (utid) where c.dur > 5000",
    "select count(*), count(c.dur) from calls c right join threads t using (utid)",
    "select count(*) from calls natural join (select 'f1' name union all select 'f1')",
    "select count(*) from calls where dur > (\"dur\") - 1",
    "select count(' ' || fields ->> 'x') from events",
    "select 1 from calls c where tid in (select 2) group by name having (select count(c.dur)) > 9",
    "select fields ->> 'a.b', fields ->> '0', fields ->> '$' from instants",
    "select -dur as dur from calls order by dur desc limit 5",
    "select self_dur from calls order by self_dur limit 5",
    "select distinct dur from calls order by dur desc limit 40",
    "select dur from sched union all select dur from calls order by dur desc limit 5",
])
def test_what_only_looks_like_a_faster_plan_keeps_its_meaning(twins, query):
    assert twins.check(query)


def test_every_aggregate_of_this_sqlite_sees_each_row(twins):
    known = twins.plain.execute("select name, narg from pragma_function_list where type != 's' and "
                                "builtin and narg > 0").fetchall()
    compared = 0
    for name, count in known:
        query = f"select count(*), length({name}({', '.join('1' * count)})) from calls"
        with contextlib.suppress(sqlite3.OperationalError):  # It is only a window function.
            compared += len(twins.check(query))
    assert compared >= 10


def test_a_random_sample_is_drawn_row_by_row(twins):
    (sampled,), = twins.ask("select count(*) from calls where random() % 2 and trace = 0")
    assert 0.4 < sampled / sum(not row["trace"] for row in twins.rows["calls"]) < 0.6


def test_columns_keep_their_names(twins):
    model = twins.experiment.model("/sql", query="select fields->>'x', sum( dur ) from calls")
    assert model["columns"] == ["fields->>'x'", "sum( dur )"]


@pytest.mark.parametrize("query, reason", [
    ("select sum(4000000000000000000 + trace) from calls", "integer overflow"),
    ("select percentile(dur, 101) from calls", "from 0 to 100"),
    ("select _count(1, 2)", "not authorized"),
])
def test_errors_are_those_of_the_plain_plan(twins, query, reason):
    reply = twins.experiment.daemon.send("POST", twins.experiment.route + "/sql",
                                         {"parameters": {"query": query}})
    assert reason in json.dumps(reply.json)


# Enough rows for many slices of time, many blocks of events, and several rounds of groups.

@pytest.fixture(scope="module")
def large(daemon, tmp_path_factory):
    """The trace, and each call's (ts, dur, name, fields ->> 'n', fields ->> 'end', category)."""
    dice, events, calls, now = random.Random(7), [], [], 0
    for number in range(70_000):
        in_burst = 30_000 < number < 66_000  # One instant, longer than any block or slice.
        now += 0 if in_burst else dice.choice([0, 1, 1, 3, 10**6 * (number % 5000 == 0)])
        name, category, length = f"f{number % 9}", f"c{number % 4}", 0
        more = {"cat": category, "args": {"n": number, "end": "no"}}
        if number % 3:
            events.append(call(name, now, now, tid=number % 40, **more))
        else:
            length = dice.choice([0, 2, dice.randrange(10**6)]) if number % 30 == 0 else 0
            events += [event("b", now, name, id=number, **more),
                       event("e", now + length, name, id=number, cat=category,
                             args={"end": number} if number % 2 else {})]
        calls.append((now * 1000, length * 1000, name, number,
                      number if number % 6 == 3 else "no", category))
    path = write(tmp_path_factory.mktemp("large") / "trace", *events)
    return Twins(daemon.open(path), ()), calls


@pytest.mark.parametrize("members", [
    "fields ->> 'n', fields ->> 'end'", "(fields || '') ->> 'n', (fields || '') ->> 'end'"])
def test_calls_come_in_time_order_with_their_own_fields(large, members):
    twins, calls = large
    query = f"select ts, dur, name, {members}, category from calls order by ts"
    assert "in time order" in twins.plan(query) and "B-TREE" not in twins.plan(query)
    found = twins.ask(query)
    assert [row[0] for row in found] == [row[0] for row in calls]
    assert sorted(found, key=lambda row: row[3]) == calls


def test_slices_of_time_keep_to_their_constraints(large):
    twins, calls = large
    for start, end in [(calls[500][0], calls[69_000][0]), (calls[40_000][0], calls[40_000][0])]:
        assert twins.ask(f"""select count(*), sum(n) from (select fields ->> 'n' n from calls
                             where ts >= {start} and ts <= {end} and name = 'f1' limit -1)""") == [
            (len(wanted := [n for ts, _, name, n, *_ in calls if start <= ts <= end
                            and name == "f1"]), sum(wanted))]
    assert twins.ask("select min(ts) from calls where dur > 5000") == [
        (min(ts for ts, dur, *_ in calls if dur > 5000),)]


def test_more_groups_than_fit_at_once_are_all_counted(large):
    twins, calls = large
    query = "select category, count(*), sum(fields ->> 'n'), max(dur) from calls group by 1"
    assert "grouped" in twins.plan(query)
    assert twins.ask(query) == [
        (f"c{at}", len(part), sum(row[3] for row in part), max(row[1] for row in part))
        for at in range(4) for part in [calls[at::4]]]


def test_counts_from_the_summary_are_those_of_the_events(large):
    twins, calls = large
    for start, end in [(0, 10**15), (calls[9000][0], calls[68_000][0]), (5, 4)]:
        query = f"select name, count(*) from events where %s between {start} and {end} group by 1"
        assert twins.ask(query % "ts") == twins.ask(query % "ts * 1")
