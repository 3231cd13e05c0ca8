"""What a new model changes. Only what decides its answers counts, not format or statistics."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from xgbcodegen.codegen import summary
from xgbcodegen.ir import Ensemble, Feature, Floats
from xgbcodegen.phrases import counted, some
from xgbcodegen.review import importance, trees, wording
from xgbcodegen.review.document import Block, Heading, Paragraph, Record, Review, Table
from xgbcodegen.review.matching import match_trees
from xgbcodegen.review.movement import Movement

_LISTED = 20


@dataclass(frozen=True)
class Change:
    old: Any
    new: Any


@dataclass(frozen=True)
class ListChange:
    """Of the features, or of one feature's categories."""

    added: list[Any]
    dropped: list[Any]
    reordered: bool  # those in both lists stand in another order

    @classmethod
    def between(cls, old: Sequence[Any], new: Sequence[Any]) -> "ListChange":
        both = set(old) & set(new)
        return cls(
            added=[item for item in new if item not in both],
            dropped=[item for item in old if item not in both],
            reordered=[item for item in old if item in both] != [i for i in new if i in both],
        )

    def __bool__(self) -> bool:
        return bool(self.added or self.dropped or self.reordered)

    def facts(self, subject: str) -> Iterator[tuple[str, str]]:
        for verb, items in (("added", self.added), ("dropped", self.dropped)):
            if items:
                yield subject, f"{verb} {some(map(str, items))}"
        if self.reordered:
            yield subject, "reordered"


