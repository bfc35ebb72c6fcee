"""A trace too large to sort in memory gives the same answers in whatever order it was written."""
import random

import pytest

from reading import select

COUNT = 28 << 14
ORDERS = {
    "a little late": lambda numbers: [number ^ 0x3fff for number in numbers],
    "the first comes last": lambda numbers: numbers[1:] + numbers[:1],
    "shuffled": lambda numbers: random.Random(1).sample(numbers, len(numbers)),
}


@pytest.mark.parametrize("order", ORDERS)
def test_every_event_comes_once_and_in_its_place(open_text, order):
    trace = open_text("[" + ",\n".join(
        f'{{"ph":"X","name":"call{number % 1000}","pid":1,"tid":{1 + number % 7},"ts":{number},'
        f'"dur":1,"args":{{"number":{number}}}}}' for number in ORDERS[order](list(range(COUNT)))
    ) + "]")
    assert trace.info["nbEvents"] == COUNT and not trace.warnings
    assert select(trace, "select count(*) from events where ts = 1000 * rank"
                         " and rank = fields ->> 'number'") == [(COUNT,)]
    assert select(trace, "select count(*), sum(dur) from calls where tid = 1 + ts / 1000 % 7"
                         " and name = 'call' || (ts / 1000 % 1000)") == [(COUNT, 1000 * COUNT)]
