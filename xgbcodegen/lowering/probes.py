"""Rows, derived from the trees, that a wrong scorer cannot get right.

A goal is to arrive at a split with one particular value of its feature. Goals whose paths agree
share a row, which keeps the rows of a large model few enough to score.

Values are kept as keys. The float32 of rank r has three: 3r for itself, and 3r - 1 and 3r + 1 for
the lowest and the highest double that round to it.
"""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.evaluate import Router, mark_missing
from xgbcodegen.ir import CODE_LIMIT, Bools, Doubles, Ensemble, Ints
from xgbcodegen.ir.arrays import starts_of
from xgbcodegen.lowering.ranks import INFINITE_RANK, rank_of, value_at
from xgbcodegen.lowering.reach import Reach, reach

_END = 3 * (INFINITE_RANK - 1)  # the key of the largest finite float32
_MISSING = _END + 9
_ODD_CODES = (-1, -0.5, 0.5, 31, 32, 63, 64, 255, 256, CODE_LIMIT - 1, CODE_LIMIT, 2.0**32, 1e30)
_CODE_GOALS = 20_000  # shared among the distinct sets, each of which gets a sample of its codes
_CELLS_AT_A_TIME = 1 << 21
_ROWS_AT_A_TIME = 2048
_RANDOM_ROWS = 200
_FULL = 0.01  # rows are finished when only this share of them can take one more goal


@dataclass(frozen=True, eq=False)
class Probes:
    rows: Doubles
    leaves_covered: int  # as evaluating the rows shows
    leaves_reachable: int


def probe_rows(model: Ensemble) -> Doubles:
    return probe(model).rows


