"""`xgbcodegen inspect`."""

from typing import Any

import click

from xgbcodegen.cli.options import model_options
from xgbcodegen.cli.reviews import json_option, show


@click.command()
@click.argument("model", type=click.Path())
@click.option("--tree", type=int, metavar="N", help="List this tree. Trees count from 0.")
@click.option("--round", type=int, metavar="N", help="List the trees of this boosting round.")
@click.option("--all-trees", is_flag=True, help="List every tree after the summary.")
@click.option("--svg", type=click.Path(), help="Draw the tree that --tree names into this file.")
@json_option
@model_options
def inspect(
    model: str,
    tree: int | None,
    round: int | None,
    all_trees: bool,
    svg: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Summarise MODEL, or list one of its trees or rounds.

    The summary gives the model's shape, its features' importance, and what is proved of it:
    monotonicity, where missing values go, unreachable splits, tiny leaves, the margin's bounds.

    \b
    Examples:
      xgbcodegen inspect model.json
      xgbcodegen inspect model.json --tree 3
      xgbcodegen inspect model.json --tree 3 --svg tree.svg
    """
    from xgbcodegen.api import reviewing
    from xgbcodegen.codegen.text import printable

    if svg is None:
        show(
            reviewing.inspect(model, tree=tree, round=round, all_trees=all_trees, **options),
            as_json,
        )
    elif tree is None or round is not None or all_trees or as_json:
        raise click.UsageError("--svg draws one tree: give it --tree N, and no other view")
    else:
        reviewing.draw(model, tree, svg, **options)
        click.echo(f"Wrote {printable(svg)}", err=True)
