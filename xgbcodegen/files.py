"""Where files go: outputs, which are replaced whole or not at all, and the cache."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xgbcodegen.errors import OptionError

StrPath = str | os.PathLike[str]


def is_file(source: Any) -> bool:
    """A model may also be an object, or its own text, on which `Path.is_file` would raise."""
    return isinstance(source, str | os.PathLike) and os.path.isfile(source)  # noqa: PTH113


def refuse_to_replace(path: StrPath, *inputs: Any) -> None:
    """Raise if `path` is one of those inputs that are files."""
    if is_file(path) and any(map(Path(path).samefile, filter(is_file, inputs))):
        raise OptionError(f"{path} is one of the inputs; choose another file to write")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a new file to fill; it takes the place of `path` only if the block succeeds."""
    if Path(path).is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a device or a pipe, which must not be replaced
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}.partial{target.suffix}")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror}") from None
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def cache_folder() -> Path:
    if chosen := os.environ.get("XGBCODEGEN_CACHE"):
        return Path(os.path.expanduser(chosen)).absolute()  # noqa: PTH111 (there may be no home)
    variable, default = {
        "win32": ("LOCALAPPDATA", "~/AppData/Local"),
        "darwin": ("XDG_CACHE_HOME", "~/Library/Caches"),
    }.get(sys.platform, ("XDG_CACHE_HOME", "~/.cache"))
    return Path(os.environ.get(variable) or os.path.expanduser(default), "xgbcodegen")  # noqa: PTH111
