"""What a generated file's header and a command's summary say about a model."""

from xgbcodegen.codegen.literals import float_text
from xgbcodegen.ir import Ensemble, Transform
from xgbcodegen.phrases import counted

_PREDICTIONS = {
    Transform.IDENTITY: "the margin itself",
    Transform.SIGMOID: "the sigmoid of the margin",
    Transform.EXP: "e to the power of the margin",
    Transform.SOFTMAX: "the softmax of the margins",
    Transform.ARGMAX: "the number of the largest margin",
    Transform.HINGE: "1 if the margin is positive, else 0",
    Transform.SORT: "the margins in ascending order",
    Transform.EXPECTILE: "the first margin, then a softplus step for each other",
}


def facts(model: Ensemble) -> dict[str, str]:
    origin = model.origin
    marker = "" if model.missing is None else f" and {float_text(model.missing)}"
    found = {
        "Objective": origin.objective,
        "Prediction": _PREDICTIONS[model.transform],
        "Booster": _booster(model),
        "Rounds": "" if model.linear else _rounds(model),
        "Missing": f"NaN{marker}",
        "Saved by": f"XGBoost {'.'.join(map(str, origin.release))}" if origin.release else "",
        "SHA-256": model.sha256,
    }
    return {label: fact for label, fact in found.items() if fact}


def fact_lines(model: Ensemble) -> list[str]:
    return [f"{label + ':':12}{fact}" for label, fact in facts(model).items()]


def remarks(model: Ensemble) -> list[str]:
    """Sentences on how exact the model's source is, and on what was chosen in reading it."""
    return [*model.origin.caveats, *model.origin.notes]


def limits(model: Ensemble) -> list[str]:
    """Sentences on what this model lacks of the one that was trained."""
    origin, kept = model.origin, model.n_rounds
    if origin.first_round or origin.best_iteration != kept - 1 or kept >= origin.total_rounds:
        return list(origin.caveats)
    unused = (
        f"Scoring stops at best_iteration, after {kept} of its {origin.total_rounds} rounds; "
        "--rounds all takes in the rest."
    )
    return [*origin.caveats, unused]


def _booster(model: Ensemble) -> str:
    trees = "" if model.linear else f"{counted(model.forest.n_trees, 'tree')}, "
    return f"{model.origin.booster}, {trees}{counted(model.n_features, 'feature')}"


def _rounds(model: Ensemble) -> str:
    origin = model.origin
    if model.n_rounds == origin.total_rounds:
        span = f"all {origin.total_rounds}"
    else:
        span = (
            f"{origin.first_round}:{origin.first_round + model.n_rounds} of {origin.total_rounds}"
        )
    if origin.best_iteration is None:
        return span
    return f"{span} (best_iteration is {origin.best_iteration})"
