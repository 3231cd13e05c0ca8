"""What running a file generated earlier cannot show: its names, and which model it is of."""

import re
from pathlib import Path

from xgbcodegen.codegen.scorer import Scorer

_DIGEST = re.compile(r"SHA-256: +([0-9a-f]{64})")


def staleness(scorer: Scorer, code: Path) -> str | None:
    """Why the file is not of this model, if its header says so."""
    for file in (code, *map(code.with_suffix, scorer.language.companions)):
        found = file.is_file() and _DIGEST.search(file.read_text("utf-8", "replace"))
        if found and found[1] != scorer.model.sha256:
            return (
                f"Its header has the SHA-256 {found[1][:12]}..., and the model's is "
                f"{scorer.model.sha256[:12]}.... The trees, rounds, missing marker or names "
                "differ: generate it again, or give the options that it was made with."
            )
    return None
