"""Whatever a user passed, given to the bridge a run of rows at a time, with the fewest copies."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from xgbcodegen import rows
from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.running.bridge import TILE, Native

# The most that Python may have to convert at a time. A frame has a cost for each column of a run.
_CELLS_IN_A_RUN = 1 << 21
_ROWS_IN_A_FRAMES_RUN = 1 << 14
_CELLS_IN_A_FRAMES_RUN = 1 << 23


class Feed:
    def __init__(self, model: Ensemble, native: Native, data: Any, base_margin: Any) -> None:
        self._model, self._native = model, native
        self._sparse = rows.is_sparse(data) and data.ndim == 2
        self._data = data.tocsr() if self._sparse else data
        self._rows = rows.open_rows(model, self._data)
        self.count = self._rows.count
        whole_shape = (self.count, model.n_margins)
        shape = getattr(base_margin, "shape", None)
        if shape == whole_shape or (shape and (*shape, 1) == whole_shape):
            self._base = np.asanyarray(base_margin)  # converted with its run
        else:
            self._base = rows.as_base_margin(model, base_margin, self.count)

    def runs(self, most: int) -> Iterator[slice]:
        native, width = self._native, self._model.n_features
        step = _CELLS_IN_A_RUN // width
        if self._rows.columns:
            step = max(step, min(_ROWS_IN_A_FRAMES_RUN, _CELLS_IN_A_FRAMES_RUN // width))
        step = max(min(step, most, native.rows_a_call) // TILE, native.threads) * TILE
        for start in range(0, self.count, step):
            yield slice(start, min(start + step, self.count))

    def score(self, run: slice, answers: Floats) -> None:
        rest: list[Any] = [answers]
        if self._base is not None:
            rest.append(rows.as_base_margin(self._model, self._base[run], len(answers)))
        if self._score_in_place(run, rest) is None:
            scored = self._native.score_matrix(self._rows.convert(run), *rest)
            assert scored is not None

    def _score_in_place(self, run: slice, rest: list[Any]) -> Floats | None:
        """None if the bridge cannot read the numbers where they lie."""
        data, native = self._data, self._native
        if type(data) is np.ndarray or type(data) is np.memmap:
            return native.score_matrix(data[run] if data.ndim == 2 else data, *rest)
        if self._sparse:
            starts = data.indptr[run.start : run.stop + 1]
            return native.score_sparse([starts, data.indices, data.data], *rest)
        columns = self._rows.columns
        return native.score_columns(columns(run), *rest) if columns else None
