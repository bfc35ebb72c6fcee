"""The table of warnings, the code that gives them and their page agree."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROWS = re.findall(r'^TW_WARNING\((\w+), "(\w+)", TW_LOSS_(\w+),',
                  (ROOT / "base/event/warnings.def").read_text(), re.M)


def test_the_page_lists_every_kind_once_and_no_other():
    page = (ROOT / "docs/warnings.md").read_text()
    listed = re.findall(r"^\| `(\w+)` \| ([\w ]+) \|", page, re.M)
    assert sorted((key, loss.upper().replace(" ", "_")) for key, loss in listed) == sorted(
        (key, loss) for _, key, loss in ROWS)


def test_an_id_spells_its_key():
    assert [name for name, _, _ in ROWS] == [f"TW_WARN_{key.upper()}" for _, key, _ in ROWS]


def test_every_kind_is_given_somewhere():
    used = {name for layer in ("base", "readers", "storage", "analyses", "api")
            for path in (ROOT / layer).rglob("*.[ch]")
            for name in re.findall(r"\bTW_WARN_\w+", path.read_text())}
    assert used - {"TW_WARN_NONE"} == {name for name, _, _ in ROWS}
