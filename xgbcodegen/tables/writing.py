"""Results as CSV or Parquet, a block at a time."""

import gzip
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xgbcodegen.errors import DataError, OptionError
from xgbcodegen.files import replacing
from xgbcodegen.tables.arrays import from_numpy, texts

_SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t"}
_PARQUET = (".parquet", ".pq")


def write_blocks(path: Path | None, blocks: Iterable[Mapping[str, Any]]) -> None:
    """Write blocks of named NumPy or Arrow columns, to standard output if there is no path."""
    batches = (
        pa.record_batch(
            [from_numpy(c) if isinstance(c, np.ndarray) else c for c in block.values()], list(block)
        )
        for block in blocks
    )
    if path is None:
        _write_text(batches, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    name = path.name.lower()
    zipped, suffix = name.endswith(".gz"), Path(name.removesuffix(".gz")).suffix
    if suffix not in _SEPARATORS and (zipped or suffix not in _PARQUET):
        raise OptionError(f"cannot write {path}: end its name in .csv, .tsv, .csv.gz or .parquet")
    with replacing(path) as draft, draft.open("wb") as file:
        if suffix in _PARQUET:
            _write_parquet(batches, file)
        elif zipped:
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as compressed:
                _write_text(batches, compressed, _SEPARATORS[suffix])
        else:
            _write_text(batches, file, _SEPARATORS[suffix])


def _write_parquet(batches: Iterator[Any], file: IO[bytes]) -> None:
    import pyarrow.parquet

    first = next(batches)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def _write_text(batches: Iterator[Any], file: IO[bytes] | gzip.GzipFile, separator: str) -> None:
    """PyArrow's writer would quote every text, and its digits can misread through a double."""
    between, line_end, nothing = texts(separator, "\n", "")
    for number, batch in enumerate(batches):
        names = batch.schema.names
        cells = [_spelt(*column, separator) for column in zip(names, batch.columns, strict=True)]
        if number == 0:
            file.write(
                separator.join(_quoted(texts(*names), separator).to_pylist()).encode() + b"\n"
            )
        if len(batch):
            lines = pc.binary_join_element_wise(*cells, between, null_handling="replace")
            lines = pc.binary_join_element_wise(lines, nothing, line_end)
            file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def _spelt(name: str, column: Any, separator: str) -> Any:
    refusal = f"the column {name!r} holds {column.type}, which CSV cannot; write Parquet instead"
    if pa.types.is_duration(column.type):  # its text would be a count with no unit
        raise DataError(refusal)
    if getattr(column.type, "extension_name", None) == "arrow.uuid":
        return texts(*(str(each or "") for each in column.to_pylist()))
    try:
        text = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise DataError(refusal) from None
    if column.type == pa.float32():
        misread = pc.not_equal(text.cast(pa.float64()).cast(pa.float32()), column)
        if misread.true_count:
            return pc.if_else(misread, column.cast(pa.float64()).cast(pa.string()), text)
    return text if pa.types.is_primitive(column.type) else _quoted(text, separator)


def _quoted(text: Any, separator: str) -> Any:
    needs_quotes = pc.match_substring_regex(text, f'[{separator}"\r\n]')
    if not needs_quotes.true_count:
        return text
    quote, nothing = texts('"', "")
    doubled = pc.replace_substring(text, '"', '""')
    return pc.if_else(
        needs_quotes, pc.binary_join_element_wise(quote, doubled, quote, nothing), text
    )
