"""The review commands against `generate`, and TreeSHAP against XGBoost's, on one thread.

python -m benchmarks.review [WORKLOAD ...]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xgboost as xgb

import xgbcodegen
from benchmarks.workloads import WORKLOADS, Workload

REPEATS = 5
SHAP_ROWS = 200


def command_seconds(*arguments: object) -> float:
    """The least CPU time of a whole run of the command, with its start-up."""
    command = [sys.executable, "-m", "xgbcodegen", *map(str, arguments)]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    seconds = []
    for _ in range(REPEATS):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        result = subprocess.run(command, capture_output=True, env=one_thread, check=False)
        if result.returncode and result.stderr:  # a difference alone is no failure
            raise RuntimeError(result.stderr.decode())
        seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(seconds)


def compare_commands(workload: Workload, folder: Path) -> str:
    model, other = workload.model_file, folder / "other.json"
    workload.booster()[1:].save_model(other)
    generate = command_seconds("generate", model, "-o", folder / "scorer.py")
    commands = {
        "inspect": ("inspect", model),
        "diff": ("diff", other, model),
        "report": ("report", model, "-o", folder / "report.html"),
    }
    ratios = [f"{name} {command_seconds(*run) / generate:.2f}x" for name, run in commands.items()]
    return f"generate {generate:.2f} s, {', '.join(ratios)}"


def compare_shap(workload: Workload) -> str:
    booster, rows = workload.booster(), workload.rows(SHAP_ROWS)
    model = xgbcodegen.load(booster)
    start = time.process_time()
    theirs = booster.predict(xgb.DMatrix(rows), pred_contribs=True)
    middle = time.process_time()
    ours = model.predict_contribs(rows)
    ratio = (time.process_time() - middle) / (middle - start)
    error = np.abs(ours - theirs).max()
    return f"pred_contribs {middle - start:.2f} s, ours {ratio:.2f}x, differing by {error:.0e}"


if __name__ == "__main__":
    for name in sys.argv[1:] or WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            commands = compare_commands(WORKLOADS[name], Path(scratch))
        print(f"{name:12} {commands}; {compare_shap(WORKLOADS[name])}", flush=True)
