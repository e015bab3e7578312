# SPDX-License-Identifier: MIT
"""Sessions: a source that is read once, in time order."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

from . import _native
from ._columns import BulkGatherer, Columns, SampleGatherer, Stacks, make_gatherer
from ._errors import ClosedError, Error, ProfileWarning, Warner, make_warning
from ._exports import FlameGraph, deliver
from ._histogram import Histogram
from ._options import Filter, Path, pack_filter, split_names
from ._values import Event, Record, Statistics
from ._waiting import AGAIN, END, Deadline, wait_for_input

if TYPE_CHECKING:
    import pandas
    import pyarrow

Self = TypeVar("Self", bound="Session")

USUAL_COLUMNS = ("event", "comm", "pid", "tid", "cpu", "time", "period", "ip", "dso", "symbol")
_PULLS_PER_RUN = 1024
_EXPORT_FIREFOX = 3


class Session:
    """A recording that is being read. open() makes one.

    All ways of reading move one cursor, so each takes the samples that are left. They share two options:

    where: Only samples that pass, as in {"comm": ["cc1", "as"], "cpu": 0}. The keys are comm, event, pid, tid, cpu,
        dso, symbol, symbol_part, field (as "prev_state!=0") and time (as "START,END" in seconds).
    seconds: Return after this long, though the source has not ended.
    """

    def __init__(self, native: _native.Session, inlines: bool) -> None:
        self._native = native
        self._inlines = inlines
        self._warner = Warner()
        self.ended = False
        """True once all has been read."""
        self.stacks = Stacks()
        """The frames of the ids in the column `stack` of the last table that was read."""

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Releases the source, and ends a live command. Values and histograms stay valid. Harmless when repeated."""
        try:
            self._warn()
        finally:
            self._native.close()

    @property
    def closed(self) -> bool:
        """True after close()."""
        return self._native.is_closed()

    @property
    def events(self) -> list[Event]:
        """The events. A pipe has told of them by its first sample."""
        return [Event(*event) for event in self._native.events()]

    @property
    def statistics(self) -> Statistics:
        """The totals so far."""
        return Statistics(*self._native.statistics())

    @property
    def warnings(self) -> list[ProfileWarning]:
        """The warnings so far, with their counts as they are now."""
        return [make_warning(*warning) for warning in self._native.warnings()]

    def fact(self, name: str) -> str | None:
        """A fact about the recording, such as "hostname", "release", "arch", "cpu_description" or "command"."""
        return self._native.fact(name)

    def wall_time(self, time: int) -> int | None:
        """A sample's time in nanoseconds since 1970, if the recording ties its clock to the wall clock."""
        return self._native.wall_time(time)

    def samples(self, *, where: Filter | None = None, seconds: float | None = None) -> Iterator[_native.Sample]:
        """Yields samples. Each expires when the next is read."""
        return self._iterate(where, seconds, gives_records=False)

    def __iter__(self) -> Iterator[_native.Sample]:
        return self.samples()

    def records(self, *, where: Filter | None = None,
                seconds: float | None = None) -> Iterator[_native.Sample | Record]:
        """Yields samples and all other records, which their attribute `record` tells apart. `where` tests samples."""
        return (Record(**item) if isinstance(item, dict) else item
                for item in self._iterate(where, seconds, gives_records=True))

    def columns(self, names: str | Iterable[str] = USUAL_COLUMNS, *, where: Filter | None = None,
                seconds: float | None = None) -> Columns:
        """Reads samples into a column for each name: any attribute of a Sample, or "fields.NAME"."""
        gatherer = make_gatherer(self._native, split_names(names), pack_filter(where))
        try:
            self._gather(gatherer, sys.maxsize, Deadline(seconds))
        except Error as error:
            error.partial = None if self.closed else self._take(gatherer)
            raise
        return self._take(gatherer)

    def chunks(self, names: str | Iterable[str] = USUAL_COLUMNS, rows: int = 1_000_000, *,
               where: Filter | None = None, seconds: float | None = None) -> Iterator[Columns]:
        """Yields columns as columns() does, at most `rows` at a time. Each chunk has its own names and stacks."""
        if rows < 1:
            raise ValueError("a chunk has at least one row")
        return self._chunks(make_gatherer(self._native, split_names(names), pack_filter(where)), rows, seconds)

    def to_pandas(self, names: str | Iterable[str] = USUAL_COLUMNS, *, where: Filter | None = None,
                  seconds: float | None = None) -> "pandas.DataFrame":
        """Reads samples into a DataFrame, with a column for each name. See Columns.to_pandas()."""
        import pandas  # noqa: F401 (If it is missing, fail before the samples are used up.)

        return self.columns(names, where=where, seconds=seconds).to_pandas()

    def to_arrow(self, names: str | Iterable[str] = USUAL_COLUMNS, rows: int = 1_000_000, *,
                 where: Filter | None = None, seconds: float | None = None) -> "pyarrow.RecordBatchReader":
        """A stream of Arrow batches of at most `rows`, which DuckDB and Polars can read. read_all() gives a table."""
        import pyarrow

        if rows < 1:
            raise ValueError("a chunk has at least one row")
        gatherer = make_gatherer(self._native, split_names(names), pack_filter(where))
        batches = (chunk.to_arrow() for chunk in self._chunks(gatherer, rows, seconds))
        # The type of a pipe's field is known only from its samples.
        first = next(batches, None)
        if first is None:
            first = gatherer.take().to_arrow()
        return pyarrow.RecordBatchReader.from_batches(first.schema, chain([first], batches))

    def histogram(self, keys: str | Iterable[str] = "comm,dso,symbol", *, stacks: bool = False, children: bool = False,
                  branches: bool = False, addresses: bool = False, by_weight: bool = False, time_quantum: int = 0,
                  parent: str | None = None, where: Filter | None = None, seconds: float | None = None) -> Histogram:
        """Counts samples by keys, which are those of pfa-report --sort. Histogram() describes the options."""
        histogram = Histogram(keys, self, stacks=stacks, children=children, branches=branches, addresses=addresses,
                              inlines=self._inlines, by_weight=by_weight, time_quantum=time_quantum, parent=parent,
                              where=where)
        try:
            histogram.read(seconds)
        except Error as error:
            error.partial = histogram
            raise
        return histogram

    def flame_graph(self, *, title: str | None = None, event: str | None = None, where: Filter | None = None,
                    seconds: float | None = None) -> FlameGraph:
        """Draws the stacks of the samples. A notebook shows the result."""
        return self.histogram("comm", stacks=True, where=where, seconds=seconds).flame_graph(title=title, event=event)

    def timeline(self, file: Path | BinaryIO | None = None, *, title: str | None = None, where: Filter | None = None,
                 seconds: float | None = None) -> bytes | None:
        """Writes the samples for the Firefox Profiler to a path or a binary file, or else returns that JSON."""
        timeline, deadline = _native.new_timeline(self._native, pack_filter(where)), Deadline(seconds)
        while self._pause(timeline.pull(), deadline):
            pass
        return deliver(lambda write: timeline.export(_EXPORT_FIREFOX, 0, 0, title, write), file)

    def _warn(self) -> None:
        try:
            so_far = self._native.warnings()
        except ClosedError:
            return
        self._warner.issue(so_far)

    def _pause(self, status: int, deadline: Deadline) -> bool:
        """Comes between two slices of reading, and tells whether to go on."""
        if status == END:
            self.ended = True
        elif status == AGAIN:
            self._warn()
            wait_for_input(self._native.descriptor(), deadline.next_slice())
        if status != END and not deadline.has_passed():
            return True
        self._warn()
        return False

    def _iterate(self, where: Filter | None, seconds: float | None, gives_records: bool) -> Iterator[Any]:
        # With a deadline the clock is read after each sample, since the caller may be slow.
        cursor = _native.new_cursor(self._native, pack_filter(where), gives_records,
                                    _PULLS_PER_RUN if seconds is None else 1)

        def runs() -> Generator[Any, None, None]:
            deadline = Deadline(seconds)
            yield from cursor
            while self._pause(cursor.status(), deadline):
                yield from cursor

        return runs()

    def _gather(self, gatherer: BulkGatherer | SampleGatherer, rows: int, deadline: Deadline) -> bool:
        """Reads until there are so many rows, and tells whether more may follow."""
        while True:
            status, count = gatherer.pull(rows)
            goes_on = self._pause(status, deadline)
            if count >= rows or not goes_on:
                return goes_on

    def _take(self, gatherer: BulkGatherer | SampleGatherer) -> Columns:
        columns = gatherer.take()
        self.stacks = columns.stacks
        self._warn()
        return columns

    def _chunks(self, gatherer: BulkGatherer | SampleGatherer, rows: int, seconds: float | None) -> Iterator[Columns]:
        deadline, goes_on = Deadline(seconds), True
        while goes_on:
            try:
                goes_on = self._gather(gatherer, rows, deadline)
            except Error:
                if chunk := self._take(gatherer):
                    yield chunk
                raise
            if chunk := self._take(gatherer):
                yield chunk


class LiveSession(Session):
    """A session that samples this machine. live() makes one. Any thread may control it while another reads."""

    def pause(self) -> None:
        """Stops sampling, but keeps following processes and maps."""
        self._native.control(0)

    def resume(self) -> None:
        """Samples again."""
        self._native.control(1)

    def stop(self) -> None:
        """Stops for good. What was sampled can still be read, and then the session ends."""
        self._native.control(2)

    def add_process(self, pid: int) -> None:
        """Samples one more running process, with its threads and future children."""
        self._native.add_process(pid)

    @property
    def pid(self) -> int | None:
        """The process of the command, until that is known to have ended."""
        return self._native.command_pid()

    def wait(self, seconds: float | None = None) -> int | None:
        """Waits for the command. Returns its exit code as subprocess does, or None if it runs on after `seconds`."""
        deadline = Deadline(seconds)
        while (status := self._native.wait_for_command(deadline.next_slice())) is None:
            if deadline.has_passed():
                return None
        return os.waitstatus_to_exitcode(status)
