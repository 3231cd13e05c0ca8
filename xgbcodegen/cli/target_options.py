"""The options that choose what is generated, which `generate` and `verify` share."""

from collections.abc import Callable
from typing import Any

import click

_OPTIONS = (
    click.option(
        "--lang",
        metavar="LANGUAGE",
        help="python, c, javascript, java, go, rust, csharp or sql. "
        "[default: by the file's extension, else python]",
    ),
    click.option(
        "--layout",
        type=click.Choice(["readable", "fast", "compact"], case_sensitive=False),
        help="C only: nested if/else, the fastest tables, or the smallest. [default: readable]",
    ),
    click.option("--name", help="The prefix or class of the code. [default: the file's stem]"),
    click.option("--package", help="The package or namespace, in Java, Go and C#."),
    click.option(
        "--dialect",
        type=click.Choice(["sqlite", "duckdb", "postgres", "spark"], case_sensitive=False),
        help="SQL only: the engine.",
    ),
    click.option("--table", help="SQL only: the table or view to score."),
    click.option(
        "--keep", metavar="COLUMN", multiple=True, help="SQL only: a column to keep. Repeatable."
    ),
)


def target_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
