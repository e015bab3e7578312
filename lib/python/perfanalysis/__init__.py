# SPDX-License-Identifier: MIT
"""Reads perf.data and live perf events into symbols, stacks, columns and histograms.

    import perfanalysis

    with perfanalysis.open("perf.data") as session:
        for sample in session.samples():
            print(sample.comm, sample.symbol, [frame.symbol for frame in sample.frames])

    table = perfanalysis.open("perf.data").to_pandas(["time", "comm", "symbol", "period"])
"""

from ._addresses import Binary, Kernel, Process
from ._columns import Column, Columns, Stacks
from ._diff import Change, Diff, DiffTable
from ._errors import (ArgumentError, BusyError, ClosedError, Error, ExpiredError, FormatError, InputOutputError,
                      LimitError, NotFoundError, PermissionDeniedError, ProfileWarning, UnsupportedError)
from ._exports import FlameGraph
from ._histogram import Histogram, Table
from ._native import Sample, escape, version as _version
from ._options import Names
from ._session import LiveSession, Session
from ._sources import live, open
from ._tables import Row
from ._values import Branch, Event, Frame, Record, Statistics, Symbol, TreeNode

__version__ = _version()

__all__ = [
    "ArgumentError", "Binary", "Branch", "BusyError", "Change", "ClosedError", "Column", "Columns", "Diff", "DiffTable",
    "Error", "Event", "ExpiredError", "FlameGraph", "FormatError", "Frame", "Histogram", "InputOutputError",
    "Kernel", "LimitError", "LiveSession", "Names", "NotFoundError", "PermissionDeniedError", "Process",
    "ProfileWarning", "Record", "Row", "Sample", "Session", "Stacks", "Statistics", "Symbol", "Table", "TreeNode",
    "UnsupportedError", "escape", "live", "open",
]

# Tracebacks, help() and pickles then name the package, not its private modules.
for _name in __all__:
    if globals()[_name].__module__ != __name__:
        globals()[_name].__module__ = __name__
