"""What the groups share: traces, daemons, clocks and the measure of memory."""
import contextlib
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, NamedTuple

from harness import Daemon, Experiment

HERE = Path(__file__).resolve().parent
SMALL_EVENTS, LARGE_EVENTS = 1_000_000, 10_000_000


class Figure(NamedTuple):
    name: str
    value: float
    limit: float

    @property
    def holds(self) -> bool:
        return self.value <= self.limit


class Trace(NamedTuple):
    path: Path
    events: int | None = None  # If it is known.


def note(text: str) -> None:
    """What lies behind the figures. It goes to standard error, to keep the table whole."""
    print(f"  {text}", file=sys.stderr, flush=True)


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise RuntimeError(complaint)


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def processor_seconds(pid: int) -> float:
    """With that of the children that have ended, which is only known in ticks."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    own = time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid() gives.
    return own + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def answer(trace: Experiment, route: str, **parameters: Any) -> bytes:
    """Leaves it unparsed, since Python would take longer over that than the server over all."""
    while True:
        reply = trace.daemon.send("POST", trace.route + route, {"parameters": parameters})
        ending = reply.body[-300:]
        if b'"status":"RUNNING"' not in ending:
            require(reply.status == 200 and b'"status":"COMPLETED"' in ending,
                    f"{route}: {reply.status} {ending!r}")
            return reply.body
        time.sleep(0.01)


def part_of(trace: Experiment, offset: float, length: float) -> dict[str, int]:
    """A range, from shares of the trace's length."""
    whole = trace.whole["end"] - trace.whole["start"]
    start = trace.whole["start"] + int(whole * offset)
    return {"start": start, "end": start + max(int(whole * length), 1)}


def peak_in(status: str) -> float:
    """In MB, from the text of /proc/PID/status. A process that has ended has none."""
    found = re.search(r"VmHWM:\s+(\d+)", status)
    return int(found[1]) / 1024 if found else 0


class Memory:
    """A daemon's peak resident size, plus the highest sum of the peaks of its living children."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon, self.pid, self.children_mb = daemon, daemon.process.pid, 0.0
        self.done = threading.Event()
        self.watcher = threading.Thread(target=self.watch)
        require(Path(f"/proc/{self.pid}/task/{self.pid}/children").exists(),
                "this kernel does not list a process's children")

    def __enter__(self) -> "Memory":
        self.watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.done.set()
        self.watcher.join()

    @staticmethod
    def peak_of(pid: int | str) -> float:
        return peak_in(Path(f"/proc/{pid}/status").read_text())

    def watch(self) -> None:
        while not self.done.wait(0.05):
            with contextlib.suppress(OSError):  # A child has just ended.
                children = self.daemon.children()
                self.children_mb = max(self.children_mb, sum(map(self.peak_of, children)))

    @property
    def peak_mb(self) -> float:
        return self.peak_of(self.pid) + self.children_mb


@dataclass
class Bench:
    scratch: Path
    scale: float
    runs: int
    uses_cpu_time: bool
    only: str
    trace_processor: Path | None
    recordings: list[Path]

    def scaled(self, size: int, least: int = 1) -> int:
        return max(round(size * self.scale), least)

    def wants(self, case: str) -> bool:
        return bool(re.search(self.only, case))

    def program(self, name: str, *flags: str) -> Path:
        path = self.scratch / name
        if not path.exists():
            subprocess.run(["cc", "-O2", *flags, "-o", path, HERE / f"{name}.c"], check=True)
        return path

    def generate(self, form: str, events: int, **settings: int) -> Trace:
        """`events` is scaled; `settings`, those of generate.c, are not. The file is used again."""
        events = self.scaled(events, 2000)
        words = [form, *(f"{key}={value}" for key, value in {"events": events, **settings}.items())]
        path = self.scratch / "-".join(words)
        if not path.exists():
            with tempfile.NamedTemporaryFile(dir=self.scratch) as file:
                subprocess.run([self.program("generate"), *words], stdout=file, check=True)
                os.fsync(file.fileno())  # Or writing it back would slow what is measured next.
                os.link(file.name, path)
        return Trace(path, events)

    @contextlib.contextmanager
    def daemon(self, *flags: object) -> Iterator[Daemon]:
        """One that has indexed nothing yet."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as data, Daemon(data, *flags) as daemon:
            yield daemon

    def clock(self, daemon: Daemon) -> float:
        return processor_seconds(daemon.process.pid) if self.uses_cpu_time else time.perf_counter()

    def seconds(self, trace: Experiment, route: str, **parameters: Any) -> float:
        """SQL runs in a child, for less than a tick, so only its elapsed time can be known."""
        clock = time.perf_counter if route == "/sql" else lambda: self.clock(trace.daemon)
        began = clock()
        answer(trace, route, **parameters)
        return clock() - began

    def command_seconds(self, *command: object) -> float:
        def clock() -> float:
            return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) if self.uses_cpu_time
                    else time.perf_counter())

        began = clock()
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        return clock() - began

    def index(self, daemon: Daemon, trace: Trace) -> tuple[Experiment, float]:
        """The seconds are from posting the trace until all of its analyses are ready."""
        began = self.clock(daemon)
        traces = [daemon.post("/traces", uri=str(trace.path))["UUID"]]
        opened = Experiment(daemon, daemon.post("/experiments", name=trace.path.name,
                                                traces=traces)["UUID"])
        opened.outputs()  # This waits in the server, which costs less than polling.
        opened.wait()
        seconds = self.clock(daemon) - began
        require("error" not in opened.properties, str(opened.properties.get("error")))
        require(trace.events in (None, opened.info["nbEvents"]),
                f"{trace.path.name} gave {opened.info['nbEvents']} events, not {trace.events}")
        return opened, seconds

    def against_command(self, trace: Trace, *command: object) -> tuple[float, float]:
        """The time to index over that of `command`, and the peak memory in MB."""
        ratios, peaks = [], []
        for _ in range(self.runs):
            peer = self.command_seconds(*command)
            with self.daemon() as daemon, Memory(daemon) as memory:
                seconds = self.index(daemon, trace)[1]
                peaks.append(memory.peak_mb)
            ratios.append(seconds / peer)
            note(f"{trace.events:,} events: {seconds:.2f} s, {command[0]} {peer:.2f} s")
        return statistics.median(ratios), max(peaks)
