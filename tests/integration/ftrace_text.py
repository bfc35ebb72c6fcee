"""Writes ftrace text for tests. Times are in microseconds, after BASE_NS."""
import random

BASE_NS = 100 * 10**9


def ns(us):
    return BASE_NS + us * 1000


def line(us, tid, event, body, cpu=0, tgid=None, comm=None, flags="...."):
    seconds, micros = divmod(ns(us) // 1000, 10**6)
    comm = comm or (f"t{tid}" if tid else "<idle>")
    return (f"{comm:>16}-{tid:<5} ({tgid or '-----':>5}) [{cpu:03}] {flags} "
            f"{seconds}.{micros:06}: {event}: {body}\n")


def switch(us, prev, next, state="S", cpu=0, **columns):
    names = [f"t{tid}" if tid else f"swapper/{cpu}" for tid in (prev, next)]
    return line(us, prev, "sched_switch",
                f"prev_comm={names[0]} prev_pid={prev} prev_prio=120 prev_state={state} ==> "
                f"next_comm={names[1]} next_pid={next} next_prio=120", cpu, **columns)


def wake(us, waker, woken, cpu=0, event="sched_waking", **columns):
    return line(us, waker, event, f"comm=t{woken} pid={woken} prio=120 target_cpu={cpu:03}", cpu,
                **columns)


def marker(us, tid, text, **columns):
    return line(us, tid, "tracing_mark_write", text, **columns)


def begin(us, tid, name, tgid=None, **columns):
    return marker(us, tid, f"B|{tgid or tid}|{name}", tgid=tgid, **columns)


def end(us, tid, **columns):
    return marker(us, tid, "E", **columns)


def busy(events, seed=1, threads=8, cpus=2):
    """A seeded trace of switches, wakeups and nested calls, as a list of lines."""
    dice, now, lines = random.Random(seed), 0, []
    running = [0] * cpus
    depths = dict.fromkeys(range(1000, 1000 + threads), 0)
    while len(lines) < events:
        now += dice.choice((1, 2, 5, 40))
        cpu = dice.randrange(cpus)
        tid = running[cpu]
        if not tid or dice.random() < 0.3:
            running[cpu] = dice.choice([each for each in depths if each not in running])
            lines += [wake(now, tid, running[cpu], cpu),
                      switch(now + 1, tid, running[cpu], dice.choice("RSD"), cpu)]
            now += 1
        elif depths[tid] > dice.randrange(5):
            depths[tid] -= 1
            lines.append(end(now, tid, cpu=cpu))
        else:
            depths[tid] += 1
            lines.append(begin(now, tid, f"f{dice.randrange(6)}", 1000, cpu=cpu))
    return lines[:events]
