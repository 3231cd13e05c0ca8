"""A user's file as one that DuckDB can be given by name."""

import gzip
import io
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from xgbcodegen.files import StrPath

_CHUNK = 1 << 20  # bytes
_LINE_OF_SPACES = re.compile(rb"\n +(?:\r?\n|\Z)")


@dataclass(frozen=True)
class Staged:
    path: Path  # absolute, so that it cannot be taken for a URL
    is_parquet: bool
    n_lines: int


@contextmanager
def staged(path: StrPath) -> Iterator[Staged]:
    """The file itself where that will do, else a temporary copy with the same line numbers."""
    local = Path(path).absolute()
    # DuckDB cannot escape a backslash in a pattern, or take a name that is not UTF-8.
    nameable = str(local).isprintable() and "\\" not in local.as_posix()
    with TemporaryDirectory() as scratch:
        if path == "-" or not (nameable and local.is_file()):
            local = Path(scratch, "copy")
            with (
                nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream,
                local.open("wb") as copy,
            ):
                shutil.copyfileobj(stream, copy)
        with local.open("rb") as file:
            start = file.read(4)
        if start == b"PAR1":
            yield Staged(local, True, 0)
            return
        zipped = start.startswith(b"\x1f\x8b")
        n_lines = None if zipped else _count_if_regular(local)
        if n_lines is None:
            with gzip.open(local) if zipped else local.open("rb") as source:
                local = Path(scratch, "regular")
                n_lines = _write_regular(io.TextIOWrapper(source, "latin-1"), local)
        yield Staged(local, False, n_lines)


def _count_if_regular(path: Path) -> int | None:
    """The number of lines, unless they end in different ways or one holds only spaces."""
    n_lines = n_returns = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK) + file.readline(_CHUNK):
            n_lines += chunk.count(b"\n")
            returns = chunk.count(b"\r") if b"\r" in chunk else 0
            n_returns += returns
            if returns and returns != chunk.count(b"\r\n"):
                return None
            if b" " in chunk and _LINE_OF_SPACES.search(b"\n" + chunk):
                return None
    return n_lines if n_returns in (0, n_lines) else None


def _write_regular(lines: Iterator[str], path: Path) -> int:
    n_lines = 0
    with path.open("w", encoding="latin-1", newline="\n") as file:  # which keeps every byte
        for line in lines:
            file.write(line if line.strip(" \n") else "\n")
            n_lines += 1
    return n_lines
