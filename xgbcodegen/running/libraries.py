"""Shared libraries, built once and kept by content in the user's cache folder.

An entry is a folder named by its key, holding a file named by its own digest. A file appears
whole and is checked before it is loaded, so processes need no lock and damage costs one build.
"""

import ctypes
import hashlib
import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from xgbcodegen.errors import ToolchainError
from xgbcodegen.files import cache_folder, replacing
from xgbcodegen.running.toolchains import find_c_compiler, run_tool

_SUFFIX = ".dll" if sys.platform == "win32" else ".so"
_FLAGS = ("-O2", "-ffp-contract=off", "-fPIC", "-shared", "-s")
_PACKAGE = Path(__file__).parents[1]
_SOURCES = ("codegen", "ir", "lowering", "running", "templates/c")


@dataclass(frozen=True, eq=False)
class Library:
    key: str
    image: bytes  # the file, which a pickle carries so that workers need no compiler
    functions: ctypes.CDLL

    def address(self, name: str) -> int:
        return ctypes.cast(self.functions[name], ctypes.c_void_p).value or 0


_loaded: dict[tuple[Path, str], Library] = {}


def key_of(content: str) -> str:
    """Any compiler gives the same answers, so a library serves even where there is none."""
    parts = (content, _generator_digest(), os.environ.get("CC"), sys.platform, platform.machine())
    return _digest(ascii((parts, platform.libc_ver())).encode())


def find_library(key: str) -> Library | None:
    """The library, if this process has it or the cache holds a sound copy."""
    folder = cache_folder()
    if (folder, key) not in _loaded and folder.is_absolute():
        with suppress(OSError):
            for path in (folder / key).iterdir():
                with suppress(OSError):
                    if path.name == _digest(image := path.read_bytes()) + _SUFFIX:
                        return _load(key, image, path)
    return _loaded.get((folder, key))


def add_library(key: str, image: bytes) -> Library:
    """Load a library, from the cache if it can be put there and run from there."""
    folder, name = cache_folder(), _digest(image) + _SUFFIX
    if folder.is_absolute():
        with suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            (folder / key).mkdir(exist_ok=True)
            with replacing(folder / key / name) as draft:
                draft.write_bytes(image)
            return _load(key, image, folder / key / name)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        Path(scratch, name).write_bytes(image)
        try:
            return _load(key, image, Path(scratch, name))
        except OSError as error:
            raise ToolchainError(
                f"the built model cannot be loaded ({error}); set XGBCODEGEN_CACHE to a folder "
                "that programs may run from, and check that CC builds for this machine"
            ) from None


def build_library(key: str, source: Callable[[], str], *flags: str) -> Library:
    compiler = find_c_compiler()
    with TemporaryDirectory() as scratch:
        folder, built = Path(scratch), "library" + _SUFFIX
        (folder / "library.c").write_bytes(source().encode())
        run_tool([*compiler, *_FLAGS, *flags, "-o", built, "library.c", "-lm"], folder)
        return add_library(key, (folder / built).read_bytes())


def _load(key: str, image: bytes, path: Path) -> Library:
    library = Library(key, image, ctypes.CDLL(str(path)))
    return _loaded.setdefault((cache_folder(), key), library)


@cache
def _generator_digest() -> str:
    """Of the files that decide what is built, since a version number misses a patched install."""
    files = (
        path
        for folder in _SOURCES
        for path in sorted((_PACKAGE / folder).rglob("*"))
        if path.suffix in (".py", ".c", ".jinja", ".toml")
    )
    return _digest(b"\0".join(path.read_bytes() for path in files))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
