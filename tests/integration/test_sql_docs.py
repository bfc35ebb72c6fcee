"""docs/sql.md is true: its recipes print what it shows, and it lists every table and column."""
import re

import pytest

from harness import ROOT, SAMPLE, command

PAGE = (ROOT / "docs/sql.md").read_text()
RECIPES = re.findall(r"^### ([^\n]+)\n[^#]*?^```sql\n(.*?)^```\n\n```text\n(.*?)^```$", PAGE,
                     re.M | re.S)


def test_every_recipe_is_found():
    assert len(RECIPES) == PAGE.count("```sql") > 0


@pytest.mark.parametrize("query, shown", [pytest.param(*rest, id=name) for name, *rest in RECIPES])
def test_a_recipe_prints_what_the_page_shows(tmp_path_factory, query, shown):
    data = tmp_path_factory.getbasetemp() / "recipes"
    assert command("sql", SAMPLE, query, data=data).stdout == shown
    assert shown.count("\n") > 1


def test_the_page_lists_every_table_with_its_columns(sample):
    listed = {table: re.findall(r"`(\w+)`", columns)
              for table, columns in re.findall(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|$",
                                               PAGE.split("## Tables")[1].split("\n## ")[0], re.M)}
    found = {}
    for table, column in sample.model("/sql", query="""
            select t.name, c.name from sqlite_schema t, pragma_table_xinfo(t.name) c
            where c.name not in ('trace', '_row', '_end')""")["rows"]:
        found.setdefault(table, []).append(column)
    assert listed == found
