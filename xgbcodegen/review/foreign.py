"""Categories that only one of two models knows, as after a retrain on newer data."""

from dataclasses import replace
from typing import Any

import numpy as np

from xgbcodegen.ir import Bools, Ensemble, Feature, Floats


def with_categories_of(model: Ensemble, other: Ensemble) -> Ensemble:
    """A model that can read the other's categories too, as codes beyond its own."""
    theirs = {feature.name: feature.categories or () for feature in other.features}

    def widened(feature: Feature) -> Feature:
        if not feature.categories:
            return feature
        names: dict[str, Any] = {str(name): name for name in feature.categories}
        for name in theirs.get(feature.name, ()):
            names.setdefault(str(name), name)
        return replace(feature, categories=tuple(names.values()))

    return replace(model, features=tuple(map(widened, model.features)))


def has_foreign_category(model: Ensemble, other: Ensemble, rows: Floats) -> Bools:
    """Which rows, read by `with_categories_of`, hold a category that only the other knows."""
    foreign = np.zeros(len(rows), np.bool_)
    wider = with_categories_of(model, other).features
    for values, own, both in zip(rows.T, model.features, wider, strict=True):
        if own.categories and both.categories:
            foreign |= (values >= len(own.categories)) & (values < len(both.categories))
    return foreign
