"""What a dump lacks, from `save_config()` or from the options that stand in for it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from operator import index
from pathlib import Path
from typing import Any

from xgbcodegen.errors import ModelError, OptionError
from xgbcodegen.phrases import flag
from xgbcodegen.readers.document import Section
from xgbcodegen.readers.learner import Learner, parallel_trees, parse_base_score, tree_booster
from xgbcodegen.readers.options import CONFIG_OPTIONS
from xgbcodegen.readers.text import decode, parse_json, to_float32


@dataclass(frozen=True)
class Settings:
    learner: Learner
    from_config: bool
    parallel_trees: int | None
    n_trees: int | None = None
    may_be_dart: bool = True


def read_settings(options: Mapping[str, Any], n_margins: int | None) -> Settings:
    """`n_margins` is the number of outputs, if the dump shows it."""
    settings = _from_config(options) if "config" in options else _from_flags(options, n_margins)
    if n_margins not in (None, settings.learner.n_margins):
        raise OptionError(f"the dump has {n_margins} outputs, not {settings.learner.n_margins}")
    return settings


def _from_config(options: Mapping[str, Any]) -> Settings:
    for name in CONFIG_OPTIONS:
        if name in options:
            raise OptionError(f"give either --config or {flag(name)}, not both")
    try:
        config = Section(parse_json(_text(options["config"]), "the file"))
        config.section("learner").get("learner_train_param")  # which a saved model lacks
        learner = Learner.of(config)
    except ModelError as error:
        raise OptionError(f"--config takes the output of booster.save_config(): {error}") from None
    booster = config.section("learner").section("gradient_booster")
    dropout = booster.section("dart_train_param", optional=True)
    rates = [dropout.get("rate_drop", 0), dropout.get("one_drop", 0)]
    if learner.booster == "dart" or to_float32(rates, "dart_train_param").any():
        raise ModelError(
            "a dump of a DART model lacks the weights of its trees, so it cannot be scored; "
            "save the model itself with booster.save_model('model.json')"
        )
    shape = tree_booster(booster).section("gbtree_model_param", optional=True)
    return Settings(
        learner,
        from_config=True,
        parallel_trees=parallel_trees(config),
        n_trees=shape.count("num_trees") if "num_trees" in shape else None,
        # From 3.3, the configuration of a reloaded DART model is that of a plain one.
        may_be_dart=not learner.before(3, 3),
    )


def _text(config: Any) -> str:
    if isinstance(config, Mapping):
        return json.dumps(config)
    if isinstance(config, str) and config.lstrip().startswith("{"):
        return config
    data = config if isinstance(config, bytes) else Path(config).expanduser().read_bytes()
    return decode(data, "the file")


def _from_flags(options: Mapping[str, Any], n_margins: int | None) -> Settings:
    if absent := [flag(name) for name in ("objective", "base_score") if name not in options]:
        raise OptionError(
            "a dump lacks the objective and the base score. Write booster.save_config() to a "
            f"file and pass it as --config, or give {' and '.join(absent)} (and --num-class for "
            "several outputs) from that text. Before XGBoost 2.0 the base score was 0.5 unless set"
        )
    objective, base_score = str(options["objective"]), parse_base_score(options["base_score"])
    n_margins = _count(options, "num_class") or n_margins or len(base_score)
    if objective.startswith("multi:") and n_margins < 2:
        raise OptionError(f"a dump does not say how many classes {objective} has; give --num-class")
    if objective.startswith("binary:") and options.get("num_class") == 2 > len(base_score):
        raise OptionError(
            f"{objective} has one output for its two classes, so leave out --num-class; for two "
            "labels, give --base-score a value for each"
        )
    return Settings(
        Learner(objective, "gbtree", base_score, n_margins),
        from_config=False,
        parallel_trees=_count(options, "num_parallel_tree") or None,
    )


def _count(options: Mapping[str, Any], name: str) -> int:
    try:
        if 0 <= (count := index(options.get(name, 0))) < 1 << 31:
            return count
    except TypeError:
        pass
    raise OptionError(f"{flag(name)} must be a count, not {options[name]!r}")
