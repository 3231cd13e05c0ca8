"""`xgbcodegen explain`."""

from typing import Any

import click

from xgbcodegen.cli.options import model_options
from xgbcodegen.cli.reviews import json_option, show


@click.command()
@click.argument("model", type=click.Path())
@click.argument("data", type=click.Path(allow_dash=True))
@click.option(
    "--row", type=int, metavar="N", help="The row, from 0. Needed unless DATA has only one."
)
@json_option
@model_options
def explain(model: str, data: str, row: int | None, as_json: bool, **options: Any) -> None:
    """Follow one row of DATA (CSV or Parquet) through MODEL.

    Shows its path through each tree, the running sum from the base to the margin, and each
    feature's contribution (SHAP).

    \b
    Example:
      xgbcodegen explain model.json rows.csv --row 0
    """
    from xgbcodegen.api import reviewing

    show(reviewing.explain(model, data, row, **options), as_json)
