"""Boosters, estimators and their wrappers. Live and pickled ones follow the same rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Ensemble
from xgbcodegen.phrases import some
from xgbcodegen.readers import limits
from xgbcodegen.readers.features import default_names
from xgbcodegen.readers.owners import Owner
from xgbcodegen.readers.saved import read_saved

_ESTIMATORS = {
    prefix + name
    for prefix in ("XGB", "DaskXGB")
    for name in ("Model", "Classifier", "Regressor", "Ranker", "RFClassifier", "RFRegressor")
}
_SETTINGS = ("missing", "n_estimators", "num_parallel_tree")


class _Live:
    """An object in memory."""

    def __init__(self, value: Any) -> None:
        self.value = value

    @property
    def name(self) -> str:
        return f"{type(self.value).__module__}.{type(self.value).__qualname__}"

    @property
    def xgboost_class(self) -> str | None:
        """The nearest class of XGBoost's own, unless a subclass predicts in its own way."""
        for ancestor in type(self.value).__mro__:
            if ancestor.__module__.partition(".")[0] == "xgboost":
                return ancestor.__name__
            if vars(ancestor).keys() & {"predict", "predict_proba"}:
                break
        return None

    def part(self, attribute: str) -> "_Live":
        return type(self)(getattr(self.value, "__dict__", {}).get(attribute))

    def plain(self) -> Any:
        return (
            self.value.tolist() if isinstance(self.value, np.ndarray | np.generic) else self.value
        )

    def model_bytes(self) -> bytes:
        try:
            return bytes(self.value.save_raw("ubj"))
        except TypeError:  # before 1.6
            return bytes(self.value.__getstate__()["handle"])
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"XGBoost cannot save this Booster; is it fitted? {cause}") from None

    def refusal(self, reason: str, way_in: str) -> ModelError:
        remedy = f"To export the XGBoost model alone, pass source{way_in}"
        if not way_in:
            remedy = "Pass a path, bytes, a Booster, an estimator or the list from get_dump()"
        return ModelError(f"cannot export this {self.name}: {reason}. {remedy}")


class _Pickled(_Live):
    """An inert record of an object, or any plain value, from a pickle."""

    @property
    def name(self) -> str:
        name = getattr(self.value, "name", type(self.value).__name__)
        return name if name.isprintable() else ascii(name)

    @property
    def xgboost_class(self) -> str | None:
        return self.name.rpartition(".")[2] if self.name.startswith("xgboost.") else None

    def part(self, attribute: str) -> "_Pickled":
        state = getattr(self.value, "state", None)
        return _Pickled(state.get(attribute) if isinstance(state, dict) else None)

    def plain(self) -> Any:
        from xgbcodegen.readers.unpickling import plain

        return plain(self.value)

    def model_bytes(self) -> bytes:
        handle = self.part("handle").plain()
        if not isinstance(handle, bytes | bytearray):
            raise ModelError("the pickled Booster holds no model")
        return bytes(handle)

    def refusal(self, reason: str, way_in: str) -> ModelError:
        return ModelError(
            f"the pickle holds a {self.name}: {reason}. If you trust the file, save the XGBoost "
            "model alone, in the environment that made it:\n"
            "    import joblib; loaded = joblib.load('model.pkl')\n"
            f"    loaded{way_in}.save_model('model.json')"
        )


def read_object(source: Any, options: Mapping[str, Any]) -> Ensemble:
    return _read(_Live(source), options)


def read_pickle(data: bytes, options: Mapping[str, Any]) -> Ensemble:
    from xgbcodegen.readers.unpickling import unpickle

    return _read(_Pickled(unpickle(data)), options)


def _read(whole: _Live, options: Mapping[str, Any]) -> Ensemble:
    booster, owner = _unwrap(whole), Owner()
    if (kind := booster.xgboost_class) in _ESTIMATORS:
        estimator, booster = booster, booster.part("_Booster")
        if booster.xgboost_class != "Booster":
            raise ModelError(f"the {kind} is not fitted; call fit first")
        settings = {name: estimator.part(name).plain() for name in _SETTINGS}
        labels = estimator.part("_le").part("classes_").plain()
        owner = Owner.estimator(str(kind), settings, labels)
    names = booster.part("feature_names").plain()
    # Old releases filled in f0, f1, ... when they were given no names.
    if (
        isinstance(names, list)
        and set(map(type, names)) == {str}
        and names != default_names(len(names))
    ):
        owner = replace(owner, feature_names=tuple(names))
    return read_saved(booster.model_bytes(), options, owner)


def _unwrap(whole: _Live) -> _Live:
    """The booster or estimator that alone gives this object's answers."""
    found, path = whole, ""
    for _ in range(limits.NESTING):
        name = found.name.rpartition(".")[2]
        steps = _steps(found) if name == "Pipeline" else []
        if found.xgboost_class in ("Booster", *_ESTIMATORS):
            return found
        if name.endswith("SearchCV"):
            found, path = found.part("best_estimator_"), path + ".best_estimator_"
            if found.value is None:
                raise ModelError(f"the {name} has no best estimator; fit it with refit=True")
        elif len(steps) == 1:
            found, path = steps[0], path + "[-1]"
        elif steps:
            others = some((step.name.rpartition(".")[2] for step in steps[:-1]), 8)
            reason = (
                f"the steps of a Pipeline ({others}) change the rows before the model sees them, "
                "so an export would need rows that have already been through them"
            )
            raise whole.refusal(reason, path + "[-1]")
        elif name == "CalibratedClassifierCV":
            reason = "a calibrator changes the model's probabilities, and an export would not"
            raise whole.refusal(reason, path + ".calibrated_classifiers_[0].estimator")
        else:
            break
    raise whole.refusal(_what_it_is(found, whole), path + _way_in(found))


def _steps(pipeline: _Live) -> list[_Live]:
    steps = pipeline.part("steps").value
    pairs = (
        [step for step in steps if isinstance(step, tuple | list)] if type(steps) is list else []
    )
    return [
        type(pipeline)(pair[-1]) for pair in pairs if pair and not isinstance(pair[-1], str | None)
    ]


def _what_it_is(found: _Live, whole: _Live) -> str:
    subject = "it" if found is whole else f"the {found.name} in it"
    return f"{subject} is not a Booster or one of XGBoost's own estimators"


def _way_in(found: _Live) -> str:
    """How to get at the model in a container or subclass, as far as that can be seen."""
    if found.part("_Booster").value is not None:
        return ".get_booster()"
    entries: Any = ()
    if isinstance(found.value, dict):
        entries = found.value.items()
    elif isinstance(found.value, list | tuple):
        entries = enumerate(found.value)
    for key, value in entries:
        if type(found)(value).xgboost_class in ("Booster", *_ESTIMATORS):
            return f"[{key!r}]"
    return ""
