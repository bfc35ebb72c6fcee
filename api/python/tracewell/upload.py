"""The bytes of a file, or of a folder as a tar archive, without holding them in memory."""
from __future__ import annotations

import os
import tarfile
from pathlib import Path
from typing import Iterator

from .connection import Error

CHUNK_BYTES = 1 << 20


def _fail(error: OSError) -> None:
    raise error


def _read(path: Path, size: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        while size:
            chunk = file.read(min(size, CHUNK_BYTES))
            if not chunk:
                raise Error(f"{path} shrank while it was being sent")
            size -= len(chunk)
            yield chunk


class Upload:
    """The size is known ahead, so that the server can refuse it before it is sent."""

    def __init__(self, path: Path) -> None:
        self.name = Path(os.path.abspath(path)).name
        self._pieces: list[bytes | tuple[Path, int]] = []
        if path.is_dir():
            self.name += ".tar"
            self._add_folder(path)
        else:
            self._pieces.append((path, path.stat().st_size))
        self.size = sum(len(each) if isinstance(each, bytes) else each[1] for each in self._pieces)

    def _add_folder(self, root: Path) -> None:
        """A link to a file goes as that file. Links to folders, and special files, are left out."""
        for folder, folders, names in os.walk(root, onerror=_fail):
            folders.sort()
            for path in sorted(Path(folder, name) for name in names):
                if not path.is_file():
                    continue
                member = tarfile.TarInfo(path.relative_to(root).as_posix())
                member.size = path.stat().st_size
                self._pieces += [member.tobuf(), (path, member.size),
                                 bytes(-member.size % tarfile.BLOCKSIZE)]
        self._pieces.append(bytes(2 * tarfile.BLOCKSIZE))

    def chunks(self) -> Iterator[bytes]:
        for piece in self._pieces:
            if isinstance(piece, bytes):
                yield piece
            else:
                yield from _read(*piece)
