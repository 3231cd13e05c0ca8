"""Every kind of model, through every language and layout, against XGBoost."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.targets import TARGETS, Expected, check_target
from tests.training import KINDS, train, trained
from xgbcodegen.lowering.probes import probe_rows

every_target = pytest.mark.parametrize(("lang", "layout"), TARGETS)


@every_target
def test_every_kind_of_model(lang, layout):
    check_target([Expected.of_trained(kind, trained(kind)) for kind in KINDS], lang, layout)


@every_target
def test_saved_cases(lang, layout, saved_cases):
    check_target([Expected.of_case(case) for case in saved_cases], lang, layout)


@pytest.fixture(scope="module")
def random_models():
    """Models from seeded random training settings, each with its own probe rows."""
    drawn = []

    @settings(max_examples=20)
    @given(
        kind=st.sampled_from(sorted(set(KINDS) - {"no_rounds", "linear", "linear_classes"})),
        rounds=st.integers(1, 4),
        seed=st.integers(0, 2**16),
        missing=st.sampled_from([np.nan, 0.0, 0.1, -1.0]),
        tuning=st.fixed_dictionaries(
            {
                "max_depth": st.integers(1, 7),
                "max_bin": st.sampled_from([2, 16, 256, 1024]),
                "eta": st.floats(0.01, 1),
                "colsample_bylevel": st.floats(0.3, 1),
                "min_child_weight": st.sampled_from([0, 1, 5]),
                "alpha": st.sampled_from([0, 0.5, 2]),
            }
        ),
    )
    def draw(kind, rounds, seed, missing, tuning):
        target, parameters, data = KINDS[kind]
        data = {"rounds": rounds, "seed": seed, "missing": missing} | data
        example = train(target, parameters | tuning, **data)
        drawn.append(Expected.of_trained(f"{kind} {tuning}", example, probe_rows(example.model)))

    draw()
    return drawn


@every_target
def test_random_training_settings(lang, layout, random_models):
    check_target(random_models, lang, layout)
