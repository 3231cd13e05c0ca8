"""Categorical splits as bit tables: a word tells, for one category, the answers of 32 splits."""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from xgbcodegen.ir import Forest, Ints
from xgbcodegen.lowering.fast.words import READ_AHEAD, bit_lengths, places_in, starts_of

_MISSING, _UNLISTED, _FIRST_CODE = range(3)  # how the kernel numbers a feature's categories
_FREE_CODES = 1024  # unlisted codes that may take up a place, so that listed ones need no search


class SetFeature(NamedTuple):
    feature: int
    n_questions: int
    n_categories: int
    bits: int  # enough for a category's number
    n_dense: int  # codes below this are numbered in order, and the rest are searched for
    first_sparse: int
    end_sparse: int


@dataclass(frozen=True, eq=False)
class Sets:
    features: list[SetFeature]
    sparse_codes: Ints
    words: Ints  # by feature, then by group of 32 questions, then by category
    splits: Ints  # the categorical splits, and for each of them:
    feature_of: Ints  # its place in `features`
    question_of: Ints  # its question among those of its feature
    bit_of: Ints  # 32 times its first word, plus its bit


def tabulate_sets(forest: Forest) -> Sets:
    splits = np.flatnonzero(forest.category_set >= 0)
    sizes = np.array([len(codes) for codes in forest.category_sets], np.int64)
    members = np.fromiter(chain.from_iterable(forest.category_sets), np.int64, sizes.sum())
    first_member = starts_of(sizes)
    columns, feature_of = np.unique(forest.feature[splits], return_inverse=True)
    question_of, bit_of = np.zeros((2, len(splits)), np.int64)
    by_feature = np.split(np.argsort(feature_of), np.cumsum(np.bincount(feature_of)))

    sparse_codes: list[int] = []
    features, tables, n_words = [], [], 0
    for column, own in zip(columns.tolist(), by_feature, strict=False):
        asked = 2 * forest.category_set[splits[own]] + forest.missing_left[splits[own]]
        asked, question_of[own] = np.unique(asked, return_inverse=True)
        lengths = sizes[asked // 2]
        codes = members[np.repeat(first_member[asked // 2], lengths) + places_in(lengths)]
        n_dense, sparse = _divide_codes(codes)
        categories = _FIRST_CODE + np.minimum(codes, n_dense) + np.searchsorted(sparse, codes)
        n_categories = _FIRST_CODE + n_dense + len(sparse)

        questions = np.repeat(np.arange(len(asked)), lengths)
        missing_right = np.flatnonzero(asked % 2 == 0)
        table = np.zeros((-(-len(asked) // 32), n_categories), np.int64)
        for question, category in ((questions, categories), (missing_right, _MISSING)):
            np.add.at(
                table.ravel(), (question >> 5) * n_categories + category, 1 << (question & 31)
            )

        bit_of[own] = 32 * (n_words + question_of[own] // 32 * n_categories) + question_of[own] % 32
        bits = bit_lengths(np.array([n_categories - 1])).item()
        span = len(sparse_codes), len(sparse_codes) + len(sparse)
        features.append(SetFeature(column, len(asked), n_categories, bits, n_dense, *span))
        sparse_codes += sparse.tolist()
        tables.append(table.ravel())
        n_words += table.size
    words = np.concatenate([*tables, np.zeros(8 * READ_AHEAD, np.int64)])
    return Sets(features, np.array(sparse_codes), words, splits, feature_of, question_of, bit_of)


def _divide_codes(codes: Ints) -> tuple[int, Ints]:
    """Where the codes become too few for each number to have a place, and those from there on."""
    listed = np.unique(codes)
    crowded = listed[listed < _FREE_CODES + 4 * np.arange(len(listed))]
    n_dense = int(crowded.max(initial=-1)) + 1
    return n_dense, listed[listed >= n_dense]
