# SPDX-License-Identifier: MIT
"""Names for addresses that come from elsewhere."""

from collections.abc import Iterable

from . import _native
from ._errors import Warner
from ._options import Names, Path, bits, encode, pack_names
from ._values import Frame, Symbol

_ELF_ADDRESSES = 1 << 8


class _Resolver:
    def __init__(self, names: Names | None) -> None:
        self._native = _native.new_resolver(pack_names(names))
        self._warner = Warner()

    def _resolve(self, addresses: Iterable[int], flags: int) -> list[list[Frame]]:
        frames = [self._native.resolve(address, flags) for address in addresses]
        self._warner.issue(self._native.warnings())
        return frames


class Binary(_Resolver):
    """A program, library or vmlinux, found by its path, its build id or both."""

    def __init__(self, path: Path | None = None, *, build_id: bytes | str = b"", names: Names | None = None) -> None:
        super().__init__(names)
        self._native.open_file(encode(path), bytes.fromhex(build_id) if isinstance(build_id, str) else build_id)

    def resolve(self, addresses: Iterable[int], *, offsets: bool = False, inlines: bool = False,
                lines: bool = False) -> list[list[Frame]]:
        """For each ELF address, or each file offset, its inlined calls and then the function that holds it."""
        return self._resolve(addresses, bits(inlines, lines) | (0 if offsets else _ELF_ADDRESSES))

    def symbols(self) -> list[Symbol]:
        """Its functions and variables, in address order."""
        return [Symbol(*symbol) for symbol in self._native.symbols()]

    def symbol(self, name: str) -> Symbol:
        """The symbol of that name, mangled or not."""
        return Symbol(*self._native.find_symbol(name))


class _AddressSpace(_Resolver):
    def resolve(self, addresses: Iterable[int], *, inlines: bool = False, lines: bool = False) -> list[list[Frame]]:
        """For each run-time address, its inlined calls and then the function that holds it.

        For the call that a return address follows, pass the address less one.
        """
        return self._resolve(addresses, bits(inlines, lines))


class Process(_AddressSpace):
    """The code that a running process has mapped."""

    def __init__(self, pid: int, *, names: Names | None = None) -> None:
        super().__init__(names)
        self.pid = pid
        self.refresh()

    def refresh(self) -> None:
        """Reads the maps again, for libraries that were loaded since."""
        self._native.read_maps(self.pid)


class Kernel(_AddressSpace):
    """The running kernel, with its modules and BPF programs."""

    def __init__(self, *, names: Names | None = None) -> None:
        super().__init__(names)
        self.refresh()

    def refresh(self) -> None:
        """Reads the maps again, for modules and programs that were loaded since."""
        self._native.read_maps()
