"""`xgbcodegen diff`."""

from typing import Any

import click

from xgbcodegen.cli.options import model_options
from xgbcodegen.cli.reviews import json_option, show


@click.command()
@click.argument("old", type=click.Path())
@click.argument("new", type=click.Path())
@click.option("--data", type=click.Path(), help="CSV or Parquet rows to compare predictions on.")
@json_option
@model_options
def diff(old: str, new: str, data: str | None, as_json: bool, **options: Any) -> None:
    """Show what the model NEW changes from OLD. The exit status is 1 if they differ.

    \b
    Example:
      xgbcodegen diff old.json new.json --data holdout.csv
    """
    from xgbcodegen.api import reviewing

    difference = reviewing.diff(old, new, data, **options)
    show(difference, as_json)
    if not difference.identical:
        raise click.exceptions.Exit(1)
