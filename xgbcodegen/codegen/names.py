"""Feature and category names, which may be any text, as distinct and legal identifiers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Style = Literal["keep", "snake", "upper", "camel", "pascal"]

_MAX_LENGTH = 60
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# Names from one-hot encoding and binning often differ in nothing else.
_SYMBOLS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus", "%": "pct"}
_SYMBOL = re.compile("|".join(map(re.escape, _SYMBOLS)))
_MINUS = re.compile(r"(?<![^\W_])-(?=\d)")


@dataclass(frozen=True)
class Naming:
    """How a language spells identifiers."""

    style: Style = "keep"  # of features
    scorer_style: Style = "keep"  # of the scorer's own name
    constant_style: Style = "upper"
    fallback: str = "feature"  # stands for a feature's name that has no letter to start with
    unicode: bool = False
    plain_letters: bool = False  # no combining marks, and nothing beyond 16 bits
    reserved: Sequence[str] = ()
    scorer_reserved: Sequence[str] = ()  # further words that only the scorer's name must avoid
    package_pattern: str = r"[A-Za-z]\w*(\.[A-Za-z]\w*)*"

    def identifiers(
        self, names: Sequence[str], style: Style | None = None, fallback: str | None = None
    ) -> list[str]:
        """One identifier for each name. A name that is already one is never displaced."""
        style, fallback = style or self.style, fallback or self.fallback
        wanted = [
            self._join(self._words(name, style) or [fallback, str(index)], style, fallback)
            for index, name in enumerate(names)
        ]
        chosen, taken = list(wanted), set(self.reserved)
        separator = "" if style in ("camel", "pascal") else "_"
        displaced = []
        for index in sorted(range(len(names)), key=lambda index: wanted[index] != names[index]):
            if wanted[index] in taken:
                displaced.append(index)
            taken.add(wanted[index])
        for index in displaced:
            is_keyword = wanted[index] in self.reserved
            chosen[index] += "_" if is_keyword else f"{separator}{index}"
            while chosen[index] in taken:
                chosen[index] += f"{separator}{index}"
            taken.add(chosen[index])
        return chosen

    def identifier(self, name: str, style: Style) -> str:
        """The spelling of a name that stands alone, such as the scorer's."""
        spelt = self._join(self._words(name, style) or ["scorer"], style, "scorer")
        return spelt + "_" * (spelt in (*self.reserved, *self.scorer_reserved))

    def is_package(self, text: str) -> bool:
        is_legal = re.fullmatch(self.package_pattern, text, re.ASCII)
        return bool(is_legal) and set(text.split(".")).isdisjoint(self.reserved)

    def _words(self, name: str, style: Style) -> list[str]:
        if self.unicode:
            text = unicodedata.normalize("NFKC", name)
        else:
            apart = unicodedata.normalize("NFKD", name)
            text = "".join(char for char in apart if not unicodedata.combining(char))
        text = _SYMBOL.sub(lambda found: f" {_SYMBOLS[found[0]]} ", _MINUS.sub(" minus ", text))
        text = "".join(char if self._allows(char) else " " for char in text[:_MAX_LENGTH])
        return (text if style == "keep" else _HUMP.sub(" ", text)).split()

    def _allows(self, char: str) -> bool:
        if char.isascii():
            return char.isalnum()
        # Unicode 3.2 is old enough that every compiler knows its letters. Fillers are invisible.
        is_letter = unicodedata.ucd_3_2_0.category(char) in ("Lu", "Ll", "Lo", "Mn", "Mc")
        is_letter &= not self.plain_letters or (char.isalpha() and char <= "\uffff")
        is_hidden = char in "\u115f\u1160\u034f" or "VARIATION" in unicodedata.name(char, "")
        return self.unicode and is_letter and not is_hidden and f"a{char}".isidentifier()

    @staticmethod
    def _join(words: list[str], style: Style, fallback: str) -> str:
        if not words[0][0].isalpha():
            words = [fallback, *words]
        match style:
            case "keep":
                spelt = "_".join(words)
            case "snake":
                spelt = "_".join(words).lower()
            case "upper":
                spelt = "_".join(words).upper()
            case "camel":
                spelt = words[0].lower() + "".join(map(str.capitalize, words[1:]))
            case "pascal":
                spelt = "".join(map(str.capitalize, words))
        return unicodedata.normalize("NFKC", spelt)
