"""Which parts of code a compact scorer needs, and the flash and stack that they take."""

from collections.abc import Collection
from dataclasses import dataclass

from xgbcodegen.ir import Decision, Ensemble, Transform

CHIPS = ("Cortex-M4", "Cortex-M0", "AVR")
# The deepest calls on each chip, without and with 64-bit arithmetic. One array of margins is extra.
_FRAMES, _WIDE_FRAMES = (124, 140, 96), (156, 188, 172)


@dataclass(frozen=True)
class Footprint:
    flash: int
    stack: int


@dataclass(frozen=True)
class _Part:
    flash: tuple[int, int, int]  # bytes on each chip
    calls: str = ""


# Inlining blurs the parts, so their sizes are a least-squares fit to whole scorers of every kind,
# built by gcc -Os and linked with libgcc.
_PARTS = {
    "interface": _Part((70, 70, 350)),
    "several_margins": _Part((80, 90, 160)),
    "class_by_lead": _Part((180, 160, 180)),
    "complement": _Part((20, 30, 10), "add"),
    # Scoring
    "leaves": _Part((170, 230, 260), "add"),
    "split_routes": _Part((90, 70, 290), "is_nan"),
    "set_starts": _Part((110, 130, 250), "round"),
    "weights": _Part((120, 140, 360), "add multiply is_nan"),
    "self_test": _Part((150, 50, 490)),
    "classes": _Part((50, 50, 130), "less"),
    # Transforms
    "identity": _Part((0, 0, 0)),
    "sigmoid": _Part((50, 50, 150), "add exponential divide less"),
    "exp": _Part((70, 70, 350), "exponential"),
    "softmax": _Part((90, 100, 270), "add exponential divide less fixed"),
    "argmax": _Part((20, 0, 10), "softmax"),
    "hinge": _Part((40, 50, 30), "less"),
    "sort": _Part((50, 70, 90), "less"),
    "expectile": _Part((90, 80, 250), "exponential log1p add less"),
    # Arithmetic
    "bits": _Part((30, 0, 0)),
    "is_nan": _Part((0, 0, 0), "bits"),
    "less": _Part((60, 60, 130), "is_nan"),
    "round": _Part((30, 0, 40), "bits"),
    "round_wide": _Part((130, 270, 480), "round"),
    "add": _Part((110, 140, 470), "round"),
    "multiply": _Part((120, 140, 360), "round_wide"),
    "divide": _Part((140, 150, 420), "round is_nan"),
    "fixed": _Part((180, 180, 530), "round"),
    "exponential": _Part((300, 290, 1020), "round_wide is_nan"),
    "log1p": _Part((90, 80, 250), "fixed"),
}


def code_parts(model: Ensemble, tables: Collection[str], self_test: bool) -> frozenset[str]:
    """A table brings the code that reads it, and each part brings those that it calls."""
    decision = model.classifier and model.classifier.decision
    optional = {
        "several_margins": model.n_margins > 1,
        "classes": decision is not None,
        "complement": decision is Decision.BINARY,
        "class_by_lead": decision is Decision.LARGEST_PROBABILITY,
        "self_test": self_test,
    }
    # One margin is already sorted, and is its own first expectile.
    unchanged = model.n_margins == 1 and model.transform in (Transform.SORT, Transform.EXPECTILE)
    transform = Transform.IDENTITY if unchanged else model.transform
    wanted = ["interface", transform.value, *_PARTS.keys() & tables]
    wanted += filter(optional.get, optional)
    parts = set()
    while wanted:
        parts.add(part := wanted.pop())
        wanted += _PARTS[part].calls.split()
    return frozenset(parts)


def footprints(model: Ensemble, parts: Collection[str], table_bytes: int) -> dict[str, Footprint]:
    frames = _WIDE_FRAMES if "round_wide" in parts else _FRAMES
    return {
        chip: Footprint(
            flash=table_bytes + sum(_PARTS[part].flash[index] for part in parts),
            stack=frames[index] + 4 * model.n_margins,
        )
        for index, chip in enumerate(CHIPS)
    }
