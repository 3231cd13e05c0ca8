"""What a reviewer should not have to hunt for. All of it is proved, not sampled."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from xgbcodegen.ir import Ensemble, Ints, Transform
from xgbcodegen.phrases import counted, some
from xgbcodegen.review import trees, wording
from xgbcodegen.review.document import Block, Heading, Paragraph, Record, Review, Table
from xgbcodegen.review.proofs import Proofs

_TINY_COVER, _TINY_SHARE = 1.0, 0.001
_LISTED = 10
_DIRECTIONS = ("not proved", "increasing", "decreasing", "constant")


@dataclass(frozen=True)
class MissingRoute:
    """Where a feature's missing values go, at the splits that a row can reach."""

    yes: int  # splits at which they go the way of `x < threshold`, or of `x in set`
    no: int
    acts_as: str | None  # the present values that score just as a missing one does, if any


@dataclass(frozen=True)
class DeadBranch:
    """A node that no row reaches, though its parent is reached."""

    tree: int
    node: int
    condition: str  # which cannot hold after the tests above it
    splits: int
    leaves: int


@dataclass(frozen=True)
class TinyLeaf:
    tree: int
    node: int
    cover: float
    share: float  # of its tree's cover
    value: list[float]


class Findings(Review):
    """The dictionaries are by feature name, and leave out the features that are never read."""

    monotone: dict[str, list[str]]  # for each margin: increasing, decreasing, constant, not proved
    missing: dict[str, MissingRoute]
    unreachable: list[DeadBranch]
    n_tiny_leaves: int | None  # None without statistics
    tiniest_leaves: list[TinyLeaf]
    margin_bounds: list[tuple[float, float]]

    def __init__(self, model: Ensemble) -> None:
        self._model, proofs = model, Proofs(model)
        names = [model.feature_names[column] for column in model.used_features]
        directions = np.array(_DIRECTIONS, object)[
            proofs.never_moves(-1) + 2 * proofs.never_moves(1)
        ]
        self.monotone = dict(zip(names, directions.tolist(), strict=True))
        self.missing = dict(zip(names, _missing_routes(model, proofs), strict=True))
        self.unreachable = _dead_branches(model, proofs.dead_branches())
        self.n_tiny_leaves, self.tiniest_leaves = _tiny_leaves(model)
        self.margin_bounds = [(low, high) for low, high in proofs.margin_bounds().T.tolist()]

    @property
    def monotone_features(self) -> list[str]:
        """Those in which every margin is proved monotone."""
        return [name for name, ways in self.monotone.items() if _DIRECTIONS[0] not in ways]

    @property
    def n_unreachable_splits(self) -> int:
        return sum(branch.splits for branch in self.unreachable)

    def to_dict(self) -> Record:
        return {
            "monotone": self.monotone,
            "missing": {name: asdict(route) for name, route in self.missing.items()},
            "unreachable": [asdict(branch) for branch in self.unreachable],
            "n_tiny_leaves": self.n_tiny_leaves,
            "tiniest_leaves": [asdict(leaf) for leaf in self.tiniest_leaves],
            "margin_bounds": [list(bounds) for bounds in self.margin_bounds],
        }

    def blocks(self) -> Iterator[Block]:
        yield from self._features()
        yield from self._bounds()
        if self._model.forest.n_trees:
            yield from self._unreachable()
            yield from self._tiny()

    def _features(self) -> Iterator[Block]:
        if not self.monotone:
            return
        model = self._model
        subject = "Margins" if model.n_margins > 1 else "Margin"
        if model.n_margins == 1 and model.transform is not Transform.IDENTITY:
            subject = "Margin and prediction"
        unordered = {model.feature_names[c]: "categories have no order" for c in model.set_features}
        yield Heading("Monotonicity and missing values")
        yield Table(
            ("Feature", f"{subject} as it grows", "A missing value"),
            [
                (
                    name,
                    unordered.get(name) or self._directions(name),
                    _route_text(self.missing[name]),
                )
                for name in dict.fromkeys([*self.monotone_features, *self.monotone])
            ],
            "<<<",
        )
        if model.missing is not None:
            marker = wording.exactly(model.missing)
            yield Paragraph(f"{marker} is a missing value, so no direction holds at that number.")

    def _directions(self, name: str) -> str:
        margins = defaultdict(list)
        for margin, direction in enumerate(self.monotone[name]):
            margins[direction].append(margin)
        if len(margins) == 1:
            return self.monotone[name][0]
        return "; ".join(
            f"{direction}: "
            + some([wording.margin_name(self._model, m) for m in margins[direction]], 3)
            for direction in (*_DIRECTIONS[1:], _DIRECTIONS[0])
            if direction in margins
        )

    def _bounds(self) -> Iterator[Block]:
        yield Heading("Bounds of the margin")
        yield Table(
            ("For any row", "At least", "At most"),
            [
                (wording.margin_name(self._model, margin), *wording.exact(bounds))
                for margin, bounds in enumerate(self.margin_bounds)
            ],
            "<>>",
        )

    def _unreachable(self) -> Iterator[Block]:
        dead = self.unreachable
        yield Heading("Unreachable splits")
        if not dead:
            yield Paragraph("None: every split and leaf can be reached.")
            return
        splits = counted(self.n_unreachable_splits, "split")
        leaves = trees.leaves_text(sum(branch.leaves for branch in dead))
        first = f" The first {_LISTED} of {len(dead):,} branches:" * (len(dead) > _LISTED)
        yield Paragraph(f"No row can reach {splits} and {leaves}.{first}")
        yield Table(
            ("Tree", "Node", "Splits", "Leaves", "Condition that cannot hold there"),
            [
                (*map(str, (b.tree, b.node, b.splits, b.leaves)), b.condition)
                for b in dead[:_LISTED]
            ],
            ">>>><",
        )

    def _tiny(self) -> Iterator[Block]:
        yield Heading("Leaves with tiny cover")
        rule = f"a cover of at most {_TINY_COVER:g}, or under {_TINY_SHARE:.1%} of its tree's"
        if self.n_tiny_leaves is None:
            yield Paragraph("Unknown: the model has no statistics.")
        elif not self.n_tiny_leaves:
            yield Paragraph(f"None has {rule}.")
        else:
            total = trees.leaves_text(int(self._model.forest.is_leaf.sum()))
            yield Paragraph(f"{self.n_tiny_leaves:,} of {total}, each with {rule}. The smallest:")
            yield Table(
                ("Tree", "Leaf", "Cover", "Share", "Value"),
                [
                    (
                        str(leaf.tree),
                        str(leaf.node),
                        wording.rough(leaf.cover),
                        f"{leaf.share:.3%}",
                        some(wording.exact(leaf.value), 3),
                    )
                    for leaf in self.tiniest_leaves
                ],
                ">>>>>",
            )


