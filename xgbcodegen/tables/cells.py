"""A column's cells as the numbers, or category codes, that the model takes."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Feature
from xgbcodegen.phrases import some
from xgbcodegen.tables.arrays import texts

# What pandas takes for missing, in any letter case, and a database's \N.
MISSING = (
    *("", "na", "n/a", "#n/a", "#n/a n/a", "#na", "<na>", "nan", "-nan", "null", "none", "\\n"),
    *("1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"),
)
BOOLEANS = ("false", "true")
NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity)"


class CellError(DataError):
    """A cell that cannot be read. The caller knows which line of the file its row is."""

    def __init__(self, cells: Any, faulty: Any, problem: str) -> None:
        self.row = pc.indices_nonzero(faulty)[0].as_py()
        super().__init__(f"{str(cells[self.row].as_py())[:60]!r} {problem}")


def read_cells(feature: Feature, cells: Any, decimal: str = ".") -> Any:
    """An Arrow array of numbers, with null or NaN where one is missing."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if feature.categories is not None:
        return _codes(feature, cells)
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells
    if pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return cells.cast(pa.float32())
    if str(kind) in ("string", "large_string", "string_view") or pa.types.is_decimal(kind):
        return _numbers(feature, cells.cast(pa.string()), decimal)
    raise DataError(f"the column {feature.name!r} holds {kind}, not numbers; convert it first")


def _numbers(feature: Feature, cells: Any, decimal: str) -> Any:
    if decimal == ".":
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            pass  # some cell is not a plain number
    text = _without_missing(cells)
    if decimal == ",":
        _reject(
            cells,
            pc.match_substring(text, "."),
            "has a point, but this file's decimal mark seems to be the comma; save it without "
            "thousands separators, and with one decimal mark throughout",
        )
        text = pc.replace_substring(text, ",", ".")
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = pc.coalesce(pc.index_in(text, texts(*BOOLEANS)).cast(pa.string()), text)
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        if feature.damaged_names:
            fix = (
                "XGBoost 3.1 to 3.3 damaged this feature's category names, which are not all "
                "ASCII, so give codes, or train with 3.4 or later"
            )
        elif feature.categorical:
            fix = "the model stores no category names, so give the code that it was trained with"
        else:
            fix = "write it with no unit or thousands separator, or leave it empty if it is missing"
        faulty = pc.invert(pc.match_substring_regex(text, f"^{NUMBER}$"))
        raise CellError(cells, faulty, f"is not a number; {fix}") from None


def _codes(feature: Feature, cells: Any) -> Any:
    assert feature.categories is not None
    if pa.types.is_nested(cells.type):
        raise DataError(f"the column {feature.name!r} holds {cells.type}, not category names")
    names = texts(*map(str, feature.categories))
    cells = cells.cast(pa.string())
    codes = pc.index_in(cells, names)
    if codes.null_count == cells.null_count:
        return codes
    text = pc.utf8_trim_whitespace(cells)
    if feature.has_integer_names:
        text = pc.replace_substring_regex(text, r"^(-?\d+)[.,]0*$", r"\1")  # a column with gaps
    codes = pc.coalesce(codes, pc.index_in(*(pc.utf8_normalize(t, "NFKD") for t in (text, names))))
    shown = some(map(repr, feature.categories), 6)
    _reject(
        cells,
        pc.and_(codes.is_null(), _without_missing(cells).is_valid()),
        f"is not one of the model's categories ({shown}); correct it, or leave it empty",
    )
    return codes


def _without_missing(cells: Any) -> Any:
    text = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
    return pc.if_else(pc.is_in(text, texts(*MISSING)), pa.nulls(len(text), pa.string()), text)


def _reject(cells: Any, faulty: Any, problem: str) -> None:
    if faulty.true_count:
        raise CellError(cells, faulty, problem)
