"""The top of each tree, down to at most 1,024 exits, as a program of bitwise selects.

The program gives every row of a block the number of its exit. Most crowns are the whole tree, and
their exits are leaves. From the exits of a larger tree, the rows walk on.
"""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.ir import Bools, Forest, Ints
from xgbcodegen.ir.arrays import places_in, starts_of
from xgbcodegen.lowering.fast.counting import bit_lengths, heights
from xgbcodegen.lowering.fast.cpus import MASK_BYTES
from xgbcodegen.lowering.fast.walks import Walks
from xgbcodegen.lowering.fast.words import READ_AHEAD, float_words

_BYTE = 8  # the bits of an exit's number that come cheaply, and the most of a ragged crown
_MOST_BITS = 10
_MOST_PADDING = 5  # how many times larger a tree may become by being made complete


@dataclass(frozen=True, eq=False)
class Crowns:
    """Ordered by margin, so that a block needs the sums of only one at a time."""

    headers: Ints  # output, root, bits, splits if ragged, whether rows walk on, their sure steps
    program: Ints
    exits: Ints  # by crown, then by margin: a leaf's value, or the node from which to walk on
    complete_bits: int | None  # the most that a complete crown has
    leaf_bits: frozenset[int]  # those of the crowns whose exits are leaves, up to a byte
    any_wide_leaves: bool  # whether there are such crowns beyond a byte
    any_ragged: bool
    any_walk_on: bool
    walked_steps: int  # that each row takes after the crowns


def cut_crowns(forest: Forest, question_of: Ints, walks: Walks) -> Crowns:
    tree, height = forest.tree_of, heights(forest)
    n_splits = forest.size[forest.roots] // 2
    cheap_height = np.minimum(bit_lengths(_MOST_PADDING * (n_splits + 1)) - 1, _BYTE)
    ragged = (n_splits < 1 << _BYTE) & (height > cheap_height)
    walk_on = ~ragged & (height > _MOST_BITS)
    bits = np.where(ragged, bit_lengths(n_splits), np.minimum(height, _MOST_BITS))

    order = np.argsort(forest.output, kind="stable")
    program_sizes = np.where(ragged, 2 * n_splits, (1 << bits) - 1)
    program = _Program(
        forest,
        answers=MASK_BYTES * question_of,
        first=_starts_in(order, program_sizes),
        entries=np.zeros(program_sizes.sum() + READ_AHEAD, np.int64),
        exit_number=np.zeros(forest.n_nodes, np.int64),
    )
    program.add_complete(~ragged)
    program.add_ragged(ragged)

    exit_sizes = np.where(walk_on, 1, forest.leaf_width) << bits
    exits = np.zeros(exit_sizes.sum() + READ_AHEAD, np.int64)
    cell = _starts_in(order, exit_sizes)[tree] + program.exit_number
    leaves = np.flatnonzero(forest.is_leaf & ~walk_on[tree])
    margin_offsets = np.arange(forest.leaf_width) << bits[tree[leaves], None]
    exits[cell[leaves, None] + margin_offsets] = float_words(forest.value[leaves])
    at_edge = np.where(forest.is_leaf, forest.depth <= _MOST_BITS, forest.depth == _MOST_BITS)
    edge = np.flatnonzero(at_edge & walk_on[tree])
    exits[cell[edge]] = walks.place[edge]
    steps = walk_on * (walks.sure_steps - _MOST_BITS)
    return Crowns(
        headers=np.column_stack(
            [forest.output, forest.roots, bits, n_splits * ragged, walk_on, steps]
        )[order],
        program=program.entries,
        exits=exits,
        complete_bits=None if ragged.all() else int(bits[~ragged].max()),
        leaf_bits=frozenset(bits[bits <= _BYTE].tolist()),
        any_wide_leaves=bool((bits[~walk_on] > _BYTE).any()),
        any_ragged=bool(ragged.any()),
        any_walk_on=bool(walk_on.any()),
        walked_steps=int((steps + walk_on).sum()),
    )


def _starts_in(order: Ints, sizes: Ints) -> Ints:
    starts = np.empty_like(sizes)
    starts[order] = starts_of(sizes[order])
    return starts


@dataclass(frozen=True, eq=False)
class _Program:
    forest: Forest
    answers: Ints  # for each split, the offset of its answer
    first: Ints  # for each tree, its first entry
    entries: Ints
    exit_number: Ints

    def add_complete(self, trees: Bools) -> None:
        """Bit d of an exit's number is the turn at depth d. A level lists its questions by path."""
        forest, path = self.forest, self.exit_number
        for depth, level in enumerate(forest.levels[:_MOST_BITS]):
            splits = level[trees[forest.tree_of[level]]]
            entry = self.first[forest.tree_of[splits]] + (1 << depth) - 1 + path[splits]
            self.entries[entry] = self.answers[splits]
            path[forest.left[splits]] = path[splits]
            path[forest.right[splits]] = path[splits] + (1 << depth)

    def add_ragged(self, trees: Bools) -> None:
        """Leaves are ranked from the left, and numbered by the Gray codes of their ranks."""
        forest = self.forest
        own = trees[forest.tree_of]
        leaves_before = np.cumsum(forest.is_leaf) - forest.is_leaf
        rank = leaves_before - leaves_before[forest.roots][forest.tree_of]  # of a node's first leaf
        self.exit_number[own] = rank[own] ^ rank[own] >> 1

        # Level by level, so that neighbouring selects do not wait for each other.
        splits = np.flatnonzero(own & ~forest.is_leaf)
        tree = forest.tree_of[splits]
        splits = splits[np.argsort(forest.roots[tree] + forest.depth[splits], kind="stable")]
        last_rank = rank[splits] + forest.size[splits] // 2
        entry = self.first[tree] + 2 * places_in(np.bincount(tree))
        self.entries[entry] = self.answers[splits]
        self.entries[entry + 1] = rank[splits] | rank[forest.right[splits]] << 8 | last_rank << 16
