"""What all tables share: merging traces, reaching a rank or a time, and searching."""
import pytest

from ftrace_text import line, ns

EVENTS = "TmfEventTableDataProvider"
# Runs of equal times, within a trace and across traces.
TIMES = {"a": [n // 3 * 4 for n in range(900)], "b": [n // 2 * 6 for n in range(700)], "c": [600]}


class Table:
    def __init__(self, trace):
        self.trace = trace
        self.route = f"/outputs/table/{trace.output(EVENTS)}"
        self.ids = {column["name"]: column["id"] for column in trace.model(self.route + "/columns")}

    def model(self, count=1, **parameters):
        return self.trace.model(self.route + "/lines", requested_table_count=count, **parameters)

    def lines(self, index, count):
        wanted = [self.ids[name] for name in ("Timestamp ns", "Trace", "Contents")]
        model = self.model(count, requested_table_index=index, requested_table_column_ids=wanted)
        assert [each["index"] for each in model["lines"]] == list(
            range(index, index + len(model["lines"])))
        return [(int(time), trace, int(text.split("=")[1])) for time, trace, text in (
            [cell["content"] for cell in each["cells"]] for each in model["lines"])]

    def search(self, index, direction, count=1, **patterns):
        return self.model(count, requested_table_index=index, table_search_direction=direction,
                          table_search_expressions={
                              str(self.ids[name]): text for name, text in patterns.items()})

    def find(self, index, direction, **patterns):
        return [each["index"] for each in self.search(index, direction, **patterns)["lines"]]

    def status(self, **parameters):
        return self.trace.daemon.send("POST", self.trace.route + self.route + "/lines",
                                      {"parameters": parameters}).status


def merged(**offsets):
    return sorted((ns(us) + offsets.get(name, 0), name, n)
                  for name, times in TIMES.items() for n, us in enumerate(times))


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for name, times in TIMES.items():
        (folder / name).write_text("".join(line(us, 5, "tick", f"n={n}")
                                           for n, us in enumerate(times)))
    return [folder / name for name in TIMES]


@pytest.fixture(scope="module")
def table(daemon, paths):
    return Table(daemon.open(*paths))


def test_any_rank_of_the_merged_traces_can_be_reached(table):
    expected = merged()
    assert table.lines(0, 5000) == expected
    for index in (*range(12), *range(645, 660), *range(len(expected) - 3, len(expected) + 2)):
        assert table.lines(index, 4) == expected[index:index + 4]


def test_traces_merge_by_their_shifted_times(daemon, paths):
    trace = daemon.open(*paths)
    daemon.call("POST", trace.route + "/outputs/tracewell.time_offsets",
                {"parameters": {"trace": "b", "offset": -500_000}})
    expected = merged(b=-500_000)
    for index in range(0, len(expected), 97):
        assert Table(trace).lines(index, 9) == expected[index:index + 9]


def test_a_time_leads_to_the_first_line_at_or_after_it(table):
    times = [time for time, _, _ in merged()]
    for time in (-2**63, ns(0), *range(ns(12) - 1, ns(12) + 2), times[-1], times[-1] + 1, 2**62):
        model = table.model(requested_times=[time])
        assert model["lowIndex"] == sum(each < time for each in times)
        assert len(model["lines"]) == (time <= times[-1])
        assert model["size"] == len(times)
    assert table.model(requested_times=[ns(12)], requested_table_index=1)["lowIndex"] == 1


def test_cells_follow_the_requested_columns(table, daemon, paths):
    every = list(table.ids.values())
    for asked, given in (([], every), ([every[2], 999, every[0]], [every[2], every[0]])):
        model = table.model(requested_table_index=0, requested_table_column_ids=asked)
        assert model["columnIds"] == given and len(model["lines"][0]["cells"]) == len(given)
    assert list(table.ids)[0] == "Trace" and list(table.ids)[-1] == "Timestamp ns"
    assert "Trace" not in Table(daemon.open(paths[0])).ids


def test_a_search_goes_both_ways_from_its_index_included(table):
    first, second = (rank for rank, (_, _, n) in enumerate(merged()) if n == 77)
    for index, direction, expected in (
            (0, "NEXT", [first]), (first, "NEXT", [first]), (first + 1, "NEXT", [second]),
            (second + 1, "NEXT", []), (10**9, "NEXT", []), (10**9, "PREVIOUS", [second]),
            (second, "PREVIOUS", [second]), (second - 1, "PREVIOUS", [first]),
            (first - 1, "PREVIOUS", []), (-1, "PREVIOUS", [])):
        assert table.find(index, direction, Contents="=77$") == expected, (index, direction)
    assert table.find(0, "NEXT", Contents="=77$", Trace="^b") == [second]


def test_a_search_tags_lines_and_removes_none(table):
    model = table.search(0, "NEXT", count=3, Trace="c")
    assert model["lowIndex"] == merged().index((ns(600), "c", 0))
    assert [each.get("tags") for each in model["lines"]] == [8, None, None]
    model = table.search(0, None, count=5, Trace="b")
    assert [each.get("tags") for each in model["lines"]] == [None, None, None, 8, 8]


def test_a_malformed_regex_matches_nothing_and_a_lone_direction_is_ignored(table):
    assert table.find(0, "NEXT", Contents="(") == []
    assert table.find(5, "PREVIOUS") == [5]


def test_a_runaway_regex_is_refused(open_text):
    table = Table(open_text(line(0, 5, "tick", "n=" + "a" * 60 + "!")))
    assert table.status(requested_table_index=0, requested_table_count=1, table_search_expressions={
        str(table.ids["Contents"]): "=(a|aa)+$"}) == 400


@pytest.mark.parametrize("change", [
    {"requested_table_count": None}, {"requested_table_count": -1}, {"requested_table_index": None},
    {"requested_table_index": -1}, {"table_search_expressions": {"name": "x"}},
    {"table_search_expressions": {"1": 1}}, {"table_search_expressions": []},
    {"table_search_expressions": {"1": "x"}, "table_search_direction": "UP"}])
def test_bad_requests_for_lines_are_refused(table, change):
    good = {"requested_table_index": 0, "requested_table_count": 1}
    assert (table.status(**good), table.status(**{**good, **change})) == (200, 400)
