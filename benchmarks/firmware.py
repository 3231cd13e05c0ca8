"""Flash and time for one row's margin, in each C layout on emulated microcontrollers.

Run `python -m benchmarks.firmware`. It prints the tables of docs/firmware.md.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xgboost as xgb

import xgbcodegen
from benchmarks.workloads import WORKLOADS
from tests.firmware.boards import M0, M4, MEGA, Board, c_words, write_scorer
from xgbcodegen.errors import ToolchainError

WORKLOAD = WORKLOADS["default"]
N_ROWS = 50
BOARDS = {"Cortex-M4F": M4, "Cortex-M0": M0, "ATmega2560": MEGA}
LINKING = ("-Wl,--gc-sections", "-lm", "-lc")
TOO_LARGE = re.compile("overflowed|not within region|too large|relocation truncated")

DRIVER = """
#include "board.h"
#include "scorer.h"

static const uint32_t rows[] IN_FLASH = {%s};

void run(void) {
    float row[SCORER_N_FEATURES], margin;
    start_clock();
    for (uint32_t at = ADDRESS(rows); at < ADDRESS(rows) + sizeof rows;) {
        at = load(row, at, SCORER_N_FEATURES);
        const uint32_t start = read_clock();
        scorer_predict_margin(row, &margin);
        put(read_clock() - start);
        put_floats(&margin, 1);
    }
}
"""


def measure(board: Board, folder: Path, margins: np.ndarray) -> str:
    """Two cells: the flash with every library that the call needs, and the time."""
    try:
        board.gcc(folder, "-fhosted", "-ffunction-sections", "-fdata-sections", "-c", "scorer.c")
        board.link(folder, "driver.c", "scorer.o", *LINKING)
    except ToolchainError as error:
        if TOO_LARGE.search(str(error)):
            return "does not fit | "
        raise
    flash = board.linked_size(folder, "scorer.o", "-Wl,-u,scorer_predict_margin", *LINKING)
    times, answers = board.run(folder).reshape(-1, 2).T
    np.testing.assert_array_equal(answers, margins.view(np.uint32))
    return f"{flash / 1000:.1f} kB | {round(times.mean(), -2):,.0f}"


def main() -> None:
    rows = WORKLOAD.rows(N_ROWS)
    for rounds in (WORKLOAD.rounds, 10):
        booster = WORKLOAD.booster()[:rounds]
        model = xgbcodegen.load(booster)
        margins = booster.predict(xgb.DMatrix(rows), output_margin=True)
        print(f"\n{rounds} trees, {model.forest.n_nodes:,} nodes:\n")
        units = {name: "cycles" if name.startswith("AT") else "instructions" for name in BOARDS}
        print("| Layout |", *(f"{name} flash | {unit} |" for name, unit in units.items()))
        print("|---|" + "--:|--:|" * len(BOARDS))
        for layout in ("compact", "readable", "fast"):
            with TemporaryDirectory() as temporary:
                folder = Path(temporary)
                write_scorer(model, folder, layout=layout)
                (folder / "driver.c").write_text(DRIVER % c_words(rows))
                cells = [measure(board, folder, margins) for board in BOARDS.values()]
            print(f"| `{layout}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
