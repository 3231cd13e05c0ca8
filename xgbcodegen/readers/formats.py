"""Tells a file's format from its first bytes, since extensions cannot be trusted."""

import json
import re
from enum import Enum, auto


class Format(Enum):
    JSON = auto()
    UBJSON = auto()
    LEGACY = auto()
    PICKLE = auto()
    COMPRESSED = auto()
    DUMP = auto()
    EMPTY = auto()
    UNKNOWN = auto()


_BINARY = {
    # A legacy file may start with any float, but its objective's name is in a fixed place.
    Format.LEGACY: rb"binf|CONFIG-offset:|.{136}[\x01-\x40]\0{7}[a-z]+:",
    Format.UBJSON: rb"\{[LlIUi]",
    Format.PICKLE: rb"\x80[\x02-\x05]|c[\w.]+\n[\w.]+\n|\([dl]p\d+\n|[\]}]q\0",
    Format.COMPRESSED: rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]|BZh|\xfd7zXZ|\x5d\0\0|\x04\x22\x4d\x18",
}
_TEXT = {
    Format.EMPTY: r"\s*\Z",
    Format.JSON: r'\s*\{(?!\s*"(nodeid|bias|children|cover|depth)")',
    Format.DUMP: r'\s*(\[\s*["{\]]|\{)|(?m:^[ \t]*(booster\[|0:\[|0:leaf=|bias:))',
}


def recognise(data: bytes) -> Format:
    for kind, pattern in _BINARY.items():
        if re.match(pattern, data, re.DOTALL):
            return kind
    head = data[:4096].decode(json.detect_encoding(data), "replace")
    for kind, start in _TEXT.items():
        if re.search(rf"\A{start}", head):
            return kind
    return Format.UNKNOWN
