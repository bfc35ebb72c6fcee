"""Many traces, each by itself, on local threads or on a cluster. docs/batches.md is the manual."""
from .driver import Batch
from .results import BatchResult, Table

__all__ = ["Batch", "BatchResult", "Table"]
