"""Lines up the trees of two models, and finds the nodes at which they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from xgbcodegen.ir import Ensemble, Feature, Forest, Ints


@dataclass(frozen=True)
class Matching:
    """Trees and nodes are positions in each model's forest. A pair is (old, new)."""

    identical: list[tuple[int, int]]
    changed: list[tuple[int, int]]
    removed: range
    added: range
    nodes: Ints  # (changes, 2), in the order of the trees


def match_trees(old: Ensemble, new: Ensemble, columns: Sequence[int]) -> Matching:
    """`columns` gives the new column of each old one, or -1. Statistics and ids are ignored."""
    old_facts, new_facts = _node_facts(old, new, columns)
    before, after = _fingerprints(old, old_facts), _fingerprints(new, new_facts)
    common = min(len(before), len(after))
    same_from_start = [a == b for a, b in zip(before, after, strict=False)]
    same_from_end = [a == b for a, b in zip(before[::-1], after[::-1], strict=False)]
    # The surplus trees are one run, put where it leaves the most trees identical, else last.
    kept = np.cumsum([0, *same_from_start]) + np.cumsum([0, *same_from_end])[::-1]
    gap = common - int(np.argmax(kept[::-1]))
    removed, added = (range(gap, gap + len(side) - common) for side in (before, after))
    pairs = [(n + len(removed) * (n >= gap), n + len(added) * (n >= gap)) for n in range(common)]
    changed = [(a, b) for a, b in pairs if before[a] != after[b]]
    return Matching(
        identical=[(a, b) for a, b in pairs if before[a] == after[b]],
        changed=changed,
        removed=removed,
        added=added,
        nodes=_changed_nodes(old, new, old_facts, new_facts, changed),
    )


def _node_facts(old: Ensemble, new: Ensemble, columns: Sequence[int]) -> tuple[Ints, Ints]:
    """For each node of each model, numbers that are equal where the nodes mean the same.

    The first is the feature, or -1 at a leaf.
    """
    old_columns = [new.n_features + at if to < 0 else to for at, to in enumerate(columns)]
    recodings = {
        at: recoding
        for at, to in enumerate(columns)
        if to >= 0 and (recoding := _recoding(old.features[at], new.features[to]))
    }
    set_numbers: dict[tuple[int, ...], int] = {}
    width = max(old.forest.leaf_width, new.forest.leaf_width)

    def facts(forest: Forest, shared: Sequence[int], recodings: dict[int, dict[int, int]]) -> Ints:
        table = np.zeros((forest.n_nodes, 3 + width), np.int64)
        table[:, 0] = np.array([*shared, -1])[forest.feature]
        table[:, 1] = forest.missing_left + 2 * (forest.category_set >= 0)
        # Adding zero makes -0.0 and 0.0 alike, as they are to a comparison.
        table[:, 2] = np.where(forest.is_leaf, 0, (forest.threshold + np.float32(0)).view(np.int32))
        table[:, 3 : 3 + forest.leaf_width] = (forest.value + np.float32(0)).view(np.int32)
        for node in np.flatnonzero(forest.category_set >= 0).tolist():
            codes = forest.category_sets[forest.category_set[node]]
            if recoding := recodings.get(forest.feature[node]):
                codes = sorted(map(recoding.get, codes, codes))
            table[node, 2] = set_numbers.setdefault(tuple(codes), len(set_numbers))
        return table

    return facts(old.forest, old_columns, recodings), facts(new.forest, range(new.n_features), {})


def _recoding(old: Feature, new: Feature) -> dict[int, int]:
    """The old codes whose names have another code now. A dropped name gets a negative one."""
    now: dict[object, int] = {name: code for code, name in enumerate(new.categories or ())}
    codes = (now.get(name, ~code) for code, name in enumerate(old.categories or ()))
    return {was: code for was, code in enumerate(codes) if now and was != code}


def _fingerprints(model: Ensemble, facts: Ints) -> list[tuple[int, bytes]]:
    """Nodes in pre-order, with the leaves marked, fix a tree's shape too."""
    spans = pairwise(model.forest.starts.tolist())
    return [
        (output, facts[start:stop].tobytes())
        for output, (start, stop) in zip(model.forest.output.tolist(), spans, strict=True)
    ]


def _changed_nodes(
    old: Ensemble, new: Ensemble, old_facts: Ints, new_facts: Ints, trees: list[tuple[int, int]]
) -> Ints:
    """Walk each pair of trees together, for as long as both split on the same feature."""
    pairs = np.array(trees, np.int64).reshape(-1, 2)
    a, b = old.forest.roots[pairs[:, 0]], new.forest.roots[pairs[:, 1]]
    found = [np.zeros((0, 2), np.int64)]
    while len(a):
        differs = (old_facts[a] != new_facts[b]).any(axis=1)
        found.append(np.column_stack([a[differs], b[differs]]))
        alike = (old_facts[a, 0] == new_facts[b, 0]) & (old_facts[a, 0] >= 0)
        a, b = a[alike], b[alike]
        a = np.concatenate([old.forest.left[a], old.forest.right[a]])
        b = np.concatenate([new.forest.left[b], new.forest.right[b]])
    nodes = np.concatenate(found)
    return nodes[np.argsort(nodes[:, 0])]
