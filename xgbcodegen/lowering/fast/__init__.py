"""The tables of the fast layout. docs/kernel.md explains how the kernel reads them."""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.ir import Ensemble
from xgbcodegen.lowering.fast.cpus import BLOCK_ROWS, CPUS, TILE_FEATURES, Cpu
from xgbcodegen.lowering.fast.crowns import Crowns, cut_crowns
from xgbcodegen.lowering.fast.questions import Questions, collect_questions
from xgbcodegen.lowering.fast.sets import Sets, tabulate_sets
from xgbcodegen.lowering.fast.walks import Walks, lay_out_walks
from xgbcodegen.lowering.ranks import rank_of

# Rough costs in cycles, which only choose between a block and a walk for each row.
_A_ROW, _A_KEY, _A_STEP, _A_STEP_WITH_ITS_KEY = 16, 0.5, 2, 5
_A_MASK, _A_COLUMN, _A_TILE_ROW = 2, 200, 8


@dataclass(frozen=True, eq=False)
class Tables:
    sets: Sets
    walks: Walks
    questions: Questions
    crowns: Crowns
    marker_key: int | None  # of the value that means missing, besides NaN
    cpus: tuple[Cpu, ...] = CPUS
    block_rows: int = BLOCK_ROWS
    tile_features: int = TILE_FEATURES

    def fewest_block_rows(self, cpu: Cpu) -> int | None:
        """From how many rows a block, whose cost is mostly fixed, beats walking; None for never."""
        walks, crowns, features = self.walks, self.crowns, self.questions.columns[:, 0]
        fixed = _A_MASK * (self.questions.count + len(crowns.program)) + _A_COLUMN * len(features)
        a_step = _A_STEP if walks.prepares_keys else _A_STEP_WITH_ITS_KEY
        n_keys = walks.n_slots if walks.prepares_keys else 0
        walk = _A_ROW + a_step * (walks.sure_steps + 1).sum() + _A_KEY * n_keys
        in_block = (
            a_step * crowns.walked_steps
            + _A_TILE_ROW * len(np.unique(features // TILE_FEATURES))
            + cpu.bin_cost * len(features)
        )
        if walk <= in_block:
            return None
        rows = min(int(cpu.block_cost * fixed / (walk - in_block)), BLOCK_ROWS)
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
    marker_key = None if model.missing is None else rank_of([model.missing]).item()
    return Tables(sets, walks, questions, crowns, marker_key)
