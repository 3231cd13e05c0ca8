"""What each XGBoost objective means: the link for its base score, and its output transform."""

import ctypes
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Classifier, Decision, Floats, Transform

_EPSILON = np.float32(1e-6)
_ONE = np.float32(1)


def _from_libm(name: str, values: Floats) -> Floats:
    """XGBoost calls the C library, whose last bit neither NumPy nor a rounded double matches."""
    function = getattr(ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None), name)
    function.argtypes, function.restype = [ctypes.c_float], ctypes.c_float
    return np.array([function(value) for value in values.tolist()], np.float32)


def unchanged(score: Floats) -> Floats:
    return score


def log(score: Floats) -> Floats:
    return _from_libm("logf", score)


def logit(score: Floats) -> Floats:
    if ((score < 0) | (score > 1)).any():
        raise ModelError(f"a logistic base score is a probability, but this one is {score}")
    return -log(_ONE / np.clip(score, _EPSILON, _ONE - _EPSILON) - _ONE)


def expectile_gaps(score: Floats) -> Floats:
    gaps = np.maximum(np.diff(score) - _EPSILON, _EPSILON)
    return np.concatenate([score[:1], gaps + log(-_from_libm("expm1f", -gaps))])


@dataclass(frozen=True)
class Objective:
    link: Callable[[Floats], Floats]
    transform: Transform
    classifies: bool = False


_PLAIN = Objective(unchanged, Transform.IDENTITY)
_LOG = Objective(log, Transform.EXP)

OBJECTIVES = {
    "binary:hinge": Objective(unchanged, Transform.HINGE, classifies=True),
    "binary:logistic": Objective(logit, Transform.SIGMOID, classifies=True),
    "binary:logitraw": Objective(unchanged, Transform.IDENTITY, classifies=True),
    "count:poisson": _LOG,
    "multi:softmax": Objective(unchanged, Transform.ARGMAX, classifies=True),
    "multi:softprob": Objective(unchanged, Transform.SOFTMAX, classifies=True),
    "rank:map": _PLAIN,
    "rank:ndcg": _PLAIN,
    "rank:pairwise": _PLAIN,
    "reg:absoluteerror": _PLAIN,
    "reg:expectileerror": Objective(expectile_gaps, Transform.EXPECTILE),
    "reg:gamma": _LOG,
    "reg:linear": _PLAIN,
    "reg:logistic": Objective(logit, Transform.SIGMOID),
    "reg:pseudohubererror": _PLAIN,
    "reg:quantileerror": Objective(unchanged, Transform.SORT),
    "reg:squarederror": _PLAIN,
    "reg:squaredlogerror": _PLAIN,
    "reg:tweedie": _LOG,
    "survival:aft": _LOG,
    "survival:cox": _LOG,
}

# XGBClassifier asks whether the float32 prediction is above 0.5. These are the largest margins
# for which it is not, so that a class needs no exp and cannot depend on its last bit.
_CUTS = {
    Transform.IDENTITY: 0.5,
    Transform.HINGE: 0.0,
    Transform.SIGMOID: float(np.float32(8.940697e-08)),
    Transform.EXP: float(np.float32(-0.6931471)),
}


def find_objective(name: str) -> Objective:
    if name not in OBJECTIVES:
        raise ModelError(f"unknown objective {name!r}; the known ones are {', '.join(OBJECTIVES)}")
    return OBJECTIVES[name]


def classifier_for(transform: Transform, n_margins: int) -> Classifier | None:
    """The rule by which `XGBClassifier` would label these outputs."""
    if transform is Transform.ARGMAX:
        return Classifier(Decision.LARGEST_MARGIN)
    if transform is Transform.SOFTMAX:
        two = n_margins == 2
        return Classifier(Decision.EACH_PROBABILITY if two else Decision.LARGEST_PROBABILITY)
    if transform in _CUTS:
        decision = Decision.BINARY if n_margins == 1 else Decision.MULTILABEL
        return Classifier(decision, _CUTS[transform])
    return None
