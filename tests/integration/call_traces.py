"""Writes small traces of calls for tests: Trace Event JSON, and LTTng-UST's CTF."""
import json
import random
import struct

from harness import FLAME_CHART


def event(ph, ts, name=None, tid=1, pid=1, **more):
    """Times are in microseconds."""
    return {"ph": ph, "ts": ts, "pid": pid, "tid": tid, **({"name": name} if name else {}), **more}


def call(name, start, end, **more):
    return event("X", start, name, dur=end - start, **more)


def meta(what, value, **ids):
    return event("M", 0, what, args={"name" if what.endswith("name") else "sort_index": value},
                 **ids)


def write(path, *events):
    path.write_text(json.dumps({"traceEvents": events}))
    return path


def random_calls(seed, threads=3, names=4, length=3000):
    """Nested calls as (tid, path of names, start, end), callers first."""
    dice, calls = random.Random(seed), []

    def fill(tid, path, start, end):
        while len(path) < 5 and (start := start + dice.randrange(3)) < end:
            until = min(end, start + dice.randrange(1, max(2, 200 >> 2 * len(path))))
            calls.append((tid, path + (f"f{dice.randrange(names)}",), start, until))
            fill(tid, calls[-1][1], start, until if dice.random() < 0.8 else start)
            start = until

    for tid in range(1, threads + 1):
        fill(tid, (), 0, length)
    return calls


def write_calls(path, calls):
    return write(path, *(call(names[-1], start, end, tid=tid) for tid, names, start, end in calls))


def outline(entries):
    """Each entry by its path of labels below the root, in order; those of one path in a list."""
    paths, found = {}, {}
    for entry in entries:
        paths[entry["id"]] = (() if entry["parentId"] == -1
                              else paths[entry["parentId"]] + (entry["labels"][0],))
        found.setdefault(paths[entry["id"]], []).append(entry)
    return found


def drawn(trace, entry, output=FLAME_CHART, **parameters):
    """A row's visible states as (label, start, end), in microseconds."""
    return [(state.get("label"), state["start"] / 1000, state["end"] / 1000)
            for state in trace.rows(output, [entry["id"]], **parameters).get(entry["id"], [])
            if "style" in state]


def style_keys(trace, output):
    route = f"{trace.route}/outputs/{trace.output(output)}/style"
    return set(trace.daemon.post(route)["model"]["styles"])


def derive(trace, parent, kind, name, /, status=200, **parameters):
    reply = trace.daemon.send("POST", f"{trace.route}/outputs/{trace.output(parent)}",
                              {"name": name, "sourceTypeId": kind, "parameters": parameters})
    assert reply.status == status, reply.body
    return reply.json


UST_METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := u8;
typealias integer { size = 32; align = 8; signed = true; } := s32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
env { hostname = "%s"; domain = "ust"; tracer_name = "lttng-ust"; };
clock { name = monotonic; freq = 1000000000; };
typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := time;
stream {
    event.header := struct { u8 id; time timestamp; };
    event.context := struct { %s s32 _vtid; string _procname; };
};
event { name = "lttng_ust_cyg_profile:func_entry"; id = 0; fields := struct { u64 _addr; }; };
event { name = "lttng_ust_cyg_profile:func_exit"; id = 1; fields := struct { u64 _addr; }; };
event { name = "lttng_ust_statedump:bin_info"; id = 2;
        fields := struct { u64 _baddr; u64 _memsz; string _path; u8 _is_pic; }; };
event { name = "lttng_ust_statedump:build_id"; id = 3;
        fields := struct { u64 _baddr; u8 _length; u8 _build_id[_length]; }; };
event { name = "lttng_ust_lib:unload"; id = 4; fields := struct { u64 _baddr; }; };
"""


class Ust:
    """Add events in the order of their times, which are in microseconds."""

    def __init__(self, host="here", with_pids=True):
        self.host, self.with_pids, self.stream = host, with_pids, b""

    def add(self, kind, us, payload, pid=7, tid=None):
        self.stream += (struct.pack("<BQ", kind, us * 1000)
                        + (struct.pack("<i", pid) if self.with_pids else b"")
                        + struct.pack("<i", tid or pid) + b"app\0" + payload)
        return self

    def enter(self, us, address, **ids):
        return self.add(0, us, struct.pack("<Q", address), **ids)

    def leave(self, us, address, **ids):
        return self.add(1, us, struct.pack("<Q", address), **ids)

    def call(self, us, address, **ids):
        return self.enter(us, address, **ids).leave(us + 1, address, **ids)

    def load(self, us, path, base, build_id=None, is_pic=True, **ids):
        self.add(2, us, struct.pack("<QQ", base, 0x10000) + str(path).encode() + b"\0"
                 + bytes([is_pic]), **ids)
        if build_id:
            self.add(3, us, struct.pack("<QB", base, len(build_id)) + build_id, **ids)
        return self

    def unload(self, us, base, **ids):
        return self.add(4, us, struct.pack("<Q", base), **ids)

    def write(self, folder):
        folder.mkdir()
        (folder / "metadata").write_text(
            UST_METADATA % (self.host, "s32 _vpid;" if self.with_pids else ""))
        (folder / "stream").write_bytes(self.stream)
        return folder
