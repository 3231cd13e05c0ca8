"""The part of UBJSON that XGBoost writes. Typed arrays become NumPy arrays without a copy."""

import struct
from typing import Any

import numpy as np

_FORMATS = {"i": ">b", "U": ">B", "I": ">h", "l": ">i", "L": ">q", "d": ">f", "D": ">d"}
_CONSTANTS = {"T": True, "F": False, "Z": None}


def parse_ubjson(data: bytes) -> Any:
    return _Parser(data).value()


class _Parser:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, count: int) -> bytes:
        self.at += count
        return self.data[self.at - count : self.at]

    def skip(self, marker: bytes) -> bool:
        found = self.data.startswith(marker, self.at)
        self.at += found
        return found

    def value(self) -> Any:
        marker = self.take(1).decode()
        if marker in _FORMATS:
            return struct.unpack(_FORMATS[marker], self.take(struct.calcsize(_FORMATS[marker])))[0]
        if marker == "S":
            return self.take(self.value()).decode()
        if marker == "{":
            entries = {}
            while not self.skip(b"}"):
                key = self.take(self.value()).decode()
                entries[key] = self.value()
            return entries
        if marker == "[":
            if self.skip(b"$"):
                dtype = np.dtype(_FORMATS[self.take(2)[:1].decode()].replace("i", "i4"))
                return np.frombuffer(self.take(self.value() * dtype.itemsize), dtype)
            self.skip(b"#")
            return [self.value() for _ in range(self.value())]
        return _CONSTANTS[marker]
