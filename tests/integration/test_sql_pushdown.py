"""Pushdown changes no answer: each query is also run on plain SQLite tables with the same rows."""
import random

import pytest

from ftrace_text import begin, busy, end, line
from sql_twins import Twins

TABLES = ("events", "threads", "sched", "thread_states", "syscalls", "wakeups", "calls",
          "intervals")


def system_calls(count):
    """Those of six threads overlap, and many share their times."""
    dice, now, inside = random.Random(5), 20, set()
    for _ in range(2 * count):
        now += dice.choice((0, 0, 0, 1, 7))
        tid = 1000 + min(dice.randrange(6), dice.randrange(6))
        inside ^= {tid}
        yield (line(now, tid, "sys_enter", f"NR {tid % 3} (0)", cpu=tid % 6) if tid in inside
               else line(now, tid, "sys_exit", f"NR {tid % 3} = {now % 5}", cpu=tid % 6))


@pytest.fixture(scope="module")
def twins(daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    (folder / "long").write_text("".join(busy(10000, seed=3)))
    # Calls of no length at one instant, and names that SQLite takes for numbers.
    (folder / "odd").write_text("".join(
        begin(us, 1000, name) + end(us + length, 1000)
        for us, name, length in [(5, "f1", 0), (5, "f1", 0), (5, "f1", 2), (9, "1000", 1),
                                 (11, "1e3", 1), (13, "F1", 1), (15, "0.5", 1)])
        + "".join(system_calls(1500)))
    both = daemon.open(folder / "long", folder / "odd")
    daemon.call("POST", both.route + "/outputs/tracewell.time_offsets", {
        "name": "shift", "parameters": {"trace": both.info["traces"][0]["UUID"], "offset": -777}})
    return Twins(both, TABLES)


def literal(dice, value):
    if value is None:
        return "null"
    if isinstance(value, str):
        return dice.choice([f"'{value}'"] * 6 + [f"'{value.upper()}' collate nocase", "1000"])
    return dice.choice([f"{value}"] * 5 + [f"{value + 1}", f"{value}.0", f"{value}.5", f"'{value}'",
                                           "9e99", "-9223372036854775808", "x'00'"])


def condition(dice, row):
    names = [name for name in row if name != "fields"] + ["ts"] * 3
    column = dice.choice(names + ["ts + dur", "dur + ts"] * ("dur" in row))
    value = row.get(column, row.get("end_ts"))
    if isinstance(value, str) and dice.random() < 0.3:
        return dice.choice([f"{column} glob '{value[:-1]}*'", f"{column} like '_{value[1:]}'"])
    one, other = literal(dice, value), literal(dice, value)
    sign = dice.choice(["=", "=", "<", "<=", ">", ">="])
    return dice.choice([f"{column} {sign} {one}"] * 5 + [
        f"{one} {sign} {column}", f"{column} in ({one}, {other})", f"{column} is not null",
        f"{column} between {one} and {other}", f"{column} is {one}"])


@pytest.mark.parametrize("table", TABLES)
def test_seeded_constraints_give_the_rows_of_a_plain_table(twins, table):
    dice, queries = random.Random(table), []
    for number in range(100):
        sides = [" and ".join(condition(dice, row) for _ in range(dice.randint(1, 4)))
                 for row in dice.sample(twins.rows[table], dice.choice((1, 1, 2)))]
        queries.append(f"select {number}, count(*), sum(ts % 1000003) from {table} "
                       f"where {' or '.join(sides)}")
    # One statement rewrites only so many sums, hence the small groups.
    found = [row for at in range(0, len(queries), 10)
             for row in twins.check(" union all ".join(queries[at:at + 10]))]
    assert sum(count > 0 for _, count, _ in found) > 25


@pytest.mark.parametrize("query", [
    """select c.name, count(*), sum(s.dur) from calls c join thread_states s on s.utid = c.utid
       and s.ts < c.ts + c.dur and s.ts + s.dur > c.ts where c.ts < 100005000000 group by 1""",
    "select t.name, count(e.ts) from threads t left join events e using (tid) group by 1",
    """select t.utid, count(*), sum(rank) from threads t cross join events e
       on e.ts > 100000000000 + t.tid % 8 * 15000000 group by 1""",
    "select t.utid, sum(s.dur) from threads t left join sched s using (utid) group by 1",
    """select a.ts, (select sum(dur) from calls b where b.name = a.name and b.ts > a.ts)
       from calls a where a.ts < 100002000000""",
    """select a.ts, (select count(*) from calls b where b.name = a.name and b.tid = a.tid)
       from calls a where a.ts < 100002000000""",
    """select t.tid, count(*) from threads t cross join intervals i on i.value = t.tid
       group by 1""",
    """select e.rank, s.tid from events e join sched s using (cpu)
       where e.ts >= s.ts and e.ts < s.ts + s.dur and e.ts < 100002000000""",
    """select t.tid, c.name, c.ts from threads t right join calls c
       on c.tid = t.tid and c.name = 'f1' and c.depth = 0 where c.trace = 1""",
    """select t.tid, c.ts from calls c full join threads t
       on c.tid = t.tid and c.ts = 100000005000 where c.ts is null or c.trace = 1""",
    "select name, ts, dur from calls where ts = 100000005000 or (tid = 1000 and ts < 100000020000)",
    "select count(*), sum(result) from syscalls where ts < 100000900000 or end_ts < 100000950000",
    """select s.ts, count(*) from syscalls s join syscalls o on o.ts < s.ts and o.ts + o.dur > s.ts
       where s.ts < 100000200000 group by 1""",
    "select name from calls where name in (select tid from threads)",
    # Sums that are no table's end, or that bind to something else first.
    """select count(*) from calls where trace = 1
       and exists (select 1 from (select 1 as ts, 2 as dur) where ts + dur < 4)""",
    """select count(*) from calls where trace = 1 and dur > 0
       and exists (select 1 from events where trace = 1 and ts + dur = 100000006000)""",
    "select count(*) from (select ts - 9000 as ts, dur, end_ts from sched) where ts + dur < 1e11",
    "select count(*) from sched where 2 * ts + dur > 2e11 and 200000000000 - ts + dur > 1e11",
    "select count(*) from sched where 100000100000 < ts + dur * 1000 and ts < 100000100000",
    "select ts + dur > 5, 'ts + dur > 5' from sched /* ts + dur > 5 */ where ts < 100000100000",
])
def test_joins_and_subqueries_give_the_rows_of_plain_tables(twins, query):
    assert twins.check(query)


def test_rewritten_sums_keep_their_column_names(twins):
    model = twins.experiment.model("/sql", query="select ts + dur > 5 from sched limit 1")
    assert model["columns"] == ["ts + dur > 5"]


def test_constraints_reach_the_tables(twins):
    assert "tid=,ts<,_end>," in twins.plan(
        "select * from calls where tid = 1 and ts < 9 and ts + dur > 5")
    assert "attribute glob" in twins.plan("select * from intervals where attribute glob 'CPUs/*'")
    assert "cpu=,name=,ts>=,ts<=," in twins.plan(
        "select * from events where cpu = 1 and name = 'a' and ts between 1 and 2")
    inner = twins.plan("""select * from thread_states s join calls c on s.tid = c.tid
                          and s.ts < c.ts + c.dur and s.ts + s.dur > c.ts
                          where c.name = 'f1'""").split("SCAN")[2]
    assert inner.startswith(" s ") and all(key in inner for key in ("tid=", "ts<", "_end>"))
    assert "tid=" in twins.plan("select * from threads join events using (tid)").split("threads")[1]
