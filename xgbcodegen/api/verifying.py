"""`verify`."""

from pathlib import Path
from typing import Any

from xgbcodegen.api.data import all_rows
from xgbcodegen.api.generating import choose_scorer
from xgbcodegen.errors import OptionError, ToolchainError
from xgbcodegen.files import StrPath
from xgbcodegen.running.verify import verify_scorer
from xgbcodegen.running.verify.result import Verification


def verify(
    model: Any,
    lang: str | None = None,
    *,
    data: Any = None,
    code: StrPath | None = None,
    **options: Any,
) -> Verification:
    """Build and run the generated code, and compare its answers with the installed XGBoost's.

    Probe rows derived from the trees are always checked; `data` adds your own, as anything that
    `Model.predict` takes or as the path of a CSV or Parquet file. `code` is a file generated
    earlier, to check in place of fresh code. The other options are those of `generate`.
    """
    path = None if code is None else Path(code)
    if path and not path.is_file():
        raise OptionError(f"there is no file {path} to verify")
    scorer = choose_scorer(model, lang, path, options)
    try:
        return verify_scorer(scorer, None if data is None else all_rows(scorer.model, data), path)
    except ToolchainError as error:
        if not path or options.get("name"):
            raise
        raise ToolchainError(f"{error}\nIf {path} was made with --name, give that too.") from None
