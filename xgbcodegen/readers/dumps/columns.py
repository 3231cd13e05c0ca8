"""Which column each of a dump's feature names stands for."""

import json
import re
from dataclasses import dataclass

import numpy as np

from xgbcodegen.errors import ModelError, OptionError
from xgbcodegen.ir import Ints
from xgbcodegen.phrases import some
from xgbcodegen.readers import limits
from xgbcodegen.readers.features import check_count, default_names
from xgbcodegen.readers.text import excerpt

_NUMBERED = re.compile(r"f(0|[1-9][0-9]{0,17})")


@dataclass(frozen=True)
class Columns:
    names: list[str]
    of_splits: Ints
    named: bool
    note: str | None


def assign_columns(splits: list[str], given: list[str] | None, n_features: int | None) -> Columns:
    """`splits` has the name in each split, and `given` the user's names in column order."""
    used = list(dict.fromkeys(splits))
    numbered = all(map(_NUMBERED.fullmatch, used))
    places = {name: int(name[1:]) for name in used} if numbered else {}
    note = None
    if given is not None:
        if n_features is not None:
            check_count(given, n_features)
        names, places = given, _find(used, given, places)
    elif numbered:
        if n_features is None:
            n_features = limits.check(
                max(places.values(), default=0) + 1, limits.FEATURES, "features"
            )
            note = (
                f"The dump does not say how many features there are, so they end at "
                f"f{n_features - 1}, the last that it uses; --feature-names can list more."
            )
        names = default_names(n_features)
    else:
        if n_features is not None and len(used) > n_features:
            raise ModelError(
                f"the dump has {len(used)} features, but its configuration {n_features}"
            )
        names = sorted(used, key=_natural_order)
        places = {name: column for column, name in enumerate(names)}
        note = (
            "The dump does not record the column order, so the features that it uses are sorted "
            f"by name: {some(map(repr, names), 8)}. --feature-names sets the order."
        )
    of_splits = np.fromiter(map(places.__getitem__, splits), np.int64, len(splits))
    return Columns(names, of_splits, given is not None or not numbered, note)


def _find(used: list[str], given: list[str], numbers: dict[str, int]) -> dict[str, int]:
    # Before 2.0 a dump did not escape names, so a backslash in one may have been misread.
    known = {unescape(name): column for column, name in enumerate(given)}
    known |= {name: column for column, name in enumerate(given)}
    places = {name: known.get(name, known.get(name.strip(), -1)) for name in used}
    absent = [name for name in used if places[name] < 0]
    if not absent:
        return places
    agree = all(places[name] in (-1, number) for name, number in numbers.items())
    if numbers and agree and max(numbers.values()) < len(given):
        return numbers
    name = max(absent, key=lambda name: numbers.get(name, 0))
    raise OptionError(
        f"the dump splits on {excerpt(name)}, which is not among the {len(given)} feature names"
    )


def unescape(name: str) -> str:
    try:
        return str(json.loads(f'"{name}"')) if "\\" in name else name
    except ValueError:
        return name


def _natural_order(name: str) -> list[str | tuple[int, str]]:
    """x2 comes before x10."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(part), part) if place % 2 else part for place, part in enumerate(parts)]
