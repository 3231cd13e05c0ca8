"""Generated code passes the checks that a project in its language would run."""

import platform
from dataclasses import replace

import pytest

from tests.checks import require_tools
from tests.codegen.test_names import HOSTILE, renamed
from tests.languages.building import run, write_scorers
from tests.languages.edges import edge_models
from tests.targets import Expected, check_target
from tests.training import KINDS, trained
from xgbcodegen.codegen.languages import find_language

# Words that generated code uses itself, or that a tool would act on in a comment.
OURS = ["names", "code", "category", "feature", "equals", "to string", "N_MARGINS", "trees"]
OURS += ["+build x", "go:embed", "@deprecated", "@ts-expect-error", "a ", "नाम", "\\나", "𦒢"]


@pytest.fixture(scope="module")
def models():
    ring = [*OURS, *HOSTILE] * 2
    hostile = [renamed(ring[at : at + 6], ring[at : at + 9]) for at in range(0, len(ring) // 2, 6)]
    return {
        **{f"Kind_{kind}": trained(kind).model for kind in KINDS},
        **{name: expected.model for name, expected in edge_models().items()},
        **{f"Hostile{at}": expected.model for at, expected in enumerate(hostile)},
        "lower": trained("binary").model,
    }


def test_java(models, tmp_path):
    sources = write_scorers(models, "java", tmp_path, package="risk")
    flags = ["-Xlint:all,-options", "-Xdoclint:all,-missing", "-Werror", "--release", "8"]
    assert not run("java", tmp_path, "javac", *flags, "-encoding", "ASCII", "-d", ".", *sources)


def test_go(models, tmp_path):
    sources = write_scorers(models, "go", tmp_path)
    require_tools("gofmt")
    assert not run("go", tmp_path, "gofmt", "-s", "-d", *sources)
    assert not run("go", tmp_path, "go", "vet", "./...")


def test_rust(models, tmp_path):
    sources = write_scorers(models, "rust", tmp_path)
    require_tools("clippy-driver", "rustfmt")
    modules = [f'#[path = "{file}"] pub mod m{at};' for at, file in enumerate(sources)]
    (tmp_path / "lib.rs").write_text("//! Models.\n" + "\n".join(modules))
    flags = [
        "--edition=2021",
        "--crate-type=lib",
        "--emit=metadata",
        "-Dwarnings",
        "-Dmissing-docs",
    ]
    assert not run("rust", tmp_path, "clippy-driver", *flags, "lib.rs")  # rustc, with more lints
    assert not run("rust", tmp_path, "rustfmt", "--check", *sources)


def test_csharp(models, tmp_path):
    write_scorers(models, "csharp", tmp_path)
    strict = ["TreatWarningsAsErrors", "GenerateDocumentationFile"]
    flags = [*(f"-p:{flag}=true" for flag in strict), "-p:WarningLevel=9999", "-p:LangVersion=9"]
    printed = run("csharp", tmp_path, *find_language("csharp").recipe.build[0], *flags)
    assert "0 Warning(s)" in printed


def test_javascript_types(models, tmp_path):
    sources = write_scorers(models, "javascript", tmp_path)
    require_tools("tsc")
    flags = ["--checkJs", "--allowJs", "--strict", "--noUnusedLocals", "--target", "es2020"]
    assert not run("javascript", tmp_path, "tsc", "--noEmit", *flags, *sources)


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"), reason="there the usual build fuses"
)
def test_go_does_not_fuse_a_linear_model():
    recipe = find_language("go").recipe
    fusing = replace(recipe, environment={**recipe.environment, "GOAMD64": "v3"})
    linear = [Expected.of_trained(kind, trained(kind)) for kind in ("linear", "linear_classes")]
    check_target(linear, "go", recipe=fusing)
