"""Trees as indented text, as plain data and as pictures. A tree is its position in the forest."""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.codegen.text import printable
from xgbcodegen.ir import Ensemble, Forest, Ints
from xgbcodegen.phrases import counted
from xgbcodegen.review import wording
from xgbcodegen.review.document import Record, fill, text_width

# The picture's measures, in pixels.
_LETTER, _SMALL_LETTER, _PADDING, _LEAF_ROW, _EDGE, _MARGIN, _TITLE = 7.3, 6.1, 16, 44, 68, 12, 32


def depths(forest: Forest) -> Ints:
    return np.maximum.reduceat(forest.depth, forest.roots)


def leaf_counts(forest: Forest) -> Ints:
    return (np.diff(forest.starts) + 1) // 2


def name(model: Ensemble, tree: int) -> str:
    """Such as `tree 4 (round 1, class 1)`."""
    place = f"round {model.round_number(tree)}"
    if model.forest.leaf_width > 1:
        place += f", all {model.n_margins} margins"
    elif model.n_margins > 1:
        place += f", {printable(wording.margin_name(model, model.forest.output[tree]))}"
    return f"tree {model.tree_number(tree)} ({place})"


def titles(model: Ensemble) -> list[str]:
    sizes = zip(depths(model.forest).tolist(), leaf_counts(model.forest).tolist(), strict=True)
    return [
        f"{name(model, tree)}: depth {depth}, {leaves_text(leaves)}"
        for tree, (depth, leaves) in enumerate(sizes)
    ]


def leaves_text(count: int) -> str:
    return counted(count, "leaf", "leaves")


def describe(model: Ensemble, nodes: Ints) -> list[str]:
    """Each node on its own, such as `age < 30 (missing: yes)` or `leaf 0.25`."""
    forest = model.forest
    missing_is_yes = forest.missing_left[nodes] == (forest.category_set[nodes] < 0)
    return [
        f"leaf {label}" if leaf else f"{label} (missing: {'yes' if yes else 'no'})"
        for label, leaf, yes in zip(
            wording.labels(model, nodes), forest.is_leaf[nodes], missing_is_yes, strict=True
        )
    ]


def as_text(model: Ensemble) -> str:
    """Every tree, one node a line."""
    forest, nodes = model.forest, np.arange(model.forest.n_nodes)
    lines = [
        f"{'  ' * depth}{wording.ANSWERS[answer] + ' -> ' if depth else ''}"
        f"{'leaf' if leaf else 'node'} {node_id}: {label}{detail and f'  ({detail})'}"
        for depth, answer, leaf, node_id, label, detail in zip(
            forest.depth.tolist(),
            wording.answers(model, nodes).tolist(),
            forest.is_leaf.tolist(),
            forest.node_id.tolist(),
            wording.labels(model, nodes),
            statistics(forest),
            strict=True,
        )
    ]
    return "\n\n".join(
        "\n".join([title, *lines[forest.starts[tree] : forest.starts[tree + 1]]])
        for tree, title in enumerate(titles(model))
    )


def as_records(model: Ensemble) -> list[Record]:
    """Every tree with a flat list of its nodes, which no depth can make too nested to parse."""
    forest = model.forest
    nodes = node_records(model, np.arange(forest.n_nodes))
    return [
        {
            "tree": model.tree_number(tree),
            "round": model.round_number(tree),
            "margins": list(range(output, output + forest.leaf_width)),
            "depth": depth,
            "leaves": int(forest.size[forest.starts[tree]] + 1) // 2,
            "nodes": nodes[forest.starts[tree] : forest.starts[tree + 1]],
        }
        for tree, (output, depth) in enumerate(
            zip(forest.output.tolist(), depths(forest).tolist(), strict=True)
        )
    ]


