"""The tables of the fast layout. docs/kernel.md explains how the kernel reads them."""

from dataclasses import dataclass

from xgbcodegen.ir import Ensemble
from xgbcodegen.lowering.fast.crowns import Crowns, cut_crowns
from xgbcodegen.lowering.fast.questions import Questions, collect_questions
from xgbcodegen.lowering.fast.sets import Sets, tabulate_sets
from xgbcodegen.lowering.fast.walks import Walks, lay_out_walks
from xgbcodegen.lowering.fast.words import order_keys

BLOCK_ROWS = 512  # a bit for each fills one cache line, and the widest vector
_CYCLES_A_STEP = 1.3
_CYCLES_A_COLUMN = 150
_CYCLES_A_MASK = 3


@dataclass(frozen=True, eq=False)
class Tables:
    sets: Sets
    walks: Walks
    questions: Questions
    crowns: Crowns
    marker_key: int | None  # of the value that means missing, besides NaN
    block_rows: int = BLOCK_ROWS

    @property
    def fewest_block_rows(self) -> int:
        """From how many rows a block, whose cost is mostly fixed, beats walking each row."""
        masks = self.questions.count + len(self.crowns.program)
        block = _CYCLES_A_MASK * masks + _CYCLES_A_COLUMN * len(self.questions.columns)
        rows = block / (_CYCLES_A_STEP * self.walks.steps_a_row)
        return int(min(max(rows, self.walks.lanes), BLOCK_ROWS))


def plan(model: Ensemble) -> Tables | None:
    """The tables, or None for a model without trees."""
    forest = model.forest
    if not forest.n_trees:
        return None
    sets = tabulate_sets(forest)
    walks = lay_out_walks(forest, sets, model.n_features)
    questions = collect_questions(forest, sets)
    crowns = cut_crowns(forest, questions, walks)
    marker_key = None if model.missing is None else order_keys([model.missing]).item()
    return Tables(sets, walks, questions, crowns, marker_key)
