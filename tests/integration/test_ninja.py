"""Ninja's build logs."""
import random

import pytest

from harness import DATA

MS = 10**6
TWO_BUILDS = (DATA / "ninja/two-builds.ninja_log").read_text()
BUILDS = "select pid, count(*), sum(dur), count(distinct tid) from calls group by 1 order by 1"
EXPECTED = [[1, 16, 16058 * MS, 3], [2, 3, 1627 * MS, 2]]


def rows(trace, query):
    return trace.model("/sql", query=query)["rows"]


@pytest.mark.parametrize("contents", [
    TWO_BUILDS, TWO_BUILDS.replace("\n", "\r\n"), "\ufeff" + TWO_BUILDS,
    TWO_BUILDS.encode("utf-16")], ids=["plain", "CRLF", "BOM", "UTF-16"])
def test_each_build_is_a_process_with_as_many_rows_as_ran_at_once(open_text, contents):
    trace = open_text(contents)
    assert rows(trace, BUILDS) == EXPECTED and not trace.warnings
    assert rows(trace, "select max(depth), min(ts) from calls where pid = 2") == [[0, 6156 * MS]]
    assert rows(trace, "select name, ts, fields ->> 'outputs' from calls order by ts limit 1") == \
        [["gen.h", 55 * MS, '["gen.h","gen table.inc"]']]


@pytest.mark.parametrize("version", [5, 7])
def test_a_compacted_log_is_regrouped_by_the_times_of_its_outputs(open_text, version):
    def build(began_s, names):
        steps = [(900 * at, 900 * at + 2500, name) for at, name in enumerate(names)]
        return [f"{start}\t{end}\t{began_s * 10**9 + (end if version == 5 else start) * MS}\t"
                f"{name}\t{start + 1:x}\n" for start, end, name in steps]
    old = build(1_700_000_000, "abcdefghijkl") + build(1_700_000_100, "mnopqrsé")
    random.Random(1).shuffle(old)
    trace = open_text("".join([f"# ninja log v{version}\n", *old, *build(1_700_000_200, "xyz")]))
    assert [row[:2] for row in rows(trace, BUILDS)] == [[1, 12], [2, 8], [3, 3]]
    assert list(trace.warnings) == ["compacted_log"]


def test_steps_of_no_length_and_those_that_touch_share_a_row(open_text):
    trace = open_text("# ninja log v6\n0\t5\t0\ta\t1\n5\t5\t0\tb\t2\n5\t9\t0\tc\t3\n")
    assert rows(trace, BUILDS) == [[1, 3, 9 * MS, 1]]


def test_damaged_lines_are_left_out_with_a_warning(open_text):
    trace = open_text(TWO_BUILDS.replace("354\t1773", "1774\t1773") + "7\t9\t")
    assert rows(trace, "select count(*) from calls") == [[18]]
    assert set(trace.warnings) == {"unparsed_line", "cut_last_line"}


def test_another_version_is_refused_by_name(daemon, tmp_path):
    (tmp_path / "log").write_text("# ninja log v4\n0\t5\t0\ta\tcc a.c\n")
    reply = daemon.send("POST", "/traces", {"parameters": {"uri": str(tmp_path / "log")}})
    assert reply.status == 501 and "version 4" in reply.json["title"]
