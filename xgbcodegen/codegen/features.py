"""A model's features and categories as one language names them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from xgbcodegen.codegen.languages import Language
from xgbcodegen.ir import Ensemble


@dataclass(frozen=True)
class Category:
    code: int
    label: str  # its name, safe in a comment
    literal: str  # its name as a string or an integer
    text: str  # its name as a string, even if it is an integer
    constant: str | None  # distinct among all features' categories; None if there are too many


@dataclass(frozen=True)
class NamedFeature:
    column: int
    name: str
    label: str  # the name, safe in a comment
    identifier: str
    constant: str
    categorical: bool
    in_sets: bool  # splits test it against category sets
    categories: tuple[Category, ...]  # by code; empty if the model stores no names
    integer_names: bool
    sets_by_name: bool  # every code that its sets hold has a name
    _spellings: dict[str | None, Mapping[int, str]] = field(default_factory=dict, compare=False)

    def spelling(self, prefix: str | None) -> Mapping[int, str]:
        """How a set writes each code: as a constant with this prefix, or else as a literal."""
        if prefix not in self._spellings:
            named = self.categories if self.sets_by_name else ()
            self._spellings[prefix] = _Spelling(
                {each.code: each.literal for each in named}
                if prefix is None
                else {each.code: prefix + each.constant for each in named if each.constant}
            )
        return self._spellings[prefix]


class _Spelling(dict[int, str]):
    def __missing__(self, code: int) -> str:
        return self.setdefault(code, str(code))


def name_features(model: Ensemble, language: Language) -> list[NamedFeature]:
    naming, quoting = language.naming, language.quoting
    identifiers = naming.identifiers(model.feature_names)
    constants = naming.identifiers(model.feature_names, naming.constant_style, fallback="column")
    qualified = [
        f"{constant} {name}" if any(map(str.isalnum, str(name))) else f"{constant} {code}"
        for constant, feature in zip(constants, model.features, strict=True)
        for code, name in enumerate(feature.categories or ())
    ]
    fit = len(qualified) <= language.limits.constants
    category_constants = iter(naming.identifiers(qualified if fit else [], naming.constant_style))
    largest_codes = _largest_codes(model)
    named = []
    for column, feature in enumerate(model.features):
        names = feature.categories or ()
        categories = tuple(
            Category(
                code,
                label=quoting.comment(name),
                literal=quoting.string(name) if isinstance(name, str) else str(name),
                text=quoting.string(str(name)),
                constant=next(category_constants, None),
            )
            for code, name in enumerate(names)
        )
        in_sets = column in largest_codes
        named.append(
            NamedFeature(
                column,
                feature.name,
                label=quoting.comment(feature.name),
                identifier=identifiers[column],
                constant=constants[column],
                categorical=feature.categorical or in_sets,
                in_sets=in_sets,
                categories=categories,
                integer_names=feature.has_integer_names,
                sets_by_name=in_sets and largest_codes[column] < len(names),
            )
        )
    return named


def _largest_codes(model: Ensemble) -> dict[int, int]:
    forest = model.forest
    nodes = np.flatnonzero(forest.category_set >= 0)
    largest = np.zeros(model.n_features, np.int64)
    last = forest.category_sets.last[forest.category_set[nodes]]
    np.maximum.at(largest, forest.feature[nodes], last)
    return {column: int(largest[column]) for column in model.set_features}
