"""Runs many compact scorers on an emulated board, as many to an image as fit."""

import jinja2
import numpy as np

from tests.checks import require_tools
from tests.firmware.boards import HERE, STRICT, c_words, write_scorer
from xgbcodegen.running.programs import Scores

_DRIVER = jinja2.Template((HERE / "driver.c.jinja").read_text(), trim_blocks=True)
_DRIVER_BYTES = 1000  # for each scorer


def check_on_board(board, expectations, folder):
    """Hold each scorer to its answers. Return each with the stack that it took."""
    require_tools(*board.tools)
    images, room = [], 0
    for index, expected in enumerate(expectations):
        scorer = write_scorer(expected.model, folder, f"model_{index}")
        board.gcc(folder, "-std=c99", *STRICT, "-c", f"{scorer.name}.c")
        size = 1.1 * scorer.plan.footprints[board.chip].flash + _DRIVER_BYTES
        size += 4 * (expected.rows.size + expected.margins.size)
        if size > room:
            images.append([])
            room = board.flash - 2 * _DRIVER_BYTES
        images[-1].append((scorer, expected))
        room -= size
    return [result for image in images for result in _check_image(board, image, folder)]


def _check_image(board, pairs, folder):
    jobs = [
        (scorer, c_words(_with_bases(expected)), len(expected.rows), _widths(expected))
        for scorer, expected in pairs
    ]
    (folder / "driver.c").write_text(_DRIVER.render(jobs=jobs))
    board.link(folder, "driver.c", *(f"{scorer.name}.o" for scorer, _ in pairs))
    words = board.run(folder)
    for scorer, expected in pairs:
        widths = _widths(expected)
        ends = np.cumsum(list(widths.values()))
        answers, (stack,), words = np.split(words, len(expected.rows) * ends[-1] + np.arange(2))
        columns = np.split(answers.reshape(1, -1, ends[-1]), ends[:-1], axis=2)
        found = dict.fromkeys(Scores.__dataclass_fields__) | {
            kind: column if kind == "classes" else column.view(np.float32)
            for kind, column in zip(widths, columns, strict=True)
        }
        expected.check(Scores(**found))
        yield scorer, int(stack)


def _with_bases(expected):
    bases = expected.margins if expected.base_margins is None else expected.base_margins
    return np.hstack([expected.rows, bases])


def _widths(expected):
    """How many values a row has of each kind of answer that is known."""
    answers = {kind: getattr(expected, kind) for kind in Scores.__dataclass_fields__}
    return {
        kind: known.size // len(expected.rows)
        for kind, known in answers.items()
        if known is not None
    }
