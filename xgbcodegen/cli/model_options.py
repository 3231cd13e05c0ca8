"""The options of every command that reads a model. They are `load`'s keyword arguments."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = (
    click.option(
        "--rounds",
        metavar="best|all|A:B",
        help="Which boosting rounds to use.  [default: best for an estimator, else all]",
    ),
    click.option(
        "--missing", type=float, metavar="VALUE", help="A marker that means missing, besides NaN."
    ),
    click.option(
        "--feature-names", type=_FILE, help="Names in column order, one a line, or a feature map."
    ),
    click.option(
        "--allow-unknown-fields",
        is_flag=True,
        help="Go on although the model has fields that this version does not know.",
    ),
    click.option("--config", type=_FILE, help="For a dump: the output of save_config()."),
    click.option("--objective", metavar="NAME", help="For a dump, in place of --config."),
    click.option(
        "--base-score", metavar="VALUE[,...]", help="For a dump: one value, or one for each output."
    ),
    click.option(
        "--num-class", type=int, metavar="N", help="For a dump: how many classes or outputs."
    ),
    click.option(
        "--num-parallel-tree",
        type=int,
        metavar="N",
        help="For a dump of a forest: trees in a round for each output.",
    ),
    click.option(
        "--indicators",
        type=click.Choice(["boolean", "present"]),
        help="For a dump: whether splits with no threshold test 0/1 or present/absent.",
    ),
)


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options; the command takes them as `**options` and passes them to `load`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
