"""A program in each language, in callers/, uses names and makes mistakes as a user would."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import xgbcodegen
from tests.checks import assert_same_bits, require_tools
from tests.languages.building import LANGUAGES, run_program
from tests.training import trained

ROW = np.array([[1, 0.5, 1, 3, 1, np.nan]])  # New York, and shop 103
LABELS = ("stays", "leaves")
MISTAKES_BY_NAME = [
    "city.? has no category .?atlantis",
    "shop.? has no category .?3",
    "age.? takes a number",
    "lacks .?city",
]


@pytest.mark.parametrize("lang", LANGUAGES)
def test_names_and_mistakes(lang, tmp_path):
    example = trained("category_names")
    model = replace(example.model, classifier=replace(example.model.classifier, labels=LABELS))
    program = (Path(__file__).parent / "callers" / f"{lang}.txt").read_text()
    margin, again, label, name, code, *errors = run_program(program, model, lang, tmp_path)

    assert_same_bits([float(margin), float(again)], example.margins(ROW).repeat(2))
    assert (label, name, code) == (LABELS[example.classify(ROW)[1][0]], "size (m2)", "2")
    mistakes = ["features needs 6 values, not 2", *(MISTAKES_BY_NAME if lang != "rust" else [])]
    for error, pattern in zip(errors, mistakes, strict=True):
        assert re.search(pattern, error)


@pytest.mark.parametrize(("file", "tool"), [("Risk.java", "javac"), ("Risk.cs", "dotnet")])
def test_verify_finds_the_package_of_an_earlier_file(file, tool, tmp_path):
    require_tools(tool)
    booster = trained("binary").booster
    xgbcodegen.generate(booster, tmp_path / file, package="com.example")
    assert xgbcodegen.verify(booster, code=tmp_path / file).ok
