"""Runs many models through one target in one build, and holds the results to XGBoost's."""

from dataclasses import dataclass, replace

import numpy as np

from tests.checks import assert_same_bits, assert_within_4_ulp, unavailable
from xgbcodegen.codegen.languages import find_language, language_names
from xgbcodegen.codegen.scorer import Scorer
from xgbcodegen.errors import ToolchainError
from xgbcodegen.running.programs import Job, run_jobs
from xgbcodegen.running.toolchains import find_tool

TARGETS = [
    (language.name, layout)
    for language in map(find_language, language_names())
    if language.recipe
    for layout in language.layouts
]


@dataclass(frozen=True)
class Expected:
    """A model and rows, with what XGBoost answered. An answer that is None is not known."""

    title: str
    model: object
    rows: np.ndarray
    margins: np.ndarray
    outputs: np.ndarray
    base_margins: np.ndarray | None = None
    margins_from_base: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    classes: np.ndarray | None = None
    last_bits_differ: bool = False

    @classmethod
    def of_trained(cls, title, example, rows=None):
        rows = example.rows if rows is None else rows
        model, margins = example.model, example.margins(rows)
        base = np.random.default_rng(0).normal(size=margins.shape).astype(np.float32)
        from_base = example.margins(rows, base)
        expected = cls(title, model, rows, margins, example.predict(rows), base, from_base)
        if not model.classifier:
            return expected
        probabilities, classes = example.classify(rows)
        return replace(expected, probabilities=probabilities, classes=classes)

    @classmethod
    def of_case(cls, case):
        answers = case.margins, case.floats("prediction")
        # Up to 1.3.3 DART, the stored predictions too come from margins summed in another order.
        inexact = case.added_base_last or not np.array_equal(answers[0], case.floats("margin"))
        outputs = None if inexact else answers[1]
        return cls(
            case.name,
            case.model,
            case.rows,
            answers[0],
            outputs,
            last_bits_differ=case.added_base_last,
        )

    def check(self, scores):
        try:
            for margins in scores.margins:
                if self.last_bits_differ:
                    np.testing.assert_allclose(margins, self.margins, rtol=1e-5, atol=1e-6)
                else:
                    assert_same_bits(margins, self.margins)
            for actual, expected, compare in (
                (scores.outputs, self.outputs, assert_within_4_ulp),
                (scores.margins_from_base, self.margins_from_base, assert_same_bits),
                (scores.probabilities, self.probabilities, _assert_probabilities),
                (scores.classes, self.classes, assert_same_bits),
            ):
                for one_pass in actual if expected is not None else ():
                    compare(one_pass, expected)
        except AssertionError as error:
            error.add_note(f"in {self.title}")
            raise


def _assert_probabilities(actual, expected):
    """1 - p turns the last bit of p into many, so the bound is 4 ulp of 1."""
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2**-22)


def check_target(expectations, lang, layout="readable", recipe=None, **options):
    language = find_language(lang)
    recipe = recipe or language.recipe
    try:
        for tool in {command[0] for command in (*recipe.build, recipe.run)}:
            if not tool.startswith("./"):
                find_tool(tool)
    except ToolchainError as error:
        unavailable(str(error))
    jobs = [
        Job(
            Scorer.of(expected.model, language, layout, stem=f"model-{index}", **options),
            expected.rows,
            expected.rows,
            np.zeros_like(expected.margins)
            if expected.base_margins is None
            else expected.base_margins,
        )
        for index, expected in enumerate(expectations)
    ]
    for expected, scores in zip(expectations, run_jobs(jobs, recipe), strict=True):
        expected.check(scores)


def c_recipe(compiler, *flags, emulator=()):
    """The C recipe with another compiler and flags."""
    recipe = find_language("c").recipe
    build = [compiler, *flags, *recipe.build[0][2:]]
    return replace(recipe, build=[build], run=[*emulator, *recipe.run])
