"""What a model holds besides its trees, and what each release of XGBoost meant by it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from xgbcodegen import objectives
from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Ensemble, Feature, Floats, Forest, Linear, Origin, Transform
from xgbcodegen.readers import limits
from xgbcodegen.readers.document import Section
from xgbcodegen.readers.text import excerpt, to_float32

BOOSTERS = ("gbtree", "dart", "gblinear")


@dataclass(frozen=True)
class Learner:
    objective: str
    booster: str
    base_score: Floats  # one, or one for each margin
    n_margins: int
    n_features: int | None = None
    release: tuple[int, ...] | None = None  # (0,) stands for any before 1.0
    base_is_margin: bool = False

    def __post_init__(self) -> None:
        objectives.find_objective(self.objective)
        if self.booster not in BOOSTERS:
            raise ModelError(
                f"unknown booster {excerpt(self.booster)}; the known ones are {', '.join(BOOSTERS)}"
            )
        limits.check(self.n_margins, limits.OUTPUTS, "outputs")
        limits.check(self.n_features or 0, limits.FEATURES, "features")
        if len(self.base_score) not in (1, self.n_margins):
            raise ModelError(
                f"there are {len(self.base_score)} base scores for {self.n_margins} outputs"
            )

    @classmethod
    def of(cls, document: Section) -> Self:
        """From a saved model or from `save_config()`, which agree on these fields."""
        learner = document.section("learner")
        shape = learner.section("learner_model_param")
        release = tuple(document.integers("version").tolist()[:3]) if "version" in document else ()
        return cls(
            objective=learner.section("objective").text("name"),
            booster=learner.section("gradient_booster").text("name"),
            base_score=parse_base_score(shape.get("base_score")),
            n_margins=max(1, shape.count("num_class", 0), shape.count("num_target", 1)),
            n_features=shape.count("num_feature"),
            release=release or None,
            base_is_margin=release[:1] == (0,),
        )

    def before(self, *release: int) -> bool:
        return self.release is not None and self.release < release

    def linear(self, weights: Floats, bias: Floats) -> Linear:
        n_features, rest = divmod(len(weights), self.n_margins)
        if rest or len(bias) != self.n_margins or self.n_features not in (None, n_features):
            raise ModelError("the linear weights do not match the features and outputs")
        return Linear(weights.reshape(n_features, self.n_margins), bias)

    def build(
        self,
        features: Sequence[Feature],
        body: Forest | Linear,
        round_starts: Sequence[int],
        *,
        caveats: Sequence[str],
        notes: Sequence[str],
        **facts: Any,
    ) -> Ensemble:
        """The model. `facts` are further fields of its `Origin`."""
        objective, difference = self._meaning()
        score = np.broadcast_to(self.base_score, self.n_margins).copy()
        with np.errstate(all="ignore"):
            base_margin = score if self.base_is_margin else objective.link(score)
        if isinstance(body, Linear):
            base_margin = np.repeat(base_margin[:1], self.n_margins)  # as XGBoost does
        elif self.before(1, 3) or (self.booster == "dart" and self.before(1, 4)):
            order = (
                "The release that saved this model added the base margin last. This adds it "
                "first, as XGBoost does now, which can change the last bits."
            )
            notes = [*notes, order]
        score_is_known = not self.base_is_margin or objective.link is objectives.unchanged
        classifier = objectives.classifier_for(objective.transform, self.n_margins)
        return Ensemble(
            features=tuple(features),
            forest=body if isinstance(body, Forest) else Forest.empty(),
            linear=body if isinstance(body, Linear) else None,
            round_starts=tuple(round_starts),
            base_margin=base_margin,
            transform=objective.transform,
            classifier=classifier if objective.classifies else None,
            origin=Origin(
                objective=self.objective,
                booster=self.booster,
                total_rounds=len(round_starts) - 1,
                release=None if self.before(1) else self.release,
                base_score=tuple(score.tolist()) if score_is_known else (),
                caveats=tuple(caveats),
                notes=(*notes, difference) if difference else tuple(notes),
                **{"release_difference": difference, **facts},
            ),
        )

    def _meaning(self) -> tuple[objectives.Objective, str | None]:
        """The objective as the saving release had it, and how that differs from today's."""
        objective = objectives.find_objective(self.objective)
        if self.objective == "binary:logitraw" and (self.before(1, 3) or self.release == (1, 3, 0)):
            return replace(objective, link=objectives.logit), (
                "Up to 1.3.0, XGBoost took the logit of a binary:logitraw base score, and so does "
                "this. Later releases do not, so they shift this model's margins."
            )
        if objective.transform is Transform.SORT and (self.n_margins == 1 or self.before(3, 4)):
            return replace(objective, transform=Transform.IDENTITY), (
                "From 3.4, XGBoost sorts each row's quantiles. The release that saved this model "
                "did not, and neither does this."
                if self.n_margins > 1
                else None
            )
        return objective, None


def parse_base_score(score: Any) -> Floats:
    """From a number, a list, or text such as `5E-1` and `[1,2]`."""
    if isinstance(score, str):
        score = score.strip().removeprefix("[").removesuffix("]").split(",")
    elif isinstance(score, np.ndarray | np.generic):
        score = score.ravel().tolist()
    return to_float32(score if isinstance(score, list | tuple) else [score], "the base score")


def parallel_trees(config: Section) -> int:
    """How many trees a round has for each output, according to `save_config()`."""
    booster = tree_booster(config.section("learner").section("gradient_booster"))
    home = "gbtree_model_param" if "gbtree_model_param" in booster else "gbtree_train_param"
    return max(1, booster.section(home, optional=True).count("num_parallel_tree", 1))


def tree_booster(booster: Section) -> Section:
    """Up to 3.2, DART wraps an ordinary tree booster."""
    return booster.section("gbtree") if "gbtree" in booster else booster
