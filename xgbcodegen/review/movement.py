"""How far two models' predictions lie apart on the same rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from xgbcodegen import evaluate
from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.phrases import counted, some
from xgbcodegen.review import wording
from xgbcodegen.review.document import Block, Heading, Paragraph, Record, Review, Table
from xgbcodegen.review.foreign import has_foreign_category
from xgbcodegen.review.usage import comparable_predictions

_LISTED = 10


@dataclass(frozen=True)
class Flip:
    old: Any
    new: Any
    rows: int


@dataclass(frozen=True)
class MovedRow:
    row: int
    output: int  # the one that moved most
    old: float
    new: float
    shift: float
    old_class: Any
    new_class: Any


class Movement(Review):
    """A row's shift is that of its output that moved most. For classes, these are probabilities."""

    n_rows: int
    n_left_out: int  # rows with a category that only one of the models knows
    n_moved: int | None = None  # None if the models have different numbers of outputs
    shift: dict[str, float]  # statistics of the shifts' sizes, and their signed mean
    n_flipped: int | None = None  # None unless both are classifiers
    flips: list[Flip]
    most_moved: list[MovedRow]

    @np.errstate(invalid="ignore")
    def __init__(self, old: Ensemble, new: Ensemble, old_rows: Floats, new_rows: Floats) -> None:
        foreign = has_foreign_category(old, new, old_rows)
        foreign |= has_foreign_category(new, old, new_rows)
        numbers, self.n_left_out = np.flatnonzero(~foreign), int(foreign.sum())
        old_rows, new_rows = old_rows[numbers], new_rows[numbers]
        if not len(new_rows):
            raise DataError("the data has no rows that both models can score")
        self._model, self.n_rows = new, len(new_rows)
        self.shift, self.flips, self.most_moved = {}, [], []
        margins = evaluate.margins(old, old_rows), evaluate.margins(new, new_rows)
        was = now = [None] * self.n_rows
        if old.n_decisions and old.n_decisions == new.n_decisions:
            was, now = map(_decisions, (old, new), margins)
            flips = Counter((a, b) for a, b in zip(was, now, strict=True) if a != b)
            self.flips = [Flip(a, b, count) for (a, b), count in flips.most_common()]
            self.n_flipped = flips.total()
        if old.n_margins != new.n_margins:
            return
        before, after = map(comparable_predictions, (old, new), margins)
        same = (before == after) | (np.isnan(before) & np.isnan(after))
        changes = np.where(same, 0, after.astype(np.float64) - before)
        outputs = np.abs(changes).argmax(axis=1)
        shifts = changes[np.arange(self.n_rows), outputs]
        sizes = np.abs(shifts)
        self.n_moved = int(np.count_nonzero(sizes))
        self.shift = {
            "mean": float(sizes.mean()),
            "median": float(np.median(sizes)),
            "p95": float(np.percentile(sizes, 95)),
            "max": float(sizes.max()),
        }
        if new.n_margins == 1:
            self.shift["signed_mean"] = float(shifts.mean())
        largest = np.argsort(-sizes, kind="stable")[: min(_LISTED, self.n_moved)]
        self.most_moved = [
            MovedRow(
                int(numbers[row]),
                output,
                float(before[row, output]),
                float(after[row, output]),
                float(shifts[row]),
                was[row],
                now[row],
            )
            for row, output in zip(largest.tolist(), outputs[largest].tolist(), strict=True)
        ]

    def to_dict(self) -> Record:
        return {
            "n_rows": self.n_rows,
            "n_left_out": self.n_left_out,
            "n_moved": self.n_moved,
            "shift": self.shift,
            "n_flipped": self.n_flipped,
            "flips": [asdict(flip) for flip in self.flips],
            "most_moved": [asdict(row) for row in self.most_moved],
        }

    def blocks(self) -> Iterator[Block]:
        yield Heading(f"Predictions on {counted(self.n_rows, 'row')}")
        if self.n_left_out:
            left_out = counted(self.n_left_out, "row")
            yield Paragraph(f"Left out: {left_out} with a category that only one model knows.")
        if self.n_moved is None:
            yield Paragraph("The models have different numbers of outputs, so none are compared.")
        facts = [
            (label, f"{count:,} ({count / self.n_rows:.1%})")
            for label, count in (
                ("Rows that moved", self.n_moved),
                ("Labels flipped", self.n_flipped),
            )
            if count is not None
        ]
        if self.n_moved:
            sizes = [f"{key} {wording.rough(size)}" for key, size in self.shift.items()][:4]
            facts.append(("Size of the shift", ", ".join(sizes)))
            if "signed_mean" in self.shift:
                facts.append(("Mean shift", wording.rough(self.shift["signed_mean"], "+")))
        if self.flips:
            flips = [
                f"{flip.old} -> {flip.new} ({counted(flip.rows, 'row')})" for flip in self.flips
            ]
            facts.append(("Flips", some(flips)))
        if facts:
            yield Table((), facts, "<<")
        if self.most_moved:
            yield Heading("Rows that moved most")
            yield self._most_moved_table()

    def _most_moved_table(self) -> Table:
        rows = self.most_moved
        columns = {"Row": [str(row.row) for row in rows]}
        if self._model.n_margins > 1:
            columns["Output"] = [wording.margin_name(self._model, row.output) for row in rows]
        columns["Old"] = wording.exact([row.old for row in rows])
        columns["New"] = wording.exact([row.new for row in rows])
        if self.n_flipped is not None:
            columns["Class"] = [
                str(row.old_class) + f" -> {row.new_class}" * (row.old_class != row.new_class)
                for row in rows
            ]
        columns["Shift"] = [wording.rough(row.shift, "+") for row in rows]
        cells = list(zip(*columns.values(), strict=True))
        return Table(list(columns), cells, ">" * len(columns), [row.shift for row in rows])


def _decisions(model: Ensemble, margins: Floats) -> list[Any]:
    decisions = wording.decisions(model, margins)
    return list(map(tuple, decisions)) if model.n_decisions > 1 else decisions
