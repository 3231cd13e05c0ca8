"""A whole model: its features, its trees or weights, and what turns margins into answers."""

import hashlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np

from xgbcodegen.errors import ModelError, OptionError
from xgbcodegen.ir.arrays import Bools, Floats, freeze_arrays
from xgbcodegen.ir.forest import Forest

Label = str | int | float | bool


class Transform(StrEnum):
    """What turns a row's margins into its prediction."""

    IDENTITY = "identity"
    SIGMOID = "sigmoid"
    EXP = "exp"
    SOFTMAX = "softmax"
    ARGMAX = "argmax"
    HINGE = "hinge"
    SORT = "sort"
    EXPECTILE = "expectile"


class Decision(StrEnum):
    """How `XGBClassifier.predict` picks a class. Among equals, the first wins."""

    BINARY = "binary"  # class 1 when the margin is above the cut
    MULTILABEL = "multilabel"  # the same, for each margin
    LARGEST_MARGIN = "largest_margin"
    LARGEST_PROBABILITY = "largest_probability"
    EACH_PROBABILITY = "each_probability"  # a softmax of two classes: 0 or 1 for each, by p > 0.5


@dataclass(frozen=True)
class Classifier:
    decision: Decision
    cut: float = 0.0  # the largest float32 margin whose prediction is at most 0.5
    labels: tuple[Label, ...] | None = None  # if the classes are not simply 0, 1, ...

    @property
    def answers_each_margin(self) -> bool:
        return self.decision in (Decision.MULTILABEL, Decision.EACH_PROBABILITY)


@dataclass(frozen=True)
class Feature:
    name: str
    categorical: bool = False
    categories: tuple[str, ...] | tuple[int, ...] | None = None  # names by code, if stored
    # What is left of names that XGBoost 3.1 to 3.3 cut off: each one's length, and their bytes.
    damaged_names: tuple[tuple[int, ...], bytes] | None = None

    @property
    def has_integer_names(self) -> bool:
        return bool(self.categories and isinstance(self.categories[0], int))


@dataclass(frozen=True, eq=False)
class Linear:
    """gblinear: a margin is its base, plus its bias, plus each present feature's product."""

    weights: Floats  # (features, margins)
    bias: Floats

    def __post_init__(self) -> None:
        freeze_arrays(self)


