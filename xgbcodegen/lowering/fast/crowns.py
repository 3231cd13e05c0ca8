"""The top of each tree, down to at most 256 exits, as a program of bitwise selects.

The program gives every row of a block the number of its exit. Most crowns are the whole tree, and
their exits are leaves. From the exits of a larger tree, the rows walk on.
"""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.ir import Bools, Forest, Ints
from xgbcodegen.lowering.fast.questions import Questions
from xgbcodegen.lowering.fast.walks import Walks
from xgbcodegen.lowering.fast.words import READ_AHEAD, bit_lengths, float_words, starts_of

_MOST_BITS = 8
_MOST_PADDING = 3  # how many times larger a tree may become by being made complete
_RAGGED_ENTRIES = 3  # for a split: its question, its rank, and the ends of its range of ranks


@dataclass(frozen=True, eq=False)
class Crowns:
    """Ordered by margin, so that a block needs the sums of only one at a time."""

    headers: Ints  # rows of: output, bits, splits if ragged, whether rows walk on, sure steps
    program: Ints
    exits: Ints  # by crown, then by margin: a leaf's value, or the node from which to walk on
    complete_bits: int  # the most that a complete crown has
    leaf_bits: frozenset[int]  # those of the crowns whose exits are leaves
    any_ragged: bool
    any_walk_on: bool


def cut_crowns(forest: Forest, questions: Questions, walks: Walks) -> Crowns:
    tree = forest.tree_of
    height = np.maximum.reduceat(forest.depth, forest.roots)
    n_leaves = forest.size[forest.roots] // 2 + 1
    walk_on = n_leaves > 1 << _MOST_BITS
    bits = np.minimum(height, _MOST_BITS)
    ragged = ~walk_on & ((height > _MOST_BITS) | (1 << bits > _MOST_PADDING * n_leaves))
    bits = np.where(ragged, bit_lengths(n_leaves - 1), bits)
    n_splits = np.where(ragged, n_leaves - 1, 0)

    order = np.argsort(forest.output, kind="stable")
    program_sizes = np.where(ragged, _RAGGED_ENTRIES * n_splits, (1 << bits) - 1)
    exit_sizes = np.where(walk_on, 1, forest.leaf_width) << bits
    program = np.zeros(program_sizes.sum() + 1, np.int64)
    exit_number = np.zeros(forest.n_nodes, np.int64)
    first_entry = _starts_in(order, program_sizes)
    _program_complete(forest, questions, ~ragged, first_entry, program, exit_number)
    _program_ragged(forest, questions, ragged, first_entry, program, exit_number)

    exits = np.zeros(exit_sizes.sum() + READ_AHEAD, np.int64)
    cell = _starts_in(order, exit_sizes)[tree] + exit_number
    leaves = np.flatnonzero(forest.is_leaf & ~walk_on[tree])
    margin_offsets = np.arange(forest.leaf_width) << bits[tree[leaves], None]
    exits[cell[leaves, None] + margin_offsets] = float_words(forest.value[leaves])
    at_edge = np.where(forest.is_leaf, forest.depth <= _MOST_BITS, forest.depth == _MOST_BITS)
    edge = np.flatnonzero(at_edge & walk_on[tree])
    exits[cell[edge]] = walks.place[edge]

    steps = np.where(walk_on, walks.sure_steps - _MOST_BITS, 0)
    return Crowns(
        headers=np.column_stack([forest.output, bits, n_splits, walk_on, steps])[order],
        program=program,
        exits=exits,
        complete_bits=int(bits[~ragged].max(initial=0)),
        leaf_bits=frozenset(bits[~walk_on].tolist()),
        any_ragged=bool(ragged.any()),
        any_walk_on=bool(walk_on.any()),
    )


def _starts_in(order: Ints, sizes: Ints) -> Ints:
    starts = np.empty_like(sizes)
    starts[order] = starts_of(sizes[order])
    return starts


def _program_complete(
    forest: Forest, questions: Questions, trees: Bools, first: Ints, program: Ints, path: Ints
) -> None:
    """Bit d of a path is its turn at depth d. Each level lists its questions by path."""
    for depth, level in enumerate(forest.levels[:_MOST_BITS]):
        splits = level[trees[forest.tree_of[level]]]
        entry = first[forest.tree_of[splits]] + (1 << depth) - 1 + path[splits]
        program[entry] = questions.number_of[splits]
        path[forest.left[splits]] = path[splits]
        path[forest.right[splits]] = path[splits] + (1 << depth)


def _program_ragged(
    forest: Forest, questions: Questions, trees: Bools, first: Ints, program: Ints, code: Ints
) -> None:
    """Leaves are ranked from the left, and numbered by the Gray codes of their ranks."""
    nodes = np.flatnonzero(trees[forest.tree_of])
    rank = np.zeros(forest.n_nodes, np.int64)  # of the first leaf under each node
    leaves_before = np.cumsum(forest.is_leaf) - forest.is_leaf
    rank[nodes] = leaves_before[nodes] - leaves_before[forest.roots[forest.tree_of[nodes]]]
    code[nodes] = rank[nodes] ^ rank[nodes] >> 1

    # Level by level, so that neighbouring selects do not wait for each other.
    splits = nodes[~forest.is_leaf[nodes]]
    roots = forest.roots[forest.tree_of[splits]]
    splits = splits[np.argsort(roots + forest.depth[splits], kind="stable")]
    place = np.arange(len(splits)) - np.searchsorted(roots, roots)
    entry = first[forest.tree_of[splits]] + _RAGGED_ENTRIES * place
    last_rank = rank[splits] + forest.size[splits] // 2
    program[entry] = questions.number_of[splits]
    program[entry + 1] = rank[forest.right[splits]]
    program[entry + 2] = rank[splits] + (last_rank << 8)
