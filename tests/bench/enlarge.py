"""Makes a long trace of a short recording, by repeating it with later times and fresh ids.

The copies bring no new names, so they say little of memory; the group `scale` does.
"""
import gzip
import json
import lzma
import re
import struct
import tarfile
import zlib
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from perfetto_packets import varint

MOST_COPIES = 1 << 14
JSON_ID_STEP, FLOW_ID_STEP = 10**7, 1_000_003 << 20


class Moving(NamedTuple):
    """A number that is `step` higher in each copy."""
    first: int
    step: int
    encode: Callable[[int], bytes] = b"%d".__mod__


Pieces = list[bytes | Moving]


def write_copies(out: Path, size: float, pieces: Pieces, head: bytes = b"",
                 tail: bytes = b"") -> int:
    """Returns how many it took to reach `size` bytes."""
    copy = [piece if isinstance(piece, bytes) else b"" for piece in pieces]
    moving = [(at, *piece) for at, piece in enumerate(pieces) if isinstance(piece, Moving)]
    count = 0
    with out.open("wb") as file:
        file.write(head)
        while count == 0 or file.tell() < size:
            for at, first, step, encode in moving:
                copy[at] = encode(first + step * count)
            file.write(b"".join(copy))
            count += 1
        file.write(tail)
    return count


def enlarge_text(text: bytes, size: float, out: Path) -> int:
    """ftrace, function_graph and perf script: whole seconds move."""
    comments = re.compile(rb"^#.*\n", re.MULTILINE)
    pieces: Pieces = re.split(rb"(?<= )(\d+)(?=\.\d{6,9}(?::| \|))", comments.sub(b"", text))
    seconds = list(map(int, pieces[1::2]))
    step = max(seconds) - min(seconds) + 1
    pieces[1::2] = [Moving(second, step) for second in seconds]
    return write_copies(out, size, pieces, head=b"".join(comments.findall(text)))


def enlarge_json(data: bytes, size: float, out: Path) -> int:
    start = data.index(b"[", max(data.find(b'"traceEvents"'), 0))
    events, end = json.JSONDecoder().raw_decode(data.decode("latin-1"), start)
    times = [event["ts"] + length for event in events if event.get("ts") and event["ph"] != "M"
             for length in (0, event.get("dur", 0))]
    step_us = int(max(times) - min(times)) + 1000
    pieces: Pieces = re.split(rb'("(?:ts|id|correlation|External id)": ?)(\d+)',
                              data[start + 1:end - 1].rstrip() + b",")
    pieces[2::3] = [Moving(int(number), step_us if b'"ts"' in key else JSON_ID_STEP)
                    for key, number in zip(pieces[1::3], pieces[2::3])]
    return write_copies(out, size, pieces, head=data[:start + 1], tail=b"{}" + data[end - 1:])


def enlarge_uftrace(archive: Path, size: float, out: Path) -> int:
    """Each thread's file is records of a time and a function, 16 bytes long."""
    out.mkdir()
    with tarfile.open(archive) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            (out / Path(member.name).name).write_bytes(tar.extractfile(member).read())
    threads = {path: list(struct.iter_unpack("<Q8s", path.read_bytes()))
               for path in out.glob("[0-9]*.dat")}
    times = [time for records in threads.values() for time, _ in records]
    step, count = max(times) - min(times) + 1000, int(size / 16 / len(times)) + 1
    for path, records in threads.items():
        write_copies(path, count * 16 * len(records), [
            piece for time, function in records
            for piece in (Moving(time, step, struct.Struct("<Q").pack), function)])
    return count


class Field(NamedTuple):
    number: int
    value: int | bytes
    raw: bytes


def take_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[at]
        value, at, shift = value | (byte & 127) << shift, at + 1, shift + 7
        if byte < 128:
            return value, at


def fields_of(data: bytes) -> Iterator[Field]:
    at = 0
    while at < len(data):
        start = at
        key, at = take_varint(data, at)
        if key & 7 in (0, 2):
            value, at = take_varint(data, at)
        if key & 7:
            size = {1: 8, 5: 4}.get(key & 7) or value
            body, at = data[at:at + size], at + size
            value = body if key & 7 == 2 else int.from_bytes(body, "little")
        yield Field(key >> 3, value, data[start:at])


