"""Finding and running compilers and interpreters."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from xgbcodegen.errors import ToolchainError

_SHOWN_OUTPUT = 3000  # characters


def find_c_compiler() -> list[str]:
    """The words that start a C compiler's command: $CC, one on the PATH, or ziglang's."""
    if chosen := shlex.split(os.environ.get("CC", "")):
        if not shutil.which(chosen[0]):
            raise ToolchainError(f"the C compiler {chosen[0]!r}, which CC names, was not found")
        return chosen
    for name in ("cc", "gcc", "clang"):
        if path := shutil.which(name):
            return [path]
    if find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline"]
    raise ToolchainError(
        "no C compiler was found; install gcc or clang, name one in CC, or `pip install ziglang`"
    )


def find_tool(name: str) -> list[str]:
    """The words that start a tool's command."""
    if name == "cc":
        return find_c_compiler()
    if name == "python":
        return [sys.executable]
    if path := shutil.which(name):
        return [path]
    raise ToolchainError(f"{name} was not found; install it, or add its folder to PATH")


def run_tool(
    command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None
) -> str:
    """Run a command in `folder`, and return what it printed."""
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **(environment or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise ToolchainError(
            f"{Path(command[0]).name} failed with status {done.returncode}:\n"
            + done.stdout.strip()[:_SHOWN_OUTPUT]
        )
    return done.stdout
