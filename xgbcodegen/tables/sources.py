"""What files of every format share: batches of Arrow columns, turned into blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.tables.arrays import to_numpy
from xgbcodegen.tables.cells import CellError, read_cells
from xgbcodegen.tables.columns import Columns


class Source(ABC):
    expected_rows: int

    def __init__(self, model: Ensemble, columns: Columns) -> None:
        self._model = model
        self.columns = columns

    def blocks(self, n_rows: int) -> Generator[tuple[Floats, dict[str, Any]], None, None]:
        schema, batches = self._batches(n_rows)
        passed = 0
        with ThreadPoolExecutor(1) as pool:  # the next block is read while this one is used
            ahead = pool.submit(next, batches, None)
            while (batch := ahead.result()) is not None:
                ahead = pool.submit(next, batches, None)
                yield self._block(batch, passed)
                passed += len(batch)
        if not passed:
            yield self._block(pa.record_batch([pa.nulls(0, f.type) for f in schema], schema), 0)

    @abstractmethod
    def _batches(self, n_rows: int) -> tuple[Any, Iterator[Any]]:
        """A schema and its batches, which call the wanted columns c0, c1, ... by their places."""

    def _block(self, batch: Any, first_row: int) -> tuple[Floats, dict[str, Any]]:
        by_feature = np.full((self._model.n_features, len(batch)), np.nan, np.float32)
        faults = []
        for feature, at in self.columns.features.items():
            try:
                numbers = self._numbers(feature, at, batch[f"c{at}"])
            except CellError as fault:
                faults.append((fault.row, at, str(fault)))
                continue
            with np.errstate(over="ignore"):
                by_feature[feature] = to_numpy(numbers)
        if faults:
            row, at, problem = min(faults)
            name = self.columns.names[at]
            raise DataError(f"{self._place(first_row + row)}, column {name!r}: {problem}")
        kept = {self.columns.names[at]: batch[f"c{at}"] for at in self.columns.kept}
        return np.ascontiguousarray(by_feature.T), kept

    def _numbers(self, feature: int, at: int, cells: Any) -> Any:
        return read_cells(self._model.features[feature], cells)

    def _place(self, row: int) -> str:
        return f"row {row}"


def unreadable(message: str) -> str:
    """A library's complaint, which may quote the file's bytes."""
    first_line = message.partition("\n")[0]
    return f"it cannot be read: {ascii(first_line)[1:-1]}"