def probe(model: Ensemble) -> Probes:
    """The same model always gives the same rows. They hold no infinity but a missing marker."""
    forest, random = model.forest, np.random.default_rng(0)
    limits = reach(model, finite=True)
    splits, keys = _goals(model, limits, random)
    fill = _Filler(model, forest.feature[splits], keys, random)
    batches = [_plain_rows(model, random), fill(_Boxes(_RANDOM_ROWS, model.n_features))]
    covered = forest.depth == 0
    router, pending = Router(forest), random.permutation(len(splits))
    most_rows = min(_ROWS_AT_A_TIME, 1 + _CELLS_AT_A_TIME // model.n_features)
    while len(pending):
        boxes = _Boxes(min(len(pending), most_rows), model.n_features)
        placed_rows, placed_goals = [], []
        while len(trying := pending[: len(boxes)].copy()):
            fits = boxes.narrow(model, limits, splits[trying], keys[trying])
            placed_rows.append(np.flatnonzero(fits))
            placed_goals.append(trying[fits])
            # Those that did not fit go to the front, shuffled so that they meet other rows.
            pending = pending[fits.sum() :]
            pending[: len(trying) - fits.sum()] = trying[~fits]
            random.shuffle(pending[: 8 * len(boxes)])
            if fits.mean() < _FULL:
                break
        batches.append(fill(boxes))
        roots = forest.roots[forest.tree_of[splits[np.concatenate(placed_goals)]]]
        rows = mark_missing(model, batches[-1].astype(np.float32))
        covered[router.follow(rows, np.concatenate(placed_rows), roots)] = True
    leaves = forest.is_leaf
    return Probes(
        np.concatenate(batches), int(covered[leaves].sum()), int(limits.reachable[leaves].sum())
    )


def _goals(model: Ensemble, limits: Reach, random: np.random.Generator) -> tuple[Ints, Ints]:
    """The splits to arrive at, and the key to hold there."""
    forest = model.forest
    splits = np.flatnonzero(~forest.is_leaf & limits.reachable)
    ranks = rank_of(forest.threshold[splits])
    numeric = forest.category_set[splits] < 0
    novel = np.zeros(len(splits), np.bool_)  # the first split to ask its question
    questions = forest.feature[splits] << 33 | np.where(
        numeric, ranks + INFINITE_RANK, forest.category_set[splits]
    )
    novel[np.unique(questions, return_index=True)[1]] = True

    codes_a_side = 1 + _CODE_GOALS // (1 + 2 * np.count_nonzero(novel & ~numeric))
    goals = []
    for children, step in ((forest.left[splits], -1), (forest.right[splits], 0)):
        low, high = limits.low[children], limits.high[children]
        some = low <= high
        nearest = 3 * np.clip(ranks + step, low, high)
        goals.append((splits[some], nearest[some]))
        missing = splits[limits.missing[children]]
        goals.append((missing, np.full(len(missing), _MISSING)))
        for offset in (1,) if step else (-1, 3):
            extra = some & novel & numeric & (nearest + offset <= 3 * high + 1)
            goals.append((splits[extra], nearest[extra] + offset))
        for split, child in zip(splits[novel & ~numeric], children[novel & ~numeric], strict=True):
            arriving = limits.codes[forest.feature[split]].among(limits.choices[child])
            codes = random.permutation(arriving)[:codes_a_side]
            goals.append((np.full(len(codes), split), 3 * rank_of(codes)))
    topmost = dict(zip(forest.feature[splits[::-1]].tolist(), splits[::-1].tolist(), strict=True))
    for feature, of_feature in limits.codes.items():
        if feature in topmost:
            first, last = of_feature.known[[0, -1]].tolist()
            odd = [*_ODD_CODES, first + 0.9, last - 0.1, last + 1]
            goals.append((np.full(len(odd), topmost[feature]), 3 * rank_of(odd)))
    at, keys = (np.concatenate(column) for column in zip(*goals, strict=True))
    return at, np.where(keys == _MISSING, keys, np.clip(keys, -_END, _END))


class _Boxes:
    """Rows in the making: for each cell, a range of keys and whether it may be missing."""

    def __init__(self, n_rows: int, n_features: int) -> None:
        self.low = np.full((n_rows, n_features), -_END)
        self.high = np.full((n_rows, n_features), _END)
        self.missing = np.ones((n_rows, n_features), np.bool_)
        self._settled_in = np.zeros((n_rows, n_features), np.int32)
        self._attempt = 0

    def __len__(self) -> int:
        return len(self.low)

    def narrow(self, model: Ensemble, limits: Reach, splits: Ints, keys: Ints) -> Bools:
        """Give row i the goal i, where it agrees with what the row has, and say where it did."""
        forest = model.forest
        self._attempt += 1
        fits = np.ones(len(splits), np.bool_)
        changes = []

        def demand(rows: Ints, features: Ints, low: Ints, high: Ints, missing: Bools) -> None:
            cells = rows, features
            self._settled_in[cells] = self._attempt
            low, high = np.maximum(low, self.low[cells]), np.minimum(high, self.high[cells])
            missing = missing & self.missing[cells]
            fits[rows] &= missing | (low <= high)
            changes.append((rows, features, low, high, missing))

        rows, nodes = np.arange(len(splits)), splits
        demand(rows, forest.feature[splits], keys, keys, keys == _MISSING)
        while (going := fits[rows] & (forest.depth[nodes] > 0)).any():
            rows, children = rows[going], nodes[going]
            nodes = forest.parent[children]
            # The deepest demand on a feature already allows for all those above it.
            new = self._settled_in[rows, forest.feature[nodes]] != self._attempt
            children = children[new]
            low, high = 3 * limits.low[children] - 1, 3 * limits.high[children] + 1
            demand(rows[new], forest.feature[nodes[new]], low, high, limits.missing[children])
        for rows, features, low, high, missing in changes:
            kept = fits[rows]
            cells = rows[kept], features[kept]
            self.low[cells], self.high[cells] = low[kept], high[kept]
            self.missing[cells] = missing[kept]
        return fits


class _Filler:
    """Turns boxes into rows, drawing each value from those that its feature's goals ask for."""

    def __init__(
        self, model: Ensemble, features: Ints, keys: Ints, random: np.random.Generator
    ) -> None:
        features = np.concatenate([features, np.arange(model.n_features)])
        keys = np.concatenate([keys, np.zeros(model.n_features, np.int64)])
        self._pool = keys[np.argsort(features, kind="stable")]
        self._counts = np.bincount(features)
        self._starts = starts_of(self._counts)
        self._model, self._random = model, random

    def __call__(self, boxes: _Boxes) -> Doubles:
        shape, marker = boxes.low.shape, self._model.missing
        drawn = self._pool[self._starts + (self._random.random(shape) * self._counts).astype(int)]
        missing = (boxes.low > boxes.high) | (boxes.missing & (drawn == _MISSING))
        keys = np.where(
            missing, 0, np.clip(np.where(drawn == _MISSING, 0, drawn), boxes.low, boxes.high)
        )
        if marker is not None:
            # The marker would count as missing. The float32 above it goes where it should have.
            keys += 3 * ((keys + 1) // 3 == rank_of(marker)) * np.where(keys < _END - 1, 1, -1)
        rows = _doubles(keys)
        rows[missing] = np.nan
        if marker is not None:
            rows[missing & (self._random.random(shape) < 0.5)] = marker
        return rows


def _doubles(keys: Ints) -> Doubles:
    ranks = (keys + 1) // 3
    exact = value_at(ranks).astype(np.float64)
    halfway = (exact + value_at(ranks + (keys - 3 * ranks))) / 2
    rounds_here = halfway.astype(np.float32) == exact
    return np.where(rounds_here, halfway, np.nextafter(halfway, exact))


def _plain_rows(model: Ensemble, random: np.random.Generator) -> Doubles:
    """Rows that owe nothing to the trees, which are all that a linear model has."""
    same = [np.nan, 0.0, -0.0, 1.0, -1.0, 1e-45, np.nan if model.missing is None else model.missing]
    shape = (_RANDOM_ROWS if model.linear else 16, model.n_features)
    varied = random.normal(size=shape) * 10.0 ** random.integers(-2, 3, size=(shape[0], 1))
    varied[random.random(shape) < 0.1] = np.nan
    extremes = [] if model.linear else [3e38, -3e38]
    return np.vstack([np.repeat([*same, *extremes], shape[1]).reshape(-1, shape[1]), varied])
