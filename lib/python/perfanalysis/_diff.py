# SPDX-License-Identifier: MIT
"""The comparison of two histograms."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from . import _native
from ._errors import ProfileWarning, warn
from ._histogram import Histogram, compute
from ._options import bits
from ._tables import EventTables, Row, Rows


class Change(NamedTuple):
    """The counts of both sides, and what to make of them.

    `change` is the new period less the old. `relative_change` is that as a percentage of the old period, and
    `percent_of_total` as one of the table's. `chance` bounds the probability that noise makes a change this clear;
    below 0.01 the change is `beyond_noise`.
    """

    old_samples: int
    new_samples: int
    old_period: int
    new_period: int
    change: float
    relative_change: float
    percent_of_total: float
    chance: float
    beyond_noise: bool


class DiffTable(Rows):
    """The rows of one event, largest change first.

    A row has the keys and the fields of a Change. If both histograms have children, it has those fields again as
    `old_children_samples`, `children_change` and so on.
    """

    def __init__(self, diff: "Diff", position: int, totals: tuple[str, str, float, tuple[Any, ...]]) -> None:
        self.old_event, self.event = totals[:2]
        self.worst_regression = totals[2]
        """The largest `percent_of_total` of any growth beyond noise, or 0."""
        self.total = Change(*totals[3])
        self._names = [*diff.keys, *Change._fields]
        if diff._has_children:
            self._names += [name.replace("_", "_children_") for name in Change._fields[:4]]
            self._names += [f"children_{name}" for name in Change._fields[4:]]
        self.rows: list[Row] = []
        while some := diff._native.rows(position, len(self.rows)):
            self.rows += [Row(**dict(zip(self._names, (*keys, *own, *children)))) for keys, own, children in some]

    def __repr__(self) -> str:
        return f"<DiffTable {self.event!r}: {self.total.relative_change:+.1f}% in {len(self.rows)} rows>"


class Diff(EventTables[DiffTable]):
    """Compares two histograms with the same keys, which may be of different builds of a program.

    If both keep stacks, it can be exported as "folded" and drawn as a flame graph, red where stacks grew.
    """

    def __init__(self, old: Histogram, new: Histogram, *, normalize: bool = False, by_children: bool = False) -> None:
        """normalize: Compare shares, for runs of different lengths.
        by_children: Order rows by the change of their children totals.
        """
        flags = bits(normalize, by_children, old._has_stacks and new._has_stacks)
        self._native: _native.Diff = compute(lambda: _native.new_diff(old._native, new._native, flags),
                                             old._native, new._native)
        self._has_children: bool = old._has_children and new._has_children
        self.keys: list[str] = list(new.keys)
        """The names of the keys."""
        for message in self._native.warnings():
            warn(ProfileWarning(message))

    @cached_property
    def tables(self) -> list[DiffTable]:
        """A table for each event that both have."""
        return [DiffTable(self, *entry) for entry in enumerate(self._native.tables())]

    def _event_names(self) -> list[str]:
        return [totals[1] for totals in self._native.tables()]

    def _export(self, format: int, flags: int, table: int, title: str | None, write: Callable[[bytes], object]) -> None:
        self._native.export(format, flags, table, title, write)
