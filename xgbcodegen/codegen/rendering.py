"""The Jinja environment, and a scorer's source files."""

import textwrap
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from xgbcodegen.codegen.languages import TEMPLATES, find_language
from xgbcodegen.codegen.scorer import Scorer
from xgbcodegen.codegen.template_cache import TemplateCache
from xgbcodegen.codegen.text import printable
from xgbcodegen.errors import OptionError
from xgbcodegen.phrases import counted

_WIDTH = 100


@cache
def environment(language_name: str | None = None) -> jinja2.Environment:
    """Templates named *.html.jinja escape what they print. A language adds its own filters."""
    env = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.jinja", "svg.jinja"], default_for_string=False),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=TemplateCache(language_name),
    )
    env.filters |= {"printable": printable, "counted": counted, "wrap": _wrap, "rows": _rows}
    if language_name:
        language = find_language(language_name)
        env.filters |= {
            "float": language.numbers.value,
            "floats": language.numbers.values,
            "thresholds": language.numbers.thresholds,
            "exact": language.numbers.exact,
            "string": language.quoting.string,
            "comment": language.quoting.comment,
            "identifier": language.naming.identifier,
        }
    return env


def render_source(scorer: Scorer) -> str:
    """The scorer as one text, with any header folded in."""
    return _render(scorer, scorer.language.layouts[scorer.layout].template, stem=None)


def render_files(scorer: Scorer, path: Path) -> dict[Path, str]:
    """The text of the scorer's file at `path`, and of those that go beside it."""
    language = scorer.language
    if language.companions and path.suffix.lower() in language.companions:
        raise OptionError(f"{path.name} is written beside the source file; name that one instead")
    if language.companions and (not path.stem.isprintable() or set(path.stem) & set('"\\?')):
        raise OptionError(f"a {language.title} file cannot refer to the name {path.stem!r}")
    templates = {path: language.layouts[scorer.layout].template}
    templates |= {path.with_suffix(suffix): name for suffix, name in language.companions.items()}
    return {file: _render(scorer, template, path.stem) for file, template in templates.items()}


def render_template(language_name: str, template: str, **context: Any) -> str:
    return environment(language_name).get_template(f"{language_name}/{template}").render(context)


def _render(scorer: Scorer, template: str, stem: str | None) -> str:
    return render_template(
        scorer.language.name,
        template,
        scorer=scorer,
        model=scorer.model,
        options=scorer.options,
        name=scorer.name,
        NAME=scorer.name.upper(),
        stem=stem,
    )


def _wrap(text: str, prefix: str = "") -> str:
    """A paragraph as lines that each start with `prefix`."""
    wrapper = textwrap.TextWrapper(_WIDTH - 12, prefix, prefix, break_on_hyphens=False)
    wrapper.break_long_words = False
    return wrapper.fill(text)


def _rows(items: Iterable[Any], pad: str = "    ") -> str:
    """Items with a comma after each, as many to a line as fit the widest."""
    texts = list(map(str, items.ravel().tolist() if isinstance(items, np.ndarray) else items))
    step = max(1, (_WIDTH - len(pad)) // (max(map(len, texts), default=0) + 2))
    return "\n".join(
        f"{pad}{', '.join(texts[at : at + step])}," for at in range(0, len(texts), step)
    )
