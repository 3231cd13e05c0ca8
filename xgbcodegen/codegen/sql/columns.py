"""The table and columns that a query reads, and what it calls them on the way through."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from xgbcodegen.codegen.features import NamedFeature
from xgbcodegen.codegen.sql.dialects import Dialect
from xgbcodegen.errors import OptionError
from xgbcodegen.ir import Ensemble

# The templates' own columns, and two words that SQLite does not keep as a step's column names.
_OWN = re.compile(r"(margin|prediction|tree|power|step)(_\d+)?|largest|total|s|true|false")
_PART = re.compile(r"""(?:(["`])((?:(?!\1).|\1\1)+)\1|([^.]*))(?:\.|\Z)""", re.DOTALL)


@dataclass(frozen=True)
class Kept:
    name: str  # quoted, as the table has it
    alias: str  # quoted, as the steps have it


@dataclass(frozen=True)
class Input:
    column: int
    name: str
    alias: str
    coded: bool  # it holds category codes
    names: Sequence[str] = ()  # if it holds category names, their literals by code
    integer_names: bool = False
    missing_name: str | None = None  # the one whose code is the missing marker
    rejection: str = ""  # stops the query at a name that is not among them


def table_parts(table: str) -> list[str]:
    """Dots divide a catalog, a schema and a table, except within quotes."""
    found = list(_PART.finditer(table))[: None if table.endswith(".") else -1]
    return [part[2].replace(part[1] * 2, part[1]) if part[1] else part[3] for part in found]


def name_columns(
    model: Ensemble,
    features: Sequence[NamedFeature],
    dialect: Dialect,
    keep: Sequence[str],
    results: Sequence[str],
) -> tuple[list[Kept], list[Input]]:
    used = [model.feature_names[column] for column in model.used_features]
    _check_distinct(dialect, used, model.feature_names, "features", "rename one of them")
    _check_distinct(dialect, keep, [*keep, *results], "result columns", "rename one in a view")
    taken: set[str] = set()

    def alias(name: str) -> str:
        """Its own name, where that is free and fit to print many times."""
        chosen = name if name.isprintable() else f"column_{len(taken)}"
        while _OWN.fullmatch(folded := dialect.fold(chosen)) or folded in taken:
            fits = len(chosen.encode()) < dialect.max_name_bytes
            chosen = f"{chosen}_" if fits else f"column_{len(taken)}"
        taken.add(folded)
        return dialect.name(chosen)

    inputs = [
        _input(model, features[column], alias(name), dialect)
        for column, name in zip(model.used_features, used, strict=True)
    ]
    return [Kept(dialect.name(name), alias(name)) for name in keep], inputs


def _input(model: Ensemble, feature: NamedFeature, alias: str, dialect: Dialect) -> Input:
    name = dialect.name(feature.name)
    if not feature.sets_by_name:
        return Input(feature.column, name, alias, coded=feature.in_sets)
    names = [
        dialect.string(category) if isinstance(category, str) else str(category)
        for category in model.features[feature.column].categories or ()
    ]
    complaint = dialect.string(f"unknown category of {feature.name}: ")
    return Input(
        feature.column,
        name,
        alias,
        coded=False,
        names=names,
        integer_names=feature.integer_names,
        missing_name=next((n for code, n in enumerate(names) if code == model.missing), None),
        rejection=dialect.error.format(f"{complaint} || {dialect.text.format(f'source.{name}')}"),
    )


def _check_distinct(
    dialect: Dialect, names: Sequence[str], among: Sequence[str], what: str, remedy: str
) -> None:
    wanted = set(map(dialect.fold, names))
    first: dict[str, str] = {}
    for name in among:
        if (folded := dialect.fold(name)) in first and folded in wanted:
            cut = f"reads only {dialect.max_name_bytes} bytes of a name"
            why = cut if dialect.case == "kept" else "ignores case"
            because = "" if name == first[folded] else f", which {why}"
            raise OptionError(
                f"the {what} {first[folded]!r} and {name!r} are one name in "
                f"{dialect.title}{because}; {remedy}"
            )
        first[folded] = name
