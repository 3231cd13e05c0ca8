"""What one model does on a set of rows: the spread of its predictions, and what drives them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from xgbcodegen import evaluate
from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble, Floats, Transform
from xgbcodegen.phrases import counted
from xgbcodegen.review import shap, wording
from xgbcodegen.review.document import Block, Heading, Table

_ATTRIBUTED_ROWS = 200  # enough to rank the features, and quick on the largest models
_PERCENTILES = {"Least": 0, "5%": 5, "Median": 50, "95%": 95, "Greatest": 100}


def usage_blocks(model: Ensemble, rows: Floats) -> Iterator[Block]:
    if not len(rows):
        raise DataError("the data has no rows")
    margins = evaluate.margins(model, rows)
    spreads = np.percentile(
        comparable_predictions(model, margins),
        list(_PERCENTILES.values()),
        axis=0,
        method="nearest",
    )
    yield Heading(f"Predictions on {counted(len(rows), 'row')}")
    yield Table(
        ("Output", *_PERCENTILES),
        [
            (
                wording.margin_name(model, margin) if model.n_margins > 1 else "prediction",
                *map(wording.rough, spread),
            )
            for margin, spread in enumerate(spreads.T.tolist())
        ],
        "<>>>>>",
    )
    if model.n_decisions == 1:
        counts = Counter(wording.decisions(model, margins)).most_common()
        yield Heading("Predicted classes")
        cells = [(str(label), f"{count:,}") for label, count in counts]
        yield Table(("Class", "Rows"), cells, "<>", [count for _, count in counts])
    if model.used_features and shap.can_attribute(model):
        yield from _drivers(model, rows)


def comparable_predictions(model: Ensemble, margins: Floats) -> Floats:
    """The predictions, but probabilities where those would be class numbers."""
    softmax = model.transform is Transform.ARGMAX
    return evaluate.outputs(Transform.SOFTMAX if softmax else model.transform, margins)


def _drivers(model: Ensemble, rows: Floats) -> Iterator[Block]:
    sample = rows[np.linspace(0, len(rows) - 1, min(len(rows), _ATTRIBUTED_ROWS)).astype(np.int64)]
    sizes = np.abs(shap.contributions(model, sample)[:, :, :-1]).mean(axis=0).sum(axis=0)
    missing = np.isnan(evaluate.mark_missing(model, rows)).mean(axis=0)
    columns = sorted(model.used_features, key=lambda column: -sizes[column])
    scope = f", on {len(sample)} evenly spaced rows" * (len(sample) < len(rows))
    yield Heading(f"Mean size of each feature's contribution (SHAP){scope}")
    yield Table(
        ("Feature", "Missing", "Contribution"),
        [(model.feature_names[c], f"{missing[c]:.1%}", wording.rough(sizes[c])) for c in columns],
        "<>>",
        sizes[columns].tolist(),
    )
