"""What the review commands share: `--json`, and how a result is printed."""

import sys
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from xgbcodegen.review.document import Review

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def show(review: "Review", as_json: bool) -> None:
    text = review.to_json() if as_json else str(review)
    click.echo(text.encode(sys.stdout.encoding or "utf-8", "backslashreplace"))
