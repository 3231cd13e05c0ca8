"""The trees of a saved model, into a `Forest`."""

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Bools, CodeSets, Floats, Forest, Ints, RawTrees
from xgbcodegen.ir.arrays import spans, starts_of
from xgbcodegen.readers import limits
from xgbcodegen.readers.document import Column, Table, floats, integers

KNOWN_FIELDS = {
    *("id", "left_children", "right_children", "parents", "leaf_child_counts"),
    *("split_indices", "split_conditions", "split_type", "default_left"),
    *("base_weights", "leaf_weights", "loss_changes", "sum_hessian"),
    *("categories", "categories_nodes", "categories_segments", "categories_sizes"),
    *(f"tree_param.{key}" for key in ("num_nodes", "num_feature", "num_deleted")),
    "tree_param.size_leaf_vector",
}
_CATEGORICAL = 1


def read_forest(table: Table, output: Ints, weights: Floats | None, n_margins: int) -> Forest:
    """`output` and DART's `weights` have one entry for each tree."""
    for what, entries in (("tree_info", output), ("weight_drop", weights)):
        if entries is not None and len(entries) != table.count:
            raise ModelError(f"the model has {table.count} trees, but {what} lists {len(entries)}")
    if not table.count:
        return Forest.empty()
    trees = _Trees(table)
    if "id" in table.columns and (trees.integers("id", 1) != np.arange(table.count)).any():
        raise ModelError("the trees are not listed in the order of their ids")
    left, right = trees.integers("left_children"), trees.integers("right_children")
    threshold = trees.floats("split_conditions")
    widths = trees.integers("tree_param.size_leaf_vector", 1)
    if (
        stray := (output < 0) | (output >= n_margins) | ((widths > 1) & (widths != n_margins))
    ).any():
        raise ModelError(f"tree {np.argmax(stray)} does not fit the model's {n_margins} outputs")
    value = threshold[:, None]
    if widths.max() > 1:
        value = _leaf_vectors(trees, widths > 1, output, n_margins, left, right, threshold)
        output = np.zeros_like(output)
    else:  # scoring reads neither, but a wrong length shows that the file is damaged
        for key in filter(trees.has, ("parents", "base_weights")):
            trees.column(key, trees.lengths)
    if weights is not None:
        with np.errstate(over="ignore", invalid="ignore"):
            value = value * weights[trees.tree_of, None]
    set_nodes, sets = _category_sets(trees)
    forest = Forest.build(
        RawTrees(
            lengths=trees.lengths,
            output=output,
            left=left,
            right=right,
            feature=trees.integers("split_indices"),
            threshold=threshold,
            missing_left=trees.integers("default_left") != 0,
            value=value,
            set_nodes=set_nodes,
            sets=sets,
            gain=trees.statistic("loss_changes"),
            cover=trees.statistic("sum_hessian"),
        )
    )
    _check_siblings(forest)
    return forest


class _Trees:
    def __init__(self, table: Table) -> None:
        self._table = table
        self.lengths = self.column("left_children").lengths
        self.roots = starts_of(self.lengths)
        self.tree_of = np.repeat(np.arange(table.count), self.lengths)
        if "tree_param.num_nodes" in table.columns:
            self.column("left_children", self.integers("tree_param.num_nodes", 1))

    def has(self, key: str) -> bool:
        return key in self._table.columns and bool(self._table.columns[key].lengths.any())

    def column(self, key: str, lengths: Ints | int | None = None) -> Column:
        if key not in self._table.columns:
            raise ModelError(f"the trees lack the field {key}")
        column = self._table.columns[key]
        if lengths is not None and (uneven := column.lengths != lengths).any():
            tree = np.argmax(uneven)
            raise ModelError(
                f"the columns of tree {tree} have unequal lengths: {key} has "
                f"{column.lengths[tree]} entries, not {np.broadcast_to(lengths, len(uneven))[tree]}"
            )
        return column

    def integers(self, key: str, lengths: Ints | int | None = None) -> Ints:
        """A field with one entry for each node, unless other `lengths` are given."""
        return integers(self.column(key, self.lengths if lengths is None else lengths).values, key)

    def floats(self, key: str, lengths: Ints | None = None) -> Floats:
        return floats(self.column(key, self.lengths if lengths is None else lengths).values, key)

    def statistic(self, key: str) -> Floats | None:
        """Vector-leaf trees from before XGBoost 3.2 have none."""
        return self.floats(key) if self.has(key) and self.column(key).lengths.all() else None


