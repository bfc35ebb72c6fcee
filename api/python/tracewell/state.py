"""Writes a state system to the server, in batches.

The server judges the changes when they are committed. The same rules are checked here so that a
mistake is raised at its own line, and the latest values are kept so that reading asks nothing."""
from __future__ import annotations

import contextlib
import json
import math
import numbers
import operator
import re
from typing import Mapping, Union

from .connection import Connection, Error

Value = Union[str, int, float, None]

BATCH_CHANGES = 8192
BATCH_CHARACTERS = 128 * 1024  # Escaped, each may take twelve bytes, and a request holds 4 MiB.
MAX_TEXT_BYTES = 64 * 1024


class Attribute:
    """Comes from `State.attribute`."""

    __slots__ = ("path", "_owner", "_number", "_children", "_time", "_value", "_frames",
                 "_holds_value")

    def __init__(self, owner: State, number: int, path: str) -> None:
        self.path, self._owner, self._number = path, owner, number
        self._children: dict[str, Attribute] = {}
        self._time = -2 ** 63
        self._value: Value = None
        self._frames: list[Value] | None = None
        self._holds_value = False

    def __repr__(self) -> str:
        return f"<attribute {self.path}>"

    def _refuse(self, why: str) -> ValueError:
        return ValueError(f"the attribute '{self.path}' {why}")

    def _check_order(self, time: int) -> int:
        time = _integer(time)
        if time < self._time:
            raise ValueError(f"time runs backwards on the attribute '{self.path}', "
                             f"from {self._time} to {time}")
        return time

    def _check_stack(self) -> None:
        if self._holds_value or self._children:
            what = "holds a value" if self._holds_value else "has children"
            raise self._refuse(f"{what}, so it cannot be a stack")

    def _with_descendants(self) -> list[Attribute]:
        found = [self]
        for each in found:
            found.extend(each._children.values())
        return found


Place = Union[Attribute, str, int]


def _integer(number: int) -> int:
    number = operator.index(number)
    if not -2 ** 63 <= number < 2 ** 63:
        raise ValueError(f"{number} does not fit in 64 bits with a sign")
    return number


def _plain(value: object) -> Value:
    """Takes the number types of other libraries too."""
    if isinstance(value, str):
        if len(value.encode()) > MAX_TEXT_BYTES or "\0" in value:
            raise ValueError("text may have 64 KiB, and no NUL")
        return value
    if value is None:
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return _integer(int(value))
    if not isinstance(value, numbers.Real):
        raise TypeError(f"a value must be text, a number or None, not {type(value).__name__}")
    if not math.isfinite(value):
        raise ValueError("a number must be finite")
    return float(value)