class Difference(Review):
    settings: dict[str, Change]  # objective, base_score and so on, where they differ
    features: ListChange
    categories: dict[str, ListChange]
    coefficients: dict[str, Change]  # of linear models
    importance: dict[str, Change]  # each feature's share, the largest shift first
    predictions: Movement | None
    notes: list[str]  # what could not be compared

    def __init__(
        self, old: Ensemble, new: Ensemble, rows: tuple[Floats, Floats] | None = None
    ) -> None:
        """`rows` holds the same rows twice: as the old model and as the new one reads them."""
        self.notes = list(_notes(old, new))
        self._old, self._new = old, new = side_by_side(old, new)
        self.settings = dict(_settings(old, new))
        self.features = ListChange.between(_columns(old, new), _columns(new, old))
        place = {name: column for column, name in enumerate(new.feature_names)}
        columns = [place.get(name, -1) for name in old.feature_names]
        self.categories = {
            feature.name: change
            for feature, to in zip(old.features, columns, strict=True)
            if to >= 0 and feature.categories and (now := new.features[to].categories)
            if (change := ListChange.between(feature.categories, now))
        }
        self._trees = match_trees(old, new, columns)
        self.coefficients = _coefficients(old, new)
        self._kind = importance.leading_kind(old, new)
        self.importance = _importance_shifts(old, new, self._kind)
        self.predictions = rows and Movement(old, new, *rows)

    @property
    def identical(self) -> bool:
        changes = (self.settings, self.features, self.categories, self.coefficients)
        return not any((*changes, self._trees.changed, self._trees.added, self._trees.removed))

    @property
    def trees(self) -> dict[str, list[int]]:
        """Tree numbers by fate: the old model's for `removed`, and the new one's for the rest."""
        old, new, matching = self._old, self._new, self._trees
        return {
            "identical": [new.tree_number(tree) for _, tree in matching.identical],
            "changed": [new.tree_number(tree) for _, tree in matching.changed],
            "appended": [new.tree_number(tree) for tree in matching.added],
            "removed": [old.tree_number(tree) for tree in matching.removed],
        }

    @property
    def nodes(self) -> list[Record]:
        """Each changed node, old and new. Below a change of feature, nodes do not line up."""
        sides = [
            [
                {"tree": model.tree_number(tree), **record}
                for tree, record in zip(
                    model.forest.tree_of[nodes].tolist(),
                    trees.node_records(model, nodes),
                    strict=True,
                )
            ]
            for model, nodes in zip((self._old, self._new), self._trees.nodes.T, strict=True)
        ]
        return [{"old": old, "new": new} for old, new in zip(*sides, strict=True)]

    def to_dict(self) -> Record:
        return {
            "identical": self.identical,
            "notes": self.notes,
            "settings": _records(self.settings),
            "features": asdict(self.features),
            "categories": _records(self.categories),
            "coefficients": _records(self.coefficients),
            "importance_kind": self._kind,
            "importance": _records(self.importance),
            "predictions": self.predictions and self.predictions.to_dict(),
            "trees": self.trees,
            "nodes": self.nodes,
        }

    def blocks(self) -> Iterator[Block]:
        if self.identical:
            yield Paragraph("No difference: the models give the same answers.")
        else:
            yield Heading("Changes")
            yield Table((), list(self._facts()), "<<")
        yield from map(Paragraph, self.notes)
        if self.predictions:
            yield from self.predictions.blocks()
        if not self.identical:
            yield from self._importance_blocks()
            yield from self._coefficient_blocks()
            yield from self._node_blocks()

    def _facts(self) -> Iterator[tuple[str, str]]:
        for key, change in self.settings.items():
            yield key.replace("_", " ").capitalize(), f"{_text(change.old)} -> {_text(change.new)}"
        yield from self.features.facts("Features")
        for name, categories in self.categories.items():
            yield from categories.facts(f"Categories of {name}")
        if self.coefficients:
            yield "Coefficients", f"changed for {counted(len(self.coefficients), 'feature')}"
        for fate, numbers in self.trees.items():
            if numbers:
                yield f"Trees {fate}", f"{len(numbers):,} (numbered {_runs(numbers)})"

    def _importance_blocks(self) -> Iterator[Block]:
        shifts = [(name, c) for name, c in self.importance.items() if abs(c.new - c.old) >= 5e-4]
        if not shifts:
            return
        measure = "coefficients" if self._old.linear and self._new.linear else self._kind
        yield Heading(f"Shifts in importance (share of {measure})")
        yield Table(
            ("Feature", "Old", "New", "Points"),
            [
                (name, f"{c.old:.1%}", f"{c.new:.1%}", f"{100 * (c.new - c.old):+.1f}")
                for name, c in shifts[:_LISTED]
            ],
            "<>>>",
            [c.new - c.old for _, c in shifts[:_LISTED]],
        )
        yield from _rest(len(shifts))

    def _coefficient_blocks(self) -> Iterator[Block]:
        if changes := list(self.coefficients.items()):
            yield Heading("Changed coefficients")
            rows = [(name, _text(c.old), _text(c.new)) for name, c in changes[:_LISTED]]
            yield Table(("Feature", "Old", "New"), rows, "<>>")
            yield from _rest(len(changes))

    def _node_blocks(self) -> Iterator[Block]:
        if not len(self._trees.nodes):
            return
        yield Heading("Changed splits and leaves")
        if not self._trees.identical and len(self._trees.changed) > 1:
            yield Paragraph("No tree is the same as before, as after a full retrain.")
        new, (before, after) = self._new, self._trees.nodes[:_LISTED].T
        columns = (
            [str(new.tree_number(tree)) for tree in new.forest.tree_of[after]],
            list(map(str, new.forest.node_id[after])),
            trees.describe(self._old, before),
            trees.describe(new, after),
        )
        yield Table(("Tree", "Node", "Old", "New"), list(zip(*columns, strict=True)), ">><<")
        yield from _rest(len(self._trees.nodes))


def side_by_side(old: Ensemble, new: Ensemble) -> tuple[Ensemble, Ensemble]:
    """Each model with the names of features, categories and classes that only the other stores."""
    return _borrowing(old, new), _borrowing(new, old)


