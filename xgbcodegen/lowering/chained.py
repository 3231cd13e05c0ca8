"""Trees as the lines of SQL's CASE expressions, nested no deeper than a parser allows.

A split's test is a WHEN. One child is that WHEN's result; the other carries on the same CASE, so
only the first adds a level. That is the child whose test passes, unless it would nest too deep.
Then the smaller child is taken, and any that still does not fit is not given a CASE at all: its
WHENs repeat the test that leads to them, as a guard.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from xgbcodegen.ir import Bools, Forest, Ints
from xgbcodegen.lowering.nested import branches


class Line(IntEnum):
    LEAF = 0  # WHEN test THEN leaf
    CASE = 1  # WHEN test THEN CASE
    ELSE = 2  # ELSE leaf
    END = 3


@dataclass(frozen=True, eq=False)
class Chains:
    starts: Ints  # tree t owns the lines starts[t] : starts[t + 1]
    kind: Ints  # for each line, a Line
    split: Ints  # whose test the line makes, if it makes one
    leaf: Ints  # which it gives, if it gives one
    depth: Ints
    negated: Bools  # for each node, whether its WHEN asks that the test does not pass
    guard: Ints  # for each node, the split whose WHEN must hold as well, or -1


def chain(forest: Forest, max_nesting: int) -> Chains:
    """Lay each tree out as the inside of a CASE, with at most `max_nesting` levels of CASE."""
    passed, failed = branches(forest)
    needed = np.zeros(forest.n_nodes, np.int64)  # the fewest levels that can hold each subtree
    for splits in reversed(forest.levels):
        one, other = needed[passed[splits]], needed[failed[splits]]
        needed[splits] = np.maximum(one, other) + (one == other)

    inner, onward = passed.copy(), failed.copy()
    opens = np.zeros(forest.n_nodes, np.bool_)
    level, guard = np.zeros(forest.n_nodes, np.int64), np.full(forest.n_nodes, -1)
    for splits in forest.levels:
        room = max_nesting - 1 - level[splits]
        swapped = splits[needed[passed[splits]] > np.maximum(room, needed[failed[splits]])]
        inner[swapped], onward[swapped] = failed[swapped], passed[swapped]
        opens[splits] = (room > 0) & ~forest.is_leaf[inner[splits]]
        level[inner[splits]], level[onward[splits]] = level[splits] + opens[splits], level[splits]
        guard[inner[splits]] = np.where(opens[splits], -1, splits)
        guard[onward[splits]] = guard[splits]

    n_lines = np.ones(forest.n_nodes, np.int64)
    for splits in reversed(forest.levels):
        n_lines[splits] = n_lines[inner[splits]] + n_lines[onward[splits]] + 2 * opens[splits]
    starts = np.concatenate([[0], np.cumsum(n_lines[forest.roots])])
    first_line = np.zeros(forest.n_nodes, np.int64)
    first_line[forest.roots] = starts[:-1]
    for splits in forest.levels:
        first_line[inner[splits]] = first_line[splits] + opens[splits]
        first_line[onward[splits]] = first_line[splits] + n_lines[splits] - n_lines[onward[splits]]

    kind, split, leaf, depth = np.zeros((4, starts[-1]), np.int64)
    leaves, cases = np.flatnonzero(forest.is_leaf), np.flatnonzero(opens)
    at = first_line[leaves]
    kind[at] = np.where(guard[leaves] < 0, Line.ELSE, Line.LEAF)
    split[at], leaf[at], depth[at] = guard[leaves], leaves, level[leaves]
    for line, at in ((Line.CASE, first_line[cases]), (Line.END, first_line[onward[cases]] - 1)):
        kind[at], split[at], depth[at] = line, cases, level[cases]
    return Chains(starts, kind, split, leaf, depth, inner != passed, guard)
