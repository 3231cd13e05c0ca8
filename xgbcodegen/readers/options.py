"""The options of `load`, and those of them that apply to a model once it is read."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import index
from typing import Any, Literal, TypedDict

from xgbcodegen.errors import ModelError, OptionError
from xgbcodegen.files import StrPath
from xgbcodegen.ir import Ensemble
from xgbcodegen.phrases import flag, some
from xgbcodegen.readers.features import check_count, read_names
from xgbcodegen.readers.text import to_float32


class Options(TypedDict, total=False):
    """None is the same as leaving an option out."""

    rounds: str | int | tuple[int, int] | None
    missing: float | str | None
    feature_names: StrPath | Iterable[str] | None
    allow_unknown_fields: bool
    config: StrPath | bytes | Mapping[str, Any] | None
    objective: str | None
    base_score: float | Sequence[float] | str | None
    num_class: int | None
    num_parallel_tree: int | None
    indicators: Literal["boolean", "present"] | None


CONFIG_OPTIONS = ("objective", "base_score", "num_class", "num_parallel_tree")
DUMP_OPTIONS = ("config", *CONFIG_OPTIONS, "indicators")
_RANGE = re.compile(r"\s*(\d{0,18})\s*:\s*(\d{0,18})\s*")


class NotADumpError(OptionError):
    """An option for a dump was given with a model that has its own settings."""


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in options.keys() - Options.__optional_keys__:
        known = ", ".join(Options.__annotations__)
        raise OptionError(f"unknown option {name!r}; a model is read with {known}")
    return {name: value for name, value in options.items() if value is not None}


def refuse_dump_options(options: Mapping[str, Any]) -> None:
    for name in DUMP_OPTIONS:
        if name in options:
            raise NotADumpError(f"{flag(name)} is only for a dump; this model has its own settings")


def refuse_unknown(fields: Sequence[str], options: Mapping[str, Any]) -> list[str]:
    """Refuse fields that could change the answers unseen, or give the caveat for ignoring them."""
    if not fields:
        return []
    listed = some((ascii(field[:100]) for field in sorted(fields)), 5)
    if not options.get("allow_unknown_fields"):
        raise ModelError(
            f"the model has fields that this version does not know, and that may change its "
            f"answers: {listed}. To go on without them, pass --allow-unknown-fields, and prove "
            "the export with `xgbcodegen verify` beside the XGBoost that saved the model"
        )
    return [f"Unknown fields were ignored, and may change XGBoost's answers: {listed}."]


def marker(value: Any) -> float | None:
    """The float32 that means missing, or None for NaN alone."""
    try:
        number = float(to_float32([float(value)], "")[0])
    except (TypeError, ValueError, OverflowError):
        raise OptionError(f"the missing marker must be a number, not {value!r}") from None
    return None if math.isnan(number) else number + 0.0


def adjust(model: Ensemble, options: Mapping[str, Any]) -> Ensemble:
    if "feature_names" in options:
        model = _rename(model, read_names(options["feature_names"]))
    if "missing" in options and (missing := marker(options["missing"])) != model.missing:
        model = replace(model, missing=missing)
    if "rounds" in options:
        start, stop = _span(model, options["rounds"])
        if (start, stop) != (0, model.n_rounds) or (model.linear and options["rounds"] != "all"):
            model = model.select_rounds(start, stop)
    return model


def _rename(model: Ensemble, names: list[str]) -> Ensemble:
    check_count(names, model.n_features)
    stored = {name: column for column, name in enumerate(model.feature_names)}
    for column, name in enumerate(names if model.origin.named_features else ()):
        if stored.get(name, column) != column:
            raise OptionError(
                f"the feature names put {name!r} in column {column}, but the model has it in "
                f"column {stored[name]}; names can be replaced, but columns cannot be reordered"
            )
    return replace(
        model,
        features=tuple(
            replace(old, name=new) for old, new in zip(model.features, names, strict=True)
        ),
        origin=replace(model.origin, named_features=True, inferred_columns=False),
    )


def _span(model: Ensemble, rounds: Any) -> tuple[int, int]:
    if isinstance(rounds, str) and rounds in ("all", "best"):
        return 0, _named_stop(model, rounds)
    try:
        if isinstance(rounds, str) and (match := _RANGE.fullmatch(rounds)):
            start, stop = (int(end or 0) for end in match.groups())
        elif isinstance(rounds, tuple | list):
            start, stop = map(index, rounds)
        else:
            start, stop = 0, int(rounds) if isinstance(rounds, str) else index(rounds)
    except (TypeError, ValueError):
        raise OptionError(f"rounds must be best, all, a count or A:B, not {rounds!r}") from None
    return start, stop or model.n_rounds  # as in iteration_range, a stop of 0 is the end


def _named_stop(model: Ensemble, rounds: str) -> int:
    origin = model.origin
    stop = origin.total_rounds
    if rounds == "best":
        if origin.best_iteration is None:
            raise OptionError(
                "the model records no best_iteration, which early stopping sets and a dump or a "
                "linear model cannot use; choose the rounds as A:B, or all"
            )
        stop = origin.best_iteration + 1
        if stop > origin.total_rounds:
            raise OptionError(
                f"best_iteration is {origin.best_iteration}, but the model has only "
                f"{origin.total_rounds} rounds; pass --rounds all to use those"
            )
    if origin.first_tree or stop > model.n_rounds:
        raise OptionError(
            f"this Model was already cut to fewer rounds; pass rounds={rounds!r} when first "
            "loading it"
        )
    return stop
