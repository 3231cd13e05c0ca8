import pytest

from tests.languages.building import LANGUAGES
from tests.languages.edges import edge_models
from tests.targets import check_target

PACKAGES = {"java": "com.example.risk", "go": "risk", "csharp": "Example.Risk"}


@pytest.mark.parametrize("lang", ["python", "c", *LANGUAGES])
def test_odd_numbers_and_sets(lang):
    options = {"package": PACKAGES[lang]} if lang in PACKAGES else {}
    check_target(list(edge_models().values()), lang, **options)
