"""Traces behind URLs, through fsspec: listing them, and keeping a copy on the worker."""
from __future__ import annotations

import contextlib
import fcntl
import hashlib
import importlib
import os
import posixpath
import re
import shutil
from pathlib import Path
from typing import Any, Iterator

from ..connection import Error
from ..models import Row
from .command import Item, Setup

# What file systems call the facts that change with a file's bytes.
VERSION_KEYS = {"etag", "mtime", "lastmodified", "last_modified", "last-modified", "updated",
                "generation", "md5hash", "content-md5", "created", "modified", "versionid",
                "modification_time", "modify", "time"}
# A folder that has such files is one trace: CTF's, and uftrace's.
RECORDINGS = ({"metadata"}, {"info", "task.txt"})
SESSION_PART = re.compile(r"/(kernel|ust|archives)(/.*)?$")  # An LTTng session stays whole.


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def open_url(setup: Setup, url: str) -> tuple[Any, str]:
    """Its file system, and its path there."""
    try:
        system, path = importlib.import_module("fsspec.core").url_to_fs(url,
                                                                        **setup.storage_options)
    except (ImportError, ValueError) as cause:
        raise Error(f"cannot open '{shown(url)}' through fsspec: {cause}") from None
    return system, path


def shown(url: str) -> str:
    """Results and exported files are passed around, so they get no password or signature."""
    url = re.sub(r"(?<=://)([^/:@]*):[^/@]*@", r"\1@", url)
    return re.sub(r"(https?://[^?]*)\?(.+)",
                  lambda found: f"{found[1]}?{digest(found[2])[:8]}", url)


def explain(cause: Exception, item: Item) -> str:
    """Libraries quote the URL, in their own spelling."""
    text = re.sub(r"\w+://[^\s'\"]+", lambda found: shown(found[0]), str(cause))
    return f"cannot fetch '{item.source}': {type(cause).__name__}: {text}"


def facts_of(info: Row) -> tuple[object, list[tuple[str, str]]]:
    """A file's size, and whatever else its store tells that changes with its bytes."""
    return info.get("size"), sorted((key, str(value)) for key, value in info.items()
                                    if key.lower() in VERSION_KEYS and value)


def _version(files: dict[str, Row]) -> str | None:
    facts = [(path, *facts_of(info)) for path, info in sorted(files.items())]
    return digest(facts) if all(changes for _, _, changes in facts) else None


def _item(system: Any, url: str, path: str, files: dict[str, Row]) -> Item:
    outer = url[url.index("::"):] if "::" in url else ""
    return Item(shown(system.unstrip_protocol(path) + outer), path,
                sum(info.get("size") or 0 for info in files.values()), url, _version(files),
                () if path in files else tuple(files))


def _list_folder(system: Any, url: str, root: str) -> Iterator[Item]:
    files = {path: info for path, info in sorted(system.find(root, detail=True).items())
             if "/." not in path[len(root):]}
    names: dict[str, set[str]] = {}
    for path in files:
        names.setdefault(posixpath.dirname(path), set()).add(posixpath.basename(path))
    recordings = {root + SESSION_PART.sub("", folder[len(root):]) for folder, held in names.items()
                  if any(marks <= held for marks in RECORDINGS)}
    traces: dict[str, dict[str, Row]] = {}
    for path, info in files.items():
        folders = (path[:found.start()] for found in re.finditer("/", path))
        traces.setdefault(next((each for each in folders if each in recordings), path), {})[
            path] = info
    return (_item(system, url, path, held) for path, held in traces.items())


def list_url(setup: Setup, url: str) -> list[Item]:
    """What cannot be listed stands for itself, and fails when it is fetched."""
    system, path = open_url(setup, url)
    items: list[Item] = []
    with contextlib.suppress(Exception):  # Each file system has its own.
        system.invalidate_cache()
        is_pattern = "*" in path.partition("?")[0]
        matches = system.glob(path, detail=True) if is_pattern else {path: system.info(path)}
        items = [item for match, info in sorted(matches.items())
                 for item in (_list_folder(system, url, match.rstrip("/"))
                              if info["type"] == "directory"
                              else [_item(system, url, match, {match: info})])]
    return items or [Item(shown(url), path, url=url)]


def _lock(folder: Path, how: int) -> int:
    """Returns the descriptor. The folder may be evicted while this waits."""
    while True:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as undo:
            lock = os.open(folder, os.O_RDONLY)
            undo.callback(os.close, lock)
            fcntl.flock(lock, how)
            if os.path.samestat(os.fstat(lock), folder.stat()):
                undo.pop_all()
                return lock


def _download(setup: Setup, item: Item, target: Path) -> None:
    system = open_url(setup, item.url or "")[0]
    for member in item.members or [item.path]:
        inner = Path(member[len(item.path):].lstrip("/"))
        if ".." in inner.parts:
            raise ValueError(f"'{inner}' lies outside its folder")
        (target / inner).parent.mkdir(parents=True, exist_ok=True)
        system.get_file(member, str(target / inner))


class Copies(contextlib.ExitStack):
    """Local copies, in DATA/downloads, which stay for later tasks. While this is open, its own are
    not evicted. Closing it evicts the least recently used past the limit."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self._setup, self._root, self._has_grown = setup, setup.data_folder() / "downloads", False
        self.callback(self._trim)

    def fetch(self, item: Item) -> str:
        """A copy keeps its path, and so its index, for as long as its version holds."""
        folder = self._root / digest(item.source, item.version or os.urandom(16))
        self._root.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.callback(os.close, _lock(folder, fcntl.LOCK_SH))
        if not item.version:
            self.callback(shutil.rmtree, folder, ignore_errors=True)
        copy, partial = folder / "trace", folder / "partial"
        with (folder / "fetching").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            if not copy.exists():
                self._has_grown = True
                shutil.rmtree(partial, ignore_errors=True)
                _download(self._setup, item, partial / "trace")
                (partial / "trace").rename(copy)
        os.utime(folder)
        return str(copy)

    def _trim(self) -> None:
        copies = []
        for folder in self._root.iterdir() if self._has_grown else ():
            with contextlib.suppress(FileNotFoundError):
                copies.append((folder.stat().st_mtime, folder,
                               sum(path.stat().st_size for path in folder.rglob("*"))))
        excess = sum(size for _, _, size in copies) - self._setup.download_bytes
        for _, folder, size in sorted(copies):
            if excess <= 0:
                break
            with contextlib.suppress(BlockingIOError):
                lock = _lock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder, ignore_errors=True)
                os.close(lock)
                excess -= size
