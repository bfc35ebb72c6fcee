"""Samples of several measures in one trace."""
import pytest

PERIODS = {"page-faults": 3, "instructions": 7, "cycles": 5 << 32, "cpu-clock": 250000}
UNITS = {"cpu-clock": "ns"}


def sample(us, period, event):
    return f"app 7 [000] 1.{us:06}: {period} {event}:\n\t 401000 work+0x1 (/bin/app)\n\n"


@pytest.mark.parametrize("count, default", [(4, "cpu-clock"), (3, "cycles"), (2, "instructions")])
@pytest.mark.parametrize("step", [1, -1])
def test_measures_stay_apart_and_the_first_to_fire_does_not_decide(open_text, count, default, step):
    measures = list(PERIODS)[:count]
    trace = open_text("".join(sample(at, PERIODS[name], name)
                              for at, name in enumerate(measures[::step])))

    def rows(table):
        query = f"select measure, unit, weight from {table} order by 1"
        return trace.model("/sql", query=query)["rows"]

    expected = {name: [name, UNITS.get(name, "count"), PERIODS[name]] for name in measures}
    assert rows("all_samples") == sorted(expected.values())
    assert rows("samples") == [expected[default]]


@pytest.mark.parametrize("events, expected", [
    (["cycles:upp", "cpu_atom/cycles/u"], [["cycles", 20]]),
    (["cycles:u", "cycles:P", "cpu/cycles/k"],
     [["cycles", 10], ["cycles:k", 10], ["cycles:u", 10]])])
def test_privilege_levels_are_named_only_where_they_differ(open_text, events, expected):
    trace = open_text("".join(sample(at, 10, name) for at, name in enumerate(events)))
    for table, rows in ("all_samples", expected), ("samples", expected[:1]):
        query = f"select measure, sum(weight) from {table} group by 1"
        assert trace.model("/sql", query=query)["rows"] == rows
