"""Anything that a user has, into the IR. The rarer readers are imported when they are needed."""

import gc
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Ensemble
from xgbcodegen.readers import limits
from xgbcodegen.readers.formats import Format, recognise
from xgbcodegen.readers.options import Options, adjust, given, refuse_dump_options
from xgbcodegen.readers.saved import read_saved

__all__ = ["Options", "read"]


def read(source: Any, options: Mapping[str, Any]) -> Ensemble:
    options = given(options)
    if isinstance(source, Ensemble):
        refuse_dump_options(options)
        return adjust(source, options)
    if isinstance(source, str) and _is_content(source):
        return _read_bytes(source.encode(errors="replace"), options)
    if isinstance(source, str | PathLike):
        return _read_file(Path(source).expanduser(), options)
    if isinstance(source, bytes | bytearray | memoryview):
        return _read_bytes(bytes(source), options)
    if isinstance(source, dict) and source.keys() & {"learner", "Model"}:
        return _read_bytes(json.dumps(source).encode(), options)
    if isinstance(source, list | tuple) and all(isinstance(tree, str) for tree in source):
        from xgbcodegen.readers.dumps import join_trees, read_dump

        return read_dump(join_trees(source), options)
    if isinstance(source, list | tuple) and isinstance(source[0], Ensemble):
        raise ModelError("this is a list of models; pass one, or a slice such as model.rounds[1:3]")
    from xgbcodegen.readers.objects import read_object

    return read_object(source, options)


def _is_content(text: str) -> bool:
    return "\n" in text or text.startswith(('{"', '[{"', '["'))


def _read_file(path: Path, options: Mapping[str, Any]) -> Ensemble:
    try:
        if path.is_char_device():
            raise ModelError("this is a device, not a file")
        limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
        return _read_bytes(path.read_bytes(), options)
    except OSError as error:
        if error.filename != str(path):
            raise
        raise type(error)(f"cannot read {path}: {error.strerror}") from None
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None


@contextmanager
def _collection_paused() -> Iterator[None]:
    """A parsed model holds no cycles, and searching it for them takes up to a third of a read."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collection_paused()
def _read_bytes(data: bytes, options: Mapping[str, Any]) -> Ensemble:
    kind = recognise(data)
    if kind is Format.COMPRESSED:
        from xgbcodegen.readers.compression import decompress

        data = decompress(data)
        kind = recognise(data)
    if kind in (Format.JSON, Format.UBJSON, Format.LEGACY):
        return read_saved(data, options)
    if kind is Format.PICKLE:
        from xgbcodegen.readers.objects import read_pickle

        return read_pickle(data, options)
    if kind is Format.DUMP or (kind is Format.EMPTY and "config" in options):
        from xgbcodegen.readers.dumps import read_dump
        from xgbcodegen.readers.text import decode

        return read_dump(decode(data, "the dump"), options)
    raise ModelError("the model is empty" if kind is Format.EMPTY else _not_a_model(data))


def _not_a_model(data: bytes) -> str:
    if data.startswith(b"version https://git-lfs"):
        return "this is a Git LFS pointer, not the model itself; run `git lfs pull`"
    if data.startswith(b"PK\3\4") or data[257:262] == b"ustar":
        return "this is an archive; unpack it and pass the model inside"
    if data.startswith((b"RDX", b"X\n\0\0")):
        return "this is an R data file; in R, save the model with xgb.save(model, 'model.json')"
    return (
        f"this is not an XGBoost model: it starts with {data[:24]!r}, and is neither JSON, UBJSON, "
        "the legacy binary format, a pickle nor a dump"
    )
