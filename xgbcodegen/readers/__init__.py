"""Anything that a user has, into the IR."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from xgbcodegen.ir import Ensemble
from xgbcodegen.readers.saved import read_document
from xgbcodegen.readers.ubjson import parse_ubjson


def read(source: Any, *, rounds: str | None = None, missing: float | None = None) -> Ensemble:
    if isinstance(source, Ensemble):
        model = source
    else:
        if hasattr(source, "get_booster"):
            source = source.get_booster()
        if hasattr(source, "save_raw"):
            source = bytes(source.save_raw("ubj"))
        data = source if isinstance(source, bytes) else Path(source).read_bytes()
        model = read_document(parse_ubjson(data) if data[:2] == b"{L" else json.loads(data), data)
    if rounds and ":" in rounds:
        model = model.select_rounds(*map(int, rounds.split(":")))
    return model if missing is None else replace(model, missing=missing)
