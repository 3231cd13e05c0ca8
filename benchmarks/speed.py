"""Times the fast layout against its peers, and writes the tables and the chart in docs/.

python -m benchmarks.speed            # every workload; rewrites docs/speed.md and speed.svg
python -m benchmarks.speed deep wide  # some of them; only prints
"""

import ctypes
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import xgbcodegen
from benchmarks import speed_report
from benchmarks.peers import BUILDERS, PEERS, Scorer, UnavailableError, build_seconds, time_build
from benchmarks.speed_report import LARGE, PATHS, SIZES, Result
from benchmarks.workloads import WORKLOADS, Workload

ROUNDS = 3  # each contestant takes this many turns, so that a noisy moment cannot decide
TURN_SECONDS = 0.03
EACH_ROW = """
void each_row(const float *rows, size_t n_rows, float *margins) {
    for (size_t i = 0; i < n_rows; i++)
        scorer_predict_margin(rows + i * SCORER_N_FEATURES, margins + i * SCORER_N_MARGINS);
}
"""


def race(contestants: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The best seconds of each."""
    best = dict.fromkeys(contestants, np.inf)
    for _ in range(ROUNDS):
        for name, run in contestants.items():
            end = time.perf_counter() + TURN_SECONDS
            while (start := time.perf_counter()) < end:
                run()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def call_each(predict: Callable[[np.ndarray], object], batches: list[np.ndarray]) -> None:
    for batch in batches:
        predict(batch)


def time_calls(scorers: dict[str, Scorer], rows: np.ndarray, size: int) -> dict[str, float]:
    """Seconds a row, over calls of `size` rows that each bring fresh ones."""
    rows = rows[: max(size, min(256 * size, 1024))]
    contestants = {
        name: partial(
            call_each, scorer.predict, np.split(rows.astype(scorer.dtype), len(rows) // size)
        )
        for name, scorer in scorers.items()
    }
    return {name: seconds / len(rows) for name, seconds in race(contestants).items()}


def our_scorers(workload: Workload, rows: np.ndarray, margins: np.ndarray) -> dict[str, Scorer]:
    scorers = {}
    for path, bits in PATHS.items():
        compiler = f"{os.environ.get('CC', 'cc')} -DXGBCODEGEN_VECTOR_BITS={bits}"
        with patch.dict(os.environ, CC=compiler):
            predictor = xgbcodegen.compile(workload.model_file, threads=1)
        for size in SIZES:
            if predictor.predict_margin(rows[:size]).tobytes() != margins[:size].tobytes():
                raise SystemExit(f"{workload.name}: the margins of {path} are not XGBoost's")
        scorers[path] = Scorer(predictor.predict)
    return scorers


def peer_scorers(workload: Workload) -> dict[str, Scorer]:
    scorers = {}
    for name, prepare in PEERS.items():
        try:
            scorers[name] = prepare(workload)
        except UnavailableError as reason:
            print(f"  {name} is left out: {reason}", file=sys.stderr)
    return scorers


def check_predictions(scorers: dict[str, Scorer], rows: np.ndarray, expected: np.ndarray) -> None:
    expected = expected.reshape(len(rows), -1)
    for name, scorer in scorers.items():
        answers = np.reshape(scorer.predict(rows.astype(scorer.dtype)), (len(rows), -1))
        answers = answers[:, -expected.shape[1] :]  # some give both classes of a binary model
        np.testing.assert_allclose(answers, expected, rtol=1e-4, atol=1e-5, err_msg=name)


def row_loop(workload: Workload, layout: str) -> Callable[..., None]:
    """A C loop over single rows. Nested if/else is slow to build, so libraries are kept."""
    source = xgbcodegen.render(workload.model_file, "c", layout=layout, name="scorer") + EACH_ROW
    library = workload.folder / f"{layout}-{hashlib.sha256(source.encode()).hexdigest()[:12]}.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=workload.folder) as scratch:
            flags = ["-O2", "-shared", "-fPIC", "-fno-semantic-interposition"]
            built = Path(scratch, library.name)
            command = ["cc", *flags, "-xc", "-", "-o", built, "-lm"]
            subprocess.run(command, input=source.encode(), check=True)
            built.replace(library)
    function = ctypes.CDLL(str(library)).each_row
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p]
    return function


def time_rows_from_c(workload: Workload, rows: np.ndarray, margins: np.ndarray) -> dict[str, float]:
    found, contestants = np.empty_like(margins), {}
    for layout in ("fast", "readable"):
        run = partial(row_loop(workload, layout), rows.ctypes.data, len(rows), found.ctypes.data)
        found.fill(np.nan)
        run()
        np.testing.assert_array_equal(found, margins)
        contestants[layout] = run
    return {layout: seconds / len(rows) for layout, seconds in race(contestants).items()}


def two_thread_gain(workload: Workload, rows: np.ndarray) -> float:
    rows = np.tile(rows, (4, 1))
    one, two = race(
        {
            f"{threads}": partial(xgbcodegen.compile(workload.model_file, threads).predict, rows)
            for threads in (1, 2)
        }
    ).values()
    return one / two


def measure(workload: Workload) -> Result:
    print(workload.name, file=sys.stderr)
    rows, booster = workload.rows(LARGE), workload.booster()
    margins = booster.inplace_predict(rows, predict_type="margin")
    scorers = our_scorers(workload, rows, margins) | peer_scorers(workload)
    check_predictions(scorers, rows[:2048], booster.inplace_predict(rows[:2048]))
    unforced = {name: scorer for name, scorer in scorers.items() if name not in list(PATHS)[1:]}
    return Result(
        workload=workload,
        model=xgbcodegen.load(workload.model_file),
        calls={n: time_calls(scorers if n == LARGE else unforced, rows, n) for n in SIZES},
        from_c=time_rows_from_c(workload, rows[:2048], margins[:2048]),
        our_build=min(time_build("xgbcodegen", workload) for _ in range(2)),
        peer_builds={peer: build_seconds(peer, workload) for peer in BUILDERS if peer in PEERS},
        two_thread_gain=two_thread_gain(workload, rows),
    )


if __name__ == "__main__":
    results = [measure(WORKLOADS[name]) for name in sys.argv[1:] or WORKLOADS]
    print(speed_report.tables(results))
    if not sys.argv[1:]:
        speed_report.publish(results)
