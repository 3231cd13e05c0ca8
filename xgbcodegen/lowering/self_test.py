"""The few rows that C code can carry to test itself, with the answers that they must get."""

from dataclasses import dataclass

import numpy as np

from xgbcodegen import evaluate
from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.lowering.constants import Table
from xgbcodegen.lowering.probes import probe_rows

_FEWEST_ROWS, _MOST_ROWS = 3, 8
_ROOM = 1024  # bytes, unless the fewest rows take more
_PROBED_ROUNDS = 10  # these offer enough rows to choose from
_CANDIDATES = 256


@dataclass(frozen=True, eq=False)
class SelfTest:
    """Each table holds the bits of float32s, which no compiler has to round and NaN fits in."""

    rows: Table
    margins: Table
    outputs: Table

    @property
    def n_rows(self) -> int:
        return len(self.rows.owners)


def self_test(model: Ensemble) -> SelfTest:
    rows = _telling_rows(model)
    margins = evaluate.margins(model, rows)
    return SelfTest(*map(_bits, (rows, margins, evaluate.outputs(model.transform, margins))))


def self_test_bytes(model: Ensemble) -> int:
    return _n_rows(model) * _row_bytes(model)


def _row_bytes(model: Ensemble) -> int:
    return 4 * (model.n_features + model.n_margins + model.n_outputs)


def _n_rows(model: Ensemble) -> int:
    return max(_FEWEST_ROWS, min(_MOST_ROWS, _ROOM // _row_bytes(model)))


def _telling_rows(model: Ensemble) -> Floats:
    """A row of missing values, and then probes, each reaching the most leaves not yet reached."""
    probed = model if model.linear else model.select_rounds(0, min(model.n_rounds, _PROBED_ROUNDS))
    probes = np.random.default_rng(0).permutation(probe_rows(probed))[:_CANDIDATES]
    rows = np.vstack([np.full(model.n_features, np.nan), probes]).astype(np.float32)
    leaves = evaluate.leaves(model, rows)
    # Where leaves do not decide, as in a linear model, the row with more distinct values wins.
    merit = (np.diff(np.sort(rows).view(np.uint32)) != 0).sum(axis=1) / model.n_features
    reached, chosen = np.zeros(model.forest.n_nodes, np.bool_), [0]
    while len(chosen) < _n_rows(model):
        reached[leaves[chosen[-1]]], merit[chosen[-1]] = True, -np.inf
        chosen.append(int(np.argmax((~reached[leaves]).sum(axis=1) + merit)))
    return rows[chosen]


def _bits(rows: Floats) -> Table:
    bits = np.where(np.isnan(rows), 0x7FC00000, rows.view(np.uint32))  # one NaN on every machine
    return Table(bits.astype(np.uint32).ravel(), range(len(rows)), [rows.shape[1]] * len(rows))
