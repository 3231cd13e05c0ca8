"""What a review says, once, as blocks that print in a terminal, a notebook or the report."""

import json
import math
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from xgbcodegen.codegen.text import printable

Record = dict[str, Any]
_WIDEST_COLUMN = 72  # a longer cell pushes its own line out, and no other


@dataclass(frozen=True)
class Heading:
    kind: ClassVar = "heading"
    text: str

    def lines(self) -> Iterable[str]:
        return [printable(self.text), "-" * min(text_width(printable(self.text)), 80)]


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str

    def lines(self) -> Iterable[str]:
        return [printable(self.text)]


@dataclass(frozen=True)
class Listing:
    """Lines that are printable already, and keep their indentation."""

    kind: ClassVar = "listing"
    text: str

    def lines(self) -> Iterable[str]:
        return [self.text]


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    header: Sequence[str]  # empty for a list of facts
    rows: Sequence[Sequence[str]]
    align: str  # "<" or ">" for each column
    bars: Sequence[float] = ()  # a number for each row; only HTML draws them

    @property
    def bar_lengths(self) -> list[float]:
        """From -100 to 100."""
        finite = [bar if math.isfinite(bar) else 0 for bar in self.bars]
        longest = max(map(abs, finite), default=0) or 1
        return [round(100 * bar / longest, 1) for bar in finite]

    def lines(self) -> Iterator[str]:
        rows = [self.header, *self.rows] if self.header else self.rows
        cells = [[printable(cell) for cell in row] for row in rows]
        widths = [
            min(max(map(text_width, column)), _WIDEST_COLUMN) for column in zip(*cells, strict=True)
        ]
        for row in cells:
            yield "  ".join(
                f"{cell:{side}{max(1, width + len(cell) - text_width(cell))}}"
                for cell, side, width in zip(row, self.align, widths, strict=True)
            ).rstrip()


Block = Heading | Paragraph | Listing | Table


class Review(ABC):
    """A result that prints as text, shows as HTML in a notebook, and converts to JSON."""

    @abstractmethod
    def blocks(self) -> Iterable[Block]: ...

    @abstractmethod
    def to_dict(self) -> Record: ...

    def to_json(self) -> str:
        return strict_json(self.to_dict())

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


def as_text(blocks: Iterable[Block]) -> str:
    return "".join(
        "\n".join(block.lines()) + ("\n" if isinstance(block, Heading) else "\n\n")
        for block in blocks
    ).rstrip("\n")


def as_html(blocks: Iterable[Block]) -> str:
    return fill("notebook.html", blocks=blocks)


def fill(template: str, **values: Any) -> str:
    from xgbcodegen.codegen.rendering import environment  # text alone does not need Jinja

    return environment().get_template(f"report/{template}.jinja").render(values)


def strict_json(record: Any) -> str:
    """JSON has no infinity or NaN, so these become "Infinity", "-Infinity" and null."""
    try:
        return json.dumps(record, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(record))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value


def text_width(text: str) -> int:
    """Columns in a terminal."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))
