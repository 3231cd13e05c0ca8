"""The compact layout on this machine, where sanitizers and many rows are to be had."""

import re

import pytest
from click.testing import CliRunner

import xgbcodegen
from tests.cases import BUNDLED
from tests.checks import require_tools
from tests.firmware.boards import HERE, STRICT, write_scorer
from tests.firmware.edges import edge_models, near_ties
from tests.targets import c_recipe, check_target
from tests.training import KINDS, trained
from xgbcodegen.cli import main
from xgbcodegen.lowering.compact import plan
from xgbcodegen.running.toolchains import run_tool

SANITIZE = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Every kind and edge, and with no trees, since a helper that goes unused is a warning."""
    folder = tmp_path_factory.mktemp("compact")
    models = [trained(kind).model for kind in KINDS]
    models += [model.select_rounds(0, 0) for model in models if not model.linear]
    models += [expected.model for expected in edge_models()]
    distinct = {(plan(model).parts, *plan(model).tables, model.missing): model for model in models}
    for index, model in enumerate(distinct.values()):
        write_scorer(model, folder, f"model_{index}", self_test=index % 2 == 0)
    (folder / "all.c").write_text("".join(f'#include "{c.name}"\n' for c in folder.glob("*.c")))
    return folder


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("dialect", [["-std=c99"], ["-x", "c++", "-std=c++11"]], ids=["c99", "c++"])
def test_it_builds_without_warnings_libraries_or_mutable_globals(sources, compiler, dialect):
    require_tools(compiler, "nm")
    picky = ("-Wconversion", "-Wshadow", "-Wdouble-promotion", "-Wundef", "-Wvla")
    run_tool([compiler, *dialect, *STRICT, *picky, "-ffreestanding", "-c", "all.c"], sources)
    assert not re.findall(r" [bBdDCU] \w+", run_tool(["nm", "all.o"], sources))


def test_it_has_no_double(sources):
    assert not any(re.search(r"\bdouble\b", file.read_text()) for file in sources.glob("*.[ch]"))


def test_edges_under_sanitizers():
    check_target(edge_models(), "c", "compact", c_recipe("gcc", *SANITIZE))


def test_the_class_is_xgboosts_in_near_ties():
    many, two = near_ties(20_000), near_ties(500, n_classes=2)
    assert (many.classes != many.margins.argmax(axis=1)).mean() > 0.1
    check_target([many, two], "c", "compact")


def test_integer_arithmetic_is_that_of_floats(tmp_path):
    require_tools("gcc")
    write_scorer(trained("linear_classes").model, tmp_path, "linear")
    expectiles = xgbcodegen.load(next((BUNDLED / "3.4.1-reg-expectile-multi").glob("model.*")))
    write_scorer(expectiles, tmp_path, "expectiles")
    run_tool(["gcc", "-O1", *SANITIZE, "-I.", str(HERE / "arithmetic.c"), "-lm"], tmp_path)
    assert run_tool(["./a.out"], tmp_path) == ""


def test_generate_prints_the_footprint_that_the_header_has(tmp_path):
    trained("binary").booster.save_model(model := tmp_path / "model.json")
    arguments = ["generate", str(model), "-o", str(tmp_path / "scorer.c"), "--layout", "compact"]
    printed = CliRunner().invoke(main, arguments).stderr
    header = (tmp_path / "scorer.h").read_text()
    for label in ("Flash", "RAM"):
        line = re.search(f"{label}:.*", printed)[0].replace(",", "")
        assert re.findall(r"\b\d+", line) == re.findall(rf"_{label.upper()}_BYTES (\d+)", header)
        assert len(re.findall(r"\b\d+", line)) == 3
