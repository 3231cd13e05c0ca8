"""`xgbcodegen verify`."""

from typing import Any

import click

import xgbcodegen
from xgbcodegen.cli.options import model_options, target_options


@click.command()
@click.argument("model", type=click.Path())
@click.option("--data", type=click.Path(), help="A CSV or Parquet file of your own rows to check.")
@click.option("--code", type=click.Path(), help="A file generated earlier, to check as it stands.")
@target_options
@model_options
def verify(model: str, **options: Any) -> None:
    """Run the generated code and compare it with XGBoost.

    It scores rows derived from MODEL's trees: every reachable leaf, both sides of every
    threshold, missing values and odd category codes. Exit status 1 means a difference.

    \b
    Examples:
      xgbcodegen verify model.json --lang c --layout fast
      xgbcodegen verify model.json --code scorer.py --data rows.csv
    """
    result = xgbcodegen.verify(model, **options)
    click.echo(result)
    if not result.ok:
        raise click.exceptions.Exit(1)
