"""What `verify` found, as data and as text."""

import math
from dataclasses import dataclass

from xgbcodegen.codegen.literals import float_text
from xgbcodegen.codegen.text import printable


@dataclass(frozen=True)
class Mismatch:
    """The first row on which the code is wrong."""

    what: str  # margins, predictions, ...
    n_rows: int  # how many rows differ in that
    row: dict[str, float]
    data_row: int | None  # its number among the user's rows, if it is one
    expected: list[float]
    actual: list[float]
    tree: int | None
    cause: str

    def lines(self) -> dict[str, str]:
        cells = ", ".join(
            f"{name}={'missing' if math.isnan(value) else value}"
            for name, value in self.row.items()
        )
        tree = "" if self.tree is None else f"tree {self.tree}: "
        whose = "a probe" if self.data_row is None else f"your row {self.data_row}"
        return {
            "Row": f"{whose}: {cells}",
            "Expected": ", ".join(map(float_text, self.expected)),
            "The code gave": ", ".join(map(float_text, self.actual)),
            "First difference": tree + self.cause,
        }


@dataclass(frozen=True, repr=False)
class Verification:
    """The result of `verify`. It is true when `ok`."""

    target: str
    reference: str = ""  # what the code was compared with
    notes: tuple[str, ...] = ()
    rows_checked: int = 0
    data_rows: int = 0
    leaves_covered: int = 0
    leaves_reachable: int = 0
    leaves: int = 0
    largest_difference: float = math.nan  # between margins
    largest_prediction_ulps: float = math.nan
    mismatch: Mismatch | None = None
    stale: str | None = None  # why the file is of another model, and so was not run

    @property
    def ok(self) -> bool:
        return not (self.mismatch or self.stale)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.stale:
            return f"MISMATCH: {printable(self.target)} is of another model\n  {self.stale}"
        probes = self.rows_checked - self.data_rows
        mix = f" ({self.data_rows:,} yours, {probes:,} probes)" if self.data_rows else " probes"
        dead = self.leaves - self.leaves_reachable
        covered = f"{self.leaves_covered:,} of {self.leaves_reachable:,}"
        lines = {
            "Compared with": self.reference,
            "Rows checked": f"{self.rows_checked:,}{mix}",
            "Leaves covered": covered + f" (no row can reach {dead:,} more)" * bool(dead),
            "Largest difference": f"{self.largest_difference:g} in margins, "
            f"{self.largest_prediction_ulps:.3g} ulp in predictions",
        }
        if not self.leaves:
            del lines["Leaves covered"]
        if self.mismatch:
            verdict = f"MISMATCH: {self.target} has other {self.mismatch.what} on "
            verdict += f"{self.mismatch.n_rows:,} of the rows"
            lines |= self.mismatch.lines()
        else:
            verdict = f"OK: {self.target} gives bit-identical margins"
        body = [f"  {label + ':':20}{text}" for label, text in lines.items() if text]
        return "\n".join(map(printable, [verdict, *body, *(f"  {note}" for note in self.notes)]))
