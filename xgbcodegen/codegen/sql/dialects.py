"""The engines that a query can be written for, and how each spells names, strings and numbers."""

import math
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from xgbcodegen.codegen.languages import TEMPLATES
from xgbcodegen.codegen.literals import shortest, shortest_at_most
from xgbcodegen.errors import OptionError
from xgbcodegen.ir import Doubles, Floats

_UNLIMITED = 10**9


@dataclass(frozen=True)
class Dialect:
    """One table of templates/sql/dialects.toml. In a form, {0} is a column or is in brackets."""

    title: str
    infinity: str
    character: str  # the form of one code point inside a string
    summation: Literal["plus", "fold", "steps"]  # how float32s are added in order
    number: str  # a column of any numeric type as the nearest double, or NULL for NaN
    is_int64: str
    int64: str  # an integer as a double that rounds to the float32 that the integer does
    text: str
    error: str  # stops the query with a message
    double: str
    float32: str  # a double rounded to float32, and still a double
    single: str  # such a double as the type that sums have
    vector: str
    element: str  # of a vector, by {index} from 0 or by {place} from 1
    ranked: str  # of several numbers in ascending order, likewise
    ranked_separator: str = ", "
    addend: str = "{0}"  # a leaf as the type that sums have
    members: str = "({0})"  # what follows IN
    floor: str = "floor({0})"
    greatest: str = "greatest"
    least: str = "least"
    fence: str = ""  # keeps the planner from copying a step's expressions into the next
    advice: str = ""
    quote: str = '"'
    case: Literal["kept", "ascii ignored", "ignored"] = "ascii ignored"  # in names
    variable: str = "\0"  # starts what the engine replaces before it parses
    escaped: str = ""  # printable characters that a string cannot hold as they are
    reads_doubles_exactly: bool = True
    double_suffix: str = ""
    leaf_suffix: str = ""
    max_name_bytes: int = _UNLIMITED
    max_columns: int = _UNLIMITED
    max_nesting: int = 16  # of CASE in CASE
    max_terms: int = _UNLIMITED  # of one sum

    def name(self, name: str) -> str:
        self._check_text(name)
        if not name or self.variable in name:
            raise OptionError(f"{self.title} cannot refer to the name {name!r}; rename it")
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def fold(self, name: str) -> str:
        """The same for any two names that the engine takes for one."""
        if self.case == "ignored":
            return name.upper().lower()
        data = name.encode(errors="replace")[: self.max_name_bytes]
        return (data if self.case == "kept" else data.lower()).decode(errors="ignore")

    def string(self, text: str) -> str:
        self._check_text(text)
        spelt = (
            char * (1 + (char == "'"))
            if char.isprintable() and char not in self.escaped
            else self.character.format(ord(char))
            for char in text
        )
        return f"'{''.join(spelt)}'"

    def among(self, literals: Iterable[str]) -> str:
        return self.members.format(", ".join(literals))

    def thresholds(self, values: Floats) -> list[str]:
        """For `x < t` and `x >= t`. Where doubles may be misread, x must be rounded first."""
        place = crossings if self.reads_doubles_exactly else shortest_at_most
        return self._spell(place(values), self.double_suffix)

    def leaves(self, values: ArrayLike) -> list[str]:
        """Numbers that round to these float32s, whether to float32's range or only to 24 bits."""
        exact = np.asarray(values, np.float32).ravel()
        subnormal = np.abs(exact) < np.finfo(np.float32).smallest_normal
        return self._spell(np.where(subnormal, exact, shortest(exact)), self.leaf_suffix)

    def exact(self, value: float) -> str:
        """A double that equals the float32."""
        double = float(np.float32(value))
        if self.reads_doubles_exactly or float(f"{double:.9g}") == double:
            return self._spell(np.array([double]), self.double_suffix)[0]
        fraction, exponent = math.frexp(double)
        return f"({fraction * 2**24:.0f} * pow(2, {exponent - 24}))"

    def _spell(self, doubles: Doubles, suffix: str) -> list[str]:
        after_exponent = "" if suffix.startswith("e") else suffix
        reprs = map(repr, doubles.tolist())
        texts = [text + (after_exponent if "e" in text else suffix) for text in reprs]
        for index in np.flatnonzero(np.isinf(doubles)):
            texts[index] = self.infinity if doubles[index] > 0 else f"-{self.infinity}"
        return texts

    def _check_text(self, text: str) -> None:
        if "\0" in text or text.encode(errors="replace").decode() != text:
            raise OptionError(f"SQL cannot hold {text!r}: it has a NUL or is not Unicode")


@np.errstate(over="ignore", under="ignore")
def crossings(thresholds: Floats) -> Doubles:
    """For each threshold, the smallest double whose float32 is not below it."""
    pairs = np.array([np.nextafter(thresholds, np.float32("-inf")), thresholds], np.float64)
    halfway = pairs.clip(-(2.0**128), 2.0**128).mean(axis=0)
    first = np.where(
        halfway.astype(np.float32) < thresholds, np.nextafter(halfway, np.inf), halfway
    )
    return np.where(np.isneginf(thresholds), -np.inf, first)


@cache
def find_dialect(name: str) -> Dialect:
    described = tomllib.loads((TEMPLATES / "sql" / "dialects.toml").read_text(encoding="utf-8"))
    if name.lower() not in described:
        raise OptionError(f"unknown dialect {name!r}; choose from {', '.join(described)}")
    return Dialect(**described[name.lower()])
