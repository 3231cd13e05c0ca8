"""The frozen form that every reader produces and everything else consumes."""

from xgbcodegen.ir.arrays import Bools, Doubles, Floats, Ints
from xgbcodegen.ir.ensemble import (
    Classifier,
    Decision,
    Ensemble,
    Feature,
    Linear,
    Origin,
    Transform,
)
from xgbcodegen.ir.forest import Forest, RawTrees
from xgbcodegen.ir.sets import CODE_LIMIT, CodeSets

__all__ = [
    "CODE_LIMIT",
    "Bools",
    "Classifier",
    "CodeSets",
    "Decision",
    "Doubles",
    "Ensemble",
    "Feature",
    "Floats",
    "Forest",
    "Ints",
    "Linear",
    "Origin",
    "RawTrees",
    "Transform",
]
