import pytest

import xgbcodegen
from generated_examples.make import HERE, OUTPUTS, examples


@pytest.mark.parametrize(
    ("model", "file", "options"), list(examples()), ids=[file.name for _, file, _ in examples()]
)
def test_the_example_is_current(model, file, options):
    assert xgbcodegen.is_current(model, file, **options), "run generated_examples/make.py"


@pytest.mark.parametrize("folder", OUTPUTS)
@pytest.mark.parametrize("extension", ["py", "c"])
def test_the_committed_code_passes_verify(folder, extension):
    result = xgbcodegen.verify(
        HERE / folder / "model.json", code=HERE / folder / f"{folder}.{extension}"
    )
    assert result.ok, result
    assert result.reference.startswith("XGBoost")
