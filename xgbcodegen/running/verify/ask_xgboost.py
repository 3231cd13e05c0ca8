"""A script that asks XGBoost for its answers, in a process that a bad file is free to crash.

It reads question.npz in the current folder, and writes release.txt and answer.npz.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np


def main() -> None:
    # XGBoost imports these if it can, which takes longer than everything else here.
    sys.modules.update(dict.fromkeys(("sklearn", "pandas")))  # type: ignore[arg-type]
    import xgboost

    Path("release.txt").write_text(xgboost.__version__, encoding="utf-8")
    question = np.load("question.npz")
    booster = xgboost.Booster(model_file=bytearray(question["model"]))

    def predict(rows: str, base_margin: Any = None, *, margin: bool = True) -> Any:
        matrix = xgboost.DMatrix(
            question[rows], missing=float(question["missing"]), base_margin=base_margin
        )
        answer = booster.predict(
            matrix,
            output_margin=margin,
            iteration_range=tuple(question["rounds"].tolist()),
            validate_features=False,
        )
        return answer.reshape(matrix.num_row(), -1)

    np.savez(
        "answer.npz",
        margins=predict("rows"),
        sample_margins=predict("sample"),
        outputs=predict("sample", margin=False),
        margins_from_base=predict("sample", question["base_margins"]),
    )


if __name__ == "__main__":
    main()
