"""Times the SQL of each dialect against XGBoost, both on one thread.

    python -m benchmarks.sql [--workload NAME]... [--dialect DIALECT]...

A query's cost has two parts: parsing and planning, which is timed on one row, and the rest, which
is divided by the rows. The engine sums the margins, and the sum must be XGBoost's.
"""

import math
import time
from collections.abc import Callable

import click
import numpy as np

import xgbcodegen
from benchmarks.workloads import WORKLOADS, Workload
from xgbcodegen.running.sql import open_engine
from xgbcodegen.running.sql.engines import TABLE, Column, Engine

DIALECTS = ("duckdb", "postgres", "sqlite", "spark")
# Spark's rows are otherwise parsed from a file each time. The other two have one thread already.
PREPARE = {"duckdb": "SET threads = 1", "spark": f"CACHE TABLE {TABLE}"}


def best_seconds(action: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def query_seconds(
    engine: Engine, dialect: str, workload: Workload, rows: np.ndarray, runs: int
) -> float:
    engine.load([Column(f"f{at}", "DOUBLE", values) for at, values in enumerate(rows.T.tolist())])
    if dialect in PREPARE:
        engine.fetch(PREPARE[dialect])
    query = xgbcodegen.render(workload.model_file, "sql", dialect=dialect, table=TABLE)
    margins = workload.booster().inplace_predict(rows, predict_type="margin")
    suffix = "_0" * (margins.ndim > 1)
    expected = math.fsum(margins.reshape(len(rows), -1)[:, 0].tolist())

    def run() -> None:
        sums = f"SELECT sum(margin{suffix}), sum(prediction{suffix}) FROM ({query}) AS scores"
        ((total, _),) = engine.fetch(sums)
        if not math.isclose(total, expected, rel_tol=1e-11):
            raise SystemExit(f"{dialect} summed {total}, not {expected}")

    return best_seconds(run, runs)


def xgboost_seconds(workload: Workload, rows: np.ndarray, runs: int) -> float:
    booster = workload.booster()
    return best_seconds(lambda: booster.inplace_predict(rows), runs)


@click.command(help=__doc__)
@click.option("--workload", "workloads", multiple=True, default=["default", "medium"])
@click.option("--dialect", "dialects", multiple=True, type=click.Choice(DIALECTS), default=DIALECTS)
@click.option("--rows", "count", default=50_000)
@click.option("--runs", default=3, help="The best one counts.")
def main(workloads: list[str], dialects: list[str], count: int, runs: int) -> None:
    print("| Dialect | Workload | Planning, s | µs a row | Against XGBoost |")
    print("|---|---|---:|---:|---:|")
    for dialect in dialects:
        with open_engine(dialect) as engine:
            for workload in map(WORKLOADS.__getitem__, workloads):
                rows = workload.rows(count)
                whole = query_seconds(engine, dialect, workload, rows, runs)
                planning = query_seconds(engine, dialect, workload, rows[:1], runs)
                scoring, peer = whole - planning, xgboost_seconds(workload, rows, runs)
                print(
                    f"| {dialect} | {workload.name} | {planning:.2f} "
                    f"| {scoring / count * 1e6:.0f} | {scoring / peer:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
