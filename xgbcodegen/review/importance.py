"""Feature importance, to the same bits as `Booster.get_score`."""

import numpy as np

from xgbcodegen.errors import OptionError
from xgbcodegen.ir import Doubles, Ensemble, Floats, Forest, Ints

KINDS = ("weight", "gain", "cover", "total_gain", "total_cover")
NO_STATISTICS = (
    "the model has no gain or cover statistics; for a dump, write it with `with_stats=True`"
)

Scores = dict[str, float] | dict[str, list[float]]


def importance(model: Ensemble, kind: str) -> Scores:
    """Each used feature's score. A linear model has only `weight`: its coefficients."""
    if kind not in KINDS:
        raise OptionError(f"unknown importance {kind!r}; the kinds are {', '.join(KINDS)}")
    scores = every_kind(model)
    if kind in scores:
        return scores[kind]
    if model.linear:
        raise OptionError("a linear model has only the 'weight' importance: its coefficients")
    if model.used_features:
        raise OptionError(NO_STATISTICS)
    return {}


def every_kind(model: Ensemble) -> dict[str, Scores]:
    """The kinds of importance that this model allows, each by feature name."""
    if model.linear:
        weights = model.linear.weights[:, 0] if model.n_margins == 1 else model.linear.weights
        return {"weight": dict(zip(model.feature_names, weights.tolist(), strict=True))}
    used = list(model.used_features)
    names = [model.feature_names[column] for column in used]
    return {
        kind: dict(zip(names, scores[used].tolist(), strict=True))
        for kind, scores in split_scores(model).items()
    }


def leading_kind(*models: Ensemble) -> str:
    """The most telling kind that all these models allow."""
    return "weight" if any(model.forest.gain is None for model in models) else "total_gain"


def shares(model: Ensemble, kind: str) -> Doubles:
    """Each column's part of the whole. In a linear model, that is of the coefficients' sizes."""
    scores = np.abs(model.linear.weights).sum(axis=1) if model.linear else split_scores(model)[kind]
    sizes = np.nan_to_num(scores).astype(np.float64)
    return sizes / (sizes.sum() or 1)


@np.errstate(over="ignore", invalid="ignore")
def split_scores(model: Ensemble) -> dict[str, Floats]:
    """Every kind of importance that the trees allow, with a value for each column."""
    forest = model.forest
    splits = _splits_in_xgboost_order(forest)
    features = forest.feature[splits]
    scores = {"weight": np.bincount(features, minlength=model.n_features).astype(np.float32)}
    for kind, statistic in (("gain", forest.gain), ("cover", forest.cover)):
        if statistic is not None:
            total = np.zeros(model.n_features, np.float32)
            np.add.at(total, features, statistic[splits])
            scores[kind] = total / np.maximum(scores["weight"], 1)
            scores[f"total_{kind}"] = total
    return {kind: scores[kind] for kind in KINDS if kind in scores}


def _splits_in_xgboost_order(forest: Forest) -> Ints:
    """Pre-order with the right child first, which decides how the float32 totals round."""
    nodes = np.arange(forest.n_nodes)
    post_order = nodes + forest.size - 1 - forest.depth
    last = forest.starts[:-1] + forest.starts[1:] - 1
    ordered = np.empty_like(nodes)
    ordered[last[forest.tree_of] - post_order] = nodes
    return ordered[~forest.is_leaf[ordered]]
