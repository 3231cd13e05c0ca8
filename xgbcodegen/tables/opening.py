"""Opens a file as the source for its format, and words whatever goes wrong with it."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from xgbcodegen.errors import DataError
from xgbcodegen.files import StrPath
from xgbcodegen.ir import Ensemble
from xgbcodegen.tables.sources import Source, unreadable
from xgbcodegen.tables.staging import staged


@contextmanager
def open_source(model: Ensemble, path: StrPath, keep: Sequence[str]) -> Iterator[Source]:
    """Whatever goes wrong while the source is open becomes a `DataError` that names the file."""
    try:
        with staged(path) as file:
            if file.is_parquet:
                from xgbcodegen.tables.parquet import Parquet

                with file.path.open("rb") as stream:
                    yield Parquet(model, stream, keep)
            else:
                from xgbcodegen.tables.delimited import open_csv

                with open_csv(model, file, keep) as source:
                    yield source
    except DataError as error:
        raise DataError(f"{_shown(path)}: {error}") from None
    except IsADirectoryError:
        raise DataError(f"{_shown(path)} is a folder; give its files one at a time") from None
    except (pa.ArrowException, OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise DataError(f"{_shown(path)}: {unreadable(cause)}") from None


def _shown(path: StrPath) -> str:
    return "standard input" if path == "-" else repr(str(path))[1:-1]
