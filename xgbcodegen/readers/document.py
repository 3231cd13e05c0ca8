"""Checked access to a parsed model, whether it came from JSON, UBJSON or the legacy format."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NoReturn, Self

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Floats, Ints
from xgbcodegen.readers.json_lists import ListTexts, is_list_text
from xgbcodegen.readers.text import excerpt, parse_json, round_once, to_float32

_ARRAYS = (list, np.ndarray)


@dataclass(frozen=True)
class Column:
    """One field of every tree, end to end."""

    values: Any  # a list, an array or ListTexts
    lengths: Ints


@dataclass(frozen=True)
class Table:
    """A list of trees, by field. A parameter of a tree has a key like `tree_param.num_nodes`."""

    count: int
    columns: dict[str, Column]

    @classmethod
    def of(cls, records: list[Any]) -> Self:
        return cls(len(records), dict(_columns(records, "")))


def _columns(records: list[Any], prefix: str) -> Iterator[tuple[str, Column]]:
    if set(map(type, records)) - {dict}:
        raise ModelError("the list of trees holds something that is not a tree")
    keys = set().union(*records)
    if len(keys) > 100:
        raise ModelError(f"the trees have {len(keys):,} fields, far more than XGBoost writes")
    for key in keys:
        try:
            cells = list(map(itemgetter(key), records))
        except KeyError:
            cells = [record.get(key, []) for record in records]
        kinds = set(map(type, cells))
        if str in kinds and any(map(is_list_text, cells)):
            if all(map(is_list_text, cells)):
                texts = ListTexts(cells)
                yield prefix + key, Column(texts, texts.lengths)
                continue
            cells = [parse_json(cell, key) if is_list_text(cell) else cell for cell in cells]
            kinds = set(map(type, cells))
        if kinds == {dict} and not prefix:
            yield from _columns(cells, f"{key}.")
        elif kinds.isdisjoint(_ARRAYS):
            yield prefix + key, Column(cells, np.ones(len(cells), np.int64))
        else:
            if not kinds.issubset(_ARRAYS):
                cells = [cell if isinstance(cell, _ARRAYS) else [cell] for cell in cells]
            lengths = np.fromiter(map(len, cells), np.int64, len(cells))
            yield prefix + key, Column(_joined(cells, kinds), lengths)


def _joined(cells: list[Any], kinds: set[type]) -> Any:
    if kinds == {np.ndarray}:
        return np.concatenate(cells)
    joined: list[Any] = []
    for cell in cells:
        joined += cell if type(cell) is list else cell.tolist()
    return joined


def floats(values: Any, what: str) -> Floats:
    if isinstance(values, ListTexts):
        return round_once(values.parse(np.float64, what), values.__getitem__)
    if isinstance(values, np.ndarray):
        with np.errstate(over="ignore", invalid="ignore"):
            return values.astype(np.float32)
    return to_float32(values, what)


def integers(values: Any, what: str) -> Ints:
    if isinstance(values, ListTexts):
        return values.parse(np.int64, what)
    if isinstance(values, np.ndarray) and values.dtype.kind != "f":
        return values.astype(np.int64)
    try:
        return np.frombuffer(array("q", list(values) if type(values) is not list else values), "q")
    except (TypeError, OverflowError):
        pass
    try:  # parameters are strings, and some tools rewrite 1 as 1.0
        doubles = np.fromiter(map(float, values), np.float64, len(values))
    except (TypeError, ValueError, OverflowError):
        doubles = np.array([np.nan])
    if not (np.abs(doubles) < 2**53).all() or (doubles % 1).any():
        raise ModelError(f"{what} holds something that is not a whole number")
    return doubles.astype(np.int64)


class Section:
    """An object in the document. It knows its path, so that a fault is reported by name."""

    def __init__(self, entries: Any, path: str = "") -> None:
        if not isinstance(entries, dict):
            raise ModelError(f"{path or 'the document'} is {excerpt(entries)}, not an object")
        self.entries: dict[str, Any] = entries
        self._prefix = f"{path}." if path else ""

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def path(self, key: str) -> str:
        return self._prefix + key

    def get(self, key: str, default: Any = None) -> Any:
        """An entry, which is required unless it has a default."""
        value = self.entries.get(key)
        if value is None and default is None:
            raise ModelError(f"the field {self.path(key)} is missing")
        return default if value is None else value

    def section(self, key: str, *, optional: bool = False) -> "Section":
        value = self.get(key, {} if optional else None)
        return Section({} if type(value) is list and not value else value, self.path(key))

    def text(self, key: str, default: str | None = None) -> str:
        value = self.get(key, default)
        return value if isinstance(value, str) else self.reject(key, "text")

    def count(self, key: str, default: int | None = None) -> int:
        number = int(integers([self.get(key, default)], self.path(key))[0])
        return number if number >= 0 else self.reject(key, "a count")

    def array(self, key: str, *, optional: bool = False) -> Any:
        value = self.get(key, [] if optional else None)
        return value if isinstance(value, _ARRAYS) else self.reject(key, "a list")

    def texts(self, key: str) -> list[str]:
        values = list(self.array(key, optional=True))
        return self.reject(key, "a list of text") if set(map(type, values)) - {str} else values

    def floats(self, key: str) -> Floats:
        return floats(self.array(key), self.path(key))

    def integers(self, key: str) -> Ints:
        return integers(self.array(key), self.path(key))

    def table(self, key: str) -> Table:
        value = self.get(key)
        return value if isinstance(value, Table) else Table.of(list(self.array(key)))

    def unknown(self, known: set[str]) -> list[str]:
        return [self.path(key) for key in self.entries if key not in known]

    def reject(self, key: str, wanted: str) -> NoReturn:
        raise ModelError(f"the field {self.path(key)} is {excerpt(self.get(key))}, not {wanted}")
