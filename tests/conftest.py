import os

import pytest
from hypothesis import settings

from tests.cases import find_cases

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run in parallel


def pytest_addoption(parser):
    parser.addoption(
        "--cases",
        action="append",
        default=[],
        metavar="FOLDER",
        help="a folder of further conformance cases, laid out like tests/cases",
    )


def pytest_generate_tests(metafunc):
    """A test that takes `case` runs on every case; one that takes `saved_case` skips bare dumps."""
    for name in {"case", "saved_case"} & set(metafunc.fixturenames):
        cases = [c for c in find_cases(metafunc.config) if name == "case" or c.model_files]
        metafunc.parametrize(name, cases, ids=lambda case: case.name)


@pytest.fixture(scope="session")
def saved_cases(pytestconfig):
    """All the cases with a saved model, for a test that puts them in one build."""
    return [case for case in find_cases(pytestconfig) if case.model_files]


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XGBCODEGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
