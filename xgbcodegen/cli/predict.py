"""`xgbcodegen predict`."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from xgbcodegen.cli.options import model_options

_QUIET_SECONDS = 2.0  # a shorter run shows no progress
_SECONDS_BETWEEN_LINES = 10.0  # in a log, where a line cannot be redrawn


@click.command()
@click.argument("model", type=click.Path())
@click.argument("data", type=click.Path(allow_dash=True))
@click.option(
    "-o",
    "destination",
    type=click.Path(allow_dash=True),
    default="-",
    help="The file to write: .csv, .tsv, .csv.gz or .parquet. [default: CSV on standard output]",
)
@click.option(
    "--output",
    type=click.Choice(
        ["prediction", "margin", "leaves", "class", "probability"], case_sensitive=False
    ),
    default="prediction",
    show_default=True,
    help="What to give for each row. A prediction is what Booster.predict gives; class and "
    "probability are what XGBClassifier gives.",
)
@click.option(
    "--keep", metavar="COLUMN", multiple=True, help="A column to copy, such as an id. Repeatable."
)
@click.option(
    "--threads", type=click.IntRange(1), help="The most threads to score with. [default: all cores]"
)
@model_options
def predict(
    model: str,
    data: str,
    destination: str,
    output: str,
    keep: tuple[str, ...],
    threads: int | None,
    **options: Any,
) -> None:
    """Score each row of DATA (CSV or Parquet, or - for standard input) with MODEL.

    Columns are matched by name, and the results keep the order of the rows.

    \b
    Examples:
      xgbcodegen predict model.json rows.csv
      xgbcodegen predict model.json rows.parquet --keep id --output class -o scores.parquet
    """
    from xgbcodegen.api.loading import input_files, load
    from xgbcodegen.api.predicting import predict_file
    from xgbcodegen.codegen import summary
    from xgbcodegen.codegen.text import printable
    from xgbcodegen.files import refuse_to_replace
    from xgbcodegen.phrases import counted

    path = None if destination == "-" else Path(destination)
    if path:
        refuse_to_replace(path, model, data, *input_files(options))
    loaded = load(model, **options)
    # Results on a terminal are their own progress, and a redrawn line would cut into them.
    progress = _Progress(shown=path is not None or not sys.stdout.isatty())
    try:
        predict_file(
            loaded, data, path, output, keep, threads=threads, advance=progress.advance, remark=_say
        )
    finally:
        progress.clear()
    _say(f"Scored {counted(progress.rows, 'row')}" + f" into {printable(path)}" * bool(path))
    for label, fact in summary.facts(loaded).items():
        if label in ("Rounds", "Missing"):
            _say(f"  {label}: {printable(fact)}")
    for remark in summary.remarks(loaded):
        _say(f"  {printable(remark)}")


def _say(line: str) -> None:
    click.echo(line, err=True)


class _Progress:
    def __init__(self, shown: bool) -> None:
        self.rows = 0
        self._due = time.monotonic() + (_QUIET_SECONDS if shown else float("inf"))
        self._drawn = ""

    def advance(self, rows: int, expected_rows: int) -> None:
        self.rows += rows
        if time.monotonic() < self._due:
            return
        line = f"{self.rows:,} rows ({min(1, self.rows / max(1, expected_rows)):.0%})"
        if sys.stderr.isatty():
            self._drawn = line
            click.echo(f"\r{line}", err=True, nl=False)
        else:
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
            _say(line)

    def clear(self) -> None:
        if self._drawn:
            click.echo(f"\r{' ' * len(self._drawn)}\r", err=True, nl=False)
