# SPDX-License-Identifier: MIT
"""Histograms: sums of samples by keys."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from . import _native
from ._errors import ArgumentError, ExpiredError
from ._options import Filter, bits, choose, pack_filter, split_names
from ._tables import EventTables, Row, Rows
from ._values import TreeNode
from ._waiting import END, OK, Deadline, Result, interruptibly

if TYPE_CHECKING:
    from ._session import Session

_COUNTS = ("samples", "period", "children_samples", "children_period", "inlined")


def compute(call: Callable[[], Result], *histograms: _native.Histogram) -> Result:
    """Runs a long call on histograms so that Ctrl-C can end the wait for it."""
    # If this thread is in the middle of using one, another would wait for ever. This raises BusyError instead.
    for histogram in histograms:
        histogram.keys()
    return interruptibly(call)


class Table(Rows):
    """The rows of one event, heaviest first, as they were when the table was asked for."""

    def __init__(self, histogram: "Histogram", position: int, totals: tuple[str, int, int, int, int]) -> None:
        self.event, self.samples, self.period, self.filtered_samples, self.filtered_period = totals
        self._native, self._position, self._version = histogram._native, position, histogram._version
        counts = _COUNTS if histogram._has_children else _COUNTS[:2] + _COUNTS[4:]
        self._names = list(dict.fromkeys([*histogram.keys, *counts]))
        self.rows: list[Row] = []
        while some := self._native.rows(position, len(self.rows)):
            for values, *numbers in some:
                fields = dict(zip(histogram.keys, values))
                fields.update(pair for pair in zip(_COUNTS, numbers) if pair[0] in counts)
                self.rows.append(Row(**fields))

    def __repr__(self) -> str:
        return f"<Table {self.event!r}: {self.samples} samples in {len(self.rows)} rows>"

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {id(row): position for position, row in enumerate(self.rows)}

    def tree(self, row: Row, kind: Literal["callees", "callers", "self_callers", "self_paths"] = "callees", *,
             min_period: int = 0) -> list[TreeNode]:
        """The call tree of a row, depth first. The histogram must keep stacks, and must not have changed since."""
        code = choose("kind", kind, ["callees", "callers", "self_callers", "self_paths"])
        if not self._version.is_current:
            raise ExpiredError("the histogram has changed since this table was made")
        if id(row) not in self._positions:
            raise ArgumentError("the row is not of this table")
        nodes = self._native.tree(self._position, self._positions[id(row)], code, min_period)
        return [TreeNode(*node) for node in nodes]


class _Version:
    is_current = True


class Histogram(EventTables[Table]):
    """Sums samples into a table for each event. It stays valid after its session is closed."""

    def __init__(self, keys: str | Iterable[str] = "comm,dso,symbol", session: "Session | None" = None, *,
                 stacks: bool = False, children: bool = False, inlines: bool = False, branches: bool = False,
                 addresses: bool = False, by_weight: bool = False, time_quantum: int = 0, parent: str | None = None,
                 where: Filter | None = None) -> None:
        """Makes an empty histogram. Without a session it can only be merged into.

        keys: Those of pfa-report --sort, and the fields of tracepoints.
        stacks: Keep stacks, for call trees and exports.
        children: Give callers rows too, with `children_samples` and `children_period`, and sort by that.
        inlines: Count inlined calls as callers.
        branches: Count each branch as a sample of period 1. A branch key implies it.
        addresses: Keep stacks with the address of each frame, so that pprof exports have lines.
        by_weight: Count a sample's weight, such as a load's latency, as its period.
        time_quantum: The nanoseconds in a row of the key `time`. The default is 100 ms.
        parent: A POSIX regular expression. The key `parent` is the innermost function of a stack that matches it.
        """
        # Without a session, or before a pipe's first sample, nothing tells which fields there are.
        any_field = session is None or not session.events
        flags = bits(stacks, children and (stacks or addresses), inlines, branches, addresses,
                     children and not (stacks or addresses), any_field, by_weight)
        arguments = ",".join(split_names(keys)), flags, time_quantum, parent, pack_filter(where)
        self._native: _native.Histogram = (_native.new_histogram(*arguments, session._native) if session
                                           else _native.new_histogram(*arguments))
        self._session = session
        self._has_stacks = stacks or addresses
        self._has_children: bool = children
        self._version: _Version = _Version()
        self._tables: list[Table] | None = None
        self.keys: list[str] = self._native.keys()
        """The names of the keys."""

    def _change(self) -> None:
        if self._tables is not None:
            self._version.is_current = False
            self._version, self._tables = _Version(), None

    def read(self, seconds: float | None = None) -> bool:
        """Counts the samples that its session has left, or those of some seconds. Tells whether more may follow."""
        if not self._session:
            raise ArgumentError("the histogram has no session")
        self._change()
        deadline = Deadline(seconds)
        while True:
            status = self._native.add_for(self._session._native, deadline.next_slice())
            if not self._session._pause(END if status == END else OK, deadline):
                return status != END

    def add(self, sample: _native.Sample) -> None:
        """Counts one sample of its session."""
        self._change()
        self._native.add(sample)

    def merge(self, other: "Histogram") -> None:
        """Adds the counts of a histogram with the same keys and options, which may be of any session."""
        self._change()
        compute(lambda: self._native.merge(other._native), self._native, other._native)

    def decay(self, factor: float) -> None:
        """Multiplies every count by a factor from 0 to 1, and drops the rows that fade out."""
        self._change()
        self._native.decay(factor)

    @property
    def tables(self) -> list[Table]:
        """A table for each event, in the recording's order."""
        if self._tables is None:
            self._tables = [Table(self, *entry) for entry in enumerate(compute(self._native.sort, self._native))]
            self._warn()
        return self._tables

    def _warn(self) -> None:
        if self._session:
            self._session._warn()

    def _event_names(self) -> list[str]:
        return [totals[0] for totals in compute(self._native.sort, self._native)]

    def _export(self, format: int, flags: int, table: int, title: str | None, write: Callable[[bytes], object]) -> None:
        self._native.export(format, flags, table, title, write)
        self._warn()
