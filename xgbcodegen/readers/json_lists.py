"""A shortcut through a JSON model: the trees' lists of numbers stay text until NumPy reads them.

A Python object for each number would take most of the time and memory of reading. Only lists in the
form that XGBoost writes are taken this way; `json` parses all others.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Ints
from xgbcodegen.readers.text import parse_json

_LIST = re.compile(
    r"""("(?: (?:left|right)_children | parents | default_left | split_(?:indices|type)
            | categories(?:_nodes|_segments|_sizes)?
            | (split_conditions | (?:base|leaf)_weights | loss_changes | sum_hessian) )":[ ]?)
        (\[ (?![ ]) (?(2)[-+.,0-9eE ]*+|[-,0-9 ]*+) \])""",
    re.VERBOSE,
)
_CHARACTERS_AT_A_TIME = 1 << 17  # NumPy's working space for these stays in cache


def parse_model(text: str) -> Any:
    """The document, with those lists as strings such as "[1,2,3]"."""
    try:
        return parse_json(_LIST.sub(lambda found: f'{found[1]}"{found[3]}"', text), "the model")
    except ModelError:
        return parse_json(text, "the model")  # which names the place as the file has it


def is_list_text(cell: Any) -> bool:
    return type(cell) is str and cell.startswith("[")


@dataclass(frozen=True)
class ListTexts:
    """One such list from each tree."""

    texts: Sequence[str]

    @property
    def lengths(self) -> Ints:
        return np.array([text.count(",") + (text != "[]") for text in self.texts], np.int64)

    def parse(self, kind: DTypeLike, what: str) -> NDArray[Any]:
        bodies = [text[1:-1] for text in self.texts if len(text) > 2]
        step = 1 + len(bodies) * _CHARACTERS_AT_A_TIME // (1 + sum(map(len, bodies)))
        try:
            parts = [
                np.loadtxt([",".join(bodies[at : at + step])], kind, None, ",", ndmin=1)
                for at in range(0, len(bodies), step)
            ]
        except ValueError:
            raise ModelError(f"{what} holds something that is not a number, or too large") from None
        return np.concatenate([np.zeros(0, kind), *parts])

    def __getitem__(self, place: int) -> str:
        """One number, as it was written."""
        return self._numbers[place]

    @cached_property
    def _numbers(self) -> list[str]:
        return ",".join(text[1:-1] for text in self.texts if len(text) > 2).split(",")
