"""Nested if/else lines with a language's names and numbers filled in, ready for a template.

A template loops over a function's `steps`, each `(kind, pad, feature, op, value, node)`:

| kind     | feature             | op             | value                               |
|----------|---------------------|----------------|-------------------------------------|
| "if"     | its identifier      | "<", ">="      | the threshold                       |
| "if_set" | its identifier      | "in", "not in" | a CategorySet                       |
| "else"   | its name, as a note |                |                                     |
| "end"    |                     |                |                                     |
| "leaf"   |                     |                | the number, or several with commas  |
| "call"   |                     |                |                                     |

`node` is XGBoost's id for the node. A missing value must fail every test, "not in" included.
These are plain tuples because attribute look-ups in Jinja would double the time of rendering.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xgbcodegen.codegen.category_sets import CategorySet, category_sets
from xgbcodegen.codegen.features import NamedFeature
from xgbcodegen.codegen.languages import Language
from xgbcodegen.ir import Ensemble, Forest
from xgbcodegen.lowering import nested
from xgbcodegen.lowering.nested import Line, Test

Objects = NDArray[np.object_]

_OPS = {Test.BELOW: "<", Test.AT_LEAST: ">=", Test.NOT_IN: "not in", Test.IN: "in"}


@dataclass(frozen=True, eq=False)
class Function:
    node: int  # XGBoost's id of the node at its top
    is_root: bool
    reads_row: bool
    columns: Sequence[Objects]
    lines: slice

    @property
    def steps(self) -> Iterator[tuple[Any, ...]]:
        return zip(*[column[self.lines].tolist() for column in self.columns], strict=True)


@dataclass(frozen=True)
class TreeCode:
    number: int  # in the whole model, even if only some rounds are generated
    output: int
    functions: Sequence[Function]  # each before its caller, so the root's is last
    large_sets: Sequence[CategorySet]


def spell_trees(
    model: Ensemble, features: Sequence[NamedFeature], language: Language
) -> list[TreeCode]:
    forest, limits = model.forest, language.functions
    max_nodes = limits.max_nodes and math.ceil(limits.max_nodes / forest.leaf_width)
    nesting = nested.nest(forest, limits.max_depth, max_nodes)
    values = _numbers(forest, language)
    large_sets = defaultdict(list)
    for split, category_set in category_sets(forest, features, limits):
        values[split] = category_set
        if not category_set.inline:
            large_sets[forest.tree_of[split]].append(category_set)

    node, feature = nesting.node, forest.feature[nesting.node]
    tests_set = (nesting.kind == Line.IF) & (forest.category_set[node] >= 0)
    kinds = _objects([*(line.name.lower() for line in Line), "if_set"])
    names = _objects([f.identifier for f in features] + [f.label for f in features])
    ids, id_of_node = np.unique(forest.node_id, return_inverse=True)
    pads = _objects(limits.margin + limits.indent * (n + 1) for n in range(limits.max_depth + 1))
    columns = (
        kinds[np.where(tests_set, -1, nesting.kind)],
        pads[nesting.depth],
        names[feature + len(features) * (nesting.kind == Line.ELSE)],
        _objects(_OPS[test] for test in Test)[nested.tests(forest)[node]],
        values[node],
        _objects(map(str, ids.tolist()))[id_of_node[node]],
    )
    functions = defaultdict(list)
    starts = nesting.starts.tolist()
    for index, head in enumerate(nesting.heads.tolist()):
        functions[forest.tree_of[head]].append(
            Function(
                node=int(forest.node_id[head]),
                is_root=bool(forest.depth[head] == 0),
                reads_row=not forest.is_leaf[head],
                columns=columns,
                lines=slice(starts[index], starts[index + 1]),
            )
        )
    return [
        TreeCode(model.origin.first_tree + tree, output, functions[tree][::-1], large_sets[tree])
        for tree, output in enumerate(forest.output.tolist())
    ]


def _numbers(forest: Forest, language: Language) -> Objects:
    """For each node, the text of its threshold or of its leaf."""
    texts = np.empty(forest.n_nodes, object)
    numeric = ~np.isnan(forest.threshold)
    distinct, which = np.unique(forest.threshold[numeric], return_inverse=True)
    texts[numeric] = _objects(language.numbers.thresholds(distinct))[which]
    leaves, width = language.numbers.values(forest.value[forest.is_leaf]), forest.leaf_width
    if width > 1:
        leaves = [", ".join(leaves[at : at + width]) for at in range(0, len(leaves), width)]
    texts[forest.is_leaf] = _objects(leaves)
    return texts


def _objects(items: Iterable[str]) -> Objects:
    return np.fromiter(items, object)
