"""The shortest decimal text that behaves exactly as a float32 does."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np
from numpy.typing import ArrayLike

from xgbcodegen.ir import Bools, Doubles, Floats

_EXACT_POWERS = np.array([float(10**exponent) for exponent in range(23)])
_ENOUGH_DIGITS = 9


def shortest(values: ArrayLike) -> Doubles:
    """Doubles whose `repr` is the shortest text that reads back as each float32.

    That holds whether the text is read straight into a float32 or through a double.
    """

    def reads_back(decimals: Doubles, exact: Floats) -> Bools:
        # A double halfway between two float32s is where the two ways of reading could differ.
        below, above = (np.nextafter(decimals, end).astype(np.float32) for end in (-np.inf, np.inf))
        same: Bools = (below == exact) & (above == exact)
        return same

    return _shorten(values, ROUND_HALF_EVEN, reads_back)


def shortest_at_most(thresholds: ArrayLike) -> Doubles:
    """The shortest doubles that divide the float32s just where these thresholds do."""

    def divides_alike(decimals: Doubles, exact: Floats) -> Bools:
        return (np.nextafter(exact, np.float32("-inf")) < decimals) & (decimals <= exact)

    return _shorten(thresholds, ROUND_FLOOR, divides_alike)


def float_text(value: float) -> str:
    """One float32, for people."""
    return repr(shortest([value]).item())


@np.errstate(over="ignore", under="ignore")
def _shorten(values: ArrayLike, rounding: str, fits: Callable[[Doubles, Floats], Bools]) -> Doubles:
    exact = np.asarray(values, np.float32).ravel()
    best = exact.astype(np.float64)
    pending = np.flatnonzero(np.isfinite(exact) & (exact != 0))
    for digits in range(_ENOUGH_DIGITS, 0, -1):
        decimals = _round(exact[pending].astype(np.float64), digits, rounding)
        fit = fits(decimals, exact[pending])
        best[pending[fit]] = decimals[fit]
        if digits < _ENOUGH_DIGITS:  # nine digits can land on a tie that eight avoid
            pending = pending[fit]
    return best.reshape(np.shape(values))


def _round(values: Doubles, digits: int, rounding: str) -> Doubles:
    """The doubles nearest to the values' decimals of so many significant digits."""
    shift = digits - 1 - np.floor(np.log10(np.abs(values))).astype(np.int64)
    up, down = _EXACT_POWERS.take(shift, mode="clip"), _EXACT_POWERS.take(-shift, mode="clip")
    whole = (np.floor if rounding == ROUND_FLOOR else np.rint)(values * up / down)
    rounded: Doubles = whole * down / up
    context = Context(digits, rounding)
    for index in np.flatnonzero(np.abs(shift) >= len(_EXACT_POWERS)):
        rounded[index] = context.create_decimal_from_float(values[index])
    return rounded


@dataclass(frozen=True)
class Numbers:
    """How a language writes float32 numbers."""

    infinity: str
    suffix: str = ""
    negative_zero: str | None = None  # where the literal -0.0 means +0
    doubles_only: bool = False  # it compares doubles that were rounded to float32 on entry

    def values(self, values: ArrayLike) -> list[str]:
        return self._spell(shortest(values))

    def value(self, value: float) -> str:
        return self.values([value])[0]

    def thresholds(self, values: ArrayLike) -> list[str]:
        """For `x < t` and `x >= t`."""
        return self._spell((shortest_at_most if self.doubles_only else shortest)(values))

    def exact(self, value: float) -> str:
        """For any other comparison or arithmetic, where a double must equal the float32."""
        if self.doubles_only:
            return self._spell(np.array([np.float32(value)], np.float64))[0]
        return self.value(value)

    def _spell(self, doubles: Doubles) -> list[str]:
        doubles, suffix = doubles.ravel(), self.suffix
        texts = [f"{double!r}{suffix}" for double in doubles.tolist()]
        for index in np.flatnonzero(np.isinf(doubles)):
            texts[index] = self.infinity if doubles[index] == math.inf else f"-{self.infinity}"
        if self.negative_zero:
            for index in np.flatnonzero((doubles == 0) & np.signbit(doubles)):
                texts[index] = self.negative_zero
        return texts
