"""A server's library: finding traces and experiments, and labelling them."""
from __future__ import annotations

import urllib.parse
from typing import Iterable

from .connection import Connection, quote
from .models import Row

PAGE = 10000


def listed(tags: str | Iterable[str] | None) -> list[str] | None:
    return None if tags is None else [tags] if isinstance(tags, str) else list(tags)


def arguments(**given: object) -> str:
    """The query of a URL. What is None or empty is left out, and a list is joined by commas."""
    pairs = {key: ",".join(value) if isinstance(value, list) else value
             for key, value in given.items() if value}
    return "?" + urllib.parse.urlencode(pairs, quote_via=urllib.parse.quote) if pairs else ""


class Library:
    """It opens no trace. Entries are dicts, as openapi.yaml describes them."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def traces(self, search: str | None = None, *, tags: str | Iterable[str] | None = None,
               owner: str | None = None, state: str | None = None, since: object = None,
               before: object = None, experiment: str | None = None, sort: str | None = None,
               order: str | None = None, limit: int | None = None) -> list[Row]:
        """All that match, newest first. `since` and `before` are dates, such as "2027-01-02"."""
        return self._search("traces", limit, search=search, tag=listed(tags), owner=owner,
                            state=state, since=since, before=before, experiment=experiment,
                            sort=sort, order=order)

    def experiments(self, search: str | None = None, *, tags: str | Iterable[str] | None = None,
                    owner: str | None = None, state: str | None = None, since: object = None,
                    before: object = None, sort: str | None = None, order: str | None = None,
                    limit: int | None = None) -> list[Row]:
        return self._search("experiments", limit, search=search, tag=listed(tags), owner=owner,
                            state=state, since=since, before=before, sort=sort, order=order)

    def tags(self) -> list[Row]:
        """Each with its `name`, and how many `traces` have it."""
        return list(self._connection.call("GET", "/library/tags"))

    def label(self, *, trace: str | None = None, experiment: str | None = None,
              tags: str | Iterable[str] | None = None, add_tags: str | Iterable[str] | None = None,
              remove_tags: str | Iterable[str] | None = None, note: str | None = None) -> Row:
        """Takes a UUID, and returns the entry. An experiment's tags are those of its traces."""
        if (trace is None) == (experiment is None):
            raise ValueError("give either trace or experiment")
        path = f"traces/{quote(trace)}" if trace else f"experiments/{quote(experiment or '')}"
        given = {"tags": listed(tags), "add_tags": listed(add_tags),
                 "remove_tags": listed(remove_tags), "note": note}
        return dict(self._connection.call("PATCH", f"/library/{path}", {
            "parameters": {key: value for key, value in given.items() if value is not None}}))

    def remove(self, experiment: str) -> Row:
        """Removes an experiment, given its UUID, with the traces, indexes and uploads that only it
        uses. Returns how many `traces` and `uploads` went."""
        return dict(self._connection.call(
            "DELETE", f"/experiments/{quote(experiment)}?purge=true")["removed"])

    def _search(self, kind: str, limit: int | None, **filters: object) -> list[Row]:
        found: dict[str, Row] = {}  # What is added meanwhile shifts entries into the next page.
        offset = 0
        while limit is None or len(found) < limit:
            wanted = PAGE if limit is None else min(PAGE, limit - len(found))
            page = self._connection.call(
                "GET", f"/library/{kind}" + arguments(offset=offset, limit=wanted, **filters))
            found.update((entry["UUID"], entry) for entry in page[kind])
            offset += wanted
            if offset >= page["total"]:
                break
        return list(found.values())
