"""Times each language against the readable C, one row a call on one thread.

    python -m benchmarks.languages [--workload NAME]... [--lang LANGUAGE]...

The timers in benchmarks/timers take the place of the drivers that `verify` uses. Each prints, for
every pass over the rows, its nanoseconds and the sum of its margins, which must be XGBoost's.
The best pass counts, so a JIT has warmed up; the first pass shows what it costs until then.
"""

import time
from dataclasses import dataclass
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

import click
import numpy as np
import xgboost as xgb

import xgbcodegen
from benchmarks.workloads import WORKLOADS, Workload
from xgbcodegen.codegen.languages import find_language
from xgbcodegen.codegen.rendering import render_template
from xgbcodegen.running.programs import commands_of
from xgbcodegen.running.toolchains import run_tool

LANGUAGES = ("c", "rust", "go", "java", "csharp", "javascript")
TIMERS = Path(__file__).parent / "timers"
ROWS = 10_000  # too many for a branch predictor to learn


@dataclass
class Timer:
    command: list[str]
    folder: Path
    environment: dict[str, str]
    build_seconds: float

    def passes(self, expected_total: float) -> list[float]:
        """Microseconds a row, in each pass."""
        printed = run_tool(self.command, self.folder, self.environment)
        nanoseconds, totals = np.loadtxt(printed.splitlines(), unpack=True)
        if (totals != expected_total).any():
            raise SystemExit(f"{self.folder.name} summed {totals}, not {expected_total}")
        return (nanoseconds / ROWS / 1000).tolist()


def build(workload: Workload, lang: str, folder: Path, passes: int) -> Timer:
    recipe = find_language(lang).recipe
    source = recipe.source.format(name="Scorer")
    (folder / source).parent.mkdir(parents=True)
    xgbcodegen.generate(workload.model_file, folder / source, name="Scorer")
    workload.rows(ROWS).astype("<f4").tofile(folder / "rows")
    driver, *others = recipe.files
    timer = Template((TIMERS / f"timer{Path(driver).suffix}").read_text())
    (folder / driver).write_text(timer.safe_substitute(ROWS=ROWS, PASSES=passes))
    for file in others:
        (folder / file).write_text(render_template(lang, recipe.files[file]))
    *steps, run = commands_of(recipe, [source])
    start = time.perf_counter()
    for step in steps:
        run_tool([*step, "-O"] if lang == "rust" else step, folder, recipe.environment)
    return Timer(run, folder, dict(recipe.environment), time.perf_counter() - start)


@click.command(help=__doc__)
@click.option("--workload", "workloads", multiple=True, default=["default", "medium"])
@click.option("--lang", "langs", multiple=True, type=click.Choice(LANGUAGES), default=LANGUAGES)
@click.option("--runs", default=3, help="Of each program, taking turns.")
@click.option("--passes", default=25, help="Over the rows, in each run.")
def main(workloads: list[str], langs: list[str], runs: int, passes: int) -> None:
    print("| Workload | Language | µs a row | Against C | First pass, µs | Build, s |")
    print("|---|---|---:|---:|---:|---:|")
    for workload in map(WORKLOADS.__getitem__, workloads):
        types = workload.booster().feature_types
        rows = xgb.DMatrix(workload.rows(ROWS), feature_types=types, enable_categorical=True)
        margins = workload.booster().predict(rows, output_margin=True).reshape(ROWS, -1)
        total = np.cumsum(margins[:, 0], dtype=np.float64)[-1]
        with TemporaryDirectory() as folder:
            timers = {
                lang: build(workload, lang, Path(folder, lang), passes)
                for lang in dict.fromkeys(["c", *langs])
            }
            times = np.array([[t.passes(total) for t in timers.values()] for _ in range(runs)])
        best, first = times.min(axis=(0, 2)), times[:, :, 0].min(axis=0)
        for at, (lang, timer) in enumerate(timers.items()):
            print(
                f"| {workload.name} | {find_language(lang).title} | {best[at]:.1f} "
                f"| {best[at] / best[0]:.2f} | {first[at]:.1f} | {timer.build_seconds:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
