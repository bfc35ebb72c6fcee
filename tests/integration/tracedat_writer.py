"""Writes trace.dat files of version 6 or 7, with a few of the kernel's event formats."""
import struct
import subprocess

PAGE = 4096
KERNEL_TEXT = 0xC1000000
SYMBOLS = {name: KERNEL_TEXT + 0x100 * number for number, name in enumerate(
    ["tracing_mark_write", "ksys_write", "vfs_write", "io_schedule", "_etext"])}
LITERALS = {"Rescheduling interrupts": 0xC2000000, "took %d ms": 0xC2000100}

# Each event's fields as "declaration/code for struct", and its format for printing.
EVENTS = {
    "print": ("unsigned long ip/L; char buf[]/", '"%ps: %s", (void *)REC->ip, REC->buf'),
    "bprint": ("unsigned long ip/L; const char * fmt/L; u32 buf[]/",
               '"%ps: %s", (void *)REC->ip, REC->fmt'),
    "funcgraph_entry": ("unsigned long func/L; int depth/i",
                        '"--> %ps (%d)", (void *)REC->func, REC->depth'),
    "funcgraph_exit": ("unsigned long func/L; int depth/i",
                       '"<-- %ps (%d)", (void *)REC->func, REC->depth'),
    "kernel_stack": ("int size/i; unsigned long caller[8]/", '"%d", REC->size'),
    "sched_switch": (
        "char prev_comm[16]/16s; pid_t prev_pid/i; int prev_prio/i; long prev_state/l; "
        "char next_comm[16]/16s; pid_t next_pid/i; int next_prio/i",
        '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d '
        'next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, REC->prev_state & 255 ? '
        '__print_flags(REC->prev_state & 255, "|", { 1, "S" }, { 2, "D" }, { 64, "P" }, '
        '{ 128, "I" }) : "R", REC->prev_state & 256 ? "+" : "", REC->next_comm, REC->next_pid, '
        'REC->next_prio'),
    "irq_handler_entry": ("int irq/i; __data_loc char[] name/I",
                          '"irq=%d name=%s", REC->irq, __get_str(name)'),
    "ipi_entry": ("const char * reason/L", '"(%s)", REC->reason'),
    "sched_blocked_reason": ("pid_t pid/i; void* caller/L; bool io_wait/B",
                             '"pid=%d iowait=%d caller=%pS", REC->pid, REC->io_wait, REC->caller'),
    "probe": ("s16 low/h; unsigned int mask/I; __u8 address[4]/4s",
              '"100%% low=%*d mask=%08x", 4, REC->low, REC->mask'),
    "binder_transaction": (
        "int debug_id/i; int target_node/i; int to_proc/i; int to_thread/i; int reply/i; "
        "unsigned int code/I; unsigned int flags/I", '"transaction=%d", REC->debug_id'),
    "binder_transaction_received": ("int debug_id/i", '"transaction=%d", REC->debug_id'),
}
FTRACE_EVENTS = list(EVENTS)[:5]


