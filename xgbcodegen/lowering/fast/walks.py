"""The trees as one table of nodes, for walking a row down several of them without a branch.

A node is a bound, a slot and a hop. The next node is `node + hop + (key[slot] > bound)`. A leaf
has no hop and reads a key of 0, so it leads to itself, and its bound holds its value.
"""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.ir import Forest, Ints
from xgbcodegen.lowering.fast.sets import Sets
from xgbcodegen.lowering.fast.words import bit_lengths, bounds, float_words

LANES = 8  # walks that run side by side, to hide the latency of their loads
_MOST_PREPARED_FEATURES = 2048  # since their keys go on the stack
_SLACK = 2  # levels beyond a balanced tree's that are walked without asking whether to go on


@dataclass(frozen=True, eq=False)
class Walks:
    nodes: Ints  # (nodes, 2) with the slot and the hop in one word, or (nodes, 3) if they are large
    roots: Ints  # padded to whole groups of lanes with trees that add nothing
    outputs: Ints
    group_steps: Ints
    vector_leaves: Ints  # if there are any, a leaf's bound is its place here
    n_slots: int  # each feature for missing left, then for missing right, the leaves', the sets'
    prepares_keys: bool  # if not, there are so many features that each step makes its own key
    uneven: bool  # whether any tree goes deeper than its sure steps
    place: Ints  # of each of the forest's nodes
    sure_steps: Ints  # for each tree
    lanes: int = LANES

    @property
    def steps_a_row(self) -> int:
        return LANES * int((self.group_steps + 1).sum())


def lay_out_walks(forest: Forest, sets: Sets, n_features: int) -> Walks:
    leaf, leaf_slot = forest.is_leaf, 2 * n_features
    height = np.maximum.reduceat(forest.depth, forest.roots)
    # Level by level, so that children are neighbours and the busy top levels share cache lines.
    order = np.argsort(forest.roots[forest.tree_of] + forest.depth, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(order))

    hop = np.where(leaf, 0, place[forest.left] - place)
    slot = np.where(leaf, leaf_slot, forest.feature + n_features * ~forest.missing_left)
    slot[sets.splits] = leaf_slot + 1 + sets.feature_of
    bound = bounds(forest.threshold) + (1 << 31)  # unsigned, so that a step is an add with carry
    bound[sets.splits] = sets.bit_of
    # Only -0.0 leaves every sum unchanged.
    values = float_words(np.vstack([forest.value[leaf], -np.zeros_like(forest.value[:1])]))
    words = values[:, 0] if forest.leaf_width == 1 else forest.leaf_width * np.arange(len(values))
    bound[leaf] = words[:-1]
    n_slots = leaf_slot + 1 + len(sets.features)
    links = [slot + (hop << 16)] if max(n_slots, int(hop.max())) < 1 << 16 else [slot, hop]
    idle = [words[-1], leaf_slot, 0][: 1 + len(links)]

    sure_steps = np.minimum(height, bit_lengths(forest.size[forest.roots] // 2) + _SLACK)
    padding = (0, -forest.n_trees % LANES)
    return Walks(
        nodes=np.vstack([np.column_stack([bound, *links])[order], idle]),
        roots=np.pad(forest.roots, padding, constant_values=forest.n_nodes),
        outputs=np.pad(forest.output, padding),
        group_steps=np.pad(sure_steps, padding).reshape(-1, LANES).max(axis=1),
        vector_leaves=values.ravel() if forest.leaf_width > 1 else values[:0, 0],
        n_slots=n_slots,
        prepares_keys=n_features <= min(_MOST_PREPARED_FEATURES, 64 + 3 * int(sure_steps.sum())),
        uneven=bool((height > sure_steps).any()),
        place=place,
        sure_steps=sure_steps,
    )
