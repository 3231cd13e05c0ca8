"""One model in one language and layout: everything that its templates may print."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, Self

import numpy as np

from xgbcodegen.codegen import summary
from xgbcodegen.codegen.features import NamedFeature, name_features
from xgbcodegen.codegen.groups import Group, group_trees
from xgbcodegen.codegen.languages import Language, Layout
from xgbcodegen.codegen.trees import TreeCode, spell_trees
from xgbcodegen.errors import OptionError
from xgbcodegen.ir import Decision, Ensemble
from xgbcodegen.lowering.self_test import SelfTest, self_test
from xgbcodegen.phrases import flag, some


@dataclass(frozen=True, eq=False)
class Scorer:
    model: Ensemble
    language: Language
    layout: str
    name: str
    options: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        model: Ensemble,
        language: Language,
        layout: str = "readable",
        name: str | None = None,
        stem: str = "scorer",
        **options: Any,
    ) -> Self:
        """Check the choices. Without a `name`, the scorer is named after its file's `stem`."""
        if layout not in language.layouts:
            layouts = ", ".join(language.layouts)
            raise OptionError(f"{language.title} has no {layout!r} layout; it has: {layouts}")
        for option in sorted(options.keys() - language.options.keys()):
            raise OptionError(f"{language.title} does not take the option {flag(option)}")
        naming = language.naming
        if name is None:
            name = (
                stem if _is_name(stem, language) else naming.identifier(stem, naming.scorer_style)
            )
        elif not _is_name(name, language):
            raise OptionError(
                f"{name!r} cannot name a scorer in {language.title}; start with a letter, use "
                "only ASCII letters, digits and underscores, and avoid reserved words"
            )
        if stem in language.taken_stems:
            raise OptionError(
                f"a file named {stem} would hide the standard one that {language.title} code "
                "needs; choose another name"
            )
        language.check(model, options.get("package"))
        return cls(model, language, layout, name, {**language.options, **options})

    @property
    def title(self) -> str:
        variant = self.options.get("dialect") or self.layout * (len(self.language.layouts) > 1)
        return f"{self.language.title} ({variant})" if variant else self.language.title

    @cached_property
    def features(self) -> list[NamedFeature]:
        return name_features(self.model, self.language)

    @cached_property
    def inputs(self) -> list[NamedFeature]:
        """The features that scoring reads. Never none, since a record needs a field."""
        return [self.features[column] for column in self.model.used_features or (0,)]

    @property
    def unused(self) -> list[NamedFeature]:
        used = set(self.model.used_features)
        return [feature for feature in self.features if feature.column not in used]

    @property
    def has_categorical(self) -> bool:
        return any(feature.categorical for feature in self.features)

    @cached_property
    def with_categories(self) -> list[NamedFeature]:
        """The features whose categories have names."""
        return [feature for feature in self.features if feature.categories]

    @property
    def with_integer_categories(self) -> list[NamedFeature]:
        """Those with a category named by an integer or its digits, which looks like a code."""
        return [
            feature
            for feature in self.with_categories
            if any(re.fullmatch(r'"-?\d+"', category.text) for category in feature.categories)
        ]

    @property
    def with_marker_as_code(self) -> list[NamedFeature]:
        """Those in which the missing marker hides whichever category has it as its code."""
        marker = self.model.missing
        return [each for each in self.with_categories if marker in range(len(each.categories))]

    @cached_property
    def with_constants(self) -> list[NamedFeature]:
        """The features whose columns get names: all, unless the language cannot hold so many."""
        limit = self.language.limits.constants
        if len(self.features) <= limit:
            return self.features
        return self.inputs[:1] if self.model.linear else self.inputs

    @property
    def class_labels(self) -> list[str]:
        """As text, for a language whose types would otherwise depend on the labels."""
        return list(map(str, (self.model.classifier and self.model.classifier.labels) or ()))

    @property
    def decides_by_margin(self) -> bool:
        """Whether a classifier picks its class from the margins, not from the probabilities."""
        by_probability = (Decision.LARGEST_PROBABILITY, Decision.EACH_PROBABILITY)
        return bool(self.model.classifier and self.model.classifier.decision not in by_probability)

    @property
    def class_cut(self) -> float:
        """The margin or probability above which a yes-or-no answer is yes."""
        classifier = self.model.classifier
        return classifier.cut if classifier and self.decides_by_margin else 0.5

    @cached_property
    def groups(self) -> list[Group]:
        return group_trees(self.trees, self.model.forest.leaf_width)

    @cached_property
    def trees(self) -> list[TreeCode]:
        return spell_trees(self.model, self.features, self.language)

    @cached_property
    def trees_by_margin(self) -> list[list[TreeCode]]:
        groups: list[list[TreeCode]] = [[] for _ in range(self.model.n_margins)]
        for tree in self.trees:
            groups[tree.output].append(tree)
        return groups

    @cached_property
    def plan(self) -> Any:
        """What the layout's own lowering makes of the model."""
        options = {option: self.options[option] for option in self._layout.plan_options}
        return import_module(f"xgbcodegen.{self._layout.plan}").plan(self.model, **options)

    @cached_property
    def self_test(self) -> SelfTest:
        return self_test(self.model)

    @property
    def vector_leaves(self) -> bool:
        return self.model.forest.leaf_width > 1

    @cached_property
    def prints_infinity(self) -> bool:
        model = self.model
        numbers = (model.forest.threshold, model.base_margin, np.float32(model.missing or 0))
        return any(np.isinf(values).any() for values in numbers)

    @cached_property
    def prints_negative_zero(self) -> bool:
        model, forest = self.model, self.model.forest
        weights = (model.linear.weights, model.linear.bias) if model.linear else ()
        marker = np.array([0 if model.missing is None else model.missing], np.float32)
        numbers = (forest.threshold, forest.value, model.base_margin, marker, *weights)
        return any((np.equal(values, 0) & np.signbit(values)).any() for values in numbers)

    @cached_property
    def tells_huge_numbers_apart(self) -> bool:
        """Whether it can matter how an integer beyond a double's precision is rounded."""
        sizes = np.abs(self.model.forest.threshold)
        return bool(self.model.linear or ((sizes >= 2.0**53) & (sizes <= 2.0**64)).any())

    @property
    def facts(self) -> list[str]:
        return summary.fact_lines(self.model)

    @property
    def remarks(self) -> list[str]:
        claim = [] if self.model.origin.caveats else ["Margins are bit-identical to XGBoost's."]
        return claim + summary.remarks(self.model)

    @property
    def summary(self) -> list[str]:
        """What the command says of what it wrote. A plan may add lines, as its `summary`."""
        planned = getattr(self.plan, "summary", ()) if self._layout.plan else ()
        named = [f"{'Name:':12}{self.name}"] * self.language.prints_name
        lines = [*named, *self.facts, *planned, *summary.remarks(self.model)]
        if self.language.takes_codes_by_name and (features := self.with_integer_categories):
            lines.append(
                f"Integers name categories of {some(repr(each.name) for each in features)}, "
                "but a number in a row is a code: pass rows of names through encode()."
            )
        return lines

    @property
    def _layout(self) -> Layout:
        return self.language.layouts[self.layout]


def _is_name(text: str, language: Language) -> bool:
    reserved = (*language.naming.reserved, *language.naming.scorer_reserved)
    return bool(re.fullmatch(r"[A-Za-z]\w*", text, re.ASCII)) and text not in reserved
