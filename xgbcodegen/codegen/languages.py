"""The languages that can be generated: one for each templates/NAME/language.toml."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from xgbcodegen.codegen.literals import Numbers
from xgbcodegen.codegen.names import Naming
from xgbcodegen.codegen.text import Quoting
from xgbcodegen.errors import OptionError
from xgbcodegen.ir import Ensemble

TEMPLATES = Path(__file__).parent.parent / "templates"


@dataclass(frozen=True)
class Layout:
    template: str
    plan: str | None = None  # a module whose `plan(model)` gives the template its `plan`
    plan_options: Sequence[str] = ()  # the language's options that `plan` takes too


@dataclass(frozen=True)
class Functions:
    """How a language's nested if/else functions are cut and indented."""

    indent: str = "    "
    max_depth: int = 64
    max_nodes: int | None = None  # divided by the width of a leaf
    max_inline_members: int | None = None  # a larger category set gets a function of its own
    complements: bool = True  # a large set may list the categories that it lacks
    margin: str = ""  # before every line of a body, where functions are members of something


@dataclass(frozen=True)
class Limits:
    """What one class can hold, in a language that limits it."""

    constants: float = math.inf  # named features, and likewise named categories
    margins: float = math.inf


@dataclass(frozen=True)
class Recipe:
    """How `verify` builds and runs a language. See running/programs.py."""

    source: str  # the name of a scorer's file, with {name}
    files: Mapping[str, str]  # the driver and whatever else the build needs: name -> template
    run: Sequence[str]
    build: Sequence[Sequence[str]] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    package_line: str | None = None  # a pattern, if the driver must know an earlier file's package


@dataclass(frozen=True)
class Language:
    name: str
    title: str
    extensions: Sequence[str]
    layouts: Mapping[str, Layout]
    naming: Naming
    numbers: Numbers
    quoting: Quoting
    functions: Functions
    limits: Limits
    recipe: Recipe | None
    companions: Mapping[str, str] = field(default_factory=dict)  # extension -> template
    options: Mapping[str, Any] = field(default_factory=dict)  # those it takes, with their defaults
    taken_stems: Sequence[str] = ()  # a file so named would hide a module or header that it needs
    prints_name: bool = False  # the scorer's name is in its code
    takes_codes_by_name: bool = False  # scoring takes a row by name, with a number as a code

    def check(self, model: Ensemble, package: str | None) -> None:
        """Refuse what this language's compiler would."""
        if package and not self.naming.is_package(package):
            raise OptionError(f"{package!r} cannot name a package in {self.title}")
        limits = self.limits
        if model.n_margins > limits.margins:
            excess = f"{model.n_margins:,} outputs, and {self.title} can hold {limits.margins:,}"
            raise OptionError(f"the model has {excess}; choose another language")
        if not model.linear and (used := len(model.used_features)) > limits.constants:
            excess = f"{used:,} features, and {self.title} can name {limits.constants:,}"
            raise OptionError(f"the trees read {excess}; choose another language")


def language_names() -> list[str]:
    return sorted(path.parent.name for path in TEMPLATES.glob("*/language.toml"))


@cache
def find_language(name: str) -> Language:
    if name not in language_names():
        raise OptionError(f"unknown language {name!r}; choose from {', '.join(language_names())}")
    described = tomllib.loads((TEMPLATES / name / "language.toml").read_text(encoding="utf-8"))
    return Language(
        name=name,
        layouts={key: Layout(**layout) for key, layout in described.pop("layouts").items()},
        naming=Naming(**described.pop("naming", {})),
        numbers=Numbers(**described.pop("numbers")),
        quoting=Quoting(**described.pop("quoting", {})),
        functions=Functions(**described.pop("functions", {})),
        limits=Limits(**described.pop("limits", {})),
        recipe=Recipe(**described.pop("recipe")) if "recipe" in described else None,
        **described,
    )


def language_of(path: Path) -> Language:
    """The language that a file's extension stands for."""
    known: list[str] = []
    for language in map(find_language, language_names()):
        if path.suffix.lower() in language.extensions:
            return language
        known += language.extensions
    raise OptionError(
        f"cannot tell a language from the name {path.name!r}; "
        f"end it in one of {' '.join(known)}, or give the language"
    )