def values_of(data: bytes) -> dict[int, int | bytes]:
    return {field.number: field.value for field in fields_of(data)}


Rule = Callable[[Field], Pieces]


def framed(number: int, pieces: Pieces) -> Pieces:
    size = sum(len(piece if isinstance(piece, bytes) else piece.encode(piece.first))
               for piece in pieces)
    return [varint(number << 3 | 2) + varint(size), *pieces]


def within(rules: dict[int, Rule]) -> Rule:
    """Applies the rules to a message's fields, by their numbers."""
    return lambda outer: framed(outer.number, [
        piece for field in fields_of(outer.value)
        for piece in (rules[field.number](field) if field.number in rules else [field.raw])])


class Perfetto:
    """The numbers are those of fields in Perfetto's protos/perfetto/trace."""
    STEP_NS = 32 * 10**9  # Longer than the recordings.

    def __init__(self) -> None:
        self.default_clocks: dict[int, int] = {}  # By sequence.
        self.clocks: dict[tuple[int, int], dict] = {}  # By sequence and id.

    def moving_time(self, time: int, unit_ns: int) -> Moving:
        """It is padded to its greatest length, so that the lengths around it hold in each copy."""
        step = self.STEP_NS // unit_ns
        last = len(varint(time + MOST_COPIES * step)) - 1
        return Moving(time, step, lambda value: bytes(
            value >> 7 * at & 127 | (at < last) << 7 for at in range(last + 1)))

    def time(self, unit_ns: int = 1) -> Rule:
        return lambda field: [varint(field.number << 3), self.moving_time(field.value, unit_ns)]

    def deltas(self, field: Field) -> Pieces:
        if not field.value:
            return [field.raw]
        first, rest = take_varint(field.value, 0)
        return framed(field.number, [self.moving_time(first, 1), field.value[rest:]])

    @staticmethod
    def flow_id(field: Field) -> Pieces:
        """The older fields are varints, so these are written as the newer, of fixed width."""
        number = {36: 47, 42: 48}.get(field.number, field.number)
        return [varint(number << 3 | 1), Moving(
            field.value, FLOW_ID_STEP, lambda value: (value % 2**64).to_bytes(8, "little"))]

    def packet(self, packet: Field) -> Pieces:
        values = values_of(packet.value)
        if 50 in values:
            return self.packets(zlib.decompress(values[50]))
        sequence = values.get(10, 0)

        def snapshot_clock(field: Field) -> Pieces:
            known = values_of(field.value)
            self.clocks[sequence, known[1]] = known
            return within({2: self.time(known.get(4, 1))})(field)

        if 59 in values:
            self.default_clocks[sequence] = values_of(values[59]).get(58, 0)
        clock = self.clocks.get((sequence, values.get(58, self.default_clocks.get(sequence))), {})
        rules = {
            1: within({2: within({1: self.time()}), 4: within({1: self.deltas, 7: self.deltas})}),
            6: within({1: snapshot_clock}),
            11: within(dict.fromkeys((36, 42, 47, 48), self.flow_id))}
        if not clock.get(3):  # An incremental clock moves with its snapshot.
            rules[8] = self.time(clock.get(4, 1))
        return within(rules)(packet)

    def packets(self, data: bytes) -> Pieces:
        return [piece for packet in fields_of(data) for piece in self.packet(packet)]


def enlarge(recording: Path, size: float, out: Path) -> int:
    """Writes at least `size` bytes, and returns the number of copies. The name tells the format."""
    if ".uftrace." in recording.name:
        return enlarge_uftrace(recording, size, out)
    with {".gz": gzip.open, ".xz": lzma.open}.get(recording.suffix, open)(recording, "rb") as file:
        data = file.read()
    if re.search("pftrace|perfetto", recording.name):
        return write_copies(out, size, Perfetto().packets(data))
    return (enlarge_json if ".json" in recording.name else enlarge_text)(data, size, out)
