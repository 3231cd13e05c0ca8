"""Runs generated code on probe rows and the user's, and holds its answers to XGBoost's."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from xgbcodegen import evaluate
from xgbcodegen.codegen import summary
from xgbcodegen.codegen.scorer import Scorer
from xgbcodegen.errors import DataError
from xgbcodegen.ir import Bools, Doubles, Ensemble, Floats, Transform
from xgbcodegen.lowering.probes import probe
from xgbcodegen.running.programs import Job, Scores, run_jobs
from xgbcodegen.running.verify.blame import blame
from xgbcodegen.running.verify.earlier import staleness
from xgbcodegen.running.verify.reference import Reference, find_reference
from xgbcodegen.running.verify.result import Mismatch, Verification

_SAMPLE_ROWS = 500  # these go through every function, and all the rest through predict_margin
_ULP_LIMIT = 4


def verify_scorer(scorer: Scorer, user_rows: Floats | None, code: Path | None) -> Verification:
    model, target = scorer.model, code.name if code else scorer.title
    if code and (stale := staleness(scorer, code)):
        return Verification(target, stale=stale)
    probes = probe(model)
    given = np.empty((0, model.n_features)) if user_rows is None else user_rows
    _refuse_infinity(model, given)
    rows = np.concatenate([given, probes.rows])
    sampled = np.unique(np.linspace(0, len(rows) - 1, _SAMPLE_ROWS).astype(np.int64))
    bases = np.random.default_rng(0).normal(size=(len(sampled), model.n_margins))
    job = Job(scorer, rows, rows[sampled], bases.astype(np.float32), code)
    with ThreadPoolExecutor(1) as background:
        asked = background.submit(find_reference, job)
        scores = _run(job)
        reference = asked.result()

    ulps = _ulps(model, scores.outputs, reference.outputs)
    mismatch = None
    for what, actual, expected, wrong in _comparisons(model, scores, reference, ulps):
        if (wrong_rows := wrong.any(axis=2)).any():
            one_pass, at = np.argwhere(wrong_rows)[0]
            number = int(at if what == "margins" else sampled[at])
            tree, cause = (
                blame(job, actual[one_pass], expected, wrong_rows[one_pass])
                if what == "margins"
                else (None, "")
            )
            mismatch = Mismatch(
                what=what,
                n_rows=int(wrong_rows.any(axis=0).sum()),
                row=dict(zip(model.feature_names, rows[number].tolist(), strict=True)),
                data_row=number if number < len(given) else None,
                expected=expected[at].tolist(),
                actual=actual[one_pass, at].tolist(),
                tree=tree,
                cause=cause,
            )
            break
    with np.errstate(invalid="ignore"):
        differences = np.abs(scores.margins.astype(np.float64) - reference.margins)
    differences[~_bits_differ(scores.margins, reference.margins)] = 0
    return Verification(
        target=target,
        reference=reference.name,
        notes=(*reference.notes, *summary.limits(model)),
        rows_checked=len(rows),
        data_rows=len(given),
        leaves_covered=probes.leaves_covered,
        leaves_reachable=probes.leaves_reachable,
        leaves=int(model.forest.is_leaf.sum()),
        largest_difference=float(differences.max()),
        largest_prediction_ulps=float(ulps.max()),
        mismatch=mismatch,
    )


def _run(job: Job) -> Scores:
    if job.scorer.language.recipe:
        return run_jobs([job])[0]
    from xgbcodegen.running.sql import run_sql_jobs

    return run_sql_jobs([job])[0]


def _refuse_infinity(model: Ensemble, rows: Floats | Doubles) -> None:
    for row, column in np.argwhere(np.isinf(rows) & (rows != model.missing))[:1]:
        raise DataError(
            f"{model.feature_names[column]!r} is infinite in row {row}, which XGBoost's DMatrix "
            "refuses, so there is no answer to compare with; leave that row out"
        )


def _comparisons(
    model: Ensemble, scores: Scores, reference: Reference, ulps: Doubles
) -> list[tuple[str, Floats, Floats, Bools]]:
    """What is compared, the code's answers, the right ones, and where they disagree."""

    def exactly(what: str, actual: Floats, expected: Floats) -> tuple[str, Floats, Floats, Bools]:
        return what, actual, expected, _bits_differ(actual, expected)

    found = [
        exactly("margins", scores.margins, reference.margins),
        ("predictions", scores.outputs, reference.outputs, ulps > _ULP_LIMIT),
        exactly(
            "margins from a base margin", scores.margins_from_base, reference.margins_from_base
        ),
    ]
    if model.classifier:
        chances = evaluate.probabilities(model, reference.sample_margins)
        # 1 - p turns the last bit of p into many, so these are measured in ulp of 1.
        apart = np.abs(scores.probabilities - chances) > _ULP_LIMIT * 2.0**-24
        classes = evaluate.classes(model, reference.sample_margins).astype(np.float32)
        found += [
            ("probabilities", scores.probabilities, chances, apart),
            exactly("classes", scores.classes, classes),
        ]
    return found


def _bits_differ(actual: Floats, expected: Floats) -> Bools:
    same_bits = actual.view(np.int32) == expected.view(np.int32)
    differ: Bools = ~(same_bits | (np.isnan(actual) & np.isnan(expected)))
    return differ


@np.errstate(invalid="ignore")
def _ulps(model: Ensemble, actual: Floats, expected: Floats) -> Doubles:
    size = np.abs(expected)
    if model.transform is Transform.EXPECTILE:  # a sum, which is only as exact as its terms
        size = np.maximum.accumulate(size, axis=1)
    ulps = np.abs(actual.astype(np.float64) - expected) / np.spacing(size)
    ulps[~_bits_differ(actual, expected)] = 0
    return np.where(np.isnan(ulps), np.inf, ulps)
