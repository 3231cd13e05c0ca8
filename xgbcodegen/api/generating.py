"""`generate`, `render` and `is_current`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from xgbcodegen.api.loading import input_files, load
from xgbcodegen.codegen.languages import find_language, language_of
from xgbcodegen.codegen.rendering import render_files, render_source
from xgbcodegen.codegen.scorer import Scorer
from xgbcodegen.files import StrPath, refuse_to_replace, replacing

_TARGET_OPTIONS = ("layout", "name", "package", "self_test", "dialect", "table", "keep")


def generate(model: Any, path: StrPath, *, lang: str | None = None, **options: Any) -> list[Path]:
    """Write the model as source code, and return the files written (C has a header too).

    The extension of `path` picks the language, unless `lang` does. The options are those of
    `load`, and:

    - `layout`: "readable" (the default) or, in C, "fast" or "compact".
    - `name`: the prefix or class of what is generated. By default, the stem of `path`.
    - `package`: the package or namespace, in a language that has them.
    - `self_test`: in C, embed a few rows and a function that checks them.
    - `dialect`, `table`, `keep`: in SQL, the engine, the table to score and the columns to keep.
    """
    return write(choose_scorer(model, lang, Path(path), options), Path(path))


def render(model: Any, lang: str | None = None, **options: Any) -> str:
    """The source code as one text; in C, the header is part of it. Options are `generate`'s."""
    return render_source(choose_scorer(model, lang, None, options))


def is_current(model: Any, path: StrPath, *, lang: str | None = None, **options: Any) -> bool:
    """Whether the files already hold what `generate` would write, line endings aside."""
    return holds(choose_scorer(model, lang, Path(path), options), Path(path))


def choose_scorer(
    model: Any, lang: str | None, path: Path | None, options: dict[str, Any]
) -> Scorer:
    """Sort the options into those of the target and those of `load`, and apply both."""
    if path and not lang:
        language = language_of(path)
    else:
        language = find_language(lang.lower() if lang else _implied_language(options))
    target = {key: options[key] for key in _TARGET_OPTIONS if options.get(key)}
    loading = {key: value for key, value in options.items() if key not in _TARGET_OPTIONS}
    loaded = load(model, **loading)
    if path:
        refuse_to_replace(path, model, *input_files(options))
    return Scorer.of(loaded, language, stem=path.stem if path else "scorer", **target)


def write(scorer: Scorer, path: Path) -> list[Path]:
    texts = render_files(scorer, path)
    with ExitStack() as drafts:
        for file, text in texts.items():
            drafts.enter_context(replacing(file)).write_bytes(text.encode())
    return list(texts)


def holds(scorer: Scorer, path: Path) -> bool:
    return all(
        file.is_file() and file.read_text("utf-8-sig", errors="replace") == text
        for file, text in render_files(scorer, path).items()
    )


def _implied_language(options: dict[str, Any]) -> str:
    if options.get("dialect"):
        return "sql"
    return "python" if options.get("layout") in (None, "readable") else "c"
