"""The one reader of users' CSV and Parquet files.

Matrices are float32 and in the model's column order, with NaN for missing and categories as
codes. The model's missing marker is left as it is.
"""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from xgbcodegen.errors import DataError, ToolchainError
from xgbcodegen.files import StrPath
from xgbcodegen.ir import Ensemble, Floats

_CELLS_IN_A_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False)
class Block:
    matrix: Floats
    kept: dict[str, Any]  # Arrow arrays, by the names that the file gives them
    expected_rows: int  # in the whole file, roughly
    remark: str | None  # on columns that had to be taken in order


def read_blocks(
    model: Ensemble, path: StrPath, keep: Sequence[str] = (), output_width: int = 1
) -> Generator[Block, None, None]:
    """The file's rows in order, in at least one block. The path "-" is standard input.

    Blocks are shorter when the caller will make `output_width` values of each row.
    """
    if not (find_spec("duckdb") and find_spec("pyarrow")):
        raise ToolchainError(
            "reading CSV and Parquet files needs the `data` extra: pip install duckdb pyarrow"
        )
    from xgbcodegen.tables.opening import open_source

    n_rows = max(1024, _CELLS_IN_A_BLOCK // max(16, model.n_features + len(keep), output_width))
    with open_source(model, path, keep) as source, closing(source.blocks(n_rows)) as blocks:
        for matrix, kept in blocks:
            yield Block(matrix, kept, source.expected_rows, source.columns.remark)


def read_matrix(model: Ensemble, path: StrPath) -> Floats:
    """Every row of the file, which must have one."""
    matrix = np.concatenate([block.matrix for block in read_blocks(model, path)])
    if not len(matrix):
        raise DataError(f"{path} has no rows")
    return matrix


def read_row(model: Ensemble, path: StrPath, number: int) -> Floats:
    """One row as a vector. Rows count from 0, and the header is not one."""
    passed = 0
    with closing(read_blocks(model, path)) as blocks:
        for block in blocks:
            if 0 <= number - passed < len(block.matrix):
                return np.array(block.matrix[number - passed])
            passed += len(block.matrix)
    has = f"its rows are 0 to {passed - 1}" if passed else "it has no rows"
    raise DataError(f"{path} has no row {number}; {has}")
