"""The code in the README and the docs runs, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.datasets import load_iris
from xgboost import XGBClassifier

import xgbcodegen

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "generated_examples/README.md",
]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(autouse=True)
def iris_files(tmp_path):
    features, labels = load_iris(return_X_y=True, as_frame=True)
    XGBClassifier(n_estimators=20).fit(features, labels).save_model(tmp_path / "model.json")
    features.to_csv(tmp_path / "rows.csv", index=False)


def test_the_readmes_commands_run(tmp_path):
    commands = re.findall(r"^xgbcodegen .*", README.read_text("utf-8"), re.MULTILINE)
    assert commands
    for command in commands:
        words = [sys.executable, "-m", *shlex.split(command, comments=True)]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr


def test_the_readme_shows_real_generated_code():
    (excerpt,) = blocks(README, "py")
    assert excerpt in xgbcodegen.render(ROOT / "generated_examples/loans/model.json")


@every_page
def test_python_blocks_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@every_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
