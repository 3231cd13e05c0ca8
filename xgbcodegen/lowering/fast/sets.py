"""Categorical splits as bit tables: each category has a bit for each question on its feature."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xgbcodegen.ir import Bools, CodeSets, Forest, Ints
from xgbcodegen.lowering.fast.words import READ_AHEAD

_MISSING, _UNLISTED, _FIRST_CODE = range(3)  # how the kernel numbers a feature's categories
_FREE_CODES = 1024  # unlisted codes that may take up a place, so that listed ones need no search


class SetFeature(NamedTuple):
    feature: int
    n_questions: int
    n_words: int  # for each category
    first_word: int
    first_slot: int  # counted from that of the first such feature
    n_dense: int  # codes below this are numbered in order, and the rest are searched for
    first_sparse: int
    end_sparse: int


@dataclass(frozen=True, eq=False)
class Sets:
    features: list[SetFeature]
    sparse_codes: Ints
    words: Ints  # by feature, then by category
    owners: Ints  # a row has a slot for each word of its categories; these are their features
    splits: Ints  # the categorical splits, and for each of them:
    feature_of: Ints  # its place in `features`
    question_of: Ints  # its question among those of its feature
    slot_of: Ints


def tabulate_sets(forest: Forest) -> Sets:
    splits = np.flatnonzero(forest.category_set >= 0)
    columns, feature_of = np.unique(forest.feature[splits], return_inverse=True)
    by_feature = np.split(np.argsort(feature_of), np.cumsum(np.bincount(feature_of)))
    question_of, slot_of = np.zeros((2, len(splits)), np.int64)

    sparse_codes: list[int] = []
    features, tables, first_word, first_slot = [], [], 0, 0
    for column, own in zip(columns.tolist(), by_feature, strict=False):
        asked = 2 * forest.category_set[splits[own]] + forest.missing_left[splits[own]]
        asked, question_of[own] = np.unique(asked, return_inverse=True)
        slot_of[own] = first_slot + question_of[own] // 32
        sets = forest.category_sets.take(asked // 2)
        n_dense, sparse = _divide_codes(sets.codes)
        table = _tabulate(sets, asked % 2 == 0, n_dense, sparse)

        place = table.shape[1], first_word, first_slot
        span = len(sparse_codes), len(sparse_codes) + len(sparse)
        features.append(SetFeature(column, len(asked), *place, n_dense, *span))
        sparse_codes += sparse.tolist()
        tables.append(table.ravel())
        first_word += table.size
        first_slot += table.shape[1]
    return Sets(
        features=features,
        sparse_codes=np.array(sparse_codes, np.int64),
        words=np.concatenate([*tables, np.zeros(READ_AHEAD, np.int64)]),
        owners=np.repeat(np.arange(len(features)), [each.n_words for each in features]),
        splits=splits,
        feature_of=feature_of,
        question_of=question_of,
        slot_of=slot_of,
    )


def _divide_codes(codes: Ints) -> tuple[int, Ints]:
    """Where the codes become too few for each number to have a place, and those from there on."""
    listed = np.unique(codes)
    crowded = listed[listed < _FREE_CODES + 4 * np.arange(len(listed))]
    n_dense = int(crowded.max(initial=-1)) + 1
    return n_dense, listed[listed >= n_dense]


def _tabulate(sets: CodeSets, missing_right: Bools, n_dense: int, sparse: Ints) -> Ints:
    """A row of words for each category, given each question's set."""
    table = np.zeros((_FIRST_CODE + n_dense + len(sparse), -(-len(sets) // 32)), np.int64)
    listed = _FIRST_CODE + np.minimum(sets.codes, n_dense) + np.searchsorted(sparse, sets.codes)
    for category, question in (
        (listed, sets.owners),
        (_MISSING, np.flatnonzero(missing_right)),
    ):
        np.add.at(table.ravel(), category * table.shape[1] + (question >> 5), 1 << (question & 31))
    return table
