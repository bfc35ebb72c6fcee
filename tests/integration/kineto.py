"""Writes traces as PyTorch's profiler does. Times are in microseconds.

Run it to write examples/training again.
"""
import gzip
import json

from harness import ROOT

EXAMPLE = ROOT / "examples/training"
MAIN, AUTOGRAD = 100, 101
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


class Rank:
    """`shift` is how far its host's clock is ahead."""

    def __init__(self, rank=None, world_size=None, shift=0, device=0):
        self.events, self.correlation = [], 0
        self.shift, self.device = shift, device
        self.info = {key: value for key, value in (("rank", rank), ("world_size", world_size))
                     if value is not None}

    def add(self, category, name, start, end, pid, tid, **args):
        self.events.append({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid,
                            "ts": start + self.shift, "dur": end - start, "args": args})

    def op(self, name, start, end, tid=MAIN, category="cpu_op"):
        self.add(category, name, start, end, MAIN, tid)

    def call(self, name, start, end, tid=MAIN, category="cuda_runtime"):
        """Returns its correlation id."""
        self.correlation += 1
        self.add(category, name, start, end, MAIN, tid, correlation=self.correlation)
        return self.correlation

    def work(self, name, start, end, correlation, stream=7, category="kernel", device=None, **args):
        device = self.device if device is None else device
        self.add(category, name, start, end, device, stream, device=device, stream=stream,
                 correlation=correlation, **args)

    def kernel(self, name, launched, start, end, tid=MAIN, **options):
        correlation = self.call("cudaLaunchKernel", launched, launched + 5, tid)
        self.work(name, start, end, correlation, **options)
        return correlation

    def sync(self, kind, at, correlation, stream=-1, **args):
        self.work(kind, at, at + 1, correlation, stream, "cuda_sync", **args)

    def text(self):
        names = [{"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": name}}
                 for what, pid, tid, name in (("process", MAIN, 0, "python"),
                                              ("process", self.device, 0, "python"),
                                              ("thread", MAIN, MAIN, "python"))]
        return json.dumps({"deviceProperties": [{"id": self.device}],
                           "traceEvents": self.events + names,
                           **({"distributedInfo": self.info} if self.info else {})})

    def write(self, path):
        path.write_text(self.text())
        return path


def training(loading, shifts=None, steps=4, transfer=1000, numbered=True, first_steps=None):
    """Data-parallel steps. `loading[rank]` is how long a batch takes to load, or a function of the
    step. A rank is recorded from its step in `first_steps`."""
    count = len(loading)
    ranks = [Rank(rank, count, (shifts or [0] * count)[rank], rank) for rank in range(count)]
    now = 1000
    for step in range(steps):
        loaded = [now + (each(step) if callable(each) else each) for each in loading]
        end = max(loaded) + 20_040 + transfer
        for number, (rank, at) in enumerate(zip(ranks, loaded)):
            if first_steps and step < first_steps[number]:
                continue
            rank.op(f"ProfilerStep#{step}", now, end + 20, category="user_annotation")
            rank.op("DataLoader.__next__", now, at, category="user_annotation")
            rank.op("aten::linear", at, at + 20)
            rank.kernel("sgemm_forward", at + 10, at + 20, at + 8020)
            rank.op("autograd::engine::evaluate_function: AddmmBackward0", at + 30, at + 300,
                    AUTOGRAD)
            rank.kernel("sgemm_backward", at + 40, at + 8022, at + 20_035, AUTOGRAD)
            rank.op("record_param_comms", at + 100, at + 150, AUTOGRAD)
            record = rank.call("cudaEventRecord", at + 102, at + 103, AUTOGRAD)
            wait = rank.call("cudaStreamWaitEvent", at + 104, at + 107, AUTOGRAD)
            rank.sync("Stream Wait Event", at + 105, wait, 20, wait_on_stream=7,
                      wait_on_cuda_event_record_corr_id=record)
            group = {"Process Group Name": "0", "Seq": step, "Group size": count}
            rank.kernel(ALL_REDUCE, at + 110, at + 20_040, end, AUTOGRAD, stream=20,
                        **(group if numbered else {}))
            rank.call("cudaDeviceSynchronize", at + 310, end + 10)
        now = end + 20
    return ranks


def example():
    """Rank 1 loads its data slowly."""
    return {f"rank{number}.json.gz": rank.text()
            for number, rank in enumerate(training([500, 15_500]))}


if __name__ == "__main__":
    EXAMPLE.mkdir(exist_ok=True)
    for name, text in example().items():
        (EXAMPLE / name).write_bytes(gzip.compress(text.encode(), mtime=0))
