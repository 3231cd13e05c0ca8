"""Which of the columns that a user passed holds each feature."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble
from xgbcodegen.phrases import some


def match(model: Ensemble, labels: Sequence[Any]) -> dict[int, int]:
    """Where each feature is in a table: by name, or in order if either side has no names."""
    wanted = {model.feature_names[column] for column in model.used_features}
    texts = set(map(_label_text, labels))
    numbered = not (model.origin.named_features or model.origin.inferred_columns)
    # One more numbered column may well be a label that comes first.
    too_wide = numbered and f"f{model.n_features}" in texts
    all_named = bool(wanted) and wanted <= texts and not too_wide
    if not all_named and (
        not model.origin.named_features or list(labels) == list(range(len(labels)))
    ):
        check_width(model, len(labels), "; with no names to match, columns are taken in order")
        return {column: column for column in range(model.n_features)}
    return by_name(model, labels)


def by_name(model: Ensemble, labels: Sequence[Any]) -> dict[int, int]:
    """Other columns are ignored, and features that the model never reads may be absent."""
    texts = list(map(_label_text, labels))
    places = {text: place for place, text in enumerate(texts)}
    names = model.feature_names
    if absent := [names[column] for column in model.used_features if names[column] not in places]:
        plural = "s" if len(absent) > 1 else ""
        raise DataError(f"the rows lack the feature{plural} {some(map(repr, absent), 5)}")
    if len(places) < len(texts):
        for text, count in Counter(texts).items():
            if count > 1 and text in names:
                raise DataError(f"{count} columns are named {text!r}")
    return {column: places[name] for column, name in enumerate(names) if name in places}


def _label_text(label: Any) -> str:
    """The name that XGBoost gives a column with this label."""
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def check_width(model: Ensemble, width: int, remark: str = "") -> None:
    if width != model.n_features:
        raise DataError(f"the model takes {model.n_features} features, not {width}{remark}")


def fields_of(row: Any) -> Sequence[str]:
    """The names in a named tuple, or in a row of Spark or SQLAlchemy."""
    if not may_have_fields(type(row)):
        return ()
    return getattr(row, "_fields", None) or getattr(row, "__fields__", None) or ()


def may_have_fields(kind: type) -> bool:
    return kind not in (list, tuple) and issubclass(kind, Sequence)


def by_fields(model: Ensemble, row: Any) -> Any:
    """Fields must be identifiers, so names count only where they contradict the column order."""
    fields, names = fields_of(row), model.feature_names
    moved = fields
    if len(fields) == len(names):
        moved = [field for field, name in zip(fields, names, strict=True) if field != name]
    if not moved or set(moved).isdisjoint(names):
        return row
    return dict(zip(fields, row, strict=True))
