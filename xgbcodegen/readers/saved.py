"""A saved model's document, parsed from JSON or UBJSON, into the IR."""

import json
from itertools import pairwise
from typing import Any

import numpy as np

from xgbcodegen.ir import Ensemble, Feature, Forest, Linear, Origin, RawTrees
from xgbcodegen.objectives import classifier_for, find_objective


def read_document(document: Any, saved: bytes) -> Ensemble:
    learner = document["learner"]
    shape = learner["learner_model_param"]
    n_features = int(shape["num_feature"])
    n_margins = max(1, int(shape["num_class"]), int(shape.get("num_target", 1)))
    objective = find_objective(learner["objective"]["name"])
    score = np.broadcast_to(np.array(json.loads(shape["base_score"]), np.float32), n_margins)
    base_margin = objective.link(score)
    booster = learner["gradient_booster"]
    model = booster.get("gbtree", booster)["model"]
    drop = booster.get("weight_drop", model.get("weight_drop"))
    linear, forest, round_starts = None, Forest.empty(), (0,)
    if booster["name"] == "gblinear":
        weights = np.array(model["weights"], np.float32).reshape(-1, n_margins)
        linear = Linear(weights[:-1], weights[-1])
        base_margin = np.repeat(base_margin[:1], n_margins)
    elif model["trees"]:
        forest = _forest(model, drop)
        round_starts = tuple(model.get("iteration_indptr", range(0, forest.n_trees + 1, n_margins)))
    names = learner.get("feature_names") or [f"f{column}" for column in range(n_features)]
    types = learner.get("feature_types") or [""] * n_features
    encodings = model.get("cats", {}).get("enc") or [{"values": []}] * n_features
    best = learner["attributes"].get("best_iteration")
    return Ensemble(
        features=tuple(
            Feature(name, kind == "c", _category_names(encoding))
            for name, kind, encoding in zip(names, types, encodings, strict=True)
        ),
        forest=forest,
        round_starts=round_starts,
        base_margin=base_margin,
        transform=objective.transform,
        linear=linear,
        classifier=classifier_for(objective.transform, n_margins) if objective.classifies else None,
        origin=Origin(
            objective=learner["objective"]["name"],
            booster="dart" if drop else booster["name"],
            total_rounds=len(round_starts) - 1,
            release=tuple(document["version"]),
            base_score=tuple(score.tolist()),
            best_iteration=None if best is None else int(best),
            named_features=bool(learner.get("feature_names")),
            saved=saved,
        ),
    )


def _category_names(encoding: Any) -> Any:
    values = np.asarray(encoding["values"], np.int64)
    if not len(values):
        return None
    if "offsets" not in encoding:
        return tuple(values.tolist())
    text = values.astype(np.uint8).tobytes()
    return tuple(text[start:stop].decode() for start, stop in pairwise(encoding["offsets"]))


def _forest(model: Any, drop: Any) -> Forest:
    trees = model["trees"]

    def column(key: str, dtype: Any) -> Any:
        return np.concatenate([np.asarray(tree[key], dtype) for tree in trees])

    lengths = np.array([len(tree["left_children"]) for tree in trees])
    width = max(1, int(trees[0]["tree_param"]["size_leaf_vector"]))
    threshold = column("split_conditions", np.float32)
    value = threshold[:, None]
    if width > 1:
        value = np.concatenate([_vector_leaves(tree, width) for tree in trees])
    if drop:
        value = value * np.repeat(np.array(drop, np.float32), lengths)[:, None]
    categories = {
        first + node: np.asarray(tree["categories"][start : start + size]).tolist()
        for first, tree in zip(np.cumsum(lengths) - lengths, trees, strict=True)
        if "categories" in tree
        for node, start, size in zip(
            tree["categories_nodes"],
            tree["categories_segments"],
            tree["categories_sizes"],
            strict=True,
        )
    }
    has_statistics = "sum_hessian" in trees[0]
    return Forest.build(
        RawTrees(
            lengths=lengths,
            output=np.array(model["tree_info"], np.int64),
            left=column("left_children", np.int64),
            right=column("right_children", np.int64),
            feature=column("split_indices", np.int64),
            threshold=threshold,
            missing_left=column("default_left", np.bool_),
            value=value,
            categories=categories,
            gain=column("loss_changes", np.float32) if has_statistics else None,
            cover=column("sum_hessian", np.float32) if has_statistics else None,
        )
    )


def _vector_leaves(tree: Any, width: int) -> Any:
    if "leaf_weights" not in tree:
        return np.asarray(tree["base_weights"], np.float32).reshape(-1, width)
    index = np.where(np.asarray(tree["left_children"]) == -1, tree["right_children"], 0)
    return np.asarray(tree["leaf_weights"], np.float32).reshape(-1, width)[index]
