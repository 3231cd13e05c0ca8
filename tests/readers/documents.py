"""Saved models as documents that a test can alter, and a UBJSON writer for them."""

import json
import struct

import numpy as np

from tests.cases import BUNDLED


def document(case="3.4.1-names-odd"):
    return json.loads((BUNDLED / case / "model.json").read_bytes())


def booster_of(document):
    return document["learner"]["gradient_booster"]


def tree_of(document):
    return booster_of(document)["model"]["trees"][0]


def ubjson(value):
    """In forms that XGBoost reads but does not write: short lengths, and arrays with no count."""
    if isinstance(value, dict):
        return b"{" + b"".join(ubjson(key)[1:] + ubjson(item) for key, item in value.items()) + b"}"
    if isinstance(value, list):
        return b"[" + b"".join(map(ubjson, value)) + b"]"
    if isinstance(value, str):
        return b"SI" + struct.pack(">h", len(value.encode())) + value.encode()
    if isinstance(value, bool):
        return b"T" if value else b"F"
    if isinstance(value, int):
        return b"L" + struct.pack(">q", value)
    return b"D" + struct.pack(">d", np.float32(value))
