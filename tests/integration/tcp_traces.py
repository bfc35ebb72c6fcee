"""Kernel traces of hosts that talk TCP. Tests give true times; each host's clock distorts them."""
import struct
import uuid

from ctf_writer import EPOCH_NS, TYPES, Trace, integer

US, MS = 1000, 1_000_000
START = 10_000 * MS  # Leaves room for clocks that are behind.
ACK, PUSH, RESET = 0x10, 0x18, 0x04
TIMER, NET_RX, TASKLET = 1, 3, 6
U8, U16, U32 = integer(8, 0), integer(16, 0), integer(32, 0)
TCP = (f"struct {{ {U16} _source_port; {U16} _dest_port; {U32} _seq; {U32} _ack_seq; "
       f"{U8} _data_offset; {U8} _flags; }} _transport_header;")


def pack_tcp(packet):
    return struct.pack("<HHIIBB", *packet["ports"], packet["seq"] % 2**32, packet["ack"], 8,
                       packet["flags"])


TYPES.update(
    ipv4=(f"struct {{ {U8} _ihl; {U16} _tot_len; {TCP} }} _{{}};",
          lambda packet: struct.pack("<BH", 5, 52 + packet["size"]) + pack_tcp(packet)),
    ipv6=(f"struct {{ {U16} _payload_len; {TCP} }} _{{}};",
          lambda packet: struct.pack("<H", 32 + packet["size"]) + pack_tcp(packet)))
SCHEDULER = {
    "sched_switch": "prev_comm:comm prev_tid:int prev_prio:int prev_state:long "
                    "next_comm:comm next_tid:int next_prio:int",
    "sched_waking": "comm:comm tid:int prio:int target_cpu:int",
    "sched_wakeup": "comm:comm tid:int prio:int target_cpu:int",
    "irq_softirq_entry": "vec:int",
    "irq_softirq_exit": "vec:int",
}


def packet(seq, ack=1, size=100, flags=PUSH, ports=(40000, 80)):
    return {"seq": seq, "ack": ack, "size": size, "flags": flags, "ports": ports}


class ClockedTrace(Trace):
    clock_uuid = None

    def metadata_text(self):
        text = super().metadata_text()
        return text.replace(b"freq =", f'uuid = "{self.clock_uuid}"; freq ='.encode()) \
            if self.clock_uuid else text


class Host:
    """`form` is "ipv4", "ipv6" or "addon". `clock` names the boot, and is the name by default."""

    def __init__(self, name, offset=0, ppm=0, form="ipv4", clock=None, hostname=None):
        self.name, self.offset, self.ppm, self.form = name, offset, ppm, form
        self.clock, self.hostname = name if clock is None else clock, hostname or name
        self.events = []
        addon = form == "addon"
        self.names = (("inet_sock_local_out", "inet_sock_local_in") if addon
                      else ("net_dev_queue", "net_if_receive_skb"))
        self.fields = "seq:hex ack_seq:hex flags:hex" if addon else f"network_header:{form}"

    def own(self, time):
        """What the trace shows for a true time."""
        return EPOCH_NS + START + time + self.offset + time * self.ppm // 10**6

    def add(self, time, name, *values, cpu=0):
        self.events.append((cpu, self.own(time) - EPOCH_NS, name, *values))

    def switch(self, time, prev, following):
        self.add(time, "sched_switch", f"t{prev}", prev, 20, 1, f"t{following}", following, 20)

    def tcp(self, time, name, sent, cpu=0):
        flags = int(f"{sent['flags']:08b}"[::-1], 2) << 8 | 8
        self.add(time, name, *((sent["seq"], sent["ack"], flags) if self.form == "addon"
                               else (sent,)), cpu=cpu)

    def send(self, time, sent):
        self.tcp(time, self.names[0], sent)

    def softirq(self, start, end, vector, cpu=0):
        self.add(start, "irq_softirq_entry", vector, cpu=cpu)
        self.add(end, "irq_softirq_exit", vector, cpu=cpu)

    def receive(self, time, sent, wakes=None, cpu=0):
        """In a softirq of 6 µs. A thread that it wakes after 2 µs runs after 10."""
        self.softirq(time - US, time + 5 * US, NET_RX, cpu)
        self.tcp(time, self.names[1], sent, cpu)
        if wakes:
            self.add(time + 2 * US, "sched_waking", f"t{wakes}", wakes, 20, 0, cpu=cpu)
            self.add(time + 3 * US, "sched_wakeup", f"t{wakes}", wakes, 20, 0, cpu=cpu)
            self.switch(time + 10 * US, 0, wakes)

    def trace(self, classes, domain, **options):
        trace = ClockedTrace(classes, domain, hostname=self.hostname, **options)
        trace.clock_uuid = self.clock and uuid.uuid5(uuid.NAMESPACE_DNS, self.clock)
        return trace

    def write(self, folder):
        trace = self.trace({**SCHEDULER, **dict.fromkeys(self.names, self.fields)}, "kernel",
                           kernel_release="5.10.0")
        streams = [sorted((event[1:] for event in self.events if event[0] == cpu),
                          key=lambda event: event[0])
                   for cpu in range(1 + max(event[0] for event in self.events))]
        return trace.write(folder / self.name, *(trace.packet(cpu, events, extended=True)
                                                 for cpu, events in enumerate(streams)))


def deliver(sender, receiver, time, sent, delay=100 * US, wakes=None):
    sender.send(time, sent)
    receiver.receive(time + delay, sent, wakes)


def chat(one, other, count=20, period=100 * MS, start=0, delay=100 * US):
    """Requests and replies, under keys that no other pair of hosts has."""
    base = int.from_bytes((one.name + other.name).encode()[:3], "big") * 251 + start // US
    for i in range(count):
        deliver(one, other, start + i * period, packet(base + 100 * i, 7 + i), delay)
        deliver(other, one, start + i * period + period // 2, packet(7 + i, base + 100 * i), delay)


def open_hosts(daemon, folder, *hosts):
    return daemon.open(*(host.write(folder) for host in hosts))


def rows(experiment, query):
    return [tuple(row) for row in experiment.model("/sql", query=query)["rows"]]


def configure(experiment, kind, **parameters):
    made = experiment.daemon.call("POST", experiment.route + "/outputs/tracewell.time_offsets", {
        "name": str(uuid.uuid4()), "sourceTypeId": "tracewell." + kind, "parameters": parameters})
    experiment.wait()
    return made["id"]
