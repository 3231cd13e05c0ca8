"""The tables of the fast layout. docs/kernel.md explains how the kernel reads them."""

from dataclasses import dataclass

from xgbcodegen.ir import Ensemble
from xgbcodegen.lowering.fast.cpus import BLOCK_ROWS, CPUS, Cpu
from xgbcodegen.lowering.fast.crowns import Crowns, cut_crowns
from xgbcodegen.lowering.fast.questions import Questions, collect_questions
from xgbcodegen.lowering.fast.sets import Sets, tabulate_sets
from xgbcodegen.lowering.fast.walks import Walks, lay_out_walks
from xgbcodegen.lowering.fast.words import order_keys

# Rough costs in cycles, which only choose between a block and a walk for each row.
_A_STEP, _A_KEY = 2, 0.5
_A_MASK, _A_COLUMN, _A_COLUMN_AND_ROW = 2, 200, 2


@dataclass(frozen=True, eq=False)
class Tables:
    sets: Sets
    walks: Walks
    questions: Questions
    crowns: Crowns
    marker_key: int | None  # of the value that means missing, besides NaN
    cpus: tuple[Cpu, ...] = CPUS
    block_rows: int = BLOCK_ROWS

    def fewest_block_rows(self, cpu: Cpu) -> int:
        """From how many rows a block, whose cost is mostly fixed, beats walking each row."""
        walks, crowns, n_columns = self.walks, self.crowns, len(self.questions.columns)
        fixed = _A_MASK * (self.questions.count + len(crowns.program)) + _A_COLUMN * n_columns
        walk = _A_STEP * (walks.sure_steps + 1).sum() + _A_KEY * walks.prepares_keys * walks.n_slots
        in_block = _A_STEP * crowns.walked_steps + _A_COLUMN_AND_ROW * n_columns
        rows = min(int(cpu.block_cost * fixed / max(walk - in_block, 1)), BLOCK_ROWS)
        return max(rows, walks.lanes if crowns.any_walk_on else 2)


def plan(model: Ensemble) -> Tables | None:
    """The tables, or None for a model without trees."""
    forest = model.forest
    if not forest.n_trees:
        return None
    sets = tabulate_sets(forest)
    walks = lay_out_walks(forest, sets, model.n_features)
    questions = collect_questions(forest, sets)
    crowns = cut_crowns(forest, questions.number_of, walks)
    marker_key = None if model.missing is None else order_keys([model.missing]).item()
    return Tables(sets, walks, questions, crowns, marker_key)