def _missing_routes(model: Ensemble, proofs: Proofs) -> Iterator[MissingRoute]:
    categorical = set(model.set_features)
    lefts, rights, starts, stops = proofs.missing_routes()
    for column, left, right, start, stop, has_twin in zip(
        model.used_features,
        lefts.tolist(),
        rights.tolist(),
        wording.exact(starts),
        wording.exact(stops),
        starts < stops,
        strict=True,
    ):
        if model.linear:
            yield MissingRoute(0, 0, "0")
        elif column in categorical:
            yield MissingRoute(right, left, None if right else "an unseen category")
        else:
            span = f" from {start} to" if left and right else f" of {start} or more" * bool(right)
            values = f"any value{span}{f' below {stop}' * bool(left)}"
            yield MissingRoute(left, right, values if has_twin else None)


def _route_text(route: MissingRoute) -> str:
    if route.acts_as:
        return f"scores as {route.acts_as}"
    return f"takes yes at {counted(route.yes, 'split')}, no at {route.no:,}"


def _dead_branches(model: Ensemble, nodes: Ints) -> list[DeadBranch]:
    forest = model.forest
    takes_missing = wording.answers(model, nodes) >= 2
    return [
        DeadBranch(
            tree=model.tree_number(forest.tree_of[node]),
            node=int(forest.node_id[node]),
            condition=condition + " or missing" * bool(missing),
            splits=int(forest.size[node]) // 2,
            leaves=int(forest.size[node] + 1) // 2,
        )
        for node, condition, missing in zip(
            nodes, wording.conditions(model, nodes), takes_missing, strict=True
        )
    ]


@np.errstate(divide="ignore", invalid="ignore")
def _tiny_leaves(model: Ensemble) -> tuple[int | None, list[TinyLeaf]]:
    forest = model.forest
    if forest.cover is None:
        return None, []
    share = forest.cover / forest.cover[forest.roots][forest.tree_of]
    is_tiny = (forest.cover <= _TINY_COVER) | (share < _TINY_SHARE)
    tiny = np.flatnonzero(forest.is_leaf & (forest.depth > 0) & is_tiny)
    smallest = tiny[np.argsort(forest.cover[tiny], kind="stable")[:_LISTED]]
    return len(tiny), [
        TinyLeaf(
            tree=model.tree_number(forest.tree_of[leaf]),
            node=int(forest.node_id[leaf]),
            cover=float(forest.cover[leaf]),
            share=float(share[leaf]),
            value=forest.value[leaf].tolist(),
        )
        for leaf in smallest
    ]
