"""Writes measured figures into a page of docs/."""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
_BETWEEN_MARKS = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- end -->)", re.DOTALL)


def write_measured(page: str, figures: str) -> None:
    text = (DOCS / page).read_text(encoding="utf-8")
    (DOCS / page).write_text(_BETWEEN_MARKS.sub(lambda _: figures + "\n", text), encoding="utf-8")
