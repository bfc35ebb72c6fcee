"""What runs on the workers. A task may run twice, when a worker is lost, and does no harm then."""
from __future__ import annotations

import contextlib
import glob
import os
import tempfile
from dataclasses import replace
from typing import NamedTuple, Sequence

from ..connection import Error
from ..models import Row
from .command import Item, Setup, failure


class Listing(NamedTuple):
    items: list[list[Item]]  # For each operand.
    warnings: list[str]


class Answer(NamedTuple):
    lines: list[list[Row]]  # For each item.
    cache: str


def check(setup: Setup, job: Row) -> list[Row]:
    """Raises an Error if the job would fail on any trace. For an export, it gives the `types` that
    each query has in the folder so far, with an `error` if its files differ."""
    return setup.run(job, [])[0]


def _local_item(path: str) -> Item:
    with contextlib.suppress(OSError):
        return Item(path, path, os.stat(path).st_size)
    return Item(path, path)


def _list_path(setup: Setup, path: str, warnings: list[str]) -> list[Item]:
    matches = [] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))
    items = []
    for match in matches or [path]:
        if os.path.isdir(match) and not _is_misspelt(Item(match, match)):
            lines, said = setup.run({"list": True}, [Item(match, match)])
            items += [_local_item(line["source"]) for line in lines]
            warnings += said
        else:
            items.append(_local_item(match))
    return items


def list_operands(setup: Setup, operands: Sequence[str]) -> Listing:
    listing = Listing([], [])
    for operand in operands:
        if "://" in operand:
            from .remote import list_url  # It needs POSIX, which only workers must have.
            listing.items.append(list_url(setup, operand))
        else:
            listing.items.append(_list_path(setup, operand, listing.warnings))
    return listing


def _is_misspelt(item: Item) -> bool:
    """JSON cannot carry a name that is not UTF-8. Python and the command each mark such bytes."""
    return any("\ud800" <= letter <= "\udfff" for letter in item.path + item.source) or (
        "\ufffd" in item.path and not os.path.lexists(item.path))


def _run(setup: Setup, job: Row, items: Sequence[Item]) -> list[list[Row]]:
    lines = [[failure(item, "its path is not UTF-8; rename it")] if _is_misspelt(item) else []
             for item in items]
    places = [place for place, known in enumerate(lines) if not known]
    for line in setup.run(job, [items[place] for place in places])[0] if places else ():
        lines[places[line.pop("item")]].append(line)
    return lines


def _fetch_and_run(setup: Setup, job: Row, items: Sequence[Item]) -> list[list[Row]]:
    if not any(item.url for item in items):
        return _run(setup, job, items)
    from .remote import Copies, explain
    lines: dict[int, list[Row]] = {}
    local: dict[int, Item] = {}
    with Copies(setup) as copies:
        for place, item in enumerate(items):
            try:
                local[place] = replace(item, path=copies.fetch(item)) if item.url else item
            except Exception as cause:  # Each file system has its own.
                lines[place] = [failure(item, explain(cause, item))]
        lines.update(zip(local, _run(setup, job, list(local.values()))))
    return [lines[place] for place in range(len(items))]


def _export_with_receipts(setup: Setup, export: Row, items: Sequence[Item]) -> list[list[Row]]:
    from .receipts import Destination
    from .remote import shown
    try:
        destination = Destination(setup, export)
        keys = [destination.key(item) for item in items]
        lines = [destination.recall(item, key) or [] for item, key in zip(items, keys)]
        places = [place for place, known in enumerate(lines) if not known]
        setup.data_folder().mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=setup.data_folder()) as scratch:
            job = {"export": {**export, "to": scratch} if destination.is_remote else export}
            # The command cannot see what names are taken at a remote destination.
            made = _fetch_and_run(setup, job, [
                replace(items[place], shares_name=True) if destination.is_remote else items[place]
                for place in places])
            for place, new in zip(places, made):
                destination.keep(items[place], keys[place], new)
                lines[place] = new
    except PermissionError as cause:
        raise Error(f"cannot write in '{shown(export['to'])}': {cause}") from None
    return lines


def answer(setup: Setup, job: Row, items: Sequence[Item]) -> Answer:
    export = job.get("export")
    if export and ("://" in export["to"] or any(item.url for item in items)):
        return Answer(_export_with_receipts(setup, export, items), setup.cache())
    return Answer(_fetch_and_run(setup, job, items), setup.cache())
