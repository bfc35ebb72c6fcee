"""CTF's two languages of metadata, its types, and the limits on both."""
import json
import resource
import struct

import pytest

import babeltrace
from ctf_types import STREAM, event_class, fragments, integer, random_trace, structure
from ctf_writer import EPOCH_NS, UST_CONTEXT, Trace
from harness import FLAME_CHART, THREAD_STATUS, Daemon
from reading import events, select

TSDL = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
trace { major = 1; minor = 8; byte_order = le; };
"""
STRING = {"type": "null-terminated-string"}


def write(folder, metadata, *streams):
    folder.mkdir(exist_ok=True)
    (folder / "metadata").write_bytes(metadata.encode() if isinstance(metadata, str) else metadata)
    for number, stream in enumerate(streams):
        (folder / f"stream_{number}").write_bytes(stream)
    return folder


def fields(daemon, folder, metadata, stream):
    trace = daemon.open(write(folder, metadata, stream))
    assert trace.warnings.keys() <= {"no_timestamps"}
    return [each for _, each in events(trace)]


def refusal(daemon, folder, metadata, stream=b"\1"):
    return daemon.submit(write(folder, metadata, stream)).wait().properties["error"]


def located(kind, *path, origin=None, **properties):
    key = "length" if kind.startswith("dynamic") else "selector"
    return {"type": kind, f"{key}-field-location": {
        "path": path, **({"origin": origin} if origin else {})},
        **{name.replace("_", "-"): value for name, value in properties.items()}}


def option(field_class, *ranges):
    return {"field-class": field_class, "selector-field-ranges": ranges}


@pytest.mark.parametrize("seed", range(12))
def test_random_types_read_alike_in_both_versions_and_in_babeltrace(daemon, tmp_path, seed):
    tsdl, ctf_2, stream = random_trace(seed)
    old, new = write(tmp_path / "1", tsdl, stream), write(tmp_path / "2", ctf_2, stream)
    rows = select(daemon.open(old), babeltrace.QUERY)
    assert len(rows) == 60 and babeltrace.compare(old, rows) == []
    assert select(daemon.open(new), babeltrace.QUERY) == rows


def test_the_oracle_notices_a_difference(daemon, tmp_path):
    ctf = Trace({"tick": "n:int text:string"})
    ctf.write(tmp_path, ctf.packet(0, [(10, "tick", 1, "a"), (20, "tick", 2, "b")]))
    first, last = select(daemon.open(tmp_path), babeltrace.QUERY)
    assert babeltrace.compare(tmp_path, [first, last]) == []
    for rows in ([first], [first, last, last], [first, (last[0] + 1, *last[1:])],
                 [first, (*last[:-1], last[-1].replace("2", "3"))],
                 [first, (*last[:-1], last[-1].replace("b", "c"))]):
        assert babeltrace.compare(tmp_path, rows)


def as_lttng_writes_ctf_2(ctf, header_bytes):
    """The metadata of `ctf`, with the aliases and relative locations of LTTng's kernel tracer."""
    types = {"int": integer(32, signed=True), "long": integer(64, signed=True),
             "hex": integer(64, preferred_display_base=16),
             "comm": {"type": "static-length-string", "length": 16},
             "procname": {"type": "static-length-string", "length": 17}}

    def scope(members):
        return structure(**{name: types[kind] for name, kind in
                            (member.split(":") for member in members.split())})

    text = fragments(
        {"type": "preamble", "version": 2, "uuid": list(ctf.uuid.bytes)},
        {"type": "field-class-alias", "name": "u64-ts",
         "field-class": integer(64, "default-clock-timestamp")},
        {"type": "field-class-alias", "name": "er-header-large", "field-class": structure(
            id=integer(16, "event-record-class-id"), v=located("variant", "id", options=[
                option(structure(timestamp=integer(32, "default-clock-timestamp")), [0, 65534]),
                option(structure(id=integer(32, "event-record-class-id"), timestamp="u64-ts"),
                       [65535, 65535])]))},
        {"type": "trace-class", "namespace": "lttng.org,2009", "name": "", "uid": str(ctf.uuid),
         "environment": ctf.environment, "packet-header-field-class": structure(
             magic=integer(32, "packet-magic-number"),
             uuid={"type": "static-length-blob", "length": 16, "roles": ["metadata-stream-uuid"]},
             stream_id=integer(32, "data-stream-class-id"),
             stream_instance_id=integer(64, "data-stream-id"))},
        {"type": "clock-class", "id": "monotonic", "frequency": 10**9, "origin": "unix-epoch",
         "offset-from-origin": {"seconds": EPOCH_NS // 10**9, "cycles": 0}},
        {**STREAM, "id": 0, "default-clock-class-id": "monotonic",
         "event-record-header-field-class": "er-header-large",
         "event-record-common-context-field-class": scope(ctf.context),
         "packet-context-field-class": structure(
             timestamp_begin="u64-ts",
             timestamp_end=integer(64, "packet-end-default-clock-timestamp"),
             content_size=integer(64, "packet-content-length"),
             packet_size=integer(64, "packet-total-length"),
             packet_seq_num=integer(64, "packet-sequence-number"),
             events_discarded=integer(64, "discarded-event-record-counter-snapshot"),
             cpu_id=integer(32))},
        *(event_class(scope(members), id=number, name=name)
          for number, (name, members) in enumerate(ctf.classes.items())))
    parts = (text[at:at + 900] for at in range(0, len(text), 900))
    return text if not header_bytes else b"".join(
        (struct.pack("<I16sIII5B3xI", 0x75D11D57, ctf.uuid.bytes, 0, 8 * (header_bytes + len(part)),
                     8 * 1024, 0, 0, 0, 2, 0, 8 * 44)[:header_bytes] + part).ljust(1024, b"\0")
        for part in parts)


@pytest.mark.parametrize("header_bytes", [0, 37, 44])
def test_an_lttng_session_has_the_same_views_in_ctf_2(daemon, tmp_path, header_bytes):
    entry, leave = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
    kernel = Trace({"sched_switch": "prev_comm:comm prev_tid:int prev_prio:int prev_state:long "
                                    "next_comm:comm next_tid:int next_prio:int"},
                   "kernel", kernel_release="6.1.0-9-amd64")
    user = Trace({entry: "addr:hex", leave: "addr:hex"}, context=UST_CONTEXT)
    streams = {
        kernel: kernel.packet(1, [(10, "sched_switch", "idle", 0, 20, 0, "app", 7, 20)])
        + kernel.packet(1, [(2**33, "sched_switch", "app", 7, 20, 1, "idle", 0, 20)],
                        discarded=3, extended=True),
        user: user.packet(1, [(20, entry, 7, 7, "app", 0xA0), (30, leave, 7, 7, "app", 0xA0)])}

    def views(version):
        for number, (ctf, stream) in enumerate(streams.items()):
            folder = ctf.write(tmp_path / f"{version}/session/{number}", stream)
            if version == 2:
                (folder / "metadata").write_bytes(as_lttng_writes_ctf_2(ctf, header_bytes))
        trace = daemon.open(folder.parent)
        assert len(trace.calls()) == 1 and trace.runs() and list(trace.warnings) == ["lost_events"]
        return (select(trace, babeltrace.QUERY), trace.calls(), trace.runs(), trace.warnings,
                select(trace, "select * from thread_states"), trace.properties["architecture"],
                [[each["labels"] for each in trace.entries(view)[1:]]
                 for view in (THREAD_STATUS, FLAME_CHART)])
    assert views(1) == views(2)


def test_a_buffer_that_all_cpus_share_has_the_cpu_in_a_context(daemon, tmp_path):
    metadata = fragments({**STREAM, "event-record-common-context-field-class":
                          structure(cpu_id=integer())}, event_class(structure()))
    trace = daemon.open(write(tmp_path, metadata, b"\3\1"))
    assert select(trace, "select cpu from events") == [(3,), (1,)]


def bits(kind, length, **properties):
    return {**integer(length, **properties), "type": f"fixed-length-{kind}"}


def real(length, order="little"):
    return bits("floating-point-number", length, order=order)


VARINT = {"type": "variable-length-unsigned-integer"}
SIGNED_VARINT = {"type": "variable-length-signed-integer"}


@pytest.mark.parametrize("field_class, data, value", [
    (bits("boolean", 16), b"\0\2", 1),
    (bits("boolean", 72), bytes(8) + b"\1", 1),
    (bits("bit-array", 16, order="big"), b"\x12\x34", "0x1234"),
    (bits("bit-map", 8, flags={"low": [[0, 3]]}), b"\5", "0x5"),
    (integer(8, signed=True, bit_order="last-to-first"), b"\x33", -52),
    (integer(16, order="big", bit_order="first-to-last"), b"\x80\x02", 0x4001),
    (integer(72), bytes(range(1, 10)), "0x90807060504030201"),
    (integer(128, order="big"), bytes(15) + b"\7", "0x7"),
    (integer(64, mappings={"top": [[2**63, 2**64 - 1]]}), b"\xff" * 8, "top"),
    (integer(8, signed=True, mappings={"near": [[-2, 2]], "far": [[2, 9]]}), b"\xff", "near"),
    (integer(8, signed=True, mappings={"near": [[-2, 2]], "far": [[2, 9]]}), b"\2", 2),
    (integer(8, mappings=None), b"\2", 2),
    ({**integer(8, mappings={"one": [[1, 1]]}), "type": "fixed-length-unsigned-enumeration"},
     b"\1", "one"),
    (real(16), struct.pack("<e", -1.5), -1.5),
    (real(16), b"\1\0", 2.0**-24),
    (real(64, "big"), struct.pack(">d", 0.1), 0.1),
    (real(128, "big"), b"\x40\x00\x40" + bytes(13), 2.5),
    (VARINT, b"\xe5\x8e\x26", 624485),
    (VARINT, b"\xff" * 9 + b"\1", str(2**64 - 1)),
    (SIGNED_VARINT, b"\xc0\xbb\x78", -123456),
    (SIGNED_VARINT, b"\x80" * 9 + b"\x7f", -2**63),
    ({**VARINT, "mappings": {"big": [[128, 999]]}}, b"\x80\1", "big"),
    *(({**STRING, "encoding": name}, "Āé𝄞\0".encode(name), "Āé𝄞")
      for name in ("utf-8", "utf-16be", "utf-16le", "utf-32be", "utf-32le")),
    ({**STRING, "encoding": "utf-16le"}, b"\0\xd8a\0\0\0", "\ufffda"),
    ({"type": "static-length-string", "length": 7, "encoding": "utf-16le"}, b"a\0\0\0b\0c", "a"),
    ({"type": "static-length-blob", "length": 2, "media-type": "image/png"}, b"\1\xff", [1, 255]),
    ({"type": "static-length-array", "length": 1, "minimum-alignment": 16,
      "element-field-class": integer()}, b"\7", [7]),
], ids=lambda each: each["type"] if isinstance(each, dict) else "")
def test_field_classes_of_ctf_2(daemon, tmp_path, field_class, data, value):
    """At the top of the payload, and within a structure, which is JSON."""
    metadata = fragments(STREAM, event_class(structure(
        x=field_class, pad=integer(), inner={**structure(x=field_class), "minimum-alignment": 16})))
    padding = bytes(2 - len(data) % 2)
    found, = fields(daemon, tmp_path, metadata, data + padding + data)
    inner = found["inner"]["x"]
    assert found["x"] == value
    if isinstance(value, float):
        assert inner == pytest.approx(value, rel=1e-8)
    else:
        assert inner == value or inner == int(value, 0)


@pytest.mark.parametrize("members, data, values", [
    ({"on": bits("boolean", 8), "x": located("optional", "on", field_class=integer())},
     b"\0\2\7", [None, 7]),
    ({"by": integer(signed=True),
      "x": located("optional", "by", field_class=STRING, selector_field_ranges=[[-3, 1]])},
     b"\xffa\0\2", ["a", None]),
    ({"n": VARINT, "x": located("dynamic-length-blob", "n")}, b"\2\5\6\0", [[5, 6], []]),
    ({"n": integer(), "x": structure(
        n=integer(), s=located("dynamic-length-string", None, "x", None, "n"))},
     b"\1\2a", [{"n": 2, "s": "a"}]),
    ({"by": integer(),
      "v": located("variant", "by", options=[option(structure(n=integer()), [0, 0]),
                                             option(structure(n=integer(16)), [1, 1])]),
      "x": located("dynamic-length-string", "v", "n", origin="event-record-payload")},
     b"\0\1a\1\2\0bc", ["a", "bc"]),
    ({"x": {"type": "static-length-array", "length": 2, "element-field-class": structure(
        n=integer(), s=located("dynamic-length-string", "x", "n", origin="event-record-payload"))}},
     b"\1a\2bc", [[{"n": 1, "s": "a"}, {"n": 2, "s": "bc"}]]),
    ({"n": integer(), "x": {"type": "dynamic-length-string",
                            "length-field-location": ["event-record-payload", "n"]}},
     b"\1a", ["a"]),
], ids=["boolean", "ranges", "varint", "parent", "variant", "element", "candidate"])
def test_locations_of_ctf_2(daemon, tmp_path, members, data, values):
    metadata = fragments(STREAM, event_class(structure(**members)))
    assert [each["x"] for each in fields(daemon, tmp_path, metadata, data)] == values


def test_each_stream_keeps_the_lengths_in_its_own_headers(daemon, tmp_path):
    origins = "packet-header", "packet-context", "event-record-header"
    length = structure(n=integer())
    metadata = fragments(
        {"type": "trace-class", "packet-header-field-class": length},
        {**STREAM, "packet-context-field-class": length, "event-record-header-field-class": length},
        event_class(structure(**{name: located("dynamic-length-string", "n", origin=origin)
                                 for name, origin in zip("abc", origins)})))
    trace = daemon.open(write(tmp_path, metadata, b"\1\2\0abb\1abbc", b"\2\0\3AACCC\0AA"))
    assert ["".join(each.values()) for _, each in events(trace)] == ["abb", "AACCC", "abbc", "AA"]


def test_the_declarations_of_tsdl(daemon, tmp_path):
    metadata = TSDL + r"""
        env { count = 02; note = "tab\t\x41\101"; };  // A comment.
        typealias integer { size = 0x10; byte_order = network; } := unsigned short;
        typealias u8 := int;
        typealias u8 := void *;
        typedef u8 pair[2], grid[2][1];
        enum colour { RED, "DARK GREEN" = 5, BLUE, };
        variant choice { u8 RED; string BLUE; };
        struct point { u8 x, y; } align(16);
        stream { event.context := struct { u8 n; }; };
        event {
            name = "all";
            typedef unsigned short local;
            fields := struct {
                local a; void *b; pair c; grid d; enum colour e; variant choice <e> f;
                u8 g[env.count]; u8 h[stream.event.context.n]; u8 __i; struct point j;
                struct { u8 k[event.fields.__i]; } l;
            };
        };"""
    found, = fields(daemon, tmp_path, metadata, b"\1\0\1\2\xff\1\2\3\4\6s\0\5\6\7\1\x08\x09\x0a")
    assert found == {"a": 258, "b": "0xff", "c": [1, 2], "d": [[3], [4]], "e": "BLUE", "f": "s",
                     "g": [5, 6], "h": [7], "_i": 1, "j": {"x": 8, "y": 9}, "l": {"k": [10]},
                     "context.n": 1}
    trace = daemon.open(tmp_path)
    assert trace.properties["note"] == "tab\tAA"
    assert babeltrace.compare(tmp_path, select(trace, babeltrace.QUERY)) == []


def test_a_slow_clock_since_1970_keeps_its_microseconds(daemon, tmp_path):
    metadata = TSDL + """clock { name = c; freq = 1000000; };
        stream { event.header := struct { integer { size = 64; } timestamp; }; };
        event { name = e; };"""
    trace = daemon.open(write(tmp_path, metadata, struct.pack("<Q", 1_700_000_000_000_001)))
    assert trace.whole["start"] == 1_700_000_000_000_001_000


def test_events_larger_than_a_read_are_whole(daemon, tmp_path):
    texts = ["a" * 700_000, "b", "c" * 300_000]
    found = fields(daemon, tmp_path, fragments(STREAM, event_class(structure(s=STRING))),
                   "\0".join([*texts, ""]).encode())
    assert [each["s"] for each in found] == texts


def test_more_streams_than_descriptors(tmp_path):
    folder = write(tmp_path / "trace", TSDL + "event { name = e; fields := struct { u8 n; }; };",
                   *[b"\1\2"] * 600)
    with Daemon(tmp_path / "data", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_NOFILE, (400, 400))) as daemon:
        assert daemon.open(folder).info["nbEvents"] == 1200


def test_ctf_2_is_read_around_a_bad_event_class_and_up_to_a_cut(daemon, tmp_path):
    header = structure(id=integer(8, "event-record-class-id"))
    metadata = fragments({**STREAM, "event-record-header-field-class": header},
                         event_class(structure(x={"type": "novel"}), id=1),
                         event_class(structure(n=integer()), id=2),
                         event_class(structure(n=integer()), id=3))
    trace = daemon.open(write(tmp_path, metadata[:-30], b"\2\7"))
    assert events(trace) == [("e", {"n": 7})]
    assert "In fragment 3: no field class has the type 'novel'" in trace.warnings["damaged_data"]
    assert "'metadata' is cut" in trace.warnings["cut_short"]


def payload_of(members):
    return TSDL + f"event {{ name = e; fields := struct {{ {members} }}; }};"


DOUBLING = "typedef u8 t0;" + "".join(
    f"typedef struct {{ t{n} a, b; }} t{n + 1};" for n in range(60))


@pytest.mark.parametrize("metadata, stream, cause", [
    (fragments({"type": "preamble", "version": 2, "extensions": {"acme": {"zip": 1}}}), b"\1",
     "it needs the extension 'zip' of 'acme'"),
    (fragments({"type": "preamble", "version": 3}), b"\1", "its version is not 2"),
    (TSDL.replace("minor = 8", "minor = 1"), b"\1", "At line 3: 'minor' must be 8"),
    (fragments(STREAM, event_class("absent")), b"\1", "the alias 'absent' is not declared"),
    (fragments({**STREAM, "default-clock-class-id": "c"}), b"\1", "the clock 'c' is not declared"),
    (payload_of("u8 a[n]; u8 n;"), b"\1", "'a' depends on 'n', which is no integer before it"),
    (payload_of("struct {" * 9999), b"\1", "nested more than 64 deep"),
    (payload_of("u8 a" + "[1]" * 9999 + ";"), b"\1", "nested more than 64 deep"),
    (fragments(STREAM) + b'\x1e{"type": "event-record-class", "payload-field-class": '
     + b'{"type": "static-length-array", "length": 1, "element-field-class": ' * 99
     + b"1" + b"}" * 100, b"\1", "nested more than 64 deep"),
    (payload_of(DOUBLING + "t60 x;"), b"\1", "describes too many fields"),
    (TSDL + f"event {{ name = {'e' * 5000}; }};", b"\1", "its name is longer than 4096 bytes"),
    (payload_of(""), b"\1", "an event takes no bits"),
    (payload_of("u8 n; struct {} a[4000000000][4000000000];"), b"\1", "over 32 MiB to show"),
    (payload_of("u8 n; struct {} a[99999];"), bytes(9999), "over 1024 times the size"),
    (fragments(STREAM, event_class(structure(n=VARINT))), b"\xff" * 11, "has over 64 bits"),
    (payload_of("enum : u8 { A } t; variant <t> { u8 A; } v;"), b"\1\1", "picks no option"),
    (payload_of("integer { size = 64; } n; u8 a[n];"), b"\xff" * 99, "ends within an event"),
], ids=lambda each: each[:30] if isinstance(each, str) and "CTF" not in each else "")
def test_a_refusal_names_its_cause(daemon, tmp_path, metadata, stream, cause):
    assert cause in refusal(daemon, tmp_path, metadata, stream)


def test_text_from_the_metadata_stays_text(daemon, tmp_path):
    name = 'a"\\\n<b>'
    metadata = fragments(STREAM, event_class(structure(
        s=structure(**{name: integer(mappings={name: [[1, 1]]})})), name=name))
    row, = select(daemon.open(write(tmp_path, metadata, b"\1")), "select name, fields from events")
    assert (row[0], json.loads(row[1])) == (name, {"s": {name: name}})
