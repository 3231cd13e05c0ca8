"""What `inspect` shows: a whole model, or one of its rounds or trees."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from xgbcodegen.codegen import summary
from xgbcodegen.ir import Ensemble, Ints
from xgbcodegen.phrases import counted, some
from xgbcodegen.review import importance, trees, wording
from xgbcodegen.review.document import Block, Heading, Listing, Paragraph, Record, Review, Table
from xgbcodegen.review.findings import Findings


class Summary(Review):
    """A model's facts, importance and findings, and all its trees if asked."""

    def __init__(self, model: Ensemble, with_trees: bool = False) -> None:
        self._model, self._with_trees = model, with_trees

    @cached_property
    def findings(self) -> Findings:
        return Findings(self._model)

    def blocks(self) -> Iterator[Block]:
        yield from overview(self._model)
        yield from self.findings.blocks()
        if self._with_trees and self._model.forest.n_trees:
            yield Heading("Trees")
            yield Listing(trees.as_text(self._model))

    def to_dict(self) -> Record:
        model, forest, origin = self._model, self._model.forest, self._model.origin
        record = {
            "objective": origin.objective,
            "booster": origin.booster,
            "xgboost_version": origin.release and ".".join(map(str, origin.release)),
            "base_score": list(origin.base_score),
            "base_margin": model.base_margin.tolist(),
            "missing": model.missing,
            "classes": _classes(model),
            "n_rounds": model.n_rounds,
            "first_round": origin.first_round,
            "total_rounds": origin.total_rounds,
            "best_iteration": origin.best_iteration,
            "n_trees": forest.n_trees,
            "trees_per_margin": _trees_per_margin(model),
            "depth": _spread(trees.depths(forest)),
            "leaves_per_tree": _spread(trees.leaf_counts(forest)),
            "n_nodes": forest.n_nodes,
            "n_leaves": int(forest.is_leaf.sum()),
            "saved_bytes": origin.saved and len(origin.saved),
            "features": list(model.feature_names),
            "unused_features": _unused(model),
            "categories": {
                feature.name: feature.categories and list(feature.categories)
                for feature in model.features
                if feature.categorical
            },
            "sha256": model.sha256,
            "remarks": summary.remarks(model),
            "has_statistics": forest.cover is not None,
            "importance": importance.every_kind(model),
            "findings": self.findings.to_dict(),
        }
        return record | ({"trees": trees.as_records(model)} if self._with_trees else {})


class Excerpt(Review):
    """The trees of one round, or one tree, with the importance within them."""

    def __init__(self, model: Ensemble) -> None:
        self._model = model

    def blocks(self) -> Iterator[Block]:
        yield Listing(trees.as_text(self._model))
        yield Heading("Importance")
        yield from importance_blocks(self._model)

    def to_dict(self) -> Record:
        return {
            "trees": trees.as_records(self._model),
            "has_statistics": self._model.forest.cover is not None,
            "importance": importance.every_kind(self._model),
        }


def overview(model: Ensemble) -> Iterator[Block]:
    yield Heading("Summary")
    yield from fact_blocks(model)
    yield Heading("Importance")
    yield from importance_blocks(model)


def fact_blocks(model: Ensemble) -> Iterator[Block]:
    forest, origin, facts = model.forest, model.origin, summary.facts(model)
    digest = facts.pop("SHA-256")
    facts["Base score"] = some(wording.exact(origin.base_score))
    if (margin := some(wording.exact(model.base_margin + 0))) != facts["Base score"]:
        facts["Base margin"] = margin
    if model.linear:
        facts["Bias"] = some(wording.exact(model.linear.bias))
    facts["Classes"] = some([str(label) for label in _classes(model) or ()])
    if forest.n_trees:
        if model.n_margins > 1:
            noun = wording.margin_name(model, 0).split()[0]
            counts = _trees_per_margin(model)
            listed = [f"{count:,}" for count in (counts if len(set(counts)) > 1 else counts[:1])]
            shared = " (vector leaves: each tree feeds all)" * (forest.leaf_width > 1)
            facts[f"Trees per {noun}"] = some(listed) + shared
        facts["Depth"] = _spread_text(trees.depths(forest))
        facts["Leaves per tree"] = _spread_text(trees.leaf_counts(forest))
        leaves = trees.leaves_text(int(forest.is_leaf.sum()))
        facts["Size"] = f"{counted(forest.n_nodes, 'node')}, {leaves}"
        if origin.saved and model.n_rounds == origin.total_rounds:
            facts["Size"] += f", {counted(len(origin.saved), 'byte')} as saved"
    facts["Categorical"] = some([f.name for f in model.features if f.categorical])
    facts["Unused features"] = some(_unused(model)) or "none"
    facts["SHA-256"] = digest
    yield Table((), [(label, fact) for label, fact in facts.items() if fact], "<<")
    yield from map(Paragraph, summary.remarks(model))


def importance_blocks(model: Ensemble) -> Iterator[Block]:
    if model.linear:
        names = [wording.margin_name(model, margin) for margin in range(model.n_margins)]
        weights, width = wording.exact(model.linear.weights), model.n_margins
        yield Table(
            ("Feature", *(names if width > 1 else ["Coefficient"])),
            [
                (name, *weights[column * width : (column + 1) * width])
                for column, name in enumerate(model.feature_names)
            ],
            "<" + ">" * width,
        )
        return
    if not model.used_features:
        yield Paragraph("No feature is used: there are no splits.")
        return
    scores = importance.split_scores(model)
    kind = importance.leading_kind(model)
    shares = importance.shares(model, kind)
    columns = sorted(model.used_features, key=lambda column: -shares[column])
    if kind == "weight":
        yield Paragraph(f"Only splits are counted: {importance.NO_STATISTICS}.")
    yield Table(
        ("Feature", "weight (splits)", *list(scores)[1:], f"Share of {kind}"),
        [
            (
                model.feature_names[column],
                *(wording.rough(values[column]) for values in scores.values()),
                f"{shares[column]:.1%}",
            )
            for column in columns
        ],
        "<" + ">" * (len(scores) + 1),
        bars=shares[columns].tolist(),
    )


def _classes(model: Ensemble) -> list[str | int | float] | None:
    if model.classifier is None or model.classifier.answers_each_margin:
        return None
    return [wording.class_label(model, number) for number in range(model.n_probabilities)]


def _trees_per_margin(model: Ensemble) -> list[int]:
    if model.forest.leaf_width > 1:
        return [model.forest.n_trees] * model.n_margins
    counts: list[int] = np.bincount(model.forest.output, minlength=model.n_margins).tolist()
    return counts


def _unused(model: Ensemble) -> list[str]:
    used = set(model.used_features)
    return [name for column, name in enumerate(model.feature_names) if column not in used]


def _spread(values: Ints) -> Record | None:
    if not len(values):
        return None
    return {"min": int(values.min()), "mean": float(values.mean()), "max": int(values.max())}


def _spread_text(values: Ints) -> str:
    if values.min() == values.max():
        return f"{values.max():,}"
    return f"{values.min():,} to {values.max():,}, mean {values.mean():,.1f}"
