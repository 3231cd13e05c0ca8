"""The right answers: the installed XGBoost's or, where it cannot give them, the IR's own."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from xgbcodegen import evaluate
from xgbcodegen.ir import Ensemble, Floats, Transform
from xgbcodegen.running.programs import Job

_OWN = "xgbcodegen's own evaluation of the model, not XGBoost"


@dataclass(frozen=True, eq=False)
class Reference:
    name: str
    notes: tuple[str, ...]
    margins: Floats
    sample_margins: Floats
    outputs: Floats
    margins_from_base: Floats


class _NoAnswer(Exception):
    """Why XGBoost did not answer, as a sentence."""


def find_reference(job: Job) -> Reference:
    try:
        release, answers = _ask_xgboost(job)
    except _NoAnswer as reason:
        return Reference(_OWN, (str(reason),), **_evaluate(job))
    name = f"XGBoost {release}"
    if difference := _known_difference(job.scorer.model, release):
        own = _evaluate(job)
        if not np.array_equal(own["margins"], answers["margins"], equal_nan=True):
            return Reference(_OWN, (f"{name} gives other margins. {difference}",), **own)
        if not np.allclose(own["outputs"], answers["outputs"], rtol=1e-6, atol=0, equal_nan=True):
            note = f"Predictions were compared with {_OWN}. {difference}"
            return Reference(name, (note,), **answers | {"outputs": own["outputs"]})
    return Reference(name, (), **answers)


def _known_difference(model: Ensemble, installed: str) -> str | None:
    """Why the installed release may read this file otherwise than the one that saved it."""
    origin = model.origin
    ours, theirs = tuple(map(int, re.findall(r"\d+", installed)[:2])), (origin.release or ())[:2]
    changes = (
        ((3, 1), True, "base scores are saved as a list"),
        ((3, 3), origin.booster == "dart", "DART models are saved as gbtree"),
        ((3, 4), origin.booster == "dart", "DART weights are saved in a new place"),
        ((3, 4), model.transform is Transform.SORT, "quantiles are sorted"),
    )
    for since, applies, change in changes:
        if applies and ours < since <= theirs:
            return f"It is older than the file: from XGBoost {since[0]}.{since[1]}, {change}."
    return origin.release_difference


def _evaluate(job: Job) -> dict[str, Floats]:
    model, sample = job.scorer.model, job.sample.astype(np.float32)
    sample_margins = evaluate.margins(model, sample)
    return {
        "margins": evaluate.margins(model, job.rows.astype(np.float32)),
        "sample_margins": sample_margins,
        "outputs": evaluate.outputs(model.transform, sample_margins),
        "margins_from_base": evaluate.margins(model, sample, job.base_margins),
    }


def _ask_xgboost(job: Job) -> tuple[str, dict[str, Floats]]:
    model = job.scorer.model
    if model.origin.saved is None:
        raise _NoAnswer("XGBoost cannot load a dump.")
    if not find_spec("xgboost"):
        raise _NoAnswer("XGBoost is not installed; install it to compare with it.")
    with TemporaryDirectory(prefix="xgbcodegen-") as temporary:
        folder = Path(temporary)
        np.savez(
            folder / "question.npz",
            model=np.frombuffer(model.origin.saved, np.uint8),
            missing=np.nan if model.missing is None else model.missing,
            rounds=_iteration_range(model),
            rows=job.rows,
            sample=job.sample,
            base_margins=job.base_margins,
        )
        done = subprocess.run(
            [sys.executable, "-P", str(Path(__file__).with_name("ask_xgboost.py"))],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if not (folder / "release.txt").exists():
            raise _NoAnswer(f"The installed XGBoost does not start: {_complaint(done.stderr)}")
        release = (folder / "release.txt").read_text(encoding="utf-8")
        if done.returncode == 1:
            raise _NoAnswer(f"XGBoost {release} refuses this file: {_complaint(done.stderr)}")
        if done.returncode:
            raise _NoAnswer(f"XGBoost {release} crashes on this file.")
        with np.load(folder / "answer.npz") as answers:
            return release, dict(answers)


def _iteration_range(model: Ensemble) -> tuple[int, int]:
    first = model.origin.first_round
    if model.n_rounds == model.origin.total_rounds:
        return 0, 0
    # To XGBoost, an end of 0 means the last round; any other empty range gives the base alone.
    return (first, first + model.n_rounds) if model.n_rounds else (1, 1)


def _complaint(traceback: str) -> str:
    """The exception's message, without the time and the source line that XGBoost puts first."""
    messages = re.findall(r"^[\w.]*Error: (?:\[[\d:]+\] \S+ )?(.*)", traceback, re.MULTILINE)
    return str(messages[-1][:200]) if messages else "it gave no reason"