class State:
    """Comes from `Trace.write`. As a context manager, it is closed if the block ends well, and
    otherwise discarded. Use it from one thread at a time."""

    def __init__(self, connection: Connection, route: str) -> None:
        self._connection, self._route = connection, route
        self._root = Attribute(self, 0, "")
        self._count = self._batches = self._characters = 0
        self._last_arrow = -2 ** 63
        self._changes: list[tuple[Value, ...]] = []
        self._is_open = True

    def __enter__(self) -> State:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self.discard()
        else:
            self.close()

    def attribute(self, path: Place, *names: str | int) -> Attribute:
        """Finds or makes one. `path` is split at each "/", and further `names` are not."""
        if isinstance(path, Attribute):
            if path._owner is not self:
                raise path._refuse("belongs to another result")
            found = path
        else:
            found = self._root
            for name in self._name(path).split("/"):
                found = found._children.get(name) or self._make(found, name)
        for name in map(self._name, names):
            found = found._children.get(name) or self._make(found, name)
        return found

    def set(self, attribute: Place, time: int, value: Value) -> None:
        node = self.attribute(attribute)
        if node._frames is not None:
            raise node._refuse("is a stack: use push and pop")
        time, value = node._check_order(time), _plain(value)
        node._time, node._value, node._holds_value = time, value, True
        self._add(("set", node._number, time, value), value)

    def increment(self, attribute: Place, time: int, amount: float = 1) -> int | float:
        """Returns the new value. None counts as 0."""
        node, step = self.attribute(attribute), _plain(amount)
        if not isinstance(step, (int, float)):
            raise TypeError("an increment must be a number")
        if isinstance(node._value, str):
            raise node._refuse("holds text, which cannot be incremented")
        total = step if node._value is None else node._value + step
        self.set(node, time, total)
        return total

    def clear(self, attribute: Place, time: int) -> None:
        """Takes the value of the attribute and of all under it, and empties their stacks."""
        nodes = self.attribute(attribute)._with_descendants()
        for node in nodes:
            time = node._check_order(time)
        for node in nodes:
            node._time, node._value = time, None
            if node._frames:
                node._frames.clear()
        self._add(("clear", nodes[0]._number, time))

    def push(self, attribute: Place, time: int, value: Value) -> None:
        node = self.attribute(attribute)
        time, value = node._check_order(time), _plain(value)
        node._check_stack()
        if value is None:
            raise ValueError("push needs a value")
        if node._frames is None:
            node._frames = []
        node._time = time
        node._frames.append(value)
        self._add(("push", node._number, time, value), value)

    def pop(self, attribute: Place, time: int) -> Value:
        """Returns what was on top, or None if the stack was empty."""
        node = self.attribute(attribute)
        node._check_stack()
        node._time = node._check_order(time)
        self._add(("pop", node._number, node._time))
        return node._frames.pop() if node._frames else None

    def get(self, attribute: Place) -> Value:
        """The latest value, or the top of a stack."""
        node = self.attribute(attribute)
        return node._frames[-1] if node._frames else node._value

    def arrow(self, source: Place, start_time: int, target: Place, end_time: int) -> None:
        """Arrows must come in the order of their ends."""
        start_time, end_time = _integer(start_time), _integer(end_time)
        if end_time < start_time:
            raise ValueError("an arrow must not end before it starts")
        if end_time < self._last_arrow:
            raise ValueError("arrows must be added in the order of their ends, "
                             f"but {end_time} follows {self._last_arrow}")
        self._add(("arrow", self.attribute(source)._number, start_time,
                   self.attribute(target)._number, end_time))
        self._last_arrow = end_time

    def color(self, value: Value, color: str) -> None:
        """Draws the states that hold `value` in "#rrggbb"."""
        if value is None or not re.fullmatch("#[0-9a-fA-F]{6}", color):
            raise ValueError('color takes a value and "#rrggbb"')
        value = _plain(value)
        self._add(("color", value, color), value)

    def segment(self, name: str | int, start_time: int, end_time: int,
                fields: Mapping[str, Value] | None = None) -> None:
        """A span of time for the latency views. Segments may overlap, and come in any order."""
        start_time, end_time = _integer(start_time), _integer(end_time)
        if end_time < start_time:
            raise ValueError("a segment must not end before it starts")
        content = ", ".join(f"{key}={_plain(value)}"
                            for key, value in sorted((fields or {}).items()) if value is not None)
        name = self._name(name)
        self._add(("segment", _plain(name), start_time, end_time, _plain(content)), name + content)

    def close(self) -> None:
        """Ends the history at the trace's end. Once this returns, the result is durable."""
        if self._is_open:
            self._flush()
            self._is_open = False
            self._connection.post(self._route + "/commit", batches=self._batches)

    def discard(self) -> None:
        """Leaves any earlier result as it was."""
        if self._is_open:
            self._is_open = False
            with contextlib.suppress(Error):  # The server drops an idle writer by itself.
                self._connection.call("DELETE", self._route)

    @staticmethod
    def _name(name: str | int) -> str:
        return name if isinstance(name, str) else str(operator.index(name))

    def _make(self, parent: Attribute, name: str) -> Attribute:
        if not _plain(name):
            raise ValueError("the name of an attribute must not be empty")
        if parent._frames is not None:
            raise parent._refuse("is a stack, so it has no children")
        self._count += 1
        child = Attribute(self, self._count, f"{parent.path}/{name}" if parent.path else name)
        parent._children[name] = child
        self._add(("attribute", parent._number, name), name)
        return child

    def _add(self, change: tuple[Value, ...], value: Value = None) -> None:
        if not self._is_open:
            raise ValueError("the result is closed")
        self._changes.append(change)
        if isinstance(value, str):
            self._characters += len(value)
        if len(self._changes) >= BATCH_CHANGES or self._characters >= BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        body = {"parameters": {"batch": self._batches, "changes": self._changes}}
        try:
            self._connection.call("POST", self._route + "/changes",
                                  json.dumps(body, separators=(",", ":")).encode())
        except BaseException:
            self.discard()  # Whether the batch arrived is not known.
            raise
        self._batches += 1
        self._changes, self._characters = [], 0
