"""An export from or to a URL. The command resumes by comparing a file with its trace, which needs
both at hand. So here a receipt in FOLDER/.receipts says what was written for each item."""
from __future__ import annotations

import contextlib
import json
import os
import posixpath
import uuid
from pathlib import Path
from typing import Sequence

from ..models import Row
from .command import Item, Setup
from .remote import digest, facts_of, open_url, shown


def _local_version(path: str) -> str | None:
    with contextlib.suppress(OSError):
        files = [Path(path), *sorted(Path(path).rglob("*"))]
        return digest([(str(each), each.stat().st_size, each.stat().st_mtime_ns) for each in files])
    return None


def _symbol_files(flags: Sequence[str]) -> list[str]:
    words = [word for flag in flags for word in flag.split("=", 1)]
    return [value for name, value in zip(words, words[1:]) if name == "--symbols"]


def _is_as_wide(types: str, least: str) -> bool:
    return all(ours >= theirs for ours, theirs in zip(types, least))


class Destination:
    def __init__(self, setup: Setup, export: Row) -> None:
        self._export = export
        self.is_remote = "://" in export["to"]
        self._system, self._root = open_url(
            setup if self.is_remote else Setup(), export["to"].rstrip("/") or "/")
        self._system.invalidate_cache()
        self._purpose = digest([(each["name"], each.get("query")) for each in export["datasets"]],
                               [flag for flag in setup.flags if not flag.startswith("--workers")])
        self._tools = (setup.execute(["--version"], b"").stdout.decode(),
                       [_local_version(path) for path in _symbol_files(setup.flags)])

    def _receipt(self, item: Item) -> str:
        return f"{self._root}/.receipts/{digest(item.source, self._purpose)}.json"

    def key(self, item: Item) -> str | None:
        """Take it before the item is read."""
        version = item.version if item.url else _local_version(item.path)
        return version and digest(version, self._tools)

    def _path_of(self, file: Row) -> str:
        return f"{self._root}/{file['table']}/{posixpath.basename(file['path'])}"

    def _stamp(self, lines: list[Row]) -> str:
        """Another export, as of a changed query, may replace the files and leave the receipt."""
        return digest([facts_of(self._system.info(self._path_of(file)))
                       for line in lines for file in line["files"]])

    def recall(self, item: Item, key: str | None) -> list[Row] | None:
        """The item's lines, if its files are all there and up to date."""
        if not key or self._export["rewrite"]:
            return None
        try:
            receipt = json.loads(self._system.cat_file(self._receipt(item)))
            stamp = self._stamp(receipt["lines"])
        except (FileNotFoundError, ValueError):
            return None
        least = {each["name"]: each.get("types", "") for each in self._export["datasets"]}
        files = [file for line in receipt["lines"] for file in line["files"]]
        if (receipt["key"], receipt["stamp"]) != (key, stamp) or not all(
                _is_as_wide(file["types"], least.get(file["table"], "")) for file in files):
            return None
        for file in files:
            file["written"] = False
        return list(receipt["lines"])

    def _put(self, local: str, path: str) -> None:
        """Not every file system hides a file until it is whole."""
        folder = posixpath.dirname(path)
        partial = f"{folder}/.{uuid.uuid4().hex}.partial"
        self._system.makedirs(folder, exist_ok=True)
        self._system.put_file(local, partial)
        self._system.mv(partial, path)

    def keep(self, item: Item, key: str | None, lines: list[Row]) -> None:
        """Moves the item's files to a remote destination, and leaves a receipt."""
        for file in (file for line in lines for file in line.get("files", [])):
            if self.is_remote:
                self._put(file["path"], self._path_of(file))
                os.remove(file["path"])
                file["path"] = shown(self._system.unstrip_protocol(self._path_of(file)))
        if key and not any("error" in line for line in lines):
            self._system.makedirs(f"{self._root}/.receipts", exist_ok=True)
            receipt = {"key": key, "stamp": self._stamp(lines), "lines": lines}
            self._system.pipe_file(self._receipt(item), json.dumps(receipt).encode())
