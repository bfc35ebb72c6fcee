"""A client for the Tracewell trace server. docs/scripting.md is its manual.

    trace = tracewell.connect().open("trace.dat")
    with trace.write("Active thread") as state:
        for event in trace.events("sched_switch"):
            state.set(str(event.cpu), event.time, event.fields["next_comm"])
"""
from .batch import Batch, BatchResult, Table
from .connection import Error
from .experiment import Experiment, Result, Row
from .library import Library
from .server import Server, connect
from .state import Attribute, State, Value
from .trace import Event, Interval, Trace

__all__ = ["Attribute", "Batch", "BatchResult", "Error", "Event", "Experiment", "Interval",
           "Library", "Result", "Row", "Server", "State", "Table", "Trace", "Value", "connect"]
