"""The options that several commands share. A command passes them on as `**options`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _together(*options: _Decorator) -> _Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


# The keyword arguments of `load`.
model_options = _together(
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

# What is generated.
target_options = _together(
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
