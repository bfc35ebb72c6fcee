"""The runs of devices' interrupt handlers."""
from chart_client import paths
from ftrace_text import line
from kernel_text import irq, lost, softirq, tick
from reading import select

RUNS = "select cpu, irq, name, dur, handled from irq_handlers"


def test_runs_are_grouped_by_handler(open_text):
    trace = open_text(
        irq(0, 0, "entry") + irq(1, 0, "entry", 30, "ahci", cpu=1) + irq(4, 0, "exit")
        + irq(5, 0, "entry", name="usb") + line(6, 0, "irq_handler_exit", "irq=24 ret=unhandled")
        + irq(9, 0, "exit", 30, cpu=1) + irq(10, 0, "entry") + irq(12, 0, "exit")
        + softirq(13, 0, "entry", 3) + softirq(14, 0, "exit", 3)
        + line(15, 0, "local_timer_entry", "vector=236")
        + line(16, 0, "local_timer_exit", "vector=236"))
    assert select(trace, RUNS) == [(0, 24, "eth0", 4000, 1), (1, 30, "ahci", 8000, 1),
                                   (0, 24, "usb", 1000, 0), (0, 24, "eth0", 2000, 1)]
    rows = paths(trace.entries("StatisticsDataProvider:lttng.analysis.irq", "data"))
    assert {path: entry["labels"][5:7] for path, entry in rows.items() if "Total/" in path} == {
        "trace/Total/ahci": ["1", "8 µs"], "trace/Total/eth0": ["2", "6 µs"],
        "trace/Total/usb": ["1", "1 µs"]}
    [first] = trace.ask("table", "TableDataProvider:lttng.analysis.irq", "lines",
                        requested_table_index=0, requested_table_count=1)["lines"]
    assert [cell["content"] for cell in first["cells"][3:5]] == ["eth0", "ret=1, irq=24, cpu=0"]


def test_nested_handlers_keep_their_own_ends(open_text):
    trace = open_text(irq(0, 0, "entry") + irq(1, 0, "entry", 30, "ahci") + irq(3, 0, "exit", 30)
                      + irq(9, 0, "exit"))
    assert select(trace, RUNS) == [(0, 24, "eth0", 9000, 1), (0, 30, "ahci", 2000, 1)]


def test_a_run_needs_both_ends_and_no_loss_between(open_text):
    trace = open_text(irq(0, 0, "exit") + irq(1, 0, "entry") + irq(1, 0, "entry", cpu=1) + lost()
                      + irq(50, 0, "exit") + irq(60, 0, "exit", cpu=1) + irq(70, 0, "entry")
                      + irq(80, 0, "entry") + irq(81, 0, "exit") + irq(90, 0, "entry"))
    assert select(trace, RUNS) == [(1, 24, "eth0", 59000, 1), (0, 24, "eth0", 1000, 1)]


def test_a_trace_without_handlers_lists_no_view_of_them(open_text):
    assert not [output for output in open_text(tick(0)).outputs() if "irq" in output["id"]]
