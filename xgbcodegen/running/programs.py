"""Builds generated scorers with their language's driver, and runs rows through them.

For each scorer NAME, the driver reads little-endian float64s and writes little-endian float32s:

- NAME.rows holds rows. NAME.margins gets each row's margins.
- NAME.sample holds fewer rows, each followed by a base margin. NAME.answers gets, for each: the
  prediction, the margins from that base and, for a classifier, the probabilities and the classes.

A language with several ways to score, such as by row and in batches, appends a pass for each.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from xgbcodegen.codegen.languages import Recipe
from xgbcodegen.codegen.rendering import render_files, render_template
from xgbcodegen.codegen.scorer import Scorer
from xgbcodegen.errors import ToolchainError
from xgbcodegen.ir import Doubles, Floats
from xgbcodegen.running.toolchains import find_tool, run_tool


@dataclass(frozen=True, eq=False)
class Job:
    scorer: Scorer
    rows: Doubles
    sample: Doubles
    base_margins: Floats  # (sample rows, margins)
    code: Path | None = None  # a file to run in place of freshly generated code


@dataclass(frozen=True, eq=False)
class Scores:
    """Each is shaped (passes, rows, values). All but `margins` are of the sample's rows."""

    margins: Floats
    outputs: Floats
    margins_from_base: Floats
    probabilities: Floats
    classes: Floats


def run_jobs(jobs: Sequence[Job], recipe: Recipe | None = None) -> list[Scores]:
    """Run scorers of one language, with distinct names, in one build.

    `recipe` replaces the language's own, to use other flags, another compiler or an emulator.
    """
    language = jobs[0].scorer.language
    recipe = recipe or language.recipe
    assert recipe
    sources = [recipe.source.format(name=job.scorer.name) for job in jobs]
    commands = commands_of(recipe, sources)
    with TemporaryDirectory(prefix="xgbcodegen-") as temporary:
        folder = Path(temporary)
        for job, source in zip(jobs, sources, strict=True):
            _write(_sources(job, folder / source))
            job.rows.astype("<f8").tofile(folder / f"{job.scorer.name}.rows")
            sample = np.hstack([job.sample, job.base_margins])
            sample.astype("<f8").tofile(folder / f"{job.scorer.name}.sample")
        scorers = [_as_declared(job, recipe) for job in jobs]
        for file, template in recipe.files.items():
            _write({folder / file: render_template(language.name, template, scorers=scorers)})
        for command in commands:
            run_tool(command, folder, recipe.environment)
        return [_read_scores(job, folder) for job in jobs]


def commands_of(recipe: Recipe, sources: Sequence[str]) -> list[list[str]]:
    """The commands that build these files, and last the one that runs the result."""
    return [_expand(command, sources) for command in (*recipe.build, recipe.run)]


def _expand(command: Sequence[str], sources: Sequence[str]) -> list[str]:
    """The first word is a tool, or ./a-program that the build made; {sources} is the scorers."""
    program = [command[0]] if command[0].startswith("./") else find_tool(command[0])
    arguments = (sources if word == "{sources}" else [word] for word in command[1:])
    return program + [word for words in arguments for word in words]


def _sources(job: Job, path: Path) -> Mapping[Path, str]:
    if job.code is None:
        return render_files(job.scorer, path)
    texts = {path: job.code.read_text("utf-8-sig", "replace")}
    for suffix in job.scorer.language.companions:
        if (companion := job.code.with_suffix(suffix)).exists():
            text = texts[path.with_name(companion.name)] = companion.read_text("utf-8", "replace")
        else:  # folded into the source, but the driver needs it too
            text = render_files(job.scorer, path)[path.with_suffix(suffix)]
        texts[path.with_suffix(suffix)] = text
    return texts


def _as_declared(job: Job, recipe: Recipe) -> Scorer:
    """The job's scorer, in whichever package its file declares."""
    if job.code is None or recipe.package_line is None:
        return job.scorer
    found = re.search(recipe.package_line, job.code.read_text("utf-8-sig", "replace"), re.MULTILINE)
    return replace(job.scorer, options={**job.scorer.options, "package": found and found[1]})


def _write(texts: Mapping[Path, str]) -> None:
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def _read_scores(job: Job, folder: Path) -> Scores:
    model = job.scorer.model

    def read(suffix: str, n_rows: int, width: int) -> Floats:
        values = np.fromfile(folder / f"{job.scorer.name}.{suffix}", "<f4")
        if not len(values) or len(values) % (n_rows * width):
            raise ToolchainError(f"the code gave {len(values)} {suffix} for {n_rows} rows")
        return values.reshape(-1, n_rows, width)

    ends = np.cumsum([model.n_outputs, model.n_margins, model.n_probabilities, model.n_decisions])
    answers = np.split(read("answers", len(job.sample), ends[-1]), ends[:-1], axis=2)
    return Scores(read("margins", len(job.rows), model.n_margins), *answers)
