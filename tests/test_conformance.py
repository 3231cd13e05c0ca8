"""Every kind of model, through every language and layout, against XGBoost."""

import pytest

from tests.targets import TARGETS, Expected, check_target
from tests.training import KINDS, trained

every_target = pytest.mark.parametrize(("lang", "layout"), TARGETS)


@every_target
def test_every_kind_of_model(lang, layout):
    check_target([Expected.of_trained(kind, trained(kind)) for kind in KINDS], lang, layout)


@every_target
def test_saved_cases(lang, layout, saved_cases):
    check_target([Expected.of_case(case) for case in saved_cases], lang, layout)
