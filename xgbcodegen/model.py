"""The model as users hold it: the IR, with methods to score it and look into it."""

from typing import Any

from xgbcodegen import evaluate, rows
from xgbcodegen.ir import Ensemble, Floats


class Model(Ensemble):
    """A model that `xgbcodegen.load` has read."""

    def predict_margin(self, data: Any, base_margin: Any = None) -> Floats:
        matrix = rows.as_matrix(self, data)
        margins = evaluate.margins(
            self, matrix, rows.as_base_margin(self, base_margin, len(matrix))
        )
        return margins[:, 0] if self.n_margins == 1 else margins
