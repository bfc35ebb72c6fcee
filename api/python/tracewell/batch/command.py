"""What a task is told, and how it runs the command `tracewell batch` on its worker."""
from __future__ import annotations

import json
import os
import socket
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Sequence

from ..connection import Error
from ..models import Row

SOME_TRACES_FAILED = 4


class Crash(Exception):
    """The command was killed. Unlike an Error, that may be the doing of one trace."""


@dataclass(frozen=True)
class Item:
    """A trace, or an archive of several."""
    source: str                 # What results call it.
    path: str                   # On a worker's disk, or in the file system of `url`.
    size: int = 0
    url: str | None = None      # That it was listed from.
    version: str | None = None  # Of a remote one: differs if its bytes do. None if unknown.
    members: tuple[str, ...] = ()  # Of a remote folder: the paths of its files.
    shares_name: bool = False


@dataclass(frozen=True)
class Setup:
    """Defaults are those of each worker, not of the program that submits."""
    program: str | None = None
    data_dir: str | None = None
    flags: tuple[str, ...] = ()
    storage_options: dict[str, Any] = field(default_factory=dict)
    download_bytes: int = 0

    def data_folder(self) -> Path:
        if self.data_dir:
            return Path(self.data_dir).expanduser()
        data_home = os.environ.get("XDG_DATA_HOME", "")
        return Path(data_home if os.path.isabs(data_home) else Path.home() / ".local/share",
                    "tracewell")

    def cache(self) -> str:
        """Is the same on workers that share their indexes."""
        return f"{socket.gethostname()}:{self.data_folder()}"

    def execute(self, arguments: Sequence[str], given: bytes) -> subprocess.CompletedProcess[bytes]:
        program = self.program or os.environ.get("TRACEWELL") or "tracewell"
        try:
            return subprocess.run([program, *arguments], input=given, capture_output=True)
        except (FileNotFoundError, PermissionError) as cause:
            raise Error(f"cannot run '{program}' on {socket.gethostname()}: {cause.strerror}; "
                        "install Tracewell there, or give `program`") from None

    def run(self, job: Row, items: Sequence[Item]) -> tuple[list[Row], list[str]]:
        """The lines for local items, and any warnings."""
        traces = [{"path": item.path, "source": item.source, "shares_name": item.shares_name}
                  for item in items]
        done = self.execute(["batch", "--data-dir", str(self.data_folder()), *self.flags],
                            json.dumps({**job, "traces": traces}).encode())
        said = [line.removeprefix("tracewell: ")
                for line in done.stderr.decode(errors="replace").splitlines()]
        if done.returncode < 0:
            raise Crash(f"tracewell was ended by signal {-done.returncode}")
        if done.returncode not in (0, SOME_TRACES_FAILED):
            raise Error(" ".join(said) or f"tracewell exited with {done.returncode}")
        return ([json.loads(line) for line in done.stdout.splitlines()],
                [line.removeprefix("warning: ") for line in said if line.startswith("warning: ")])


def failure(item: Item, reason: str) -> Row:
    """A line as the command would print it."""
    return {"source": item.source, "error": reason}
