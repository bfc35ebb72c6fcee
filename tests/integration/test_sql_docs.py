"""docs/sql.md is true: its recipes print what it shows, and it describes every table and column."""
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


def rows_of(columns):
    return "".join(f"| `{column['name']}` | {column['type']}"
                   f"{', ' + column['unit'] if 'unit' in column else ''}"
                   f"{', hidden' if column['hidden'] else ''} | {column['description']} |\n"
                   for column in columns)


def block_of(table):
    """A table's part of the page. Columns described under "Shared columns" are only named."""
    shared = PAGE.split("### Shared columns")[1].split("\n#")[0]
    names = ", ".join(f"**`{column['name']}`**" if column["key"] else f"`{column['name']}`"
                      for column in table["columns"] if column["name"] != "trace")
    own = rows_of(column for column in table["columns"] if rows_of([column]) not in shared)
    return (f"### `{table['name']}`\n\n{table['description']}\n\n{names}\n\n"
            + (f"| Column | Type | Meaning |\n|---|---|---|\n{own}\n" if own else ""))


def test_the_page_describes_the_tables_as_the_server_does(sample):
    tables = sample.daemon.call("GET", sample.route + "/tables")
    outdated = [block_of(table) for table in tables if block_of(table) + "#" not in PAGE]
    if outdated:
        pytest.fail("docs/sql.md should have:\n\n" + "".join(outdated), pytrace=False)
    assert sorted(re.findall(r"^### `(\w+)`$", PAGE, re.M)) == sorted(t["name"] for t in tables)
