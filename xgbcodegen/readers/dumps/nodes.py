"""What a text or JSON dump says, and the forest that it describes."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from xgbcodegen.errors import ModelError, OptionError
from xgbcodegen.ir import Bools, CodeSets, Floats, Forest, Ints, RawTrees
from xgbcodegen.ir.arrays import starts_of
from xgbcodegen.readers.document import integers
from xgbcodegen.readers.text import to_float32

_INT32_OVERFLOW = -(2**31)
_ID_LIMIT = 2**31


@dataclass(frozen=True)
class Weights:
    """A linear model."""

    bias: list[Any]
    weights: list[Any]


@dataclass(frozen=True)
class Nodes:
    """All the trees' nodes, with numbers still as they were written."""

    lengths: Ints
    ids: Ints
    is_split: Bools
    covers: list[Any] | None
    # For each split:
    names: list[str]
    conditions: list[Any]  # a threshold, a list of category codes, or None at an indicator
    yes: Ints
    no: Ints
    missing: Ints  # -1 at an indicator
    gains: list[Any] | None
    # For each leaf in turn:
    values: list[Any]
    leaf_width: int
    unknown_fields: list[str] = field(default_factory=list)


def build_forest(dump: Nodes, columns: Ints, output: Ints, indicators: Any) -> Forest:
    n_nodes, splits = len(dump.ids), np.flatnonzero(dump.is_split)
    in_set, sets, threshold = _conditions(dump.conditions)
    left, right, missing = dump.yes.copy(), dump.no.copy(), dump.missing.copy()
    left[in_set], right[in_set] = dump.no[in_set], dump.yes[in_set]
    if (flags := np.flatnonzero(missing < 0)).size:
        yes, no = dump.yes[flags], dump.no[flags]
        left[flags], right[flags], missing[flags] = np.minimum(yes, no), np.maximum(yes, no), no
        threshold[flags] = _indicator_thresholds(yes > no, indicators, dump.names[flags[0]])
    elif indicators:
        raise OptionError("--indicators does not apply: the dump has no indicator splits")
    if not n_nodes:
        return Forest.empty()

    tree = np.repeat(np.arange(len(dump.lengths)), dump.lengths)
    index = _Index(tree, dump.ids, dump.lengths)
    if (stray := (missing != left) & (missing != right)).any():
        raise index.error(splits[np.argmax(stray)], "sends missing values to neither child")

    def spread(values: Any, nodes: Any = splits, fill: int = 0) -> Any:
        column = np.full((n_nodes, *values.shape[1:]), fill, values.dtype)
        column[index.place[nodes]] = values
        return column

    values = to_float32(dump.values, "a leaf").reshape(-1, dump.leaf_width)
    gains, covers = (
        None if s is None else to_float32(s, "a gain or cover") for s in (dump.gains, dump.covers)
    )
    forest = Forest.build(
        RawTrees(
            lengths=dump.lengths,
            output=output,
            left=spread(index.children(splits, left), fill=-1),
            right=spread(index.children(splits, right), fill=-1),
            feature=spread(columns),
            threshold=spread(threshold),
            missing_left=spread(missing == left),
            value=spread(values, ~dump.is_split),
            set_nodes=index.place[splits[in_set]],
            sets=sets,
            node_id=spread(dump.ids, slice(None)),
            gain=None if gains is None or covers is None else spread(gains),
            cover=None if gains is None or covers is None else spread(covers, slice(None)),
        )
    )
    if (loose := np.diff(forest.starts) != dump.lengths).any():
        raise ModelError(f"tree {np.argmax(loose)} of the dump has nodes that no split leads to")
    return forest


def _conditions(conditions: list[Any]) -> tuple[list[int], CodeSets, Floats]:
    """Which splits are categorical, their sets, and the others' thresholds."""
    sets = {}
    if not {list, type(None)}.isdisjoint(map(type, conditions)):
        sets = {split: codes for split, codes in enumerate(conditions) if type(codes) is list}
        conditions = [0 if isinstance(test, list | None) else test for test in conditions]
    codes = integers(list(chain.from_iterable(sets.values())), "a category set in the dump")
    sizes = np.fromiter(map(len, sets.values()), np.int64)
    threshold = to_float32(conditions, "a threshold")
    for split in np.flatnonzero(threshold == _INT32_OVERFLOW):
        if str(conditions[split]) == str(_INT32_OVERFLOW):
            raise ModelError(
                "the dump has lost a threshold: an integer feature's overflowed to -2147483648; "
                "save the model itself with booster.save_model('model.json')"
            )
    return list(sets), CodeSets(codes, sizes), threshold


def _indicator_thresholds(yes_is_right: Bools, indicators: Any, name: str) -> Any:
    """An indicator split shows only that missing values go to `no`."""
    if indicators == "boolean":
        return 0.5
    if indicators == "present":
        return np.where(yes_is_right, -np.inf, np.inf)
    raise OptionError(
        f"the dump has indicator splits, such as on {name!r}, which lack their thresholds. Pass "
        "--indicators boolean if those columns were 0 or 1 and never missing in training, or "
        "--indicators present if they were 1 or absent, as in sparse data. If they were neither, "
        "only the saved model will do"
    )


class _Index:
    """Finds nodes by tree and id. Each has a place in the order of both, so roots come first."""

    def __init__(self, tree: Ints, ids: Ints, lengths: Ints) -> None:
        self._tree, self._ids = tree, ids
        self._roots = starts_of(lengths)
        if (stray := (ids < 0) | (ids >= _ID_LIMIT)).any():
            raise self.error(np.argmax(stray), "has an id out of range")
        keys = tree * _ID_LIMIT + ids
        order = np.argsort(keys)
        self._keys = keys[order]
        self.place = np.empty_like(order)
        self.place[order] = np.arange(len(order))
        if (twice := np.diff(self._keys) == 0).any():
            raise self.error(order[np.argmax(twice)], "appears twice")

    def children(self, splits: Ints, ids: Ints) -> Ints:
        """The places of these children within their trees."""
        tree = self._tree[splits]
        keys = tree * _ID_LIMIT + ids
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        if (absent := (self._keys[places] != keys) | (ids < 0) | (ids >= _ID_LIMIT)).any():
            split = np.argmax(absent)
            problem = f"has the child {ids[split]}, which is not there; is the dump truncated?"
            raise self.error(splits[split], problem)
        return places - self._roots[tree]

    def error(self, node: Any, problem: str) -> ModelError:
        return ModelError(f"node {self._ids[node]} of tree {self._tree[node]} {problem}")