def _borrowing(model: Ensemble, other: Ensemble) -> Ensemble:
    features, origin, classifier = list(model.features), model.origin, model.classifier
    if other.origin.named_features and not model.origin.named_features:
        spare = [f"column {column}" for column in range(other.n_features, model.n_features)]
        names = zip(model.features, [*other.feature_names, *spare], strict=False)
        features = [replace(feature, name=name) for feature, name in names]
        origin = replace(origin, named_features=True)
    categories = {feature.name: feature.categories for feature in other.features}
    numeric = set(model.used_features) - set(model.set_features)
    for column, feature in enumerate(features):
        if categories.get(feature.name) and not feature.categories and column not in numeric:
            features[column] = Feature(feature.name, True, categories[feature.name])
    labels = other.classifier and other.classifier.labels
    if classifier and not classifier.labels and labels and len(labels) == model.n_probabilities:
        classifier = replace(classifier, labels=labels)
    if (tuple(features), classifier) == (model.features, model.classifier):
        return model  # with all that it has already worked out
    return replace(model, features=tuple(features), origin=origin, classifier=classifier)


def _columns(model: Ensemble, other: Ensemble) -> Sequence[str]:
    """A dump is taken to have the other model's columns, and any more that it uses."""
    if model.origin.inferred_columns and not other.origin.inferred_columns:
        return list(dict.fromkeys([*other.feature_names, *model.feature_names]))
    return model.feature_names


def _notes(old: Ensemble, new: Ensemble) -> Iterator[str]:
    for side, model, other in (("old", old, new), ("new", new, old)):
        if other.origin.named_features and not model.origin.named_features:
            yield f"The {side} model has no feature names, so features are matched by position."
        if model.origin.inferred_columns:
            yield f"The {side} model is a dump, which hides unused features and the column order."
        stored = [any(feature.categories for feature in m.features) for m in (model, other)]
        if model.set_features and stored == [False, True]:
            yield f"The {side} model has no category names, so categories are matched by code."
        yield from (f"Of the {side} model: {limit}" for limit in summary.limits(model))


def _settings(old: Ensemble, new: Ensemble) -> Iterator[tuple[str, Change]]:
    def settings(model: Ensemble) -> Record:
        labels = model.classifier and model.classifier.labels
        return {
            "objective": model.origin.objective.replace("reg:linear", "reg:squarederror"),
            "transform": model.transform.value,
            "model_type": "linear" if model.linear else "trees",
            "margins": model.n_margins,
            "base_margin": model.base_margin.tolist(),
            "bias": model.linear and model.linear.bias.tolist(),
            "missing_marker": model.missing,
            "class_labels": labels and list(labels),
        }

    before, after = settings(old), settings(new)
    changes = {key: Change(before[key], after[key]) for key in before if before[key] != after[key]}
    if "objective" in changes:
        changes.pop("transform", None)  # which the objective implies, but for a few releases
    scores = Change(list(old.origin.base_score), list(new.origin.base_score))
    for key, change in changes.items():
        if key == "base_margin" and scores.old != scores.new:
            yield "base_score", scores
            if scores == change:
                continue
        yield key, change


def _coefficients(old: Ensemble, new: Ensemble) -> dict[str, Change]:
    if not (old.linear and new.linear):
        return {}
    before, after = (importance.importance(model, "weight") for model in (old, new))
    changes = {name: Change(before.get(name), after.get(name)) for name in {**before, **after}}
    return {name: change for name, change in changes.items() if change.old != change.new}


def _importance_shifts(old: Ensemble, new: Ensemble, kind: str) -> dict[str, Change]:
    def shares(model: Ensemble) -> dict[str, float]:
        values = importance.shares(model, kind).tolist()
        return {model.feature_names[column]: values[column] for column in model.used_features}

    before, after = shares(old), shares(new)
    changes = {name: Change(before.get(name, 0.0), after.get(name, 0.0)) for name in before | after}
    return dict(sorted(changes.items(), key=lambda item: -abs(item[1].new - item[1].old)))


def _records(changes: dict[str, Any]) -> Record:
    return {key: dict(vars(change)) for key, change in changes.items()}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return some(map(_text, value))
    if isinstance(value, float):
        return wording.exactly(value)
    return "none" if value is None else str(value)


def _runs(numbers: list[int]) -> str:
    """Such as `0-4, 7, 9-12`."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    return some([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])


def _rest(count: int) -> Iterator[Block]:
    if count > _LISTED:
        yield Paragraph(f"... and {count - _LISTED:,} more. `diff --json` lists them all.")
