"""Finds the tree behind wrong margins from the margins alone, so in any language and layout.

It replays the sum with one thing changed, a turn or a leaf, until that gives the code's bits.
"""

from collections import Counter

import numpy as np

from xgbcodegen import evaluate
from xgbcodegen.codegen.literals import float_text
from xgbcodegen.ir import Bools, Ensemble, Floats, Ints
from xgbcodegen.lowering.ranks import INFINITE_RANK, value_at
from xgbcodegen.running.programs import Job

_WITNESSES = 16
_SUSPECT_LEAVES = 20
_ROWS_COUNTED = 2000


def blame(job: Job, actual: Floats, expected: Floats, wrong: Bools) -> tuple[int | None, str]:
    """The tree that differs on the first wrong row, and a sentence on the evidence."""
    model, rows = job.scorer.model, job.rows
    forest = model.forest
    bad, good = np.flatnonzero(wrong)[:_ROWS_COUNTED], np.flatnonzero(~wrong)
    if not len(good):
        return None, "every row differs, so look at the base margin and the sum, not at one tree"
    values = evaluate.mark_missing(model, rows.astype(np.float32))
    replay = _Replay(model, int(np.argmax(actual[bad[0]] != expected[bad[0]])))
    if not len(replay.trees):
        return None, ""
    found = actual[:, replay.margin]
    turns = [replay.wrong_turns(values[row], found[row]) for row in bad[:_WITNESSES]]
    if turns[0]:
        votes = Counter(split for splits in turns for split in splits)
        node = max(sorted(turns[0]), key=votes.__getitem__)
        name = model.feature_names[forest.feature[node]]
        cause = f"the code takes the other branch at node {forest.node_id[node]}, on {name!r}"
    else:
        good = good[:: 1 + len(good) // _ROWS_COUNTED]
        source = job.code.read_text("utf-8", "replace") if job.code else ""
        node, cause = replay.wrong_leaf(values[bad], found[bad], values[good], source)
    return model.origin.first_tree + int(forest.tree_of[node]), cause


class _Replay:
    """The sum of one margin, over leaves of our choosing."""

    def __init__(self, model: Ensemble, margin: int) -> None:
        self.model, self.forest, self.margin = model, model.forest, margin
        vector = self.forest.leaf_width > 1
        self.trees = np.flatnonzero((self.forest.output == margin) | vector)
        self.value = self.forest.value[:, margin * vector]

    def leaves(self, rows: Floats) -> Ints:
        return evaluate.leaves(self.model, rows)[:, self.trees]

    def wrong_turns(self, row: Floats, found: np.float32) -> list[int]:
        """The splits on the row's paths at which the other branch gives the code's margin."""
        forest, leaves = self.forest, self.leaves(row[None])[0]
        nodes, taken = leaves, leaves[:0]
        while len(nodes := nodes[forest.depth[nodes] > 0]):
            taken, nodes = np.concatenate([taken, nodes]), forest.parent[nodes]
        splits = forest.parent[taken]
        untaken = forest.left[splits] + forest.right[splits] - taken
        others = evaluate.Router(forest).follow(row[None], np.zeros_like(untaken), untaken)
        sums = np.full(len(splits), self.model.base_margin[self.margin])
        for tree, leaf in zip(self.trees, leaves, strict=True):
            sums += self.value[np.where(forest.tree_of[splits] == tree, others, leaf)]
        matching: list[int] = splits[sums == found].tolist()
        return matching

    def wrong_leaf(
        self, bad_rows: Floats, found: Floats, good_rows: Floats, source: str
    ) -> tuple[int, str]:
        """The first wrong row's leaf that best accounts for all the wrong rows."""
        bad, good = self.leaves(bad_rows), self.leaves(good_rows)
        hits, misses = (bad == bad[0]).sum(axis=0), (good == bad[0]).sum(axis=0)
        fit = hits**2 / (hits + misses)
        # Leaves of two trees can hold the very same rows. Then only the source tells them apart.
        in_source = [float_text(self.value[leaf]) in source for leaf in bad[0, fit == fit.max()]]
        fit[np.flatnonzero(fit == fit.max())[in_source]] -= 1e-9
        suspects = bad[0, np.argsort(-fit, kind="stable")]
        for leaf in suspects[:_SUSPECT_LEAVES].tolist():
            visits = (bad == leaf).any(axis=1)
            value = self._value_that_gives(found[visits], bad[visits], leaf)
            if value is not None:
                alike = (fit == fit[bad[0] == leaf]).sum() - 1
                return leaf, (
                    f"the code adds about {float_text(value)}, not "
                    f"{float_text(self.value[leaf])}, at leaf {self.forest.node_id[leaf]}"
                    + f" (or at a leaf with the same rows in {alike} other trees)"
                    * bool(alike)
                )
        likeliest = int(suspects[0])
        return likeliest, (
            "no one change explains it, but the rows that differ are most like those that reach "
            f"leaf {self.forest.node_id[likeliest]}"
        )

    @np.errstate(over="ignore")
    def _value_that_gives(self, found: Floats, leaves: Ints, leaf: int) -> float | None:
        """A sum never falls as one term rises, so bisection finds a term that fits every row."""
        base = np.full(len(leaves), self.model.base_margin[self.margin])
        terms = np.vstack([base, self.value[leaves.T]])
        place = 1 + np.argmax(leaves[0] == leaf)
        low, high = -INFINITE_RANK, INFINITE_RANK
        while low <= high:
            middle = (low + high) // 2
            terms[place] = value_at(np.array([middle]))
            sums = np.cumsum(terms, axis=0)[-1]
            if (sums == found).all():
                return float(terms[place, 0])
            low, high = (middle + 1, high) if (sums < found).any() else (low, middle - 1)
        return None