def node_records(model: Ensemble, nodes: Ints) -> list[Record]:
    """`yes`, `no` and `missing` are the ids of children, as in XGBoost's dumps."""
    forest, ids, absent = model.forest, model.forest.node_id, [None] * len(nodes)
    values = forest.value[nodes, 0] if forest.leaf_width == 1 else forest.value[nodes]
    records = []
    for node_id, column, threshold, number, left, right, missing_left, value, gain, cover in zip(
        ids[nodes].tolist(),
        forest.feature[nodes].tolist(),
        forest.threshold[nodes].tolist(),
        forest.category_set[nodes].tolist(),
        ids[forest.left[nodes]].tolist(),
        ids[forest.right[nodes]].tolist(),
        forest.missing_left[nodes].tolist(),
        values.tolist(),
        absent if forest.gain is None else forest.gain[nodes].tolist(),
        absent if forest.cover is None else forest.cover[nodes].tolist(),
        strict=True,
    ):
        if column < 0:
            records.append({"id": node_id, "leaf": value, "cover": cover})
            continue
        feature = model.features[column]
        record = {"id": node_id, "feature": feature.name}
        if number < 0:
            record |= {"threshold": threshold, "yes": left, "no": right}
        else:
            codes = forest.category_sets[number]
            names = [wording.category_name(feature, code) for code in codes]
            record |= {"categories": names, "codes": codes, "yes": right, "no": left}
        record |= {"missing": left if missing_left else right, "gain": gain, "cover": cover}
        records.append(record)
    return records


@dataclass(frozen=True)
class _Box:
    x: int
    y: float  # of its middle
    width: int
    label: str
    detail: str
    style: str


def as_svg(model: Ensemble) -> str:
    """A model of one tree, drawn from left to right with a row for each leaf."""
    forest, nodes = model.forest, np.arange(model.forest.n_nodes)
    labels = wording.labels(model, nodes)
    details = [
        f"{'leaf' if leaf else 'node'} {node_id}{detail and f', {detail}'}"
        for leaf, node_id, detail in zip(
            forest.is_leaf, forest.node_id, statistics(forest), strict=True
        )
    ]
    widths = [
        _PADDING + round(max(_LETTER * text_width(label), _SMALL_LETTER * len(detail)))
        for label, detail in zip(labels, details, strict=True)
    ]
    column_widths = np.zeros(forest.depth.max() + 1, np.int64)
    np.maximum.at(column_widths, forest.depth, widths)
    column_starts = _MARGIN + np.cumsum([0, *(column_widths + _EDGE)])
    y = _TITLE + (np.cumsum(forest.is_leaf) - 0.5) * _LEAF_ROW
    for splits in reversed(forest.levels):
        y[splits] = (y[forest.left[splits]] + y[forest.right[splits]]) / 2
    styles = np.where(forest.is_leaf, np.where(forest.value.max(axis=1) < 0, "down", "up"), "split")
    boxes = list(map(_Box, column_starts[forest.depth], y, widths, labels, details, styles))
    edges = [
        (boxes[forest.parent[node]], boxes[node], wording.ANSWERS[answer])
        for node, answer in zip(nodes[1:], wording.answers(model, nodes[1:]), strict=True)
    ]
    (title,) = titles(model)
    return fill(
        "tree.svg",
        title=title,
        boxes=boxes,
        edges=edges,
        width=max(column_starts[-1] - _EDGE, _MARGIN + round(_LETTER * text_width(title)))
        + _MARGIN,
        height=_TITLE + forest.is_leaf.sum() * _LEAF_ROW + _MARGIN,
    )


def statistics(forest: Forest) -> list[str]:
    """Each node's gain and cover, or nothing if the model has none."""
    if forest.gain is None or forest.cover is None:
        return [""] * forest.n_nodes
    covers, which = np.unique(forest.cover, return_inverse=True)
    texts = [f"cover {wording.rough(cover)}" for cover in covers.tolist()]
    return [
        texts[cover] if leaf else f"gain {wording.rough(gain)}, {texts[cover]}"
        for leaf, gain, cover in zip(
            forest.is_leaf.tolist(), forest.gain.tolist(), which.tolist(), strict=True
        )
    ]
