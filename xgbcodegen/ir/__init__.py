"""The frozen form that every reader produces and everything else consumes."""

from xgbcodegen.ir.ensemble import (
    Classifier,
    Decision,
    Ensemble,
    Feature,
    Linear,
    Origin,
    Transform,
)
from xgbcodegen.ir.forest import CODE_LIMIT, Bools, Doubles, Floats, Forest, Ints, RawTrees

__all__ = [
    "CODE_LIMIT",
    "Bools",
    "Classifier",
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
