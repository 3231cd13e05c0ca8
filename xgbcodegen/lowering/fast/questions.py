"""The distinct questions that splits ask, numbered in the order that the kernel answers them.

Question 0 is always answered "left". Then come those on thresholds, by column, and then those on
category sets. A column is one feature with as many of its thresholds as a byte can tell apart.
"""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.ir import Forest, Ints
from xgbcodegen.ir.arrays import places_in, starts_of
from xgbcodegen.lowering.fast.counting import bit_lengths
from xgbcodegen.lowering.fast.sets import Sets
from xgbcodegen.lowering.fast.words import READ_AHEAD, bounds

_MOST_THRESHOLDS = 254  # they make 255 bins, and the last of a byte's 256 is for missing values
_ONLY_MISSING_IS_ABOVE = (1 << 31) - 2


@dataclass(frozen=True, eq=False)
class Questions:
    columns: Ints  # rows of: feature, levels, questions with missing right, with missing left
    searches: Ints  # each column's bounds as a complete binary search tree, level by level
    bins: Ints  # for each question on a threshold, the first bin that goes right
    most_levels: int
    count: int
    number_of: Ints  # for each of the forest's nodes, or 0 at a leaf


def collect_questions(forest: Forest, sets: Sets) -> Questions:
    splits = np.flatnonzero(~np.isnan(forest.threshold))
    cuts = (forest.feature[splits] << 32) + bounds(forest.threshold[splits]) + (1 << 31)
    cuts, cut_of = np.unique(cuts, return_inverse=True)
    rank = places_in(np.unique(cuts >> 32, return_counts=True)[1]) % _MOST_THRESHOLDS
    column = np.cumsum(rank == 0) - 1
    levels = bit_lengths(np.bincount(column) + 1)

    asked = np.zeros((len(levels), 2, 256), np.bool_)
    cell = (2 * column[cut_of] + forest.missing_left[splits]) * 256 + rank[cut_of] + 1
    asked.ravel()[cell] = True
    number_of = np.zeros(forest.n_nodes, np.int64)
    number_of[splits] = np.cumsum(asked)[cell]
    bins = np.flatnonzero(asked) % 256

    # Sets are answered eight at a time.
    set_counts = np.array([-(-each.n_questions // 8) * 8 for each in sets.features], np.int64)
    first_set = 1 + len(bins) + starts_of(set_counts)
    number_of[sets.splits] = first_set[sets.feature_of] + sets.question_of
    return Questions(
        columns=np.column_stack([cuts[rank == 0] >> 32, levels, asked.sum(axis=2)]),
        searches=_search_trees((cuts & 0xFFFFFFFF) - (1 << 31), column, rank, levels),
        bins=bins,
        most_levels=int(levels.max(initial=0)),
        count=1 + len(bins) + int(set_counts.sum()),
        number_of=number_of,
    )


def _search_trees(keys: Ints, column: Ints, rank: Ints, levels: Ints) -> Ints:
    sizes = (1 << levels) - 1
    trees = np.full(sizes.sum() + READ_AHEAD, _ONLY_MISSING_IS_ABOVE)
    # Counted from 1 in sorted order, a node's trailing zeros give its height.
    number = rank + 1
    heap_place = (number + (1 << levels[column])) // (2 * (number & -number)) - 1
    trees[starts_of(sizes)[column] + heap_place] = keys
    return trees
