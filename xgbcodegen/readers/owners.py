"""What the object around a booster adds to it. An export answers as that object did."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Decision, Ensemble
from xgbcodegen.ir.ensemble import Label
from xgbcodegen.objectives import classifier_for
from xgbcodegen.readers.options import marker


@dataclass(frozen=True)
class Owner:
    """The defaults describe a bare `Booster`."""

    is_estimator: bool = False
    classifies: bool = False
    missing: float | None = None
    labels: tuple[Label, ...] | None = None
    parallel_trees: int | None = None
    feature_names: tuple[str, ...] = ()  # before 1.4, only the Python object had them

    @classmethod
    def estimator(cls, kind: str, settings: Mapping[str, Any], labels: Any) -> Self:
        """From an estimator's class or type name, its parameters and its encoder's classes."""
        missing = settings.get("missing")
        parallel = settings.get("n_estimators" if "XGBRF" in kind else "num_parallel_tree")
        if not isinstance(missing, int | float | None):
            raise ModelError("the estimator's missing marker is not a number")
        if labels is not None and (
            not isinstance(labels, list) or set(map(type, labels)) - {str, int, float, bool}
        ):
            raise ModelError("the estimator's class labels are neither text nor numbers")
        return cls(
            is_estimator=True,
            classifies="classifier" in kind.lower(),
            missing=None if missing is None else marker(missing),
            labels=tuple(labels) if labels and not _are_class_numbers(labels) else None,
            parallel_trees=parallel if type(parallel) is int and parallel > 0 else None,
        )

    def apply(self, model: Ensemble, *, before_multilabel: bool) -> Ensemble:
        classifier = model.classifier
        if self.classifies:
            classifier = classifier_for(model.transform, model.n_margins)
        if self.classifies and classifier:
            if before_multilabel and classifier.decision is Decision.EACH_PROBABILITY:
                classifier = replace(classifier, decision=Decision.LARGEST_PROBABILITY)
            labels, n_classes = self.labels, max(2, model.n_margins)
            if labels and len(labels) > n_classes:
                raise ModelError(f"the estimator has {len(labels)} labels for {n_classes} classes")
            if labels:  # one that was fitted on a single class has no label for the other
                labels += labels[-1:] * (n_classes - len(labels))
            classifier = replace(classifier, labels=labels)
        if (classifier, self.missing) == (model.classifier, None):
            return model
        return replace(model, classifier=classifier, missing=self.missing)


def _are_class_numbers(labels: list[Any]) -> bool:
    return labels == list(range(len(labels))) and not isinstance(labels[0], bool)
