"""Puts a trace in the page cache or takes it out, so that what is compared is read alike."""
import os
import resource
from pathlib import Path

PIECE_BYTES, BLOCK_BYTES = 1 << 20, 512


def bytes_from_disk(path: Path) -> int:
    """Reads the whole file."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
    piece = bytearray(PIECE_BYTES)
    with path.open("rb", buffering=0) as file:
        while file.readinto(piece):
            pass
    return (resource.getrusage(resource.RUSAGE_SELF).ru_inblock - before) * BLOCK_BYTES


def load(path: Path) -> bool:
    """False if the cache does not keep it."""
    return any(bytes_from_disk(path) <= path.stat().st_size / 100 for _ in range(2))


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
