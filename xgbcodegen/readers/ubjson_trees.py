"""A shortcut through a UBJSON list of trees: all of them are read at once, field by field.

It needs every tree to have the fields of the first, in the forms that XGBoost writes. For anything
else, damage included, it gives up and leaves the list to the general parser.
"""

import re
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xgbcodegen.ir import Ints
from xgbcodegen.readers.document import Column, Table

NUMBER_FORMATS = dict(zip(b"iUIlLdD", (">b", ">B", ">h", ">i", ">q", ">f", ">d"), strict=True))
NUMBER_TYPES = {marker: np.dtype(code) for marker, code in NUMBER_FORMATS.items()}
_INTEGER_SIZES = np.zeros(256, np.int64)
_INTEGER_SIZES[list(b"iIlL")] = 1, 2, 4, 8
_TREE_START = re.compile(rb"\x0cbase_weights")
_BEFORE_FIRST_KEY = 9  # a brace, an L and seven zeros
_FEWEST_TREES = 12  # for fewer, the general parser is quicker
_MOST_FIELDS = 40


class _IrregularError(Exception):
    pass


def read_trees(data: bytes, start: int, count: int) -> tuple[Table, int] | None:
    """The trees and the place where they end."""
    if count < _FEWEST_TREES:
        return None
    guesses = [match.start() for match in islice(_TREE_START.finditer(data, start), count)]
    starts = np.array(guesses, np.int64) - _BEFORE_FIRST_KEY
    if len(starts) != count or starts[0] != start:
        return None
    cursors = _Cursors(data, starts)
    try:
        cursors.read_objects("")
    except (_IrregularError, IndexError, ValueError):
        return None
    if (cursors.at[:-1] != starts[1:]).any():
        return None
    return Table(count, cursors.columns), int(cursors.at[-1])


class _Cursors:
    """One place in each tree, all moving forward together."""

    def __init__(self, data: bytes, starts: Ints) -> None:
        self._data = data
        self._bytes = np.frombuffer(data, np.uint8)
        self._words = sliding_window_view(self._bytes, 8).view(">i8")[:, 0]
        self._ends = np.append(starts[1:], len(data))
        self.at = starts
        self.columns: dict[str, Column] = {}

    def read_objects(self, prefix: str) -> None:
        self._expect(b"{")
        while self._ahead(1) != b"}":
            head = self._ahead(9)
            if not head.startswith(b"L" + bytes(7)) or len(self.columns) > _MOST_FIELDS:
                raise _IrregularError
            entry = self._ahead(9 + head[8])
            self._expect(entry)
            key = prefix + entry[9:].decode()
            if self._ahead(1) == b"{" and not prefix:
                self.read_objects(f"{key}.")
            else:
                self.columns[key] = self._column()
        self._expect(b"}")

    def _column(self) -> Column:
        head, ones = self._ahead(3), np.ones(len(self.at), np.int64)
        if head[:2] == b"[$" and (dtype := NUMBER_TYPES.get(head[2])) is not None:
            self._expect(head + b"#L")
            lengths, pieces = self._counted(dtype.itemsize)
            return Column(np.frombuffer(b"".join(pieces), dtype), lengths)
        if head[:2] == b"SL":
            self._expect(b"SL")
            return Column(list(map(bytes.decode, self._counted(1)[1])), ones)
        sizes = _INTEGER_SIZES[self._bytes[self.at]]
        if not sizes.all():
            raise _IrregularError
        values = self._words[self.at + 1] >> (64 - 8 * sizes)
        self.at = self.at + 1 + sizes
        return Column(values, ones)

    def _counted(self, item_size: int) -> tuple[Ints, list[bytes]]:
        lengths = self._words[self.at].astype(np.int64)
        starts = self.at + 8
        if ((lengths < 0) | (lengths > (self._ends - starts) // item_size)).any():
            raise _IrregularError
        self.at = starts + lengths * item_size
        spans = zip(starts.tolist(), self.at.tolist(), strict=True)
        return lengths, [self._data[start:stop] for start, stop in spans]

    def _ahead(self, size: int) -> bytes:
        return self._data[self.at[0] : self.at[0] + size]

    def _expect(self, text: bytes) -> None:
        windows = np.ndarray(len(self._data) - len(text) + 1, f"V{len(text)}", self._data, 0, (1,))
        if windows[self.at].tobytes() != text * len(self.at):
            raise _IrregularError
        self.at = self.at + len(text)
