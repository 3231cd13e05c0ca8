"""UBJSON, as far as XGBoost reads it. Typed arrays become NumPy arrays without a copy."""

import struct
from typing import Any

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.readers import limits
from xgbcodegen.readers.ubjson_trees import NUMBER_FORMATS, NUMBER_TYPES, read_trees

_NUMBERS = {marker: struct.Struct(code) for marker, code in NUMBER_FORMATS.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_STRING, _CHARACTER, _OBJECT, _ARRAY = b"SC{["


def parse_ubjson(data: bytes) -> tuple[Any, dict[str, slice]]:
    """The document, and where each of its top-level entries lies."""
    parser = _Parser(data)
    try:
        document = parser.value(0)
    except (IndexError, struct.error):
        raise ModelError("the UBJSON model is truncated") from None
    except UnicodeDecodeError:
        raise parser.damage("text that is not UTF-8") from None
    if data[parser.at :].strip(b"\0 \r\n"):
        raise parser.damage("more data after its end")
    return document, parser.spans


class _Parser:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.at = 0
        self.spans: dict[str, slice] = {}

    def damage(self, problem: str) -> ModelError:
        return ModelError(f"the UBJSON model is damaged: it has {problem} at byte {self.at:,}")

    def value(self, depth: int, key: str = "") -> Any:
        marker = self._data[self.at]
        self.at += 1
        if number := _NUMBERS.get(marker):
            self.at += number.size
            return number.unpack_from(self._data, self.at - number.size)[0]
        if marker == _STRING:
            return self._text(self._length())
        if depth == limits.NESTING:
            raise self.damage(f"nesting deeper than the limit of {limits.NESTING} levels")
        if marker == _OBJECT:
            return self._object(depth + 1)
        if marker == _ARRAY:
            return self._array(depth + 1, key)
        if marker == _CHARACTER:
            return self._text(1)
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        raise self.damage(f"the unknown type {chr(marker)!r}")

    def _skip(self, marker: bytes) -> bool:
        found = self._data.startswith(marker, self.at)
        self.at += found
        return found

    def _length(self, item_size: int = 1) -> int:
        if self._data[self.at] not in b"iUIlL":
            raise self.damage("no length where one belongs")
        length: int = self.value(0)
        if not 0 <= length * item_size <= len(self._data) - self.at:
            raise ModelError(
                f"the UBJSON model is truncated or damaged: the length {length:,} at byte "
                f"{self.at:,} does not fit in the rest of the file"
            )
        return length

    def _text(self, length: int) -> str:
        self.at += length
        return self._data[self.at - length : self.at].decode()

    def _object(self, depth: int) -> dict[str, Any]:
        entries = {}
        while not self._skip(b"}"):
            key = self._text(self._length())
            start = self.at
            entries[key] = self.value(depth, key)
            if depth == 1:
                self.spans[key] = slice(start, self.at)
        return entries

    def _array(self, depth: int, key: str) -> Any:
        if self._skip(b"$"):
            dtype = NUMBER_TYPES.get(self._data[self.at])
            self.at += 1
            if dtype is None or not self._skip(b"#"):
                raise self.damage("a typed array that is not a counted run of numbers")
            count = self._length(dtype.itemsize)
            self.at += count * dtype.itemsize
            return np.frombuffer(self._data, dtype, count, self.at - count * dtype.itemsize)
        if self._skip(b"#"):
            count = self._length()
            if key == "trees" and (found := read_trees(self._data, self.at, count)):
                table, self.at = found
                return table
            return [self.value(depth) for _ in range(count)]
        values = []
        while not self._skip(b"]"):
            values.append(self.value(depth))
        return values
