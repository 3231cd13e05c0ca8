"""Feeds damaged models to `load` under a memory cap: `python -m tests.readers.fuzz SEED COUNT`.

Each must either be refused with one of our errors, or load and score.
"""

import json
import random
import re
import resource
import sys
import warnings
import zlib
from collections import Counter
from pathlib import Path

import numpy as np

from tests.cases import BUNDLED
from tests.readers.documents import ubjson
from xgbcodegen import Error, evaluate, load

MEMORY_CAP = 2 << 30
EDGES = [0, 1, -1, 2, 255, 2**31 - 1, -(2**31), 2**32, 2**62, 2**63 - 1]
ODD_VALUES = [*EDGES, 0.5, 1e38, np.nan, np.inf, "", "x", "-1", "0", "3", True, [], {}, [[]], [1]]
ODD_WORDS = [*map(str, EDGES), "", "nan", "inf", "1e999", "[]", "[1,2]", "null", "{", "9" * 5000]


def many_trees(data):
    """A UBJSON model with its trees repeated, which the parser's shortcut takes on."""
    head, count, trees, tail = re.fullmatch(
        rb"(.*\x05trees\[#L)(.{8})(.*\}\})(\}L\0{7}\x04name.*)", data, re.DOTALL
    ).groups()
    return head + (4 * int.from_bytes(count)).to_bytes(8) + 4 * trees + tail


def samples():
    for path in sorted(BUNDLED.glob("*/model.*")):
        yield path.read_bytes(), {}
    yield many_trees((BUNDLED / "3.4.1-cat-strings-unicode/model.ubj").read_bytes()), {}
    for path in sorted(BUNDLED.glob("*/dump.*")):
        yield path.read_bytes(), {"objective": "reg:squarederror", "base_score": 0}
    for path in sorted((Path(__file__).parent / "pickles").glob("[0-9]*")):
        yield path.read_bytes(), {}
        if path.suffix == ".joblib":
            yield zlib.decompress(path.read_bytes()), {}


def damage_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        at = chance.randrange(min(len(data), chance.choice([400, len(data)])) + 1)
        edge = chance.choice(EDGES).to_bytes(8, chance.choice(["little", "big"]), signed=True)
        copied = data[chance.randrange(len(data) + 1) :][: chance.randrange(200)]
        new = chance.choice([chance.randbytes(1), edge, edge[:4], copied, b""])
        data[at : at + chance.choice([len(new)] * 6 + [0, 1, 50, len(data)])] = new
    return bytes(data)


def damage_word(data, chance):
    word = chance.choice(list(re.finditer(rb"[-\w.]+", data)))
    return data[: word.start()] + chance.choice(ODD_WORDS).encode() + data[word.end() :]


def damage_structure(data, chance):
    parent = document = json.loads(data)
    while True:
        key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list)) or chance.random() < 0.1:
            break
        parent = parent[key]
    parent[key] = chance.choice(ODD_VALUES)
    if chance.random() < 0.2:
        del parent[key]
    return chance.choice([ubjson, lambda value: json.dumps(value).encode()])(document)


def run(seed, count):
    outcomes, inputs = Counter(), list(samples())
    for number in range(count):
        chance = random.Random(f"{seed}.{number}")
        data, options = chance.choice(inputs)
        structural = [damage_structure] * 4 if data.startswith((b'{"', b"[\n ")) else []
        data = chance.choice([damage_bytes, damage_bytes, damage_word, *structural])(data, chance)
        try:
            model = load(data, **options)
            evaluate.margins(model, np.zeros((1, model.n_features), np.float32))
            outcomes["loaded"] += 1
        except Error:
            outcomes["refused"] += 1
        except Exception as error:  # noqa: BLE001
            print(f"input {number}: {error!r:.300}", file=sys.stderr)
            sys.excepthook(type(error), error, error.__traceback__)
            outcomes["failed"] += 1
    return outcomes


if __name__ == "__main__":
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    warnings.simplefilter("error", RuntimeWarning)
    print(json.dumps(run(*map(int, sys.argv[1:]))))
