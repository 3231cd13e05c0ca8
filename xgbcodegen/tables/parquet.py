"""Parquet files. PyArrow reads them, since DuckDB has no type for some columns that are kept."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble
from xgbcodegen.tables.columns import match_columns
from xgbcodegen.tables.sources import Source

_BUFFER_BYTES = 1 << 16  # for each column; with no buffer, a whole row group is read at once


class Parquet(Source):
    def __init__(self, model: Ensemble, stream: IO[bytes], keep: Sequence[str]) -> None:
        self._file = ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        self.expected_rows = self._file.metadata.num_rows
        schema = self._file.schema_arrow
        super().__init__(model, match_columns(model, schema.names, keep))
        self._fields = [schema.field(at) for at in self.columns.wanted]
        for field in filter(_is_period, self._fields):
            raise DataError(
                f"the column {field.name!r} holds pandas periods, which are stored as bare counts; "
                "convert it to text or times"
            )

    def _batches(self, n_rows: int) -> tuple[Any, Iterator[Any]]:
        wanted, all_names = self.columns.wanted, self.columns.names
        schema = pa.schema(
            field.with_name(f"c{at}") for at, field in zip(wanted, self._fields, strict=True)
        )
        names = list(dict.fromkeys(all_names[at] for at in wanted)) or all_names[:1]
        namesakes = self._file.schema_arrow.get_all_field_indices
        sought = [(all_names[at], namesakes(all_names[at]).index(at)) for at in wanted]

        def renamed(batch: Any) -> Any:
            places = batch.schema.get_all_field_indices
            chosen = [places(name)[which] for name, which in sought]
            return batch.select(chosen).rename_columns(schema.names)

        return schema, map(renamed, self._file.iter_batches(n_rows, columns=names))


def _is_period(field: Any) -> bool:
    """Arrow knows the type only where pandas has been imported."""
    stored = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
    return str(getattr(field.type, "extension_name", stored)) == "pandas.period"
