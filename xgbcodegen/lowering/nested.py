"""Trees as the lines of nested if/else functions, in the order that they are printed.

Each test is chosen so that a missing value fails it and falls into `else`: NaN fails every
comparison, and so does SQL's NULL. No language needs a separate test for it.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from xgbcodegen.ir import Bools, Forest, Ints


class Line(IntEnum):
    IF = 0
    ELSE = 1
    END = 2
    LEAF = 3
    CALL = 4  # return what the function headed by this node returns


class Test(IntEnum):
    """What an `if` asks. A missing value fails all four."""

    BELOW = 0
    AT_LEAST = 1
    NOT_IN = 2
    IN = 3


@dataclass(frozen=True, eq=False)
class Nesting:
    heads: Ints  # the node at the top of each function: the roots, and subtrees that were cut off
    starts: Ints  # function f owns the lines starts[f] : starts[f + 1]
    kind: Ints  # for each line, a Line
    node: Ints
    depth: Ints  # within the function


def tests(forest: Forest) -> Ints:
    """The Test of each split."""
    return np.where(forest.category_set < 0, Test.BELOW, Test.NOT_IN) + forest.missing_left


def branches(forest: Forest) -> tuple[Ints, Ints]:
    """The child that each split takes when its test passes, and the one that it takes if not."""
    return (
        np.where(forest.missing_left, forest.right, forest.left),
        np.where(forest.missing_left, forest.left, forest.right),
    )


def nest(forest: Forest, max_depth: int, max_nodes: int | None = None) -> Nesting:
    """Lay the trees out as functions of at most `max_depth` levels and `max_nodes` nodes."""
    passed, failed = branches(forest)
    is_head, nodes_within = _cut(forest, max_depth, max_nodes or forest.n_nodes)
    heads = np.flatnonzero(is_head)
    n_lines = 2 * nodes_within - 1  # three for each split, and one for each leaf or call
    starts = np.concatenate([[0], np.cumsum(n_lines[heads])])

    kind, node, depth = (np.empty(starts[-1], np.int64) for _ in range(3))
    first_line, level = np.zeros((2, forest.n_nodes), np.int64)
    first_line[heads] = starts[:-1]

    def put(line: Line, at: Ints, nodes: Ints, depths: Ints) -> None:
        kind[at], node[at], depth[at] = line, nodes, depths

    for splits in forest.levels:
        at, outer = first_line[splits], level[splits]
        for line, children in ((Line.IF, passed[splits]), (Line.ELSE, failed[splits])):
            put(line, at, splits, outer)
            called = is_head[children]
            if called.any():
                put(Line.CALL, at[called] + 1, children[called], outer[called] + 1)
            first_line[children] = np.where(called, first_line[children], at + 1)
            level[children] = np.where(called, 0, outer + 1)
            at = at + 1 + np.where(called, 1, n_lines[children])
        put(Line.END, at, splits, outer)
    leaves = np.flatnonzero(forest.is_leaf)
    put(Line.LEAF, first_line[leaves], leaves, level[leaves])
    return Nesting(heads, starts, kind, node, depth)


def _cut(forest: Forest, max_depth: int, max_nodes: int) -> tuple[Bools, Ints]:
    """Which nodes head a function, and how many nodes each subtree has within its function."""
    is_head = (forest.depth == 0) | ((forest.depth % max_depth == 0) & ~forest.is_leaf)
    within = np.ones(forest.n_nodes, np.int64)
    for splits in reversed(forest.levels):
        children = np.stack([forest.left[splits], forest.right[splits]])
        sizes = np.where(is_head[children], 1, within[children])
        while len(over := np.flatnonzero(sizes.sum(axis=0) >= max(max_nodes, 3))):
            larger = sizes[:, over].argmax(axis=0), over
            is_head[children[larger]], sizes[larger] = True, 1
        within[splits] += sizes.sum(axis=0)
    return is_head, within
