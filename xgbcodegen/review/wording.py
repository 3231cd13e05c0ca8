"""How numbers, margins and splits are put into words."""

from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xgbcodegen import evaluate
from xgbcodegen.codegen.literals import shortest
from xgbcodegen.codegen.text import printable
from xgbcodegen.ir import Decision, Ensemble, Feature, Floats, Ints

ANSWERS = ("yes", "no", "yes or missing", "no or missing")


def exact(values: ArrayLike) -> list[str]:
    """The shortest text of each float32."""
    return [repr(value).removesuffix(".0") for value in shortest(values).ravel().tolist()]


def exactly(values: ArrayLike) -> str:
    """One float32, or several with commas."""
    return ", ".join(exact(values))


def rough(value: float, sign: str = "-") -> str:
    """A statistic, whose last digits do not matter."""
    return format(value, f"{sign},.0f" if 1000 <= abs(value) < 1e12 else f"{sign}.4g")


def class_label(model: Ensemble, number: int) -> str | int | float:
    labels = model.classifier and model.classifier.labels
    return labels[number] if labels else number


def decisions(model: Ensemble, margins: Floats) -> list[Any]:
    """Each row's class label or, if a classifier answers for each margin, its list of 0s and 1s."""
    numbers = evaluate.classes(model, margins)
    if model.n_decisions > 1:
        return list(numbers.tolist())
    return [class_label(model, number) for number in numbers[:, 0].tolist()]


def margin_name(model: Ensemble, margin: int) -> str:
    if model.n_margins == 1:
        return "margin"
    if model.classifier is None:
        return f"output {margin}"
    if model.classifier.decision is Decision.MULTILABEL:
        return f"label {margin}"
    return f"class {class_label(model, margin)}"


def category_name(feature: Feature, code: int) -> str | int:
    """The code itself, if the model stores no name for it."""
    names = feature.categories or ()
    return names[code] if 0 <= code < len(names) else code


def value_text(feature: Feature, value: float) -> str:
    """A cell of a row, in which only NaN is missing."""
    if np.isnan(value):
        return "missing"
    if feature.categories and 0 <= value < len(feature.categories):
        return str(feature.categories[int(value)])
    return exactly(value)


def questions(model: Ensemble, splits: Ints, *, negated: bool = False) -> list[str]:
    """The printable test of each split, such as `age < 30` or `city in {oslo, rome}`."""
    forest = model.forest
    sets = forest.category_set[splits]
    operands: Ints = np.where(sets < 0, forest.threshold[splits].view(np.uint32), sets)
    keys = forest.feature[splits] << 32 | operands
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    distinct, columns = splits[first], forest.feature[splits[first]].tolist()
    names = {column: printable(model.feature_names[column]) for column in set(columns)}
    members = {column: cache(partial(_member, model.features[column])) for column in names}
    texts = []
    for column, threshold, number in zip(
        columns, exact(forest.threshold[distinct]), sets[first].tolist(), strict=True
    ):
        if number < 0:
            texts.append(f"{names[column]} {'>=' if negated else '<'} {threshold}")
            continue
        listed = ", ".join(map(members[column], forest.category_sets[number]))
        texts.append(f"{names[column]} {'not in' if negated else 'in'} {{{listed}}}")
    return [texts[index] for index in which.tolist()]


def labels(model: Ensemble, nodes: Ints) -> list[str]:
    """The question of each split, and the value of each leaf."""
    forest = model.forest
    leaf, width = forest.is_leaf[nodes], forest.leaf_width
    values = exact(forest.value[nodes[leaf]])
    if width > 1:
        values = [f"[{', '.join(values[at : at + width])}]" for at in range(0, len(values), width)]
    sources = iter(questions(model, nodes[~leaf])), iter(values)
    return [next(sources[is_leaf]) for is_leaf in leaf.tolist()]


def answers(model: Ensemble, nodes: Ints) -> Ints:
    """For each node below a root, which of ANSWERS to its parent's question leads to it."""
    forest = model.forest
    parents = forest.parent[nodes]
    is_left = forest.left[parents] == nodes
    is_no = is_left == (forest.category_set[parents] >= 0)
    found: Ints = is_no + 2 * (is_left == forest.missing_left[parents])
    return found


def conditions(model: Ensemble, nodes: Ints) -> list[str]:
    """What a present value satisfies to come to each node from its parent."""
    parents, is_no = model.forest.parent[nodes], answers(model, nodes) % 2 == 1
    sources = [iter(questions(model, parents[is_no == no], negated=no)) for no in (False, True)]
    return [next(sources[no]) for no in is_no.tolist()]


def _member(feature: Feature, code: int) -> str:
    return printable(category_name(feature, code))
