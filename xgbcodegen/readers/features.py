"""A model's features: their names, and the names of their categories."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from xgbcodegen.errors import ModelError, OptionError
from xgbcodegen.ir import Feature, Forest
from xgbcodegen.readers.document import Section
from xgbcodegen.readers.text import decode, excerpt

_MAP_LINE = re.compile(r"(\d+)\s+(\S.*?)\s(?:q|float|int|i|c)", re.IGNORECASE)
_LIKE_A_MAP_LINE = re.compile(
    r'"?\d[\d.eE+]*"?[\s,;].*[\s,;]"?(?:q|float|int|i|c)"?', re.IGNORECASE
)
_UNSIGNED_BITS = {10: 8, 12: 16, 14: 32, 16: 64}  # by XGBoost's number for the type


def default_names(count: int) -> list[str]:
    return [f"f{column}" for column in range(count)]


def make_features(
    names: Sequence[str],
    forest: Forest | None,
    types: Sequence[str] = (),
    categories: Sequence[Mapping[str, Any]] = (),
) -> list[Feature]:
    for what, entries in (("feature types", types), ("lists of categories", categories)):
        if entries and len(entries) != len(names):
            raise ModelError(f"the model has {len(names)} features, but {len(entries)} {what}")
    _check_text(names)
    features = list(map(Feature, names))
    categorical = {column for column, kind in enumerate(types) if kind == "c"}
    categorical.update(column for column, stored in enumerate(categories) if stored)
    if forest is not None and forest.category_sets:
        categorical.update(forest.feature[forest.category_set >= 0].tolist())
    for column in categorical:
        if column < len(names):  # the IR reports one that is out of range
            stored = categories[column] if categories else {}
            features[column] = Feature(names[column], categorical=True, **stored)
    return features


def _check_text(names: Sequence[str]) -> None:
    try:
        "".join(names).encode()
    except UnicodeEncodeError:
        raise ModelError("a feature name is not valid Unicode") from None


def read_names(source: Any) -> list[str]:
    """From a list, or from a file with one name a line or an XGBoost feature map."""
    if not isinstance(source, str | PathLike):
        try:
            names = list(map(str, source))
        except TypeError:
            raise OptionError("feature_names must be a list of names or a path") from None
        _check_text(names)
        return names
    text = decode(Path(source).expanduser().read_bytes(), "the file of feature names")
    lines = [line for line in map(str.strip, re.split(r"[\r\n]", text)) if line]
    if 2 * sum(bool(_LIKE_A_MAP_LINE.fullmatch(line)) for line in lines) <= len(lines):
        return lines
    names = []
    for column, line in enumerate(lines):
        if not (match := _MAP_LINE.fullmatch(line)) or match[1] != str(column):
            raise OptionError(
                f"the feature map has {excerpt(line)} where '{column} NAME TYPE' belongs"
            )
        names.append(match[2].rstrip())
    return names


def check_count(names: Sequence[str], n_features: int) -> None:
    if len(names) != n_features:
        raise OptionError(
            f"the model has {n_features} features, but {len(names)} names were given; "
            "--feature-names takes every column in order, one a line"
        )


def stored_categories(cats: Section, *, ascii_only: bool) -> list[dict[str, Any]]:
    """For each feature, the fields of `Feature` that the file gives for its category names."""
    found: list[dict[str, Any]] = []
    for column, entry in enumerate(cats.array("enc", optional=True)):
        encoding = Section(entry, cats.path(f"enc[{column}]"))
        if not len(encoding.array("values")):
            found.append({})
        elif "offsets" in encoding:
            found.append(_strings(encoding, ascii_only))
        else:
            found.append({"categories": _distinct(_integers(encoding), encoding)})
    return found


def _strings(encoding: Section, ascii_only: bool) -> dict[str, Any]:
    data = encoding.integers("values").astype(np.uint8).tobytes()
    offsets = encoding.integers("offsets")
    if offsets[:1].tolist() != [0] or offsets[-1] != len(data) or (np.diff(offsets) < 0).any():
        raise ModelError(f"{encoding.path('offsets')} does not divide up the category names")
    try:
        pieces = [data[start:stop] for start, stop in pairwise(offsets.tolist())]
        names = tuple(piece.decode("ascii" if ascii_only else "utf-8") for piece in pieces)
    except UnicodeDecodeError:
        return {"damaged_names": (tuple(np.diff(offsets).tolist()), data)}
    return {"categories": _distinct(names, encoding)}


def _distinct(names: tuple[Any, ...], encoding: Section) -> tuple[Any, ...]:
    if len(set(names)) < len(names):
        raise ModelError(f"{encoding.path('values')} names a category twice")
    return names


def _integers(encoding: Section) -> tuple[int, ...]:
    values = encoding.integers("values").tolist()
    bits = _UNSIGNED_BITS.get(encoding.count("type", 0))
    return tuple(value % (1 << bits) for value in values) if bits else tuple(values)
