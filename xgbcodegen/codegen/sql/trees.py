"""The lines of each tree's CASE, with a dialect's names and numbers filled in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xgbcodegen.codegen.category_sets import category_sets
from xgbcodegen.codegen.features import NamedFeature
from xgbcodegen.codegen.languages import Functions
from xgbcodegen.codegen.sql.columns import Input
from xgbcodegen.codegen.sql.dialects import Dialect
from xgbcodegen.codegen.trees import Objects
from xgbcodegen.ir import Ensemble, Forest
from xgbcodegen.lowering import nested
from xgbcodegen.lowering.chained import Line, chain
from xgbcodegen.lowering.nested import Test


@dataclass(frozen=True, eq=False)
class Tree:
    name: str
    output: int
    constant: str | None  # its value, if it has no split
    columns: Sequence[Objects]
    span: slice

    @property
    def lines(self) -> Iterator[tuple[Any, ...]]:
        """Each is (kind, pad, test, value, XGBoost's id of the leaf)."""
        return zip(*[column[self.span].tolist() for column in self.columns], strict=True)


def spell_trees(
    model: Ensemble, features: Sequence[NamedFeature], inputs: Sequence[Input], dialect: Dialect
) -> list[Tree]:
    forest = model.forest
    chains = chain(forest, dialect.max_nesting)
    tests, values = _tests(forest, features, inputs, dialect), _leaves(forest, dialect)
    tests[chains.negated] = "(" + tests[chains.negated] + ") IS NOT TRUE"
    for splits in forest.levels:
        guarded = splits[chains.guard[splits] >= 0]
        tests[guarded] = tests[chains.guard[guarded]] + " AND " + tests[guarded]
    columns = (
        np.array([line.name.lower() for line in Line], object)[chains.kind],
        np.array(["  " * (3 + n) for n in range(dialect.max_nesting)], object)[chains.depth],
        tests[chains.split],
        values[chains.leaf],
        forest.node_id[chains.leaf].astype(object),
    )
    starts = chains.starts.tolist()
    return [
        Tree(
            f"tree_{model.origin.first_tree + tree}",
            output,
            values[forest.roots[tree]],
            columns,
            slice(starts[tree], starts[tree + 1]),
        )
        for tree, output in enumerate(forest.output.tolist())
    ]


def _tests(
    forest: Forest, features: Sequence[NamedFeature], inputs: Sequence[Input], dialect: Dialect
) -> Objects:
    """For each split, the text of its test, which NULL fails."""
    by_column = {feature.column: feature for feature in inputs}
    asks, texts = nested.tests(forest), np.empty(forest.n_nodes, object)
    numeric = ~np.isnan(forest.threshold)
    distinct, which = np.unique(forest.threshold[numeric], return_inverse=True)
    openings = np.empty((len(features), len(Test)), object)
    for column, feature in by_column.items():
        openings[column, Test.BELOW] = f"{feature.alias} < "
        openings[column, Test.AT_LEAST] = f"{feature.alias} >= "
    thresholds = np.array(dialect.thresholds(distinct), object)[which]
    texts[numeric] = openings[forest.feature[numeric], asks[numeric]] + thresholds
    for node, listed in category_sets(forest, features, Functions()):
        feature, inside = by_column[listed.feature.column], asks[node] == Test.IN
        if feature.names:  # a range of codes cannot be said with names
            codes = forest.category_sets[forest.category_set[node]]
            members = list(map(feature.names.__getitem__, codes))
            texts[node] = _set_test(feature.alias, inside, members, 0, dialect)
        else:
            texts[node] = _set_test(
                feature.alias, inside, listed.literals, listed.all_below, dialect
            )
    return texts


def _set_test(x: str, inside: bool, listed: Sequence[str], all_below: int, dialect: Dialect) -> str:
    """Whether x is inside, or else outside, a set that is given as a CategorySet gives it."""
    asked, opposite = ("", "NOT ") if inside else ("NOT ", "")
    if all_below:
        span = f"{x} {asked}BETWEEN 0 AND {all_below - 1}"
        gaps = f"{'AND' if inside else 'OR'} {x} {opposite}IN {dialect.among(listed)}"
        return f"({span} {gaps})" if listed else span
    if not listed:  # IN () is an error
        return f"{x} <> {x}" if inside else f"{x} IS NOT NULL"
    return f"{x} {asked}IN {dialect.among(listed)}"


def _leaves(forest: Forest, dialect: Dialect) -> Objects:
    texts, width = dialect.leaves(forest.value[forest.is_leaf]), forest.leaf_width
    if width > 1:
        texts = [
            dialect.vector.format(", ".join(texts[at : at + width]))
            for at in range(0, len(texts), width)
        ]
    values = np.empty(forest.n_nodes, object)
    values[forest.is_leaf] = texts
    return values
