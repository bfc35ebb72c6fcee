"""ctf_seeds.py FUZZER FOLDER writes first inputs for a fuzzer of CTF."""
import sys
from pathlib import Path

from ctf_types import STREAM, event_class, fragments, integer, random_trace, structure
from ctf_writer import HEADER_BYTES, UST_CONTEXT, Trace

SEPARATOR = b"\n--8<--\n"


def lttng_session():
    """A kernel trace with two streams, and a container's."""
    entry, fork = "lttng_ust_cyg_profile:func_entry", "sched_process_fork"
    kernel = Trace({"sched_switch": "prev_tid:int prev_state:long next_comm:comm next_tid:int "
                                    "next_prio:int",
                    fork: "parent_tid:int child_tid:int vtids:bytes"}, "kernel")
    user = Trace({entry: "addr:hex"}, context=UST_CONTEXT)
    first, second, third = (kernel.packet(0, [(time, fork, 1, time, [time, 1]),
                                              (time + 1, "sched_switch", 0, 1, "app", time, 20)],
                                          discarded=time) for time in (10, 20, 30))

    def shrunk(*packets):
        size = HEADER_BYTES + 100
        return b"".join(each[:56] + (8 * size).to_bytes(8, "little") + each[64:size]
                        for each in packets)
    return [kernel.metadata(), shrunk(first, second), shrunk(second, third), user.metadata_text(),
            shrunk(user.packet(0, [(25, entry, 1, 1, "app", 0xA0)]))]


def only_in_ctf_2():
    varint, by_n = {"type": "variable-length-signed-integer"}, {"path": ["n"]}
    return [fragments(
        {"type": "field-class-alias", "name": "wide", "field-class": integer(72)},
        {**STREAM, "packet-context-field-class": structure(k=integer())},
        event_class(structure(
            n=varint, a="wide", b=integer(5, bit_order="last-to-first"),
            c={"type": "optional", "selector-field-location": by_n,
               "field-class": {**integer(128), "type": "fixed-length-floating-point-number"}},
            d={"type": "dynamic-length-string", "encoding": "utf-16le",
               "length-field-location": by_n},
            e={"type": "dynamic-length-blob",
               "length-field-location": {"origin": "packet-context", "path": ["k"]}}))),
        bytes([2, 4, 0, 1]) * 100]


def main(fuzzer, folder):
    traces = [lttng_session(), only_in_ctf_2()]
    for seed in range(4):
        tsdl, ctf_2, stream = random_trace(seed, class_count=1)
        traces += [[tsdl, stream], [ctf_2, stream]]
    for number, files in enumerate(traces):
        if fuzzer == "ctf" or files[0].startswith(b"\x1e") == (fuzzer == "ctf_json"):
            wanted = files if fuzzer == "ctf" else files[:1]
            Path(folder, str(number)).write_bytes(SEPARATOR.join(wanted))


if __name__ == "__main__":
    main(*sys.argv[1:])
