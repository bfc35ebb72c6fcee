"""Writes Perfetto traces for tests. A message is a dict by field number.

A list repeats its field, a tuple is packed, and a float is a double."""
import struct

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
CLEARED, NEEDS_STATE = 1, 2
MONOTONIC, BOOTTIME = 3, 6


def varint(value):
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, each) for each in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    if isinstance(value, dict):
        value = message(value)
    elif isinstance(value, tuple):
        value = b"".join(map(varint, value))
    elif isinstance(value, str):
        value = value.encode()
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(fields):
    return b"".join(field(number, value) for number, value in fields.items())


def trace(*packets):
    return field(1, list(packets))


def bundle(cpu, *events, more=None):
    """An event is (time, pid, field number, body)."""
    return {1: {1: cpu, 2: [{1: ts, 2: pid, number: body} for ts, pid, number, body in events],
                **(more or {})}}


def switch(ts, prev, next, state=1):
    return ts, prev, 4, {1: f"t{prev}", 2: prev, 3: 120, 4: state, 5: f"t{next}", 6: next, 7: 120}


def thread_track(uuid, pid, tid, name="worker"):
    return {60: {1: uuid, 4: {1: pid, 2: tid, 5: name}}}


def track_event(ts, type, track=1, name=None, more=None):
    return {8: ts, 11: {9: type, 11: track, **({23: name} if name else {}), **(more or {})}}


def slice_on(track, name, start, end):
    return [track_event(start, BEGIN, track, name), track_event(end, END, track)]


def snapshot(*clocks, primary=None):
    """A clock is (id, reading), and then perhaps whether it is incremental and its unit."""
    return {6: {1: [dict(enumerate(clock, 1)) for clock in clocks],
                **({2: primary} if primary else {})}}
