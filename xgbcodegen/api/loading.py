"""`load`."""

from collections.abc import Mapping
from typing import Any, Unpack

from xgbcodegen.model import Model
from xgbcodegen.readers import Options, read


def load(source: Any, **options: Unpack[Options]) -> Model:
    """Read a model. XGBoost need not be installed, and nothing in a pickle is run.

    `source` is a path or the bytes of a saved model, a pickle or a dump; a `Booster`, an estimator
    or a fitted search; the list from `get_dump()`; or a `Model`.

    Options:
        rounds: "best", "all", a count, or a range as "A:B" or (A, B). By default an estimator, or
            a file that one saved, stops at its best iteration and a `Booster` uses every round.
        missing: a marker that means missing, besides NaN. By default, the estimator's.
        feature_names: the names in column order, or a file of them, or a feature map.
        allow_unknown_fields: go on although the model has fields that this version does not know.

    Options for a dump:
        config: the output of `save_config()`, or a file of it.
        objective, base_score, num_class, num_parallel_tree: in place of `config`.
        indicators: whether indicator splits test "boolean" columns, or if a value is "present".

    Raises `ModelError` if the model is damaged or cannot be reproduced, and `OptionError` if an
    option is wrong or does not apply.
    """
    if isinstance(source, Model) and not options:
        return source
    ensemble = read(source, options)
    return ensemble if isinstance(ensemble, Model) else Model.of(ensemble)


def input_files(options: Mapping[str, Any]) -> list[Any]:
    """The options that may name a file to read, and so must not be written over."""
    return [options.get("config"), options.get("feature_names")]
