"""Writes perf.data, as a file or as what `perf record -o -` prints.

As a program, it writes seeds for the fuzzer into a folder."""
import struct
import subprocess
import sys
from pathlib import Path

import tracedat_writer

KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512  # The marks in a chain.
KERNEL_TEXT = 0xFFFFFFFF81000000
# IDENTIFIER, IP, TID, TIME, CPU and PERIOD; then what only some events have.
COMMON, READ, CHAIN, RAW, BRANCHES = 0x10187, 1 << 4, 1 << 5, 1 << 10, 1 << 11
USER_STATE = 3 << 12
NUMBERS = {"cycles": (0, 0), "instructions": (0, 1), "cpu-clock": (1, 0)}


def padded(data):
    return data + bytes(-len(data) % 8)


class Recording:
    """Records are returned as bytes, and `file` or `pipe` puts them together."""

    def __init__(self, order="<"):
        self.order, self.events, self.build_ids = order, {}, {}
        self.kernel = tracedat_writer.Recording(order=order)
        self.round = self.record(68, b"")

    def pack(self, codes, *values):
        return struct.pack(self.order + codes, *values)

    def declare(self, name, fields=CHAIN, read_format=0, branch_type=0, registers=0):
        kind, config = NUMBERS.get(name.split(":")[0], (2, 1))
        sample_id_all = 1 << (18 if self.order == "<" else 63 - 18)
        attr = self.pack("IIQQQQQ24xQQ8x", kind, 96, config, 1, COMMON | fields, read_format,
                         sample_id_all, branch_type, registers)
        self.events[name] = (100 + len(self.events), attr, fields)
        return self

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def side_band(self, kind, time, body, misc=USER):
        return self.record(kind, padded(body) + self.pack("iiQIIQ", 0, 0, time, 0, 0, 0), misc)

    def comm(self, time, pid, name, tid=None, is_exec=False):
        return self.side_band(3, time, self.pack("ii", pid, tid or pid) + name.encode() + b"\0",
                              is_exec << 13)

    def fork(self, time, parent, pid, tid=None):
        return self.side_band(7, time, self.pack("iiiiQ", pid, parent, tid or pid, parent, time))

    def exit(self, time, pid):
        return self.side_band(4, time, self.pack("iiiiQ", pid, 1, pid, 1, time))

    def mmap(self, time, pid, start, size, path, offset=0, inode=0, mode=USER):
        return self.side_band(10, time, self.pack("iiQQQ8xQ8xII", pid, pid, start, size, offset,
                                                  inode, 5, 2) + f"{path}\0".encode(), mode)

    def map_kernel(self):
        return self.mmap(0, -1, KERNEL_TEXT, 1 << 24, "[kernel.kallsyms]_text", KERNEL_TEXT,
                         mode=KERNEL)

    def lost(self, time, count):
        return self.side_band(2, time, self.pack("QQ", 100, count))

    def lost_samples(self, time, count):
        return self.side_band(13, time, self.pack("Q", count))

    def sample(self, time, pid, *chain, event=None, tid=None, period=1, cpu=0, mode=USER,
               counts=(), raw=b"", tail=b""):
        """`chain` is from the innermost."""
        identifier, _, fields = self.events[event or next(iter(self.events))]
        body = self.pack("QQiiQI4xQ", identifier, chain[0] if chain else 0, pid, tid or pid, time,
                         cpu, period)
        if fields & READ:
            body += self.pack("Q", len(counts)) + b"".join(
                self.pack("QQ", count, 100 + place) for place, count in enumerate(counts))
        if fields & CHAIN:
            body += self.pack(f"{len(chain) + 2}Q", len(chain) + 1,
                              IN_KERNEL if mode == KERNEL else IN_USER, *chain)
        if fields & RAW:
            raw += bytes(-(len(raw) + 4) % 8)
            body += self.pack("I", len(raw)) + raw
        return self.record(9, body + tail, mode)

    def compressed(self, records, kind=81, piece=50):
        """In pieces so small that records span them."""
        stream = subprocess.check_output(["zstd", "-c"], input=b"".join(records))
        pieces = [stream[at:at + piece] for at in range(0, len(stream), piece)]
        return [self.record(kind, part if kind == 81 else padded(self.pack("Q", len(part)) + part))
                for part in pieces]

    def string(self, text):
        data = padded(text.encode() + b"\0")
        return self.pack("I", len(data)) + data

    def features(self):
        names = self.pack("II", len(self.events), 96) + b"".join(
            attr + self.pack("I", 1) + self.string(name) + self.pack("Q", identifier)
            for name, (identifier, attr, _) in self.events.items())
        return {3: self.string("shop"), 4: self.string("6.1.0"), 6: self.string("x86_64"),
                12: names}

    def tracing_data(self):
        return padded(b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
                      + b"".join(self.kernel.headers()))

    def build_id_records(self):
        return b"".join(
            self.record(67, padded(self.pack("i20sB3x", -1, build_id, len(build_id))
                                   + f"{path}\0".encode()), USER | 1 << 15)
            for path, build_id in self.build_ids.items())

    def file(self, *records):
        features = {1: self.tracing_data(), 2: self.build_id_records(), **self.features()}
        ids = b"".join(self.pack("Q", identifier) for identifier, _, _ in self.events.values())
        attrs = b"".join(attr + self.pack("QQ", 104 + 8 * place, 8)
                         for place, (_, attr, _) in enumerate(self.events.values()))
        data, data_at = b"".join(records), 104 + len(ids) + len(attrs)
        table, at = b"", data_at + len(data) + 16 * len(features)
        for section in features.values():
            table += self.pack("QQ", at, len(section))
            at += len(section)
        return (self.magic(104) + self.pack("5Q16xQ24x", 112, 104 + len(ids), len(attrs), data_at,
                                            len(data), sum(1 << bit for bit in features))
                + ids + attrs + data + table + b"".join(features.values()))

    def pipe(self, *records):
        formats = self.tracing_data()
        return b"".join([
            self.magic(16),
            *(self.record(64, attr + self.pack("Q", identifier))
              for identifier, attr, _ in self.events.values()),
            *(self.record(80, self.pack("Q", bit) + data) for bit, data in self.features().items()),
            self.record(66, self.pack("I4x", len(formats))), formats, self.build_id_records(),
            *records])

    def magic(self, header_size):
        return self.pack("QQ", int.from_bytes(b"PERFILE2", "little"), header_size)


def write_seeds(folder):
    for name, order in [("little", "<"), ("big", ">")]:
        perf = Recording(order).declare("cycles", READ | CHAIN, 12).declare("test:switch", RAW)
        perf.build_ids = {"/app": b"1234"}
        perf.tracing_data = lambda: b""  # Only the child program reads it.
        records = [perf.map_kernel(), perf.comm(1, 7, "app"), perf.mmap(2, 7, 16, 64, "/app"),
                   perf.fork(3, 7, 8), perf.round, perf.mmap(4, 8, 32, 8, "//anon"),
                   perf.sample(5, 8, 33, 20, counts=(1, 2)), perf.lost(6, 1), perf.exit(7, 8),
                   perf.sample(8, 7, event="test:switch", raw=b"1234"), perf.round]
        (folder / f"{name}-file").write_bytes(perf.file(*records))
        (folder / f"{name}-pipe").write_bytes(perf.pipe(*records, *perf.compressed(records, 83)))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
