"""Constant tables for small chips: the narrowest type that holds the values, and their size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Table:
    values: NDArray[Any]  # float32, or unsigned integers
    owners: Sequence[int] = ()  # the tree, column or row that each run of values belongs to
    lengths: Sequence[int] = ()

    @classmethod
    def of(cls, values: NDArray[Any], owners: ArrayLike = (), lengths: ArrayLike = ()) -> Self:
        if values.dtype != np.float32:
            values = values.astype(np.min_scalar_type(values.max(initial=0)))
        return cls(values.ravel(), np.asarray(owners).tolist(), np.asarray(lengths).tolist())

    @property
    def holds_floats(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def bits(self) -> int:
        return 8 * self.values.itemsize

    @property
    def n_bytes(self) -> int:
        return self.values.nbytes

    def hexadecimal(self) -> list[str]:
        return list(map(f"0x{{:0{self.bits // 4}x}}".format, self.values.tolist()))

    def runs(self) -> Iterator[tuple[int, int, int]]:
        """Each owner that has values, with their start and end."""
        end = 0
        for owner, length in zip(self.owners, self.lengths, strict=True):
            end += length
            if length:
                yield owner, end - length, end
