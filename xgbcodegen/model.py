"""The model as users hold it: the IR, with methods to score it and look into it.

Results are shaped as XGBoost shapes them: an axis of outputs, or of trees, is dropped if it has
only one entry. The review modules are imported on first use, since generating needs none of them.
"""

import operator
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, Self, SupportsIndex, overload

from numpy.typing import NDArray

from xgbcodegen import evaluate, rows
from xgbcodegen.errors import OptionError
from xgbcodegen.evaluate import squeezed
from xgbcodegen.ir import Ensemble, Floats, Ints


class Model(Ensemble):
    """A model that `xgbcodegen.load` has read. It scores in NumPy, with no compiler.

    `data` is an array, a data frame, a sparse matrix, or a row by name or in column order.
    `base_margin` replaces the model's own base, as in XGBoost.
    """

    @classmethod
    def of(cls, ensemble: Ensemble) -> Self:
        return cls(**{field.name: getattr(ensemble, field.name) for field in fields(ensemble)})

    @property
    def trees(self) -> "Trees":
        """The trees, in the order that they are added."""
        return Trees(self)

    @property
    def rounds(self) -> "Rounds":
        """The boosting rounds. One round, or a slice, is a model that starts from the same base."""
        return Rounds(self)

    def importance(self, kind: str = "weight") -> dict[str, Any]:
        """As `Booster.get_score`: weight (splits), gain, cover, total_gain or total_cover."""
        from xgbcodegen.review.importance import importance

        return importance(self, kind)

    def predict(self, data: Any, base_margin: Any = None) -> Floats:
        """As `Booster.predict`."""
        return squeezed(evaluate.outputs(self.transform, self._margins(data, base_margin)))

    def predict_margin(self, data: Any, base_margin: Any = None) -> Floats:
        """As `Booster.predict(output_margin=True)`, bit for bit."""
        return squeezed(self._margins(data, base_margin))

    def predict_proba(self, data: Any, base_margin: Any = None) -> Floats:
        """As `XGBClassifier.predict_proba`."""
        return evaluate.probabilities(self, self._margins(data, base_margin))

    def predict_class(self, data: Any, base_margin: Any = None) -> NDArray[Any]:
        """As `XGBClassifier.predict`."""
        return squeezed(evaluate.labels(self, self._margins(data, base_margin)))

    def predict_leaves(self, data: Any) -> Ints:
        """The id of the leaf that each row reaches in each tree, as `pred_leaf=True`."""
        if self.linear:
            raise OptionError("a linear model has no leaves")
        return squeezed(self.forest.node_id[evaluate.leaves(*rows.as_lean_matrix(self, data))])

    def predict_contribs(self, data: Any, base_margin: Any = None) -> Floats:
        """Each feature's SHAP value, then the expected margin, as `pred_contribs=True`."""
        from xgbcodegen.review.shap import contributions

        matrix = rows.as_matrix(self, data)
        base = rows.as_base_margin(self, base_margin, len(matrix))
        return squeezed(contributions(self, matrix, base))

    def __repr__(self) -> str:
        from xgbcodegen.codegen.summary import facts

        known = facts(self)
        rounds = f", rounds: {known['Rounds']}" if "Rounds" in known else ""
        return f"<Model {known['Objective']}, {known['Booster']}{rounds}>"

    def _repr_html_(self) -> str:
        from xgbcodegen.review import document, summary

        return document.as_html(summary.overview(self))

    def _margins(self, data: Any, base_margin: Any) -> Floats:
        model, matrix = rows.as_lean_matrix(self, data)
        return evaluate.margins(model, matrix, rows.as_base_margin(self, base_margin, len(matrix)))


class Tree(Model):
    """One tree. It is a model too, which adds its leaf to the base as `booster[i]` does."""

    @property
    def number(self) -> int:
        """Its place in the whole model, even if it was taken from a slice."""
        return self.origin.first_tree

    @property
    def round(self) -> int:
        return self.origin.first_round

    @property
    def output(self) -> int | None:
        """The class or output that it feeds, or None if its leaves are vectors that feed all."""
        return int(self.forest.output[0]) if self.forest.leaf_width == 1 else None

    @property
    def depth(self) -> int:
        return int(self.forest.depth.max())

    @property
    def n_leaves(self) -> int:
        return int(self.forest.is_leaf.sum())

    def leaf_values(self, data: Any) -> Floats:
        """What this tree alone adds for each row, without the base."""
        leaves = evaluate.leaves(*rows.as_lean_matrix(self, data))
        return squeezed(self.forest.value[leaves[:, 0]])

    def to_dict(self) -> dict[str, Any]:
        from xgbcodegen.review import trees

        return trees.as_records(self)[0]

    def to_json(self) -> str:
        from xgbcodegen.review import document

        return document.strict_json(self.to_dict())

    def to_svg(self) -> str:
        from xgbcodegen.review import trees

        return trees.as_svg(self)

    def __repr__(self) -> str:
        from xgbcodegen.review import trees

        return trees.as_text(self)

    def _repr_html_(self) -> str:
        from xgbcodegen.review import document

        return document.fill("picture.html", svg=self.to_svg())


class Trees(Sequence[Tree]):
    def __init__(self, model: Model) -> None:
        self._model = model

    def __len__(self) -> int:
        return self._model.forest.n_trees

    @overload
    def __getitem__(self, index: SupportsIndex) -> Tree: ...
    @overload
    def __getitem__(self, index: slice) -> list[Tree]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Tree | list[Tree]:
        if isinstance(index, slice):
            return [self[tree] for tree in range(len(self))[index]]
        model, tree = self._model, _position(index, len(self), "tree")
        origin = replace(
            model.origin,
            first_tree=model.tree_number(tree),
            first_round=model.round_number(tree),
            # XGBoost scores whole rounds only, so it cannot vouch for part of one.
            saved=model.origin.saved if len(self) == model.n_rounds else None,
        )
        forest = model.forest.select(tree, tree + 1)
        return Tree.of(replace(model, forest=forest, round_starts=(0, 1), origin=origin))

    def __repr__(self) -> str:
        return f"<Trees: {len(self):,}>"


class Rounds(Sequence[Model]):
    def __init__(self, model: Model) -> None:
        self._model = Model.of(model) if isinstance(model, Tree) else model

    def __len__(self) -> int:
        return self._model.n_rounds

    def __getitem__(self, index: SupportsIndex | slice) -> Model:  # type: ignore[override]
        if not isinstance(index, slice):
            start = _position(index, len(self), "round")
            return self._model.select_rounds(start, start + 1)
        start, stop, step = index.indices(len(self))
        if step != 1:
            raise OptionError("a slice of rounds cannot have a step; load `booster[a:b:step]`")
        return self._model.select_rounds(start, max(start, stop))

    def __repr__(self) -> str:
        return f"<Rounds: {len(self):,}>"


def _position(index: SupportsIndex, length: int, noun: str) -> int:
    position = operator.index(index)
    if not -length <= position < length:
        raise IndexError(f"there is no {noun} {position}; the model has {length:,}")
    return position % length
