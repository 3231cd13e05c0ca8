"""The options of every command that reads a model. They are `load`'s keyword arguments."""

from collections.abc import Callable
from typing import Any

import click

_OPTIONS = (
    click.option("--rounds", metavar="best|all|A:B", help="Which boosting rounds to use."),
    click.option("--missing", type=float, help="A marker that means missing, besides NaN."),
)


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options; the command takes them as `**options` and passes them to `load`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
