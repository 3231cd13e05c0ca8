"""Compact scorers, built freestanding with no library and run on emulated microcontrollers."""

import re
from dataclasses import replace

import numpy as np
import pytest

import xgbcodegen
from benchmarks.workloads import WORKLOADS
from tests import handmade
from tests.checks import require_tools
from tests.firmware.boards import BOARDS, MEGA, write_scorer
from tests.firmware.driving import check_on_board
from tests.firmware.edges import edge_models
from tests.targets import Expected
from tests.test_big_models import big_models  # noqa: F401
from tests.training import KINDS, train, trained
from xgbcodegen.errors import ToolchainError
from xgbcodegen.lowering.compact import plan
from xgbcodegen.lowering.probes import probe_rows

AVR_ARRAY_LIMIT = 32767
# What a compiler calls for integer arithmetic that the chip has no instruction for.
INTEGER_HELPERS = re.compile(
    r"__aeabi_(lmul|llsl|llsr)|__(u?mul|ashl|lshr|add|sub|neg|cmp)\w*[hsd]i\d\w*"
)


def boards(*names):
    return pytest.mark.parametrize("board", [BOARDS[name] for name in names], ids=names)


def library_calls(board, folder, file):
    undefined = board.tool(folder, "nm", "-u", file).split()[1::2]
    return [name for name in undefined if not INTEGER_HELPERS.fullmatch(name)]


@pytest.fixture(scope="module")
def every_kind():
    def rows(example):
        probes = np.random.default_rng(0).permutation(probe_rows(example.model))
        return np.vstack([example.rows[:5], probes[:25]])

    return [Expected.of_trained(kind, trained(kind), rows(trained(kind))) for kind in KINDS]


@boards("m0", "m4", "uno", "mega")
def test_every_kind_is_exact_needs_no_library_and_takes_what_its_header_says(
    board, every_kind, tmp_path
):
    for scorer, stack in check_on_board(board, every_kind, tmp_path):
        assert library_calls(board, tmp_path, f"{scorer.name}.o") == []
        flash = board.linked_size(tmp_path, f"{scorer.name}.o")
        promised = scorer.plan.footprints[board.chip]
        assert promised.flash == pytest.approx(flash, rel=0.1)
        assert board.sections(tmp_path, f"{scorer.name}.o")[1:] == [0, 0]
        assert stack <= promised.stack


@boards("m0", "mega")
def test_edges(board, tmp_path):
    check_on_board(board, edge_models(), tmp_path)


@boards("m0", "mega")
def test_saved_cases(board, saved_cases, tmp_path):
    expectations = [Expected.of_case(case) for case in saved_cases]
    check_on_board(board, [e for e in expectations if fits(board, e)], tmp_path)


@boards("m4", "mega")
def test_big_models(board, big_models, tmp_path):  # noqa: F811
    few_rows = [first_rows(expected, 3) for expected in big_models]
    fitting = [expected for expected in few_rows if fits(board, expected)]
    assert len(fitting) == (3 if board is MEGA else 4)
    for scorer, stack in check_on_board(board, fitting, tmp_path):
        assert stack <= scorer.plan.footprints[board.chip].stack


def fits(board, expected):
    rows_bytes = 4 * (expected.rows.size + expected.margins.size)
    largest = max(plan(expected.model).largest_array, rows_bytes)
    return board.chip != "AVR" or largest <= AVR_ARRAY_LIMIT


def first_rows(expected, count):
    arrays = {key: value for key, value in vars(expected).items() if isinstance(value, np.ndarray)}
    return replace(expected, **{key: array[:count] for key, array in arrays.items()})


@pytest.fixture(scope="module")
def default_workload():
    return xgbcodegen.load(WORKLOADS["default"].model_file)


@boards("m0", "m4", "mega")
def test_the_default_workload_takes_at_most_5_bytes_a_node(board, default_workload, tmp_path):
    require_tools(*board.tools)
    write_scorer(default_workload, tmp_path)
    flash = board.linked_size(tmp_path, "scorer.c")
    assert flash <= 5 * default_workload.forest.n_nodes
    macros = board.gcc(tmp_path, "-E", "-dM", "scorer.h")
    assert int(re.search(r"SCORER_FLASH_BYTES (\d+)", macros)[1]) == pytest.approx(flash, rel=0.01)


def test_tables_beyond_64_kb_of_avr_flash_are_read_and_leave_progmem_alone(tmp_path):
    """Three models share an image, and the driver's rows stand for other code's PROGMEM."""
    example = train("real", {"max_depth": 9, "eta": 0.02, "min_child_weight": 0}, rounds=60)
    expected = Expected.of_trained("large", example, example.rows[:10])
    assert plan(expected.model).table_bytes > 1 << 15
    check_on_board(MEGA, [expected] * 3, tmp_path)
    symbols = [line.split() for line in MEGA.tool(tmp_path, "nm", "image.elf").splitlines()]
    address = {words[2]: int(words[0], 16) for words in symbols if len(words) == 3}
    assert address["model_2_leaves"] > 1 << 16 > address["model_2_rows"]


def test_a_model_too_large_for_an_avr_does_not_build(tmp_path):
    require_tools(*MEGA.tools)
    write_scorer(handmade.model([handmade.chain(90)] * 91), tmp_path)
    with pytest.raises(ToolchainError, match="array of 33124 bytes, which this chip cannot index"):
        MEGA.gcc(tmp_path, "-c", "scorer.c")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@boards("m0", "uno")
def test_no_library_is_needed_at_other_optimisation_levels(board, level, tmp_path):
    require_tools(*board.tools)
    for kind in ("binary", "softmax", "linear_classes"):
        write_scorer(trained(kind).model, tmp_path, kind, self_test=True)
        board.gcc(tmp_path, level, "-c", f"{kind}.c")
        assert library_calls(board, tmp_path, f"{kind}.o") == []
