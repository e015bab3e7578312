# SPDX-License-Identifier: MIT
"""Rows, and the table for each event that histograms and diffs both have."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._exports import Exporter, find_event

if TYPE_CHECKING:
    import pandas


class Row(SimpleNamespace):
    """The counts for one value of each key. The keys are attributes too, and row["period"] is row.period."""

    samples: int
    period: int

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


class Rows:
    """What the tables of histograms and of diffs share."""

    rows: list[Row]
    _names: list[str]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def to_pandas(self) -> "pandas.DataFrame":
        """A column for each attribute of a row."""
        import pandas

        def column(values: list[Any]) -> Any:
            # Left to itself, pandas makes floats of integers among which one is missing.
            if None in values and any(isinstance(value, int) for value in values):
                return pandas.array(values, "Int64" if any(value and value < 0 for value in values) else "UInt64")
            return values

        return pandas.DataFrame({name: column([row[name] for row in self.rows]) for name in self._names})


AnyTable = TypeVar("AnyTable", bound=Rows)


class EventTables(Exporter, Generic[AnyTable]):
    """Chooses among the tables of a histogram or a diff."""

    @property
    def tables(self) -> list[AnyTable]:
        raise NotImplementedError

    def table(self, event: str | None = None) -> AnyTable:
        """The table of an event. The default is the first that has rows."""
        if event is None and self.tables:
            return next((table for table in self.tables if table.rows), self.tables[0])
        return self.tables[find_event(self._event_names(), event or "")]

    @property
    def rows(self) -> list[Row]:
        """The rows of the first event that has any."""
        return self.table().rows if self.tables else []

    def to_pandas(self, event: str | None = None) -> "pandas.DataFrame":
        """The rows of an event. The default is the first that has any."""
        return self.table(event).to_pandas()
