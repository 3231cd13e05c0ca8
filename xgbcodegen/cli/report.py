"""`xgbcodegen report`."""

from typing import Any

import click

from xgbcodegen.cli.options import model_options


@click.command()
@click.argument("model", type=click.Path())
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(allow_dash=True),
    help="The HTML file to write, or - to print.",
)
@click.option("--against", type=click.Path(), metavar="OLD", help="An older model to compare with.")
@click.option("--data", type=click.Path(), help="CSV or Parquet rows to show predictions on.")
@model_options
def report(model: str, output: str, **options: Any) -> None:
    """Write a review of MODEL as one HTML file that needs no network.

    \b
    Example:
      xgbcodegen report new.json --against old.json --data holdout.csv -o report.html
    """
    from xgbcodegen.api import reviewing
    from xgbcodegen.codegen.text import printable

    if output == "-":
        click.echo(reviewing.report_text(model, **options).encode(), nl=False)
    else:
        reviewing.report(model, output, **options)
        click.echo(f"Wrote {printable(output)}", err=True)