@dataclass(frozen=True)
class Origin:
    """Where the model came from. This is shown to people and to `verify`; scoring ignores it."""

    objective: str
    booster: str  # gbtree, dart or gblinear
    total_rounds: int
    release: tuple[int, ...] | None = None  # of the XGBoost that saved it
    base_score: tuple[float, ...] = ()  # before the link
    best_iteration: int | None = None
    first_round: int = 0  # a slice keeps its place, so that trees keep their numbers
    first_tree: int = 0
    named_features: bool = False  # if not, the names are f0, f1, ...
    inferred_columns: bool = False  # a dump shows only the features that it uses, in no order
    caveats: tuple[str, ...] = ()  # sentences on where the source limits exactness
    notes: tuple[str, ...] = ()  # sentences on choices made while reading, such as a column order
    release_difference: str | None = None  # why today's XGBoost answers otherwise than its own did
    saved: bytes | None = field(default=None, repr=False)  # for XGBoost to load; a dump has none


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble:
    """Each margin starts at its base and takes one float32 addition for each of its trees."""

    features: tuple[Feature, ...]
    forest: Forest  # empty in a linear model
    round_starts: tuple[int, ...]  # round r owns the trees round_starts[r] : round_starts[r + 1]
    base_margin: Floats  # one for each margin, after the link
    transform: Transform
    origin: Origin
    linear: Linear | None = None
    classifier: Classifier | None = None
    missing: float | None = None  # a float32 value that means missing, besides NaN

    def __post_init__(self) -> None:
        freeze_arrays(self)
        self._check_features()
        self._check_margins()
        starts = self.round_starts
        if starts[:1] != (0,) or starts[-1] != self.forest.n_trees or (np.diff(starts) < 0).any():
            raise ModelError(f"the rounds do not divide up the {self.forest.n_trees} trees")

    @property
    def n_features(self) -> int:
        return len(self.features)

    @property
    def n_margins(self) -> int:
        return len(self.base_margin)

    @property
    def n_outputs(self) -> int:
        return 1 if self.transform is Transform.ARGMAX else self.n_margins

    @property
    def n_probabilities(self) -> int:
        """Values that `predict_proba` gives for a row."""
        return max(2, self.n_margins) if self.classifier else 0

    @property
    def n_decisions(self) -> int:
        """Values that `predict_class` gives for a row."""
        if self.classifier is None:
            return 0
        return self.n_margins if self.classifier.answers_each_margin else 1

    @property
    def n_rounds(self) -> int:
        return len(self.round_starts) - 1

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        """The columns that scoring reads, in order."""
        if self.linear:
            return tuple(range(self.n_features))
        return self._features_of(~self.forest.is_leaf)

    @cached_property
    def set_features(self) -> tuple[int, ...]:
        """The columns that are tested against category sets, and never against thresholds."""
        return self._features_of(self.forest.category_set >= 0)

    @cached_property
    def sha256(self) -> str:
        """A digest of all that decides the answers, whichever format the model came in."""
        forest = self.forest
        labels = self.classifier and (self.classifier.decision.value, self.classifier.labels)
        names = [(feature.name, feature.categories) for feature in self.features]
        settings = (names, self.transform.value, labels, self.missing)
        digest = hashlib.sha256(ascii(settings).encode())
        sets = forest.category_set, forest.category_sets.sizes, forest.category_sets.codes
        for ints in (forest.output, forest.feature, forest.missing_left, *sets):
            digest.update(ints.astype("<i4").tobytes())
        weights = (self.linear.weights, self.linear.bias) if self.linear else ()
        thresholds = forest.threshold[~np.isnan(forest.threshold)]
        for floats in (self.base_margin, thresholds, forest.value, *weights):
            digest.update(floats.astype("<f4").tobytes())
        return digest.hexdigest()

    def tree_number(self, tree: int) -> int:
        """The number in the whole model of this one's tree, even if it is a slice."""
        return self.origin.first_tree + int(tree)

    def round_number(self, tree: int) -> int:
        return self.origin.first_round + bisect_right(self.round_starts, tree) - 1

    def select_features(self, columns: Sequence[int]) -> Self:
        """The same trees over just these columns, which include all that they read."""
        forest, places = self.forest, np.full(self.n_features + 1, -1)
        places[list(columns)] = np.arange(len(columns))
        return replace(
            self,
            features=tuple(self.features[column] for column in columns),
            forest=replace(forest, feature=places[forest.feature]),
            origin=replace(self.origin, saved=None),
        )

    def select_rounds(self, start: int, stop: int) -> Self:
        """The rounds `start : stop`, still starting from the base, as XGBoost's slices do."""
        if self.linear:
            raise OptionError("a linear model keeps only its final weights, so it has no rounds")
        if not 0 <= start <= stop <= self.n_rounds:
            raise OptionError(f"rounds {start}:{stop} are not within 0:{self.n_rounds}")
        first = self.round_starts[start]
        return replace(
            self,
            forest=self.forest.select(first, self.round_starts[stop]),
            round_starts=tuple(tree - first for tree in self.round_starts[start : stop + 1]),
            origin=replace(
                self.origin,
                first_round=self.origin.first_round + start,
                first_tree=self.origin.first_tree + first,
            ),
        )

    def _features_of(self, nodes: Bools) -> tuple[int, ...]:
        return tuple(np.flatnonzero(np.bincount(self.forest.feature[nodes])).tolist())

    def _check_features(self) -> None:
        forest = self.forest
        if not self.features:
            raise ModelError("the model has no features; was it fitted?")
        name, count = Counter(self.feature_names).most_common(1)[0]
        if count > 1:
            raise ModelError(f"{count} features are named {name!r}; give distinct feature names")
        if forest.n_nodes and forest.feature.max() >= self.n_features:
            node = np.argmax(forest.feature)
            raise ModelError(
                f"node {forest.node_id[node]} of tree {forest.tree_of[node]} splits on feature "
                f"{forest.feature[node]}, but the model has {self.n_features} features"
            )
        if self.set_features:
            for column in set(self.set_features) & set(
                self._features_of(~np.isnan(forest.threshold))
            ):
                raise ModelError(
                    f"feature {self.feature_names[column]!r} is split both as a number and as a "
                    "category; train every round with the same feature types"
                )

    def _check_margins(self) -> None:
        forest = self.forest
        if not self.n_margins or np.isnan(self.base_margin).any():
            raise ModelError("the base score does not give a number under this objective")
        if self.n_margins == 1 and self.transform in (Transform.SOFTMAX, Transform.ARGMAX):
            raise ModelError("a multi-class objective needs at least two classes; this has one")
        stray = (forest.output < 0) | (forest.output > self.n_margins - forest.leaf_width)
        if stray.any() or forest.leaf_width not in (1, self.n_margins):
            raise ModelError(
                f"tree {np.argmax(stray)} does not fit the model's {self.n_margins} outputs"
            )
        if self.linear:
            if self.linear.weights.shape != (self.n_features, self.n_margins):
                raise ModelError("the linear weights do not match the features and outputs")
            if not (np.isfinite(self.linear.weights).all() and np.isfinite(self.linear.bias).all()):
                raise ModelError("a linear weight is not finite, so training diverged")
