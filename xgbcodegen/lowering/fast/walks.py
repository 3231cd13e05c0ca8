"""The trees as one table of nodes, for taking many walks side by side without a branch.

A node is a bound, a slot and a hop. The next node is `node + hop + (key[slot] > bound)`. A leaf
has no hop and reads a key of 0, so it leads to itself, and its bound holds its value.

A model with far more features than steps prepares no keys. Its slots are features, and its nodes
go right for a span of keys from the bound on, which settles missing values too. A leaf's is empty.
"""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.ir import Forest, Ints
from xgbcodegen.ir.arrays import places_in
from xgbcodegen.lowering.fast.counting import bit_lengths, heights
from xgbcodegen.lowering.fast.sets import Sets
from xgbcodegen.lowering.fast.words import arcs, bounds, float_words
from xgbcodegen.lowering.ranks import rank_of

LANES = 16  # walks that run side by side, so that their loads overlap
_MOST_PREPARED = 8192  # keys, since they go on the stack
_KEYS_A_STEP = 4  # that can be prepared in the time that a step takes to make its own
_SLACK = 2  # levels beyond a balanced tree's that are walked without asking who has arrived


@dataclass(frozen=True, eq=False)
class Walks:
    nodes: Ints  # one word each, or two if they have spans or a hop passes 16 bits
    roots: Ints  # the last is repeated to fill its group
    group_steps: Ints  # the sure steps of each LANES trees
    vector_leaves: Ints  # if there are any, a leaf's bound is its place here
    n_slots: int  # each feature for missing left, then for missing right, the leaves', the sets'
    prepares_keys: bool  # if not, there are so many features that each step makes its own key
    uneven: bool  # whether any tree goes deeper than its sure steps
    place: Ints  # of each of the forest's nodes
    sure_steps: Ints  # for each tree
    lanes: int = LANES


def lay_out_walks(forest: Forest, sets: Sets, n_features: int) -> Walks:
    leaf, leaf_slot = forest.is_leaf, 2 * n_features
    # Children become neighbours, and the nodes that most rows reach share cache lines.
    popularity = _rank_by_popularity(forest)
    place = forest.roots[forest.tree_of]
    place[forest.left[~leaf]] += 2 * popularity[~leaf] + 1
    place[forest.right[~leaf]] += 2 * popularity[~leaf] + 2
    order = np.empty_like(place)
    order[place] = np.arange(len(place))

    n_slots = leaf_slot + 1 + len(sets.owners)
    height = heights(forest)
    sure_steps = np.minimum(height, bit_lengths(forest.size[forest.roots] // 2) + _SLACK)
    steps = int(sure_steps.sum())
    prepares_keys = n_slots <= _MOST_PREPARED and n_features <= _KEYS_A_STEP * (steps + LANES)

    hop = np.where(leaf, 0, place[forest.left] - place)
    if prepares_keys:
        slot = np.where(leaf, leaf_slot, forest.feature + n_features * ~forest.missing_left)
        bound = bounds(forest.threshold) + (1 << 31)  # unsigned, so a step is an add with carry
        span = np.zeros_like(bound)
    else:
        slot = np.where(leaf, 0, forest.feature)
        bound, span = arcs(forest.threshold, forest.missing_left)
        hop += span >> 32  # the whole circle is an empty span, and a hop to the right child
    slot[sets.splits] = sets.slot_of + (leaf_slot + 1 if prepares_keys else n_features)
    bound[sets.splits] = 0xFFFFFFFF ^ 1 << sets.question_of % 32
    values = float_words(forest.value[leaf]).ravel()
    vector = forest.leaf_width > 1
    bound[leaf] = np.arange(0, len(values), forest.leaf_width) if vector else values
    narrow = prepares_keys and hop.max() < 1 << 16
    words = [bound | slot << 32 | hop << 48] if narrow else [bound | span << 32, slot | hop << 32]
    return Walks(
        nodes=np.column_stack(words)[order],
        roots=np.pad(forest.roots, (0, -forest.n_trees % LANES), "edge"),
        group_steps=np.maximum.reduceat(sure_steps, np.arange(0, forest.n_trees, LANES)),
        vector_leaves=values if vector else values[:0],
        n_slots=n_slots,
        prepares_keys=prepares_keys,
        uneven=bool((height > sure_steps).any()),
        place=place,
        sure_steps=sure_steps,
    )


def _rank_by_popularity(forest: Forest) -> Ints:
    """For each split, how many splits of its tree more rows reach. A parent comes first."""
    reach = forest.size.copy() if forest.cover is None else np.nan_to_num(forest.cover)
    for level in forest.levels[1:]:  # whatever a file says, a child has no more than its parent
        reach[level] = np.minimum(reach[level], reach[forest.parent[level]])
    splits = np.flatnonzero(~forest.is_leaf)
    tree = forest.tree_of[splits]
    ranked = splits[np.argsort((tree << 32) - rank_of(reach[splits]), kind="stable")]
    rank = np.zeros(forest.n_nodes, np.int64)
    rank[ranked] = places_in(np.bincount(tree))
    return rank
