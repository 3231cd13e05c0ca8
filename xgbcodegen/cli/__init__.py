"""The `xgbcodegen` command. Each subcommand is a module that parses, calls the API and prints.

Exit status: 0 done, 1 a check found a difference, 2 bad input or usage.
"""

import gc
import signal
import sys
from importlib import import_module
from typing import Any

import click

from xgbcodegen import __version__
from xgbcodegen.errors import Error

_COMMANDS = ("generate", "verify", "predict", "inspect", "explain", "diff", "report")


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except (Error, OSError) as error:
            raise _Refusal(str(error)) from None
        except MemoryError:
            raise _Refusal("there is not enough memory for this input") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Turn an XGBoost model into exact, readable, dependency-free code.

    MODEL is a file that XGBoost saved (JSON, UBJSON or the old binary format), a pickle of a
    Booster or estimator, or a dump of its trees.
    """
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # to clear up drafts
    gc.set_threshold(200_000)  # by default, it walks a parsed model's long lists again and again