class Recording:
    def __init__(self, version=7, order="<", long_bytes=8, compression="none", clock="local"):
        self.version, self.order, self.long_bytes = version, order, long_bytes
        self.compression, self.clock = compression, clock
        self.options = b""

    def pack(self, codes, *values):
        if self.long_bytes == 8:
            codes = codes.replace("L", "Q").replace("l", "q")
        return struct.pack(self.order + codes, *values)

    def sized(self, code, data):
        data = data.encode() if isinstance(data, str) else data
        return self.pack(code, len(data)) + data

    def record(self, name, tid, *values, tail=b"", flags=0):
        codes = "".join(field.split("/")[1] for field in EVENTS[name][0].split("; "))
        return self.pack("HBBi" + codes, list(EVENTS).index(name) + 1, flags, 0, tid,
                         *values) + tail

    def switch(self, prev, state, following):
        return self.record("sched_switch", prev, b"t%d" % prev, prev, 120, state,
                           b"t%d" % following, following, 120)

    def marker(self, tid, text):
        return self.record("print", tid, SYMBOLS["tracing_mark_write"],
                           tail=text.encode() + b"\n\0")

    def page(self, *records, lost=None):
        """`records` are (time, bytes). A `lost` of 0 is a loss that was not counted."""
        body, last = b"", records[0][0]
        for time, data in records:
            data = data.ljust(-(-len(data) // 4) * 4, b"\0")
            words, delta, last = len(data) // 4, time - last, time
            body += self.pack("I", delta << 5 | words if self.order == "<" else words << 27 | delta)
            body += data
        commit = len(body) | (0 if lost is None else 1 << 31) | (1 << 30 if lost else 0)
        return (self.pack("QL", records[0][0], commit) + body
                + self.pack("L", lost or 0)).ljust(PAGE, b"\0")

    def format(self, name):
        text, offset = f"name: {name}\nID: {list(EVENTS).index(name) + 1}\nformat:\n", 0
        for fields in ("unsigned short common_type/H; unsigned char common_flags/B; "
                       "unsigned char common_preempt_count/B; int common_pid/i", EVENTS[name][0]):
            for field in fields.split("; "):
                declaration, code = field.split("/")
                size = len(self.pack(code, b"" if "s" in code else 0)) if code else 0
                text += (f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\t"
                         f"signed:{int(code in ('h', 'i', 'l'))};\n")
                offset += size
            text += "\n"
        return self.sized("Q", f"{text}print fmt: {EVENTS[name][1]}\n")

    def headers(self):
        page = "".join(f"\tfield: {field};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
                       for field, offset, size in (
                           ("u64 timestamp", 0, 8), ("local_t commit", 8, self.long_bytes),
                           ("int overwrite", 8, 1), ("char data", 8 + self.long_bytes, 4080)))
        others = [name for name in EVENTS if name not in FTRACE_EVENTS]
        return [
            b"header_page\0" + self.sized("Q", page) + b"header_event\0" + self.sized("Q", "#\n"),
            self.pack("I", len(FTRACE_EVENTS)) + b"".join(map(self.format, FTRACE_EVENTS)),
            self.pack("I", 1) + b"test\0" + self.pack("I", len(others))
            + b"".join(map(self.format, others)),
            self.sized("I", "".join(f"{at:x} T {name}\n" for name, at in SYMBOLS.items())),
            self.sized("I", "".join(f'{at:#x} : "{text}"\n' for text, at in LITERALS.items())),
            self.sized("Q", "7 seven\n8 eight\n")]

    def option(self, number, data):
        return self.pack("H", number) + self.sized("I", data)

    def section(self, number, data, flags=0):
        return self.pack("HHI", number, flags, 0) + self.sized("Q", data)

    def chunks(self, pages):
        packed = [subprocess.run(["zstd", "-c", f"--stream-size={PAGE}"], input=page, check=True,
                                 capture_output=True).stdout for page in pages]
        return self.pack("I", len(pages)) + b"".join(
            self.pack("II", len(chunk), PAGE) + chunk for chunk in packed)

    def add_data(self, out, cpus):
        """Gives the offset and size of each CPU's data."""
        places = []
        for pages in cpus:
            out += bytes(-len(out) % PAGE)
            data = self.chunks(pages) if pages and self.compression == "zstd" else b"".join(pages)
            places.append((len(out), len(data)))
            out += data
        return places

    def version_6(self, out, buffers, machine):
        out += b"".join(self.headers()) + self.pack("I", len(buffers[""]))
        out += b"options  \0" + machine
        pointers = {}
        for name in list(buffers)[1:]:
            pointers[name] = len(out) + 6
            out += self.option(3, bytes(8) + name.encode() + b"\0")
        out += bytes(2)
        for name, cpus in buffers.items():
            if name:
                out[pointers[name]:pointers[name] + 8] = self.pack("Q", len(out))
            table = len(out) + 10
            out += b"flyrecord\0" + bytes(16 * len(cpus)) + self.sized("Q", f"[{self.clock}]\n")
            out[table:table + 16 * len(cpus)] = b"".join(
                self.pack("QQ", *place) for place in self.add_data(out, cpus))

    def version_7(self, out, buffers, options):
        out += self.compression.encode() + b"\0" + b"1\0" + bytes(8)
        pointer = len(out) - 8
        for number, data in enumerate(self.headers(), 16):
            options += self.option(number, self.pack("Q", len(out)))
            out += self.section(number, data)
        for cpu, pages in enumerate(buffers[""]):
            options += self.option(2, f"CPU: {cpu}\nentries: 0\nread events: {len(pages)}\n\0")
        out[pointer:pointer + 8] = self.pack("Q", len(out))
        out += self.section(0, options + self.option(0, bytes(8)))
        pointer, options = len(out) - 8, b""
        for name, cpus in buffers.items():
            start = len(out)
            out += self.section(3, b"", flags=int(self.compression != "none"))
            places = [self.pack("IQQ", cpu, *place)
                      for cpu, place in enumerate(self.add_data(out, cpus)) if place[1]]
            out[start + 8:start + 16] = self.pack("Q", len(out) - start - 16)
            options += self.option(3, self.pack("Q", start) + f"{name}\0{self.clock}\0".encode()
                                   + self.pack("II", PAGE, len(places)) + b"".join(places))
        out[pointer:pointer + 8] = self.pack("Q", len(out))
        out += self.section(0, options + self.option(0, bytes(8)))

    def file(self, *cpus, **instances):
        """Each CPU is a list of pages, and each instance a list of as many CPUs."""
        out = bytearray(b"\x17\x08\x44tracing%d\0" % self.version
                        + self.pack("BBI", self.order == ">", self.long_bytes, PAGE))
        machine = self.option(5, "Linux box 6.1.0 aarch64\0") + self.option(4, f"[{self.clock}]\0")
        buffers = {"": cpus, **instances}
        (self.version_6 if self.version == 6 else self.version_7)(out, buffers,
                                                                  machine + self.options)
        return bytes(out)
