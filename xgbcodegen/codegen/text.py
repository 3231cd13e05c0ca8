"""Untrusted text, such as a feature's name, made safe to show, to quote and to put in a comment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


def printable(text: object) -> str:
    """One line that shows what it holds: controls and invisible characters become escapes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


@dataclass(frozen=True)
class Quoting:
    """How a language writes strings and comments."""

    escape: str = "\\u{:04x}"  # the format of one code unit in a string
    unit: Literal["utf-8", "utf-16", "utf-32"] = "utf-16"
    ascii_only: bool = False  # for a compiler that may not read its input as UTF-8
    comment_hazards: Mapping[str, str] = field(default_factory=dict)  # each with its stand-in

    def string(self, text: str) -> str:
        return '"' + "".join(map(self._in_string, text)) + '"'

    def comment(self, text: object) -> str:
        """Text that cannot end, continue or nest the comment that holds it."""
        safe = printable(text)
        if self.ascii_only:
            safe = safe.encode("ascii", "backslashreplace").decode()
        for hazard, stand_in in self.comment_hazards.items():
            safe = safe.replace(hazard, stand_in)
        return safe

    def _in_string(self, char: str) -> str:
        if char in '"\\\n\r\t':
            return '\\"' if char == '"' else ascii(char)[1:-1]
        if char.isprintable() and (char.isascii() or not self.ascii_only):
            return char
        size = int(self.unit.removeprefix("utf-")) // 8
        data = char.encode(self.unit + "-be" * (size > 1), "surrogatepass")
        units = (int.from_bytes(data[at : at + size]) for at in range(0, len(data), size))
        return "".join(map(self.escape.format, units))
