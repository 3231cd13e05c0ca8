"""Text, JSON and decimal numbers, as XGBoost writes them."""

import json
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Doubles, Floats

_ESCAPE = re.compile(r"\\(?:(u)(?![0-9a-fA-F]{4})|.)")


def decode(data: bytes, what: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise ModelError(f"{what} is not UTF-8 text (at byte {error.start:,})") from None


def parse_json(text: str, what: str, object_hook: Callable[[Any], Any] | None = None) -> Any:
    """Parse, but leave fractions as text: `to_float32` needs their digits, and many go unused."""
    if "\\u" in text:  # XGBoost does not escape a backslash that stands before a u
        text = _ESCAPE.sub(lambda match: r"\\u" if match[1] else match[0], text)
    try:
        return json.loads(text, parse_float=str, strict=False, object_hook=object_hook)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        body = text.rstrip()
        if error.pos and (error.pos >= len(body) or not body.endswith(("}", "]"))):
            raise ModelError(f"{what} is truncated: its JSON breaks off at {place}") from None
        raise ModelError(f"{what} is not valid JSON: {error.msg} at {place}") from None
    except RecursionError:
        raise ModelError(f"{what} is nested too deeply to read as JSON") from None
    except ValueError:
        raise ModelError(f"{what} holds an integer with thousands of digits") from None


def to_float32(numbers: Sequence[Any], what: str) -> Floats:
    """The nearest float32 to each number or decimal text, rounded once."""
    try:
        doubles = np.fromiter(map(float, numbers), np.float64, len(numbers))
    except (TypeError, ValueError, OverflowError):
        raise ModelError(f"{what} holds something that is not a number") from None
    return round_once(doubles, numbers.__getitem__)


@np.errstate(over="ignore", invalid="ignore")
def round_once(doubles: Doubles, as_written: Callable[[int], Any]) -> Floats:
    """The nearest float32 to each of the numbers that these doubles were read from."""
    floats = doubles.astype(np.float32)
    # A double that lies midway between two floats may have been rounded there from either side.
    mirrored = 2 * doubles - floats
    other = mirrored.astype(np.float32)
    for tie in np.flatnonzero(
        (other == mirrored) & (other != floats) & np.isfinite(floats)
    ).tolist():
        written, midway = Decimal(as_written(tie)), Decimal(doubles[tie])
        if written != midway:
            floats[tie] = (max if written > midway else min)(floats[tie], other[tie])
    return floats


def excerpt(value: object) -> str:
    """Enough of an untrusted value for a message."""
    if not isinstance(value, str | int | float | None):
        return f"a {type(value).__name__}"
    return repr(value[:80] + "...") if isinstance(value, str) and len(value) > 80 else repr(value)
