"""64 clients open, change, query and delete experiments at once, on a server with tight limits."""
import collections
import concurrent.futures
import os
import random
import re
from pathlib import Path

import pytest

from faults import DENSITY
from ftrace_text import ns
from harness import Daemon, Experiment, wait_for
from survey import answers, attempt, questions, varied

CLIENTS, STEPS, TRACES = 64, 8, 4
ROUNDS = 1 + DENSITY
EXCUSES = re.compile(r"429: |404: No such experiment|CANCELLED: ")


class Soak:
    """One experiment of each trace stays. Others come and go, on copies that do so too."""

    def __init__(self, daemon, folder):
        self.daemon, self.tally = daemon, collections.Counter()
        self.stable, self.copies, self.expected = [], [], []
        for number in range(TRACES):
            for place in ("stable", "copies"):
                (folder / place).mkdir(exist_ok=True)
                (folder / place / f"{number}.txt").write_text(varied(600, number))
            self.copies.append(folder / f"copies/{number}.txt")
            self.stable.append(daemon.open(folder / f"stable/{number}.txt"))
            asked = questions(self.stable[-1])
            self.expected.append(list(zip(asked, answers(self.stable[-1], asked))))
        self.passing = collections.deque(maxlen=8)

    def send(self, method, path, allowed=(), **body):
        reply = self.daemon.send(method, path, body or None)
        assert reply.status in (200, 429, *allowed), (method, path, reply.body)
        self.tally[method, reply.status] += 1
        return reply.status == 200 and reply.json

    def query(self, dice, number, experiment):
        (path, parameters), expected = dice.choice(self.expected[number])
        answer = attempt(experiment, path, parameters)
        assert EXCUSES.match(answer) if isinstance(answer, str) else answer == expected, answer
        self.tally["answered"] += answer == expected

    def change(self, dice, route):
        if dice.random() < 0.5:
            self.send("POST", route + "/bookmarks", [404],
                      parameters={"name": "b", "start": 1, "end": 2})
            return
        made = self.send("POST", route + "/outputs/tracewell.scripts", [404, 400],
                         name=str(dice.random()), sourceTypeId="tracewell.lua",
                         parameters={"source": f"state:set('a', {ns(1)}, 1)"})
        if made:
            self.send("POST", f"{route}/outputs/timeGraph/{made['id']}/arrows", [404, 405],
                      parameters={"requested_timerange": {"start": 0, "end": 1}})

    def come_and_go(self, dice, number):
        trace = self.send("POST", "/traces", parameters={"uri": str(self.copies[number])})
        made = trace and self.send("POST", "/experiments", [204], parameters={
            "name": str(dice.random()), "traces": [trace["UUID"]]})
        if not made:
            return
        experiment = Experiment(self.daemon, made["UUID"])
        self.passing.append((number, experiment))
        if dice.random() < 0.7:
            self.change(dice, experiment.route)
            self.query(dice, number, experiment)
        wait_for(lambda: self.send("DELETE", experiment.route))
        self.send("DELETE", "/traces/" + trace["UUID"], [404, 409])

    def client(self, seed):
        dice = random.Random(seed)
        for _ in range(STEPS):
            number, choice = dice.randrange(TRACES), dice.random()
            if choice < 0.12:
                self.come_and_go(dice, number)
            elif choice < 0.2:
                self.send("GET", dice.choice(["/experiments", self.stable[number].route]))
            elif choice < 0.45 and self.passing:
                self.query(dice, *dice.choice(self.passing))
            else:
                self.query(dice, number, self.stable[number])

    def round(self, number):
        """Ends when the clients have left and every experiment has closed."""
        with concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(self.client, range(number * CLIENTS, (number + 1) * CLIENTS)))
        wait_for(lambda: all(each["indexingStatus"] == "CLOSED"
                             for each in self.daemon.call("GET", "/experiments")))


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def heap_mib(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) / 1024


@pytest.mark.threaded
def test_answers_stay_right_and_nothing_piles_up(tmp_path):
    flags = ["--workers", 4, "--max-open-experiments", 12, "--experiment-timeout", 1,
             "--index-cache", 3]
    with Daemon(tmp_path / "data", *flags) as daemon:
        at_start, heaps = descriptors(daemon), []
        soak = Soak(daemon, tmp_path)
        for number in range(ROUNDS):
            soak.round(number)
            wait_for(lambda: descriptors(daemon) <= at_start, "descriptors to be closed")
            heaps.append(heap_mib(daemon))
        print(soak.tally, heaps)
        assert soak.tally["answered"] > ROUNDS * CLIENTS * STEPS / 8 and soak.tally["DELETE", 200]
        assert len(daemon.call("GET", "/experiments")) == TRACES
        # Sanitizers hold on to freed memory, and find leaks by themselves. Otherwise the threads'
        # heaps grow for the first few rounds.
        if not re.search("lib[at]san", Path(f"/proc/{daemon.process.pid}/maps").read_text()):
            assert heaps[-1] - heaps[(ROUNDS - 1) // 2] < 8, heaps
