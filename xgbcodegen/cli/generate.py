"""`xgbcodegen generate`."""

from pathlib import Path
from typing import Any

import click

from xgbcodegen.cli.options import model_options, target_options


@click.command()
@click.argument("model", type=click.Path())
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(allow_dash=True),
    help="The file to write, or - to print. scorer.c brings scorer.h with it.",
)
@target_options
@click.option("--self-test", is_flag=True, help="C only: embed a few rows and NAME_self_test().")
@click.option("--check", is_flag=True, help="Write nothing; fail if the output is out of date.")
@model_options
def generate(model: str, output: str, lang: str | None, check: bool, **options: Any) -> None:
    """Write MODEL as source code.

    \b
    Examples:
      xgbcodegen generate model.json -o scorer.py
      xgbcodegen generate model.json -o scorer.c --layout fast
      xgbcodegen generate model.json -o score.sql --dialect duckdb --table loans
    """
    from xgbcodegen.api import generating
    from xgbcodegen.codegen.rendering import render_source
    from xgbcodegen.codegen.text import printable

    if output == "-" and check:
        raise click.UsageError("--check needs a file to compare with, not -")
    path = None if output == "-" else Path(output)
    scorer = generating.choose_scorer(model, lang, path, options)
    if path is None:
        click.echo(render_source(scorer).encode(), nl=False)
    elif check:
        if not generating.holds(scorer, path):
            state = "is out of date; generate it again" if path.exists() else "does not exist"
            click.echo(f"{printable(path)} {state}", err=True)
            raise click.exceptions.Exit(1)
        click.echo(f"{printable(path)} is up to date", err=True)
        return
    else:
        written = generating.write(scorer, path)
        click.echo(f"Wrote {' and '.join(map(printable, written))}", err=True)
    for line in scorer.summary:
        click.echo(f"  {printable(line)}", err=True)
