"""A model as the steps of one query, each within the engine's limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xgbcodegen.codegen.features import NamedFeature, name_features
from xgbcodegen.codegen.languages import find_language
from xgbcodegen.codegen.literals import float_text
from xgbcodegen.codegen.sql.columns import Input, Kept, name_columns, table_parts
from xgbcodegen.codegen.sql.dialects import Dialect, find_dialect
from xgbcodegen.codegen.sql.trees import Tree, spell_trees
from xgbcodegen.errors import OptionError
from xgbcodegen.ir import Ensemble, Linear


@dataclass(frozen=True)
class Product:
    alias: str
    weight: str
    label: str  # the weight, for people


@dataclass(frozen=True)
class Block:
    """As much of the model as one step can add to the margins."""

    trees: Sequence[Tree]
    addends: Sequence[Sequence[str | Product]]  # for each margin


@dataclass(frozen=True, eq=False)
class Query:
    model: Ensemble
    features: Sequence[NamedFeature]
    dialect: Dialect
    table_parts: Sequence[str]
    kept: Sequence[Kept]
    inputs: Sequence[Input]
    margins: Sequence[str]
    predictions: Sequence[str]

    @property
    def table(self) -> str:
        return ".".join(map(self.dialect.name, self.table_parts))

    @property
    def summary(self) -> list[str]:
        kept = ", ".join(column.name for column in self.kept) or "no columns"
        return [
            f"Dialect:    {self.dialect.title} (--dialect)",
            f"Table:      {self.table} (--table)",
            f"Keeps:      {kept} (--keep)",
            *filter(None, [self.dialect.advice]),
        ]

    def step(self, name: str) -> str:
        """The name of a step, which must not hide the table's."""
        return name + "_" * (list(map(self.dialect.fold, self.table_parts)) == [name])

    @cached_property
    def rounded(self) -> set[int]:
        """The columns whose float32 is needed, since no threshold can do the rounding for them."""
        model = self.model
        every = model.linear or model.missing is not None or not self.dialect.reads_doubles_exactly
        return {x.column for x in self.inputs if x.coded or (every and not x.names)}

    @property
    def starts(self) -> list[str]:
        """What each margin starts from."""
        model = self.model
        base = model.base_margin + model.linear.bias if model.linear else model.base_margin
        dialect = self.dialect
        return [
            (dialect.addend if np.isfinite(value) else dialect.single).format(text)
            for value, text in zip(base, dialect.leaves(base), strict=True)
        ]

    @cached_property
    def stays_in_range(self) -> bool:
        """Whether rounding to 24 bits is all that float32 can do to a sum or a term."""
        model = self.model
        leaves = np.abs(model.forest.value).sum(dtype=np.float64)
        return not model.linear and bool(leaves + np.abs(model.base_margin).max() < 2.0**127)

    @cached_property
    def blocks(self) -> list[Block]:
        linear = self.model.linear
        found = list(self._linear_blocks(linear) if linear else self._tree_blocks())
        return found or [Block((), [()] * len(self.margins))]

    @property
    def spare_columns(self) -> int:
        """How many trees fit beside what is carried from step to step."""
        return self.dialect.max_columns - len(self.kept) - len(self.inputs) - len(self.margins)

    def _tree_blocks(self) -> Iterator[Block]:
        dialect, width = self.dialect, self.model.forest.leaf_width
        trees: list[Tree] = []
        addends: list[list[str]] = [[] for _ in self.margins]
        for tree in spell_trees(self.model, self.features, self.inputs, dialect):
            if len(trees) == self.spare_columns or len(addends[tree.output]) == dialect.max_terms:
                yield Block(trees, addends)
                trees, addends = [], [[] for _ in self.margins]
            trees.append(tree)
            form = dialect.element if width > 1 else "{0}"
            for index in range(width):
                leaf = form.format(tree.name, index=index, place=index + 1)
                addends[tree.output + index].append(dialect.addend.format(leaf))
        if trees:
            yield Block(trees, addends)

    def _linear_blocks(self, linear: Linear) -> Iterator[Block]:
        products = [
            [
                Product(feature.alias, self.dialect.exact(weight), float_text(weight))
                for feature, weight in zip(self.inputs, weights, strict=True)
            ]
            for weights in linear.weights.T.tolist()
        ]
        size = self.dialect.max_terms
        for at in range(0, len(self.inputs), size):
            yield Block((), [terms[at : at + size] for terms in products])


def plan(model: Ensemble, dialect: str, table: str, keep: str | Sequence[str]) -> Query:
    engine = find_dialect(dialect)
    margins = _numbered("margin", model.n_margins)
    predictions = _numbered("prediction", model.n_outputs)
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    features = name_features(model, find_language("sql"))
    kept, inputs = name_columns(model, features, engine, keep, margins + predictions)
    # The widest step has a tree beside the features, or a softmax's powers and their total.
    needed = len(kept) + len(margins) + max(len(inputs), len(margins)) + 1
    if needed > engine.max_columns:
        raise OptionError(
            f"the query needs {needed:,} columns for its features, outputs and kept columns, and "
            f"{engine.title} allows {engine.max_columns:,}; choose another dialect"
        )
    parts = table_parts(table)
    if not all(parts):
        raise OptionError(f"{table!r} is not a table's name; write table or schema.table")
    return Query(model, features, engine, parts, kept, inputs, margins, predictions)


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{index}" for index in range(count)]
