"""The compact layout: a model as constant tables in the narrowest types that it allows.

A tree's splits are in pre-order, and its leaves from left to right in a table of their own. So a
split needs no pointers: the number of splits on its left is how far to skip, in both tables, to go
right. Each feature keeps its distinct thresholds or category sets once, and splits number them.
"""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.ir import Ensemble, Forest, Ints
from xgbcodegen.ir.arrays import starts_of
from xgbcodegen.lowering.compact.footprint import Footprint, code_parts, footprints
from xgbcodegen.lowering.constants import Table
from xgbcodegen.lowering.ranks import INFINITE_RANK, rank_of
from xgbcodegen.lowering.self_test import self_test_bytes


@dataclass(frozen=True, eq=False)
class Plan:
    tables: dict[str, Table]  # only those that this model needs
    parts: frozenset[str]  # of code, likewise
    n_numeric: int  # splits number the numeric features first, and then the categorical ones
    marker_bits: int | None
    table_bytes: int
    largest_array: int  # in bytes, counting the row that the caller brings
    footprints: dict[str, Footprint]  # by chip

    @property
    def summary(self) -> list[str]:
        sizes = self.footprints.items()
        flash = ", ".join(f"{size.flash:,} bytes on {chip}" for chip, size in sizes)
        stack = ", ".join(f"{size.stack:,} bytes on {chip}" for chip, size in sizes)
        return [f"Flash:      about {flash}", f"RAM:        a stack of at most {stack}"]


def plan(model: Ensemble, self_test: bool = False) -> Plan:
    tables = {"base_margin": Table.of(model.base_margin)}
    if model.linear:
        tables["bias"] = Table.of(model.linear.bias)
        tables["weights"] = Table.of(
            model.linear.weights, range(model.n_features), [model.n_margins] * model.n_features
        )
    else:
        tables |= _tree_tables(model) | _split_tables(model)
    tables = {name: table for name, table in tables.items() if table.n_bytes}
    sizes = [table.n_bytes for table in tables.values()]
    table_bytes = sum(sizes) + self_test * self_test_bytes(model)
    parts = code_parts(model, tables.keys(), self_test)
    return Plan(
        tables,
        parts,
        n_numeric=len(model.used_features) - len(model.set_features),
        marker_bits=None if model.missing is None else int(np.float32(model.missing).view("u4")),
        table_bytes=table_bytes,
        largest_array=max(*sizes, 4 * model.n_features),
        footprints=footprints(model, parts, table_bytes),
    )


def _tree_tables(model: Ensemble) -> dict[str, Table]:
    forest = model.forest
    n_splits = np.diff(forest.starts) // 2
    tables = {
        "leaves": Table.of(
            forest.value[forest.is_leaf], _tree_numbers(model), (n_splits + 1) * forest.leaf_width
        )
    }
    if n_splits.any():
        tables["tree_splits"] = Table.of(n_splits)
    if forest.output.any():
        tables["tree_margins"] = Table.of(forest.output)
    return tables


def _split_tables(model: Ensemble) -> dict[str, Table]:
    forest = model.forest
    splits = np.flatnonzero(~forest.is_leaf)
    if not len(splits):
        return {}
    columns = np.array(sorted(model.used_features, key=set(model.set_features).__contains__))
    feature_of = np.zeros(model.n_features, np.int64)
    feature_of[columns] = np.arange(len(columns))
    features = feature_of[forest.feature[splits]]

    is_set = forest.category_set[splits] >= 0
    ranks = INFINITE_RANK + rank_of(forest.threshold[splits])
    asked = np.where(is_set, forest.category_set[splits], ranks)
    tests, first_split, test_of = np.unique(features << 32 | asked, True, True)
    n_tests = np.bincount(tests >> 32)
    starts = starts_of(n_tests)
    askers = splits[first_split]
    n_thresholds = int((~is_set[first_split]).sum())
    n_numeric = len(columns) - len(model.set_features)

    by_tree = _tree_numbers(model), np.diff(forest.starts) // 2
    splits_on_left = forest.size[forest.left[splits]] // 2
    thresholds = forest.threshold[askers[:n_thresholds]]
    tables = {
        "split_features": Table.of(features, *by_tree),
        "split_tests": Table.of(test_of - starts[features], *by_tree),
        "split_routes": Table.of(2 * splits_on_left + ~forest.missing_left[splits], *by_tree),
        "feature_starts": Table.of(starts - n_thresholds * (starts >= n_thresholds)),
        # Zero gets a sign, so that comparing bits sends both zeros right.
        "thresholds": Table.of(
            np.where(thresholds == 0, np.float32(-0.0), thresholds),
            columns[:n_numeric],
            n_tests[:n_numeric],
        ),
    }
    if (columns != np.arange(len(columns))).any():
        tables["feature_columns"] = Table.of(columns)
    if model.set_features:
        tables |= _set_tables(forest, askers[n_thresholds:])
    return tables


def _tree_numbers(model: Ensemble) -> Ints:
    return model.origin.first_tree + np.arange(model.forest.n_trees)


def _set_tables(forest: Forest, splits: Ints) -> dict[str, Table]:
    """These splits' sets, as bitmaps or as lists of codes: whichever takes less room."""
    sets = forest.category_sets.take(forest.category_set[splits])
    codes, n_codes, n_bytes = sets.codes, sets.sizes, np.maximum(sets.last, 0) // 8 + 1
    columns, feature_firsts = np.unique(forest.feature[splits], return_index=True)

    def laid_out(name: str, values: Ints, lengths: Ints) -> dict[str, Table]:
        return {
            "set_starts": Table.of(np.concatenate([[0], np.cumsum(lengths)])),
            name: Table.of(values, columns, np.add.reduceat(lengths, feature_firsts)),
        }

    if 0 < Table.of(codes).n_bytes < n_bytes.sum():
        return laid_out("set_codes", codes, n_codes)
    places = np.repeat(starts_of(n_bytes), n_codes) + codes // 8
    bitmaps = np.zeros(n_bytes.sum(), np.int64)
    np.add.at(bitmaps, places, 1 << codes % 8)
    return laid_out("set_bitmaps", bitmaps, n_bytes)
