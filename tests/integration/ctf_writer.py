"""Writes CTF 1.8 traces in LTTng's layout."""
import struct
import uuid
from pathlib import Path

PAGE = 4096
EPOCH_NS = 1_700_000_000_000_000_000


def integer(bits, signed=1, base=10, encoding="none"):
    return (f"integer {{ size = {bits}; align = 8; signed = {signed}; encoding = {encoding}; "
            f"base = {base}; }}")


# Each type of field: its declaration, and its code for `struct` or a function that packs it.
TYPES = {
    "int": (integer(32) + " _{};", "i"),
    "long": (integer(64) + " _{};", "q"),
    "unsigned": (integer(64, 0) + " _{};", "Q"),
    "hex": (integer(64, 0, 16) + " _{};", "Q"),
    "comm": (integer(8, 0, encoding="UTF8") + " _{}[16];", "16s"),
    "procname": (integer(8, encoding="UTF8") + " _{}[17];", "17s"),
    "string": ("string _{};", lambda text: text.encode() + b"\0"),
    "bytes": (f"{integer(8, 0)} _size; {integer(8, 0, 16)} _{{}}[_size];",
              lambda items: bytes([len(items), *items])),
    "double": ("floating_point { exp_dig = 11; mant_dig = 53; align = 8; } _{};", "d"),
    "colour": (f"enum : {integer(8, 0)} {{ RED = 1, GREEN = 2 }} _{{}};", "B"),
    "pair": (f"struct {{ {integer(8)} _x;\n\t{integer(8, encoding='UTF8')} _tag[3]; }} _{{}};",
             lambda pair: struct.pack("b3s", *pair)),
}

PREAMBLE = """typealias integer { size = 8; align = 8; signed = false; } := uint8_t;
typealias integer { size = 16; align = 8; signed = false; } := uint16_t;
typealias integer { size = 32; align = 8; signed = false; } := uint32_t;
typealias integer { size = 64; align = 8; signed = false; } := uint64_t;
trace {
\tmajor = 1; minor = 8;
\tuuid = "%(uuid)s";
\tbyte_order = %(order)s;
\tpacket.header := struct {
\t\tuint32_t magic; uint8_t  uuid[16]; uint32_t stream_id; uint64_t stream_instance_id;
\t};
};
env {
%(environment)s
};
clock {
\tname = "monotonic"; freq = 1000000000; offset = %(offset)d;
};
typealias integer {
\tsize = 32; align = 8; signed = false; map = clock.monotonic.value;
} := uint32_clock_monotonic_t;
typealias integer {
\tsize = 64; align = 8; signed = false; map = clock.monotonic.value;
} := uint64_clock_monotonic_t;
struct %(context_name)s {
\tuint64_clock_monotonic_t timestamp_begin; uint64_clock_monotonic_t timestamp_end;
\tuint64_t content_size; uint64_t packet_size; uint64_t packet_seq_num;
\tuint64_t events_discarded; uint32_t cpu_id;
};
stream {
\tid = 0;
\tevent.header := struct {
\t\tenum : uint16_t { compact = 0 ... 65534, extended = 65535 } id;
\t\tvariant <id> {
\t\t\tstruct { uint32_clock_monotonic_t timestamp; } compact;
\t\t\tstruct { uint32_t id; uint64_clock_monotonic_t timestamp; } extended;
\t\t} v;
\t} align(8);
\tpacket.context := struct %(context_name)s;
%(context)s
};
"""
HEADER_BYTES = 84
UST_CONTEXT = "vpid:int vtid:int procname:procname"


def declare(fields):
    """From "name:type name:type"."""
    pairs = (field.split(":") for field in fields.split())
    return "".join("\t\t" + TYPES[kind][0].replace("{}", name) + "\n" for name, kind in pairs)


class Trace:
    """`classes` gives each event's fields. A trace that is `foreign` is not known as LTTng's."""

    def __init__(self, classes, domain="ust", context="", order="<", foreign=False, **environment):
        self.classes, self.context, self.order, self.foreign = classes, context, order, foreign
        self.environment = {"domain": domain, "hostname": "box", **environment}
        self.uuid = uuid.uuid4()
        self.sequence = {}
        self.codes = {name: (number, [TYPES[field.split(":")[1]][1]
                                      for field in f"{context} {fields}".split()])
                      for number, (name, fields) in enumerate(classes.items())}

    def metadata_text(self):
        text = PREAMBLE % {
            "uuid": self.uuid, "order": "le" if self.order == "<" else "be", "offset": EPOCH_NS,
            "context_name": "other_context" if self.foreign else "packet_context",
            "environment": "\n".join(f'\t{key} = "{value}";'
                                     for key, value in self.environment.items()),
            "context": self.context
            and f"\tevent.context := struct {{\n{declare(self.context)}\t}};"}
        for number, (name, fields) in enumerate(self.classes.items()):
            text += (f'event {{\n\tname = "{name}"; id = {number}; stream_id = 0;\n'
                     f"\tfields := struct {{\n{declare(fields)}\t}};\n}};\n")
        return text.encode()

    def metadata(self):
        text, packets = self.metadata_text(), b""
        for at in range(0, len(text), 900):
            part = text[at:at + 900]
            packets += (struct.pack(self.order + "I16sIII5B", 0x75D11D57, self.uuid.bytes, 0,
                                    8 * (37 + len(part)), 8 * 1024, 0, 0, 0, 1, 8)
                        + part).ljust(1024, b"\0")
        return packets

    def event(self, time, name, *values, extended=False):
        """`values` are those of the context, and then of the fields."""
        number, codes = self.codes[name]
        packed = (struct.pack(self.order + "HIQ", 65535, number, time) if extended
                  else struct.pack(self.order + "HI", number, time % 2**32))
        for code, value in zip(codes, values, strict=True):
            packed += code(value) if callable(code) else struct.pack(
                self.order + code, value.encode() if isinstance(value, str) else value)
        return packed

    def packet(self, cpu, events, discarded=0, skipped=0, extended=False):
        """`events` are arguments for event(). `discarded` is the stream's total so far."""
        body = b"".join(self.event(*event, extended=extended) for event in events)
        size = -(-(HEADER_BYTES + len(body)) // PAGE) * PAGE
        self.sequence[cpu] = self.sequence.get(cpu, -1) + 1 + skipped
        times = [event[0] for event in events]
        return (struct.pack(self.order + "I16sIQ6QI", 0xC1FC1FC1, self.uuid.bytes, 0, cpu,
                            min(times), max(times), 8 * (HEADER_BYTES + len(body)), 8 * size,
                            self.sequence[cpu], discarded, cpu) + body).ljust(size, b"\0")

    def write(self, folder, *streams):
        """Each stream is its packets' bytes."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "metadata").write_bytes(self.metadata())
        for cpu, stream in enumerate(streams):
            (folder / f"channel_{cpu}").write_bytes(stream)
        return folder
