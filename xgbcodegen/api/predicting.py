"""Scoring a file of rows, for the `predict` command."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from xgbcodegen import evaluate, tables
from xgbcodegen.errors import OptionError, ToolchainError
from xgbcodegen.model import Model

_PAIRS_WORTH_A_BUILD = 5_000_000  # of a row and a tree; NumPy scores fewer in less time


def predict_file(
    model: Model,
    data: str,
    path: Path | None,
    output: str,
    keep: Sequence[str],
    *,
    threads: int | None,
    advance: Callable[[int, int], None],
    remark: Callable[[str], None],
) -> None:
    """`advance` hears of each block's rows, with an estimate of the file's."""
    names = _column_names(model, output)
    with closing(tables.read_blocks(model, data, keep, len(names))) as blocks:
        first = next(blocks)
        if first.remark:
            remark(first.remark)
        for name in first.kept.keys() & names:
            raise OptionError(f"cannot keep the column {name!r}, since a result has that name")
        worth_a_build = first.expected_rows * model.forest.n_trees > _PAIRS_WORTH_A_BUILD
        score = model.predict_leaves if output == "leaves" else model.predict_margin
        if worth_a_build and output != "leaves":
            from xgbcodegen.running.predictor import Predictor

            try:
                score = Predictor(model, threads).predict_margin
            except ToolchainError as error:
                remark(f"Scoring in NumPy, which is slower: {error}")

        def results() -> Iterator[dict[str, Any]]:
            for block in chain([first], blocks):
                scores = score(block.matrix)
                values = _finish(model, output, scores[:, None] if scores.ndim == 1 else scores)
                yield block.kept | dict(zip(names, values.T, strict=True))
                advance(len(values), block.expected_rows)

        from xgbcodegen.tables.writing import write_blocks

        write_blocks(path, results())


def _finish(model: Model, output: str, scores: NDArray[Any]) -> NDArray[Any]:
    """Always in NumPy, so that the digits do not depend on whether the model was built."""
    if output == "prediction":
        return evaluate.outputs(model.transform, scores)
    if output == "probability":
        return evaluate.probabilities(model, scores)
    if output == "class":
        return evaluate.labels(model, scores)
    return scores


def _column_names(model: Model, output: str) -> list[str]:
    if output == "leaves":
        if not model.forest.n_trees:
            raise OptionError("the model has no trees, so it has no leaves")
        return [f"leaf_{model.origin.first_tree + tree}" for tree in range(model.forest.n_trees)]
    if output in ("class", "probability") and not model.classifier:
        raise OptionError(f"a {model.origin.objective} model has no classes")
    labels = model.classifier and model.classifier.labels
    if output == "probability" and labels:
        return [f"probability_{label}" for label in labels]
    width = {
        "prediction": model.n_outputs,
        "margin": model.n_margins,
        "probability": model.n_probabilities,
        "class": model.n_decisions,
    }[output]
    return [output] if width == 1 else [f"{output}_{at}" for at in range(width)]
