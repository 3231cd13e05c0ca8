"""What holds for the generated C under every layout, compiler and set of flags."""

import re
import subprocess
import textwrap

import pytest

import xgbcodegen
from tests.checks import require_tools
from tests.targets import TARGETS, Expected, c_recipe, check_target
from tests.training import KINDS, trained

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
LAYOUTS = [layout for lang, layout in TARGETS if lang == "c"]


def compile_in(folder, *command):
    require_tools(command[0])
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def readable(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    for kind in KINDS:
        xgbcodegen.generate(trained(kind).model, folder / f"{kind}.c")
    return folder


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("dialect", [["-std=c99"], ["-x", "c++", "-std=c++11"]], ids=["c99", "c++"])
def test_readable_c_builds_without_warnings_heap_or_mutable_globals(readable, compiler, dialect):
    built = compile_in(readable, compiler, *dialect, *STRICT, "-c", *readable.glob("*.c"))
    assert built.returncode == 0, built.stderr
    symbols = compile_in(readable, "nm", "-C", *readable.glob("*.o")).stdout
    assert not re.findall(r" [bBdDC] \w+|alloc", symbols)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_readable_c_stays_exact_under_the_strongest_optimisation(compiler):
    kinds = ("linear", "linear_classes", "dart", "vector_classes", "category_names", "marker")
    recipe = c_recipe(compiler, "-O3", "-march=native", "-ffp-contract=fast")
    check_target([Expected.of_trained(kind, trained(kind)) for kind in kinds], "c", recipe=recipe)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_fast_math_is_refused(layout, compiler, tmp_path):
    xgbcodegen.generate(trained("binary").model, tmp_path / "scorer.c", layout=layout)
    for flag in ("-ffast-math", "-Ofast", "-ffinite-math-only"):
        built = compile_in(tmp_path, compiler, flag, "-E", "scorer.c")
        assert built.returncode
        assert "-fno-fast-math" in built.stderr


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_headers_example_builds_against_one_rendered_text(layout, tmp_path):
    source = xgbcodegen.render(trained("category_names").model, "c", layout=layout)
    example = "\n".join(re.findall(r"^ \*     (.*;)$", source[: source.index("*/")], re.MULTILINE))
    assert "scorer_predict(" in example
    main = f"int main(void) {{\n{textwrap.indent(example, '    ')}\n    return 0;\n}}\n"
    (tmp_path / "main.c").write_text(source + main)
    built = compile_in(tmp_path, "gcc", "-std=c99", *STRICT, "main.c", "-lm")
    assert built.returncode == 0, built.stderr
    assert subprocess.run([tmp_path / "a.out"], check=False).returncode == 0
