"""A client for the Tracewell trace server. docs/scripting.md is its manual.

    trace = tracewell.connect().open("trace.dat")
    with trace.write("Active thread") as state:
        for event in trace.events("sched_switch"):
            state.set(str(event.cpu), event.time, event.fields["next_comm"])
"""
from .connection import Error
from .experiment import Experiment, Result, Row
from .server import Server, connect
from .state import Attribute, State, Value
from .trace import Event, Interval, Trace

__all__ = ["Attribute", "Error", "Event", "Experiment", "Interval", "Result", "Row", "Server",
           "State", "Trace", "Value", "connect"]
