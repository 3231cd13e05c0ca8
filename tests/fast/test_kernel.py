"""Each path of the fast layout against XGBoost, on each compiler and CPU that can be had here."""

import ctypes
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest

import xgbcodegen
from tests import handmade
from tests.checks import assert_same_bits, assert_within_4_ulp, require_tools, unavailable
from tests.fast.shapes import SHAPES, of_kind, of_shape
from tests.training import KINDS, trained
from xgbcodegen.lowering.fast import plan

DRIVER = Path(__file__).with_name("driver.c")
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
EVERY_MODEL = [*KINDS, *SHAPES]
# Between them, these have every part of the kernel.
EVERY_PART = [
    "complete_trees",
    "odd_codes",
    "large_vector_trees",
    "long_rows_in_blocks",
    "softprob",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fast")
    for title in EVERY_MODEL:
        example = of_shape(title) if title in SHAPES else of_kind(title)
        xgbcodegen.generate(example.model, folder / f"m_{title}.c", layout="fast")
        np.concatenate([example.rows.ravel(), example.margins.ravel()]).tofile(folder / title)
    return folder


def run(folder, *command):
    if not command[0].startswith("./"):
        require_tools(command[0])
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(folder, titles, *compiler):
    lines = [f'#include "m_{title}.h"' for title in titles] + ["static void check_all(void) {"]
    for title in titles:
        n_rows = len((of_shape(title) if title in SHAPES else of_kind(title)).rows)
        sizes = [f"M_{title.upper()}_N_{size}" for size in ("FEATURES", "MARGINS", "OUTPUTS")]
        functions = [f"m_{title}_predict{suffix}" for suffix in ("_margin_batch", "_batch", "")]
        lines.append(f'check("{title}", {n_rows}, {", ".join(sizes + functions)});')
    (folder / "models.h").write_text("\n".join([*lines, "}\n"]))
    sources = [f"m_{title}.c" for title in titles]
    run(folder, *compiler, "-I.", str(DRIVER), *sources, "-Wl,--wrap=malloc", "-lm", "-o", "driver")


def check(folder, titles, *emulator):
    assert run(folder, *emulator, "./driver").split("\n")[:-1] == [f"checked {t}" for t in titles]


def require_x86():
    if platform.machine() != "x86_64":
        unavailable("this is not an x86-64 machine")


def test_one_build_runs_on_each_generation_of_x86(folder):
    """The emulated CPUs stop at an instruction that they lack, so this tests the choice too."""
    require_x86()
    build(folder, EVERY_MODEL, "gcc", "-O2", "-std=c99", *STRICT)
    check(folder, EVERY_MODEL)
    for cpu in ("Haswell", "SandyBridge", "core2duo"):
        check(folder, EVERY_MODEL, "qemu-x86_64", "-cpu", cpu)


@pytest.mark.parametrize("bits", [512, 256, 128, 0])
def test_each_path_is_clean_under_sanitizers(folder, bits):
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    titles = EVERY_MODEL if bits else EVERY_PART
    build(folder, titles, "gcc", *sanitizers, *STRICT, f"-DXGBCODEGEN_VECTOR_BITS={bits}")
    check(folder, titles)


def test_aarch64(folder):
    build(folder, EVERY_MODEL, "aarch64-linux-gnu-gcc", "-O2", "-static", *STRICT)
    check(folder, EVERY_MODEL, "qemu-aarch64")
    code = run(folder, "aarch64-linux-gnu-gcc", "-O2", "-S", "-o", "-", "m_regression.c")
    assert {"bsl", "bit", "bif"} & set(code.split()), "the selects should be NEON instructions"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_strongest_optimisation_stays_exact(folder, compiler):
    build(folder, EVERY_PART, compiler, "-O3", "-march=native", "-ffp-contract=fast", *STRICT)
    check(folder, EVERY_PART)


@pytest.mark.parametrize("bits", [512, 256, 128])
def test_clang_on_each_path(folder, bits):
    build(folder, EVERY_PART, "clang", "-O1", f"-DXGBCODEGEN_VECTOR_BITS={bits}")
    check(folder, EVERY_PART)


@pytest.mark.parametrize(
    "compiler",
    [["g++", "-std=c++11"], ["clang++", "-xc++", "-std=c++11"], ["clang", "-std=c99"]],
    ids=lambda compiler: compiler[0],
)
def test_no_warnings_in_other_dialects(folder, compiler):
    titles = [*SHAPES, "binary", "softprob", "root_only", "linear"]
    assert not run(folder, *compiler, *STRICT, "-fsyntax-only", *(f"m_{t}.c" for t in titles))


@pytest.mark.parametrize(("bits", "registers"), [(512, "xyz"), (256, "xy"), (128, "x")])
def test_the_macro_limits_the_vectors(folder, bits, registers):
    require_x86()
    limit = f"-DXGBCODEGEN_VECTOR_BITS={bits}"
    code = run(folder, "gcc", "-O1", limit, "-S", "-o", "-", "m_regression.c")
    assert "".join(width for width in "xyz" if f"%{width}mm" in code) == registers


@pytest.mark.parametrize("kind", ["binary", "poisson", "softprob"])
def test_predictions_over_the_whole_range_of_margins(kind, tmp_path):
    example = trained(kind)
    xgbcodegen.generate(example.model, tmp_path / "scorer.c", layout="fast")
    run(tmp_path, "gcc", "-O2", "-shared", "-fPIC", "scorer.c", "-o", "scorer.so", "-lm")
    transform = ctypes.CDLL(str(tmp_path / "scorer.so")).scorer_transform
    transform.argtypes = [ctypes.c_void_p] * 2

    random = np.random.default_rng(0)
    shape = (30_000, example.model.n_margins)
    bases = random.uniform(-1, 1, shape) * random.choice([0.1, 5, 120, 1e30], (shape[0], 1))
    rows, bases = np.tile(example.rows, (100, 1)), bases.astype(np.float32)
    outputs = np.ascontiguousarray(example.margins(rows, bases))
    for row in range(len(outputs)):
        address = outputs.ctypes.data + row * outputs.strides[0]
        transform(address, address)
    assert_within_4_ulp(outputs, example.predict(rows, bases))


@pytest.mark.parametrize("shape", ["complete_trees", "odd_codes", "large_vector_trees"])
def test_compile_gives_the_same_margins_as_the_file(shape):
    example = of_shape(shape)
    predictor = xgbcodegen.compile(example.model, threads=1)
    assert_same_bits(predictor.predict_margin(example.rows), example.margins)


@pytest.mark.parametrize(
    ("shape", "blocks"),
    [("long_rows", False), ("40000_features", False), ("long_rows_in_blocks", True)],
)
def test_long_rows_take_blocks_only_if_the_trees_read_few_parts_of_them(shape, blocks):
    tables = plan(of_shape(shape).model)
    assert not tables.walks.prepares_keys
    assert {tables.fewest_block_rows(cpu) is not None for cpu in tables.cpus} == {blocks}


def test_tables_follow_the_nodes_and_not_the_depth_or_the_codes():
    def size(model):
        return len(xgbcodegen.render(model, "c", layout="fast"))

    kernel = size(handmade.model([(0, {1}, 1.0, 2.0)]))
    assert size(handmade.model([(0, {1, 2**24 - 1}, 1.0, 2.0)])) < kernel + 2_000
    deep = of_shape("depth_300").model
    assert size(deep) < 2 * kernel + 100 * deep.forest.n_nodes
