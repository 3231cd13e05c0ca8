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
    n_lines: int = 0
    line_end: str = "\n"  # DuckDB would take the first that it sees, even within quotes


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
            yield Staged(local, is_parquet=True)
            return
        zipped = start.startswith(b"\x1f\x8b")
        regular = None if zipped else _if_regular(local)
        if regular is None:
            with gzip.open(local) if zipped else local.open("rb") as source:
                lines = io.TextIOWrapper(source, "latin-1", newline="")  # which keeps every byte
                regular = _write_regular(lines, Path(scratch, "regular"))
        yield regular


def _if_regular(path: Path) -> Staged | None:
    """None if lines end in different ways, or one holds only spaces."""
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
    if n_returns not in (0, n_lines):
        return None
    return Staged(path, False, n_lines, "\r\n" if n_returns else "\n")


def _write_regular(lines: Iterator[str], path: Path) -> Staged:
    n_lines = n_quotes = 0
    with path.open("w", encoding="latin-1", newline="") as file:
        for line in lines:
            n_lines += 1
            n_quotes += line.count('"')
            if n_quotes % 2:  # the line ends within a cell, whose text must not change
                file.write(line)
            else:
                file.write(line.rstrip("\r\n") + "\n" if line.strip(" \r\n") else "\n")
    return Staged(path, False, n_lines)
