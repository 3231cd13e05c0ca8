"""Dumped trees, as text or JSON, into the IR."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Ensemble, Forest, Linear
from xgbcodegen.phrases import some
from xgbcodegen.readers.dumps.columns import assign_columns
from xgbcodegen.readers.dumps.nodes import Nodes, Weights, build_forest
from xgbcodegen.readers.dumps.parsing import parse_dump
from xgbcodegen.readers.dumps.settings import Settings, read_settings
from xgbcodegen.readers.features import make_features, read_names
from xgbcodegen.readers.options import adjust, refuse_unknown
from xgbcodegen.readers.text import to_float32

_LONG_NUMBER = re.compile(r"[1-9](?:\.?\d){6}")


def join_trees(trees: Sequence[str]) -> str:
    """The file that `dump_model` would write for this result of `get_dump`."""
    if not trees or trees[0].lstrip().startswith("{"):
        return "[" + ",\n".join(trees) + "]"
    return "\n".join(trees)


def read_dump(text: str, options: Mapping[str, Any]) -> Ensemble:
    if re.match(r'\s*\[\s*"', text):
        text = join_trees(_strings(text))
    dump = parse_dump(text)
    options = dict(options)
    names = read_names(options.pop("feature_names")) if "feature_names" in options else None
    if isinstance(dump, Weights):
        return adjust(_linear(dump, read_settings(options, len(dump.bias)), names), options)
    caveats = refuse_unknown(dump.unknown_fields, options)
    settings = read_settings(options, dump.leaf_width if dump.leaf_width > 1 else None)
    return adjust(_trees(dump, settings, names, options.get("indicators"), caveats), options)


def _strings(text: str) -> list[str]:
    """`json.dump(booster.get_dump(), file)` is a common way to save a dump."""
    try:
        trees = json.loads(text)
        "".join(trees)
    except (TypeError, ValueError, RecursionError):
        raise ModelError("this is not an XGBoost model, nor a JSON list of dumped trees") from None
    return list(trees)


def _linear(dump: Weights, settings: Settings, names: list[str] | None) -> Ensemble:
    learner = settings.learner
    if settings.from_config and learner.booster != "gblinear":
        raise ModelError("the dump is of a linear model, but the configuration is of trees")
    body: Linear = learner.linear(to_float32(dump.weights, "weight"), to_float32(dump.bias, "bias"))
    columns = assign_columns([], names, len(body.weights))
    return replace(learner, booster="gblinear").build(
        make_features(columns.names, None),
        body,
        (0,),
        caveats=["A dump has six digits of each linear weight, so margins are only that close."],
        notes=(),
        named_features=columns.named,
    )


def _trees(
    dump: Nodes, settings: Settings, names: list[str] | None, indicators: Any, caveats: list[str]
) -> Ensemble:
    learner, n_trees = settings.learner, len(dump.lengths)
    if learner.booster == "gblinear":
        raise ModelError("the dump is of trees, but the configuration is of a linear model")
    if settings.n_trees not in (None, n_trees) or not (n_trees or settings.from_config):
        stated = "" if settings.n_trees is None else f", but its configuration {settings.n_trees}"
        raise ModelError(f"the dump has {n_trees} trees{stated}; is it truncated?")
    groups, parallel = learner.n_margins // dump.leaf_width, settings.parallel_trees or 1
    if n_trees % (groups * parallel):
        raise ModelError(
            f"the dump's {n_trees} trees do not make whole rounds of {groups * parallel}; check "
            "the number of classes, and that the dump is not truncated"
        )
    columns = assign_columns(dump.names, names, learner.n_features)
    output = np.arange(n_trees) // parallel % groups
    forest = build_forest(dump, columns.of_splits, output, indicators)
    if groups > 1 and settings.parallel_trees is None:
        caveats.append(
            "The trees are taken to feed the outputs in turn; a forest needs --num-parallel-tree."
        )
    caveats += _lost_precision(dump, forest, columns.names, indicators)
    if n_trees and settings.may_be_dart:
        caveats.append(
            "Read from a dump, which is exact unless the model was trained with dropout (DART), "
            "whose tree weights a dump leaves out."
        )
    return learner.build(
        make_features(columns.names, forest),
        forest,
        range(0, n_trees + 1, groups * parallel),
        caveats=caveats,
        notes=[columns.note] if columns.note else [],
        inferred_columns=columns.note is not None,
        named_features=columns.named,
    )


def _lost_precision(dump: Nodes, forest: Forest, names: list[str], indicators: Any) -> list[str]:
    caveats = []
    if len(dump.values) and not any(map(_LONG_NUMBER.search, map(str, dump.values))):
        caveats.append(
            "The dump's leaves have at most six digits, as early releases wrote them. Its numbers "
            "are scored as written, which is close to the original model but not identical."
        )
    numeric = np.isfinite(forest.threshold)
    columns = forest.feature[numeric]
    fractional = forest.threshold[numeric] % 1 != 0
    if whole := np.setdiff1d(columns, columns[fractional]).tolist():
        listed = some((repr(names[column]) for column in whole), 5)
        caveats.append(
            f"Every threshold of {listed} is a whole number. A dump rounds up those of integer "
            "features, so a fractional value there may be routed otherwise than by XGBoost."
        )
    if indicators:
        meaning = "0 or 1" if indicators == "boolean" else "present or missing, with 0 as present"
        caveats.append(f"Indicator splits have no threshold, and are read as {meaning}.")
    return caveats
