"""Samples of several measures in one trace."""
import pytest

PERIODS = {"page-faults": 3, "instructions": 7, "cycles": 5 << 32, "cpu-clock": 250000}
UNITS = {"cpu-clock": "ns"}


@pytest.mark.parametrize("count, default", [(4, "cpu-clock"), (3, "cycles"), (2, "instructions")])
@pytest.mark.parametrize("step", [1, -1])
def test_measures_stay_apart_and_the_first_to_fire_does_not_decide(open_text, count, default, step):
    measures = list(PERIODS)[:count]
    trace = open_text("".join(f"app 7 [000] 1.00000{at}: {PERIODS[name]} {name}:\n"
                              "\t 401000 work+0x1 (/bin/app)\n\n"
                              for at, name in enumerate(measures[::step])))

    def rows(table):
        query = f"select measure, unit, weight from {table} order by 1"
        return trace.model("/sql", query=query)["rows"]

    expected = {name: [name, UNITS.get(name, "count"), PERIODS[name]] for name in measures}
    assert rows("all_samples") == sorted(expected.values())
    assert rows("samples") == [expected[default]]
