"""`compile`."""

from numbers import Integral
from typing import Any

from xgbcodegen.api.loading import load
from xgbcodegen.errors import OptionError
from xgbcodegen.running.predictor import Predictor


def compile(model: Any, threads: int | None = None, **options: Any) -> Predictor:
    """Build the model as machine code, or find it in the cache, and load it.

    Large batches use every core unless `threads` limits them. The options are those of `load`.
    """
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise OptionError(f"threads is 1 or more, or None for every core; it cannot be {threads!r}")
    return Predictor(load(model, **options), threads and int(threads))
