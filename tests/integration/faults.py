"""Runs the daemon with tests/faults/shim.c, which makes a chosen call go wrong.

A sweep tries a few of the calls that could. TRACEWELL_FAULT_DENSITY=N makes it try N times as many.
"""
import contextlib
import ctypes
import fcntl
import hashlib
import http.client
import mmap
import os
import uuid

from harness import BINARY, Daemon

KILL, FULL_DISK, NO_MEMORY, HOLD_READ = range(1, 5)
NEVER = 2**62
DENSITY = int(os.environ.get("TRACEWELL_FAULT_DENSITY", 1))
DROPPED = (ConnectionError, http.client.HTTPException)


def spread(total, count):
    """About `count` numbers from 1 to `total`, evenly spaced."""
    count = min(total, count * DENSITY)
    return [1 + (2 * step + 1) * total // (2 * count) for step in range(count)]


@contextlib.contextmanager
def indexing_held_up(daemon, path):
    """Takes the lock on the trace's empty index folder, as another process building it would."""
    name = uuid.UUID(bytes=hashlib.md5(bytes(path.resolve())).digest(), version=3)
    (daemon.data / f"index/{name}").mkdir(parents=True)
    folder = os.open(daemon.data / f"index/{name}", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    try:
        yield
    finally:
        os.close(folder)


class Plan(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in ("fault", "nth", "calls")]


class FaultyDaemon(Daemon):
    """With one worker, so that the calls come in nearly the same order each time."""

    def __init__(self, data, *flags):
        shim, path = BINARY.parent / "fault_shim.so", data.with_suffix(".plan")
        assert shim.exists(), "build with -DTRACEWELL_TESTS=ON"
        path.write_bytes(bytes(ctypes.sizeof(Plan)))
        with path.open("r+b") as file:
            self.plan = Plan.from_buffer(mmap.mmap(file.fileno(), 0))
        super().__init__(data, "--workers", 1, *flags, env={
            **os.environ, "LD_PRELOAD": str(shim), "FAULT_SHIM_PLAN": str(path),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"})

    @contextlib.contextmanager
    def fault(self, kind, nth=NEVER):
        """Afterwards, `plan.calls` is how many calls of that kind there were."""
        self.plan.calls, self.plan.nth = 0, nth
        self.plan.fault = kind
        try:
            yield
        finally:
            self.plan.fault = 0
