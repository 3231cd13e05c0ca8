"""Sets of category codes. A model can hold millions of codes, so they share one column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Self

import numpy as np

from xgbcodegen.ir.arrays import Ints, freeze_arrays, spans

CODE_LIMIT = 1 << 24  # category codes end where float32 stops counting exactly


@dataclass(frozen=True, eq=False)
class CodeSets:
    codes: Ints  # of each set in turn
    sizes: Ints

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @classmethod
    def of(cls, sets: Sequence[Sequence[int]]) -> Self:
        sizes = np.fromiter(map(len, sets), np.int64, len(sets))
        return cls(np.fromiter(chain.from_iterable(sets), np.int64, sizes.sum()), sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, number: int) -> list[int]:
        codes: list[int] = self.members(number).tolist()
        return codes

    def __iter__(self) -> Iterator[list[int]]:
        codes = self.codes.tolist()
        return (codes[start:stop] for start, stop in pairwise(self.bounds.tolist()))

    @cached_property
    def bounds(self) -> Ints:
        """Set s owns the codes bounds[s] : bounds[s + 1]."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @property
    def owners(self) -> Ints:
        """The set that each code belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def keys(self) -> Ints:
        """A number for each code that also tells its set. These ascend if each set's codes do."""
        return np.repeat(np.arange(len(self)) * CODE_LIMIT, self.sizes) + self.codes

    @cached_property
    def last(self) -> Ints:
        """Each set's last code, or -1 if it has none."""
        last = np.full(len(self), -1)
        last[self.sizes > 0] = self.codes[self.bounds[1:][self.sizes > 0] - 1]
        return last

    def members(self, number: int) -> Ints:
        return self.codes[self.bounds[number] : self.bounds[number + 1]]

    def take(self, numbers: Ints) -> Self:
        sizes = self.sizes[numbers]
        return type(self)(self.codes[spans(self.bounds[numbers], sizes)], sizes)

    def sorted(self) -> Self:
        """With each set's codes ascending, and none twice."""
        keys = self.keys
        if (keys[1:] > keys[:-1]).all():
            return self
        owners, codes = np.divmod(np.unique(keys), CODE_LIMIT)
        return type(self)(codes, np.bincount(owners, minlength=len(self)))

    def distinct(self, numbers: Ints) -> tuple[Self, Ints]:
        """The different sets among these, in order of first use, and where each of these is."""
        seen: dict[bytes, int] = {}
        places = np.fromiter(
            (seen.setdefault(self.members(n).tobytes(), len(seen)) for n in numbers.tolist()),
            np.int64,
        )
        return self.take(numbers[np.unique(places, return_index=True)[1]]), places
