"""What differs between the CPUs that a block of rows is scored on."""

from collections.abc import Iterable
from dataclasses import dataclass

BLOCK_ROWS = 512  # a bit for each fills one cache line, and the widest vector
MASK_BYTES = BLOCK_ROWS // 8
TILE_FEATURES = 16  # turned from rows into columns together, since they fill a cache line


@dataclass(frozen=True)
class Cpu:
    name: str
    title: str
    bits: int  # of a vector
    held_tables: tuple[int, ...]  # the sizes, in bits, of the tables that its registers can hold
    block_cost: float  # against that of walking a row, as a multiple of the estimate
    bin_cost: float  # in cycles, for each value

    @property
    def lanes(self) -> int:
        return self.bits // 32

    @property
    def parts(self) -> int:
        """The vectors in a mask."""
        return BLOCK_ROWS // self.bits

    def look_ups(self, sizes: Iterable[int]) -> list[int | None]:
        """The held sizes that serve tables of these, then None if some must stay in memory."""
        served = (next((h for h in self.held_tables if h >= size), None) for size in sorted(sizes))
        return list(dict.fromkeys(served))


CPUS = (
    Cpu("portable", "any CPU", 128, (), 2.4, 2.4),
    Cpu("avx2", "AVX2", 256, (3, 4, 5), 1.7, 0.8),
    Cpu("avx512", "AVX-512", 512, (5, 6, 7, 8), 1.3, 0.6),
)
