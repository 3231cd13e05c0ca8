"""`inspect`, `explain`, `diff` and `report`.

Their results print as text, show as tables in a notebook, and have `to_dict` and `to_json`.
`data` is the path of a CSV or Parquet file, or anything that `Model.predict` takes.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xgbcodegen import rows
from xgbcodegen.api.data import all_rows, is_path, one_row
from xgbcodegen.api.loading import input_files, load
from xgbcodegen.errors import DataError, OptionError
from xgbcodegen.files import StrPath, is_file, refuse_to_replace, replacing
from xgbcodegen.ir import Ensemble
from xgbcodegen.model import Model, Tree
from xgbcodegen.readers.options import DUMP_OPTIONS, NotADumpError
from xgbcodegen.review.difference import Difference, side_by_side
from xgbcodegen.review.explanation import Explanation
from xgbcodegen.review.foreign import with_categories_of
from xgbcodegen.review.summary import Excerpt, Summary


def inspect(
    model: Any,
    *,
    tree: int | None = None,
    round: int | None = None,
    all_trees: bool = False,
    **options: Any,
) -> Summary | Excerpt:
    """Summarise a model, or list one tree or round by its number in the whole model."""
    if (tree is not None) + (round is not None) + all_trees > 1:
        raise OptionError("choose one tree, one round or all trees, not several of these")
    loaded = load(model, **options)
    if tree is not None:
        return Excerpt(_tree(loaded, tree))
    if round is not None:
        first = loaded.origin.first_round
        return Excerpt(loaded.rounds[_place(loaded, "round", round, first, loaded.n_rounds)])
    return Summary(loaded, all_trees)


def draw(model: Any, tree: int, path: StrPath, **options: Any) -> None:
    """Write a picture of one tree, as SVG."""
    refuse_to_replace(path, model, *input_files(options))
    _write(path, _tree(load(model, **options), tree).to_svg())


def explain(
    model: Any, data: Any, row: int | None = None, *, base_margin: Any = None, **options: Any
) -> Explanation:
    """Follow one row to its prediction. Rows count from 0; `row` is needed if there are several.

    `base_margin` is that row's.
    """
    loaded = load(model, **options)
    chosen = one_row(loaded, data, row)
    return Explanation(loaded, chosen, rows.as_base_margin(loaded, base_margin, 1))


def diff(old: Any, new: Any, data: Any = None, **options: Any) -> Difference:
    """What `new` changes, and with `data` how predictions move.

    The options apply to both models, and those for a dump to whichever is one.
    """
    return _difference(*_load_both(old, new, options), data)


def report(
    model: Any, path: StrPath, *, against: Any = None, data: Any = None, **options: Any
) -> Path:
    """Write a review as one HTML file. `against` is an older model to compare with."""
    refuse_to_replace(path, model, against, data, *input_files(options))
    _write(path, report_text(model, against, data, **options))
    return Path(path)


def report_text(model: Any, against: Any, data: Any, **options: Any) -> str:
    from xgbcodegen.review.report import render_report

    if against is None:
        loaded, difference = load(model, **options), None
    else:
        old, loaded = _load_both(against, model, options)
        difference = _difference(old, loaded, data)
    return render_report(
        loaded,
        title=_name(model, "Model"),
        difference=difference,
        old_title=_name(against, "the old model"),
        rows=None if data is None else all_rows(loaded, data),
    )


def _tree(model: Model, number: int) -> Tree:
    return model.trees[_place(model, "tree", number, model.origin.first_tree, len(model.trees))]


def _place(model: Model, noun: str, number: int, first: int, count: int) -> int:
    if model.linear:
        raise OptionError(f"a linear model has no {noun}s, only its final weights")
    if first <= number < first + count:
        return number - first
    held = f"the {noun}s in use are {first} to {first + count - 1}" if count else "there are none"
    hint = " (set the rounds to 'all' for the others)" * (
        model.n_rounds < model.origin.total_rounds
    )
    raise OptionError(f"there is no {noun} {number}; {held}{hint}")


def _load_both(old: Any, new: Any, options: dict[str, Any]) -> tuple[Model, Model]:
    general = {name: value for name, value in options.items() if name not in DUMP_OPTIONS}
    try:
        before = load(old, **options)
    except NotADumpError:
        return load(old, **general), load(new, **options)
    try:
        return before, load(new, **options)
    except NotADumpError:
        return before, load(new, **general)


def _difference(old: Model, new: Model, data: Any) -> Difference:
    if data is None:
        return Difference(old, new)
    before, after = side_by_side(old, new)
    if is_path(data):
        if os.fspath(data) == "-" or Path(data).is_fifo():
            raise DataError("the data is read once for each model, so save it to a file first")
    elif not _names_its_columns(data) and not _read_alike(before, after):
        raise DataError(
            "the models number their features or categories differently, so one array cannot "
            "suit both; give a data frame or a file, whose columns have names"
        )
    before, after = with_categories_of(before, after), with_categories_of(after, before)
    return Difference(old, new, (all_rows(before, data), all_rows(after, data)))


def _names_its_columns(data: Any) -> bool:
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, Mapping) or hasattr(data, "columns") or hasattr(data, "schema")


def _read_alike(old: Ensemble, new: Ensemble) -> bool:
    return old.feature_names == new.feature_names and all(
        was == now
        for before, after in zip(old.features, new.features, strict=True)
        for was, now in zip(before.categories or (), after.categories or (), strict=False)
    )


def _name(source: Any, otherwise: str) -> str:
    return Path(source).name if is_file(source) else otherwise


def _write(path: StrPath, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
