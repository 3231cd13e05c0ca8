"""NAME_self_test() passes on a good port, in every layout, and fails on a bad one."""

import re

import pytest

from tests import handmade
from tests.checks import require_tools
from tests.firmware.boards import BOARDS, STRICT, write_scorer
from tests.targets import TARGETS
from tests.training import trained
from xgbcodegen.running.toolchains import run_tool

LAYOUTS = [layout for lang, layout in TARGETS if lang == "c"]
KINDS = ("marker", "category_one_hot", "softmax", "linear", "no_rounds")


def calling(names, start, report):
    includes = "".join(f'#include "{name}.h"\n' for name in names)
    calls = "".join(report % f"{name}_self_test()" for name in names)
    return f"{includes}{start} {{ {calls} }}\n"


def failures(folder, names, *flags):
    require_tools("gcc")
    main = calling(names, "#include <stdio.h>\nint main(void)", 'printf("%%d ", %s);')
    (folder / "main.c").write_text(main)
    sources = [f"{name}.c" for name in names]
    run_tool(["gcc", "-std=c99", *STRICT, *flags, "main.c", *sources, "-lm"], folder)
    return list(map(int, run_tool(["./a.out"], folder).split()))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_passes_on_this_machine_and_builds_as_cpp(layout, tmp_path):
    require_tools("clang")
    for kind in KINDS:
        write_scorer(trained(kind).model, tmp_path, kind, layout, self_test=True)
    assert failures(tmp_path, KINDS) == [0] * len(KINDS)
    run_tool(["clang", "-xc++", *STRICT, "-fsyntax-only", "marker.c"], tmp_path)


@pytest.mark.parametrize("layout", ["readable", "compact"])
@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_it_passes_on_a_board_for_two_models_in_one_image(board, layout, tmp_path):
    require_tools(*board.tools)
    names = ("marker", "category_names")
    for name in names:
        scorer = write_scorer(trained(name).model, tmp_path, name, layout, self_test=True)
        board.gcc(tmp_path, "-std=c99", *STRICT, "-c", f"{name}.c")
        if layout == "compact":
            flash = board.linked_size(tmp_path, f"{name}.o")
            assert scorer.plan.footprints[board.chip].flash == pytest.approx(flash, rel=0.1)
    driver = calling(names, '#include "board.h"\nvoid run(void)', "put(%s);")
    (tmp_path / "driver.c").write_text(driver)
    libraries = ("-lm", "-lc") if layout == "readable" else ()
    board.link(tmp_path, "driver.c", *(f"{name}.o" for name in names), *libraries)
    assert board.run(tmp_path).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("layout", "right", "wrong"),
    [
        ("readable", " >= ", " > "),
        ("readable", r"expf\(", "1.00001f * expf("),
        ("compact", "return if_missing", "return !if_missing"),
        ("compact", "value <= threshold", "value < threshold"),
        ("compact", r"\? 0x40 : 0x3f", "? 0 : 0"),
        ("fast", r"scorer_accumulate_batch\(rows, n_rows,", "scorer_accumulate_batch(rows, 9,"),
    ],
)
def test_it_catches_a_bad_port(layout, right, wrong, tmp_path):
    write_scorer(trained("binary").model, tmp_path, layout=layout, self_test=True)
    source, count = re.subn(right, wrong, (tmp_path / "scorer.c").read_text())
    assert count
    (tmp_path / "scorer.c").write_text(source)
    assert failures(tmp_path, ["scorer"]) != [0]


def test_linking_with_fast_math_fails_it_unless_the_layout_is_compact(tmp_path):
    """That sets the whole program to flush subnormal numbers, whatever each file was built with."""
    model = handmade.model([(0, 1.0, 1e-40, 2e-40)] * 2, base_score=0)
    for layout in ("readable", "compact"):
        write_scorer(model, tmp_path, layout, layout, self_test=True)
    flushing = run_tool(["gcc", "-print-file-name=crtfastmath.o"], tmp_path).strip()
    readable, compact = failures(tmp_path, ["readable", "compact"], flushing)
    assert readable > 0
    assert compact == 0
