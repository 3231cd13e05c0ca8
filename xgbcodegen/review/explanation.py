"""How one row comes to its prediction."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xgbcodegen import evaluate
from xgbcodegen.codegen import summary
from xgbcodegen.codegen.text import printable
from xgbcodegen.ir import Ensemble, Floats, Ints
from xgbcodegen.review import shap, wording
from xgbcodegen.review.document import Block, Heading, Paragraph, Record, Review, Table
from xgbcodegen.review.importance import NO_STATISTICS


@dataclass(frozen=True)
class Step:
    """One float32 addition to one margin. In a linear model it has no tree, nodes or leaf."""

    margin: int
    tree: int | None
    nodes: list[int]  # the ids of the splits on the way
    path: list[str]  # what held at each of them
    leaf: int | None
    value: float
    total: float  # the margin so far


@dataclass(frozen=True)
class Contribution:
    feature: str
    value: float  # in the row: NaN if missing, and a category's code
    contribution: float


class Explanation(Review):
    """Lists have an item for each margin, even if there is only one."""

    base_margin: list[float]
    steps: list[Step]
    margin: list[float]
    prediction: list[float]
    label: str | int | float | list[int] | None  # what `predict_class` gives, for a classifier
    contributions: list[list[Contribution]] | None  # largest first; None without statistics
    expected_margin: list[float] | None  # which the contributions start from

    def __init__(self, model: Ensemble, row: Floats, base_margin: Floats | None = None) -> None:
        """`row` is a matrix of one row, and so is `base_margin`."""
        self._model, self._row = model, evaluate.mark_missing(model, row)[0]
        margins = evaluate.margins(model, row, base_margin)
        base = model.base_margin if base_margin is None else base_margin[0]
        self.base_margin, self.margin = base.tolist(), margins[0].tolist()
        self.prediction = evaluate.outputs(model.transform, margins)[0].tolist()
        self.label = wording.decisions(model, margins)[0] if model.classifier else None
        with np.errstate(over="ignore", invalid="ignore"):
            self.steps = list(
                (_linear_steps if model.linear else _tree_steps)(model, self._row, base)
            )
        self.contributions = self.expected_margin = None
        if shap.can_attribute(model):
            credit = shap.contributions(model, row, base_margin)[0]
            self.expected_margin = credit[:, -1].tolist()
            self.contributions = [
                [
                    Contribution(model.feature_names[at], float(self._row[at]), float(shares[at]))
                    for at in np.argsort(-np.abs(shares), kind="stable")
                ]
                for shares in credit[:, :-1]
            ]

    def to_dict(self) -> Record:
        return {
            "row": dict(zip(self._model.feature_names, self._row.tolist(), strict=True)),
            "base_margin": self.base_margin,
            "steps": [dict(vars(step)) for step in self.steps],
            "margin": self.margin,
            "prediction": self.prediction,
            "class": self.label,
            "expected_margin": self.expected_margin,
            "contributions": self.contributions
            and [[dict(vars(item)) for item in items] for items in self.contributions],
        }

    def blocks(self) -> Iterator[Block]:
        model = self._model
        steps: list[list[Step]] = [[] for _ in self.margin]
        for step in self.steps:
            steps[step.margin].append(step)
        suffixes = [
            f" for {wording.margin_name(model, margin)}" * (model.n_margins > 1)
            for margin in range(model.n_margins)
        ]
        for margin, suffix in enumerate(suffixes):
            yield Heading(f"{'Terms' if model.linear else 'Trees'}{suffix}")
            yield self._sum_table(self.base_margin[margin], steps[margin])
        if self.contributions is None or self.expected_margin is None:
            yield Heading("Contributions")
            yield Paragraph(f"Unknown: {NO_STATISTICS}.")
        else:
            for margin, suffix in enumerate(suffixes):
                yield Heading(f"Contributions{suffix}")
                yield self._credit_table(self.contributions[margin], self.expected_margin[margin])
        yield Heading("Result")
        result = [("Margin", self.margin), ("Prediction", self.prediction)]
        facts = [(label, wording.exactly(values)) for label, values in result]
        yield Table((), facts + [("Class", str(self.label))] * bool(model.classifier), "<<")
        yield from map(Paragraph, summary.limits(model))

    def _sum_table(self, base: float, steps: list[Step]) -> Table:
        values = wording.exact([step.value for step in steps])
        totals = wording.exact([step.total for step in steps])
        rows = [("", "", "", wording.exactly(base + 0), "base margin")] + [
            (
                str(step.tree),
                str(step.leaf),
                value,
                total,
                " and ".join(dict.fromkeys(step.path)) or "every row",
            )
            for step, value, total in zip(steps, values, totals, strict=True)
        ]
        if self._model.linear:
            return Table(("Adds", "Sum", "Term"), [row[2:] for row in rows], ">><")
        return Table(("Tree", "Leaf", "Adds", "Sum", "Path"), rows, ">>>><")

    def _credit_table(self, items: list[Contribution], expected: float) -> Table:
        features = dict(zip(self._model.feature_names, self._model.features, strict=True))
        shown = [item for item in items if item.contribution]
        rows = [
            (
                item.feature,
                wording.value_text(features[item.feature], item.value),
                wording.rough(item.contribution, "+"),
            )
            for item in shown
        ]
        if len(shown) < len(items):
            rows.append((f"({len(items) - len(shown):,} more)", "", "0"))
        rows.append(("(expected margin)", "", wording.rough(expected)))
        bars = [item.contribution for item in shown] + [0.0] * (len(rows) - len(shown))
        return Table(("Feature", "Value", "Contribution"), rows, "<>>", bars)


def _tree_steps(model: Ensemble, row: Floats, base: Floats) -> Iterator[Step]:
    forest = model.forest
    leaves = evaluate.leaves(model, row[None])[0]
    nodes, leaf = np.arange(forest.n_nodes), leaves[forest.tree_of]
    visited = np.flatnonzero((forest.depth > 0) & (nodes <= leaf) & (leaf < nodes + forest.size))
    words, ids = _path_words(model, row, visited), forest.node_id[forest.parent[visited]].tolist()
    ends, totals = np.cumsum(forest.depth[leaves]), base.copy()
    for tree, (node, end) in enumerate(zip(leaves.tolist(), ends.tolist(), strict=True)):
        path = slice(end - forest.depth[node], end)
        for margin, value in enumerate(forest.value[node], int(forest.output[tree])):
            totals[margin] += value
            yield Step(
                margin,
                tree=model.tree_number(tree),
                nodes=ids[path],
                path=words[path],
                leaf=int(forest.node_id[node]),
                value=float(value),
                total=float(totals[margin]),
            )


def _path_words(model: Ensemble, row: Floats, visited: Ints) -> list[str]:
    columns = model.forest.feature[model.forest.parent[visited]]
    return [
        f"{printable(model.feature_names[column])} is missing" if missing else condition
        for column, missing, condition in zip(
            columns.tolist(),
            np.isnan(row[columns]),
            wording.conditions(model, visited),
            strict=True,
        )
    ]


def _linear_steps(model: Ensemble, row: Floats, base: Floats) -> Iterator[Step]:
    assert model.linear
    present = np.flatnonzero(~np.isnan(row))
    names = [printable(model.feature_names[column]) for column in present]
    cells = wording.exact(row[present])
    for margin, weights in enumerate(model.linear.weights[present].T):
        terms = np.concatenate([model.linear.bias[[margin]], row[present] * weights])
        totals = np.cumsum(np.concatenate([base[[margin]], terms]))[1:]
        words = ["bias", *map("{}: {} * {}".format, names, cells, wording.exact(weights))]
        for text, term, total in zip(words, terms.tolist(), totals.tolist(), strict=True):
            yield Step(margin, None, [], [text], None, term, total)
