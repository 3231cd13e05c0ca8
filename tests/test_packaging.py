"""An installed copy carries its templates, and works away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import xgbcodegen

ROOT = Path(__file__).parent.parent
MODEL = ROOT / "generated_examples/iris/model.json"


@pytest.mark.parametrize("route", [["--wheel"], []], ids=["wheel", "wheel from the sdist"])
def test_a_wheel_generates_python_and_c(route, tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", *route, "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    subprocess.run(
        [sys.executable, "-m", "zipfile", "-e", *tmp_path.glob("*.whl"), tmp_path / "site"],
        check=True,
    )
    assert (tmp_path / "site/xgbcodegen/py.typed").exists()
    for lang, layout in (("python", "readable"), ("c", "readable"), ("c", "fast")):
        words = ["generate", MODEL, "-o", "-", "--lang", lang, "--layout", layout]
        printed = subprocess.check_output(
            [sys.executable, "-m", "xgbcodegen", *words],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        )
        assert printed.decode() == xgbcodegen.render(MODEL, lang, layout=layout)
