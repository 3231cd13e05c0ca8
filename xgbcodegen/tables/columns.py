"""Which of a file's columns holds each feature, and each column to keep."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble
from xgbcodegen.phrases import some

_NAMES_SHOWN = 8
_PANDAS_INDEX = ("", "unnamed: 0", "__index_level_0__")


@dataclass(frozen=True)
class Columns:
    names: Sequence[str]  # of all the file's columns
    features: dict[int, int]  # a feature's place in the model -> its place in the file
    kept: list[int]
    remark: str | None = None

    @property
    def wanted(self) -> list[int]:
        return sorted({*self.features.values(), *self.kept})

    @property
    def only_features(self) -> bool:
        features = set(self.features.values())
        return all(at in features or (at > 0 and not name) for at, name in enumerate(self.names))


def fold(name: str) -> str:
    """A name without the differences that retyping or saving it brings."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_columns(model: Ensemble, names: Sequence[str], keep: Sequence[str]) -> Columns:
    """By name. A model without names takes f0, f1, ... or else the unkept columns in order."""
    kept = _find(names, list(dict.fromkeys(keep)))
    for name in keep:
        if name not in kept:
            raise DataError(f"there is no column {name!r} to keep; {_offer(name, names)}")
    kept_places = list(kept.values())
    if model.origin.named_features:
        return Columns(names, _by_name(model, names), kept_places)
    free = [at for at in range(len(names)) if at not in kept_places]
    for prefix in ("f", ""):
        *stand_ins, surplus = (f"{prefix}{at}" for at in range(model.n_features + 1))
        # One more numbered column may well be a label that comes first.
        too_wide = not model.origin.inferred_columns and surplus in (fold(names[at]) for at in free)
        if set(stand_ins) <= set(map(fold, names)) and not too_wide:
            return Columns(names, dict(enumerate(_find(names, stand_ins).values())), kept_places)
    free = [at for at in free if fold(names[at]) not in _PANDAS_INDEX]
    if len(free) != model.n_features:
        raise DataError(
            f"the model has no feature names and takes {model.n_features} columns in order, but "
            f"there are {len(free)}: {_listed(names[at] for at in free)}; name the features with "
            "--feature-names, or leave only them in the file, besides any columns to keep"
        )
    remark = f"The model has no feature names, so it reads {_listed(names[at] for at in free)}."
    return Columns(names, dict(enumerate(free)), kept_places, remark)


def _by_name(model: Ensemble, names: Sequence[str]) -> dict[int, int]:
    found = _find(names, model.feature_names)
    used = [model.feature_names[feature] for feature in model.used_features]
    if absent := [name for name in used if name not in found]:
        spare = [name for at, name in enumerate(names) if at not in set(found.values())]
        raise DataError(
            f"the model needs the column{'s' * (len(absent) > 1)} {_listed(absent)}; "
            + _offer(absent[0], names, spare)
        )
    return {at: found[name] for at, name in enumerate(model.feature_names) if name in found}


def _find(names: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """The place of each wanted name that is there. Its exact spelling comes before any other."""
    exact: dict[str, list[int]] = defaultdict(list)
    loose: dict[str, list[int]] = defaultdict(list)
    spoken_for = set(wanted)
    for at, name in enumerate(names):
        (exact[name] if name in spoken_for else loose[fold(name)]).append(at)
    found, owners = {}, dict[int, str]()
    for name in wanted:
        places = exact[name] or loose[fold(name)]
        if len(places) > 1:
            raise DataError(
                f"columns {places[0] + 1} and {places[1] + 1} are both named {name!r}; "
                "rename or remove one"
            )
        if places and owners.setdefault(places[0], name) != name:
            raise DataError(
                f"the column {names[places[0]]!r} could be {owners[places[0]]!r} or {name!r}; "
                "spell it exactly"
            )
        if places:
            found[name] = places[0]
    return found


def _offer(name: str, names: Sequence[str], spare: Sequence[str] | None = None) -> str:
    if close := get_close_matches(name, names if spare is None else spare, 1, 0.75):
        return f"is {close[0]!r} meant to be {name!r}?"
    return f"the file has {_listed(names)}"


def _listed(names: Iterable[str]) -> str:
    return some((repr(name[:60]) for name in names), _NAMES_SHOWN)
