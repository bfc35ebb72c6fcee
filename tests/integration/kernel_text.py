"""More kernel events as ftrace text, and their views in the same microseconds."""
from ftrace_text import BASE_NS, line
from harness import RESOURCES, THREAD_STATUS, metadata, style_key


def us(time_ns):
    return (time_ns - BASE_NS) / 1000


def tick(at, cpu=0):
    """An event of no meaning, which stretches the trace."""
    return line(at, 0, "tick_stop", "success=1", cpu)


def enter(at, tid, call, cpu=0, args="0, 0, 0, 0, 0, 0"):
    """`call` is a name, or a number for the raw event."""
    if isinstance(call, int):
        return line(at, tid, "sys_enter", f"NR {call} ({args})", cpu)
    return line(at, tid, f"sys_enter_{call}", "fd: 0x3", cpu)


def leave(at, tid, result=0, cpu=0, call=0):
    if isinstance(call, int):
        return line(at, tid, "sys_exit", f"NR {call} = {result}", cpu)
    return line(at, tid, f"sys_exit_{call}", f"ret={result}", cpu)


def lost(cpu=0):
    return f"CPU:{cpu} [LOST 9 EVENTS]\n"


def irq(at, tid, edge, number=24, name="eth0", cpu=0):
    body = f"irq={number} " + (f"name={name}" if edge == "entry" else "ret=handled")
    return line(at, tid, f"irq_handler_{edge}", body, cpu)


def softirq(at, tid, edge, vector, cpu=0):
    return line(at, tid, f"softirq_{edge}", f"vec={vector} [action=X]", cpu)


def fork(at, parent, child, cpu=0):
    return line(at, parent, "sched_process_fork",
                f"comm=t{parent} pid={parent} child_comm=t{child} child_pid={child}", cpu)


def migrate(at, tid, moved, to, cpu=0):
    return line(at, tid, "sched_migrate_task",
                f"comm=t{moved} pid={moved} prio=120 orig_cpu={cpu} dest_cpu={to}", cpu)


def painted(states):
    """The states that are drawn, as (start, end, style key) and then any label."""
    return [(us(state["start"]), us(state["end"]), style_key(state),
             *([state["label"]] if "label" in state else []))
            for state in states if "style" in state]


def thread_entry(trace, tid, output=THREAD_STATUS):
    [entry] = [each["id"] for each in trace.entries(output) if metadata(each, "TID") == tid]
    return entry


def statuses(trace, tid):
    entry = thread_entry(trace, tid)
    return painted(trace.rows(THREAD_STATUS, [entry])[entry])


def resources(trace):
    """The entries' ids, by their path of labels under the root."""
    root, *entries = trace.entries(RESOURCES)
    paths = {root["id"]: ()}
    for entry in entries:
        paths[entry["id"]] = paths[entry["parentId"]] + (entry["labels"][0],)
    return {"/".join(path): id for id, path in paths.items()}


def resource(trace, path):
    entry = resources(trace)[path]
    return painted(trace.rows(RESOURCES, [entry])[entry])


def arrows(trace, output, samples=65536):
    """As (source tid, target tid, start, end)."""
    tids = {entry["id"]: metadata(entry, "TID") for entry in trace.entries(output)}
    return [(tids[arrow["sourceId"]], tids[arrow["targetId"]], us(arrow["start"]), us(arrow["end"]))
            for arrow in trace.arrows(output, samples)]