def _leaf_vectors(
    trees: _Trees,
    wide: Bools,
    output: Ints,
    n_margins: int,
    left: Ints,
    right: Ints,
    scalars: Floats,
) -> Floats:
    limits.check(len(left) * n_margins, limits.LEAF_VALUES, "leaf values")
    leaves = np.flatnonzero((left == -1) & wide[trees.tree_of])
    tree = trees.tree_of[leaves]
    if trees.has("leaf_weights"):  # from 3.2, where a leaf's right child is its place in these
        key, place = "leaf_weights", right[leaves]
    else:
        key, place = "base_weights", leaves - trees.roots[tree]
    lengths = trees.column(key).lengths
    if (stray := (place < 0) | (place >= lengths[tree] // n_margins)).any():
        raise ModelError(f"a leaf of tree {tree[np.argmax(stray)]} has no entry in {key}")
    first = starts_of(lengths)[tree] + place * n_margins
    # Continued training can mix in scalar trees. Adding -0.0 leaves every other margin as it is.
    value = np.full((len(left), n_margins), -0.0, np.float32)
    value[leaves] = trees.floats(key, lengths)[first[:, None] + np.arange(n_margins)]
    narrow = np.flatnonzero(~wide[trees.tree_of])
    value[narrow, output[trees.tree_of[narrow]]] = scalars[narrow]
    return value


def _category_sets(trees: _Trees) -> tuple[Ints, CodeSets]:
    kinds = trees.integers("split_type") if trees.has("split_type") else np.zeros(0, np.int64)
    if (unknown := (kinds < 0) | (kinds > _CATEGORICAL)).any():
        node = np.argmax(unknown)
        raise ModelError(
            f"tree {trees.tree_of[node]} has the unknown split type {kinds[node]}; the known ones "
            "are 0 (numeric) and 1 (categorical)"
        )
    if not kinds.any():
        return np.zeros(0, np.int64), CodeSets.of([])
    counts, n_codes = trees.column("categories_nodes").lengths, trees.column("categories").lengths
    tree = np.repeat(np.arange(len(counts)), counts)
    nodes = trees.roots[tree] + trees.integers("categories_nodes", counts)
    starts = trees.integers("categories_segments", counts)
    sizes = trees.integers("categories_sizes", counts)
    if not np.array_equal(nodes, np.flatnonzero(kinds)):
        raise ModelError("categories_nodes does not list the splits that split_type marks")
    outside = (starts < 0) | (sizes < 0) | (sizes > n_codes[tree] - starts)
    if outside.any() or sizes.sum() > n_codes.sum():
        raise ModelError("a category set lies outside its tree's list of categories")
    codes = trees.integers("categories", n_codes)
    return nodes, CodeSets(codes[spans(starts + starts_of(n_codes)[tree], sizes)], sizes)


def _check_siblings(forest: Forest) -> None:
    """XGBoost's predictor takes the node after the left child, whatever the file calls right."""
    apart = (forest.node_id[forest.right] != forest.node_id[forest.left] + 1) & ~forest.is_leaf
    if apart.any():
        node = np.argmax(apart)
        raise ModelError(
            f"node {forest.node_id[node]} of tree {forest.tree_of[node]} has a right child that "
            "does not follow its left child, which XGBoost never writes and would misread"
        )
