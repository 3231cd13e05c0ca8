"""The syntax of text and JSON dumps."""

import json
import re
from itertools import chain, compress
from operator import itemgetter
from typing import Any

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Ints
from xgbcodegen.readers.document import Section, integers
from xgbcodegen.readers.dumps.columns import unescape
from xgbcodegen.readers.dumps.nodes import Nodes, Weights
from xgbcodegen.readers.text import excerpt, parse_json

_NUMBER = r"[-+.\w]++"
_ID = r"[0-9]{1,10}+"
# A name is tried first as XGBoost's Python package allows it, which needs no backtracking.
_NODE_LINE = re.compile(
    rf"""\n[ \t]*+({_ID}):
    (?: leaf=({_NUMBER}|\[[^\]\n]*+\])
      | \[([^<\]\n:]*+|.*?)
        (?: (?:<({_NUMBER})|:\{{([0-9, ]*+)\}}) \]\ yes=({_ID}),no=({_ID}),missing=({_ID})
          | \]\ yes=({_ID}),no=({_ID}) )
        (?:,gain=({_NUMBER}))?+
    ) (?:,cover=({_NUMBER}))?+ [ \t]*+(?=\n)""",
    re.VERBOSE,
)
_HEADING = re.compile(r"booster\[([0-9]{1,10})\]:?")
_LINEAR = re.compile(r"\s*+(?:booster\[0\]:?\s*+)?bias:([^w]*+)weight:(.*)", re.DOTALL)
_JSON_FIELDS = {
    *("nodeid", "depth", "split", "split_condition", "yes", "no", "missing", "children"),
    *("leaf", "gain", "cover"),
}
_UNESCAPED_NAME = re.compile(r'(?<="split": ").{0,1000}?(?=", "(?:split_condition|yes)")')
_ELIDED = (
    "the dump leaves out the middle of its vector leaves; pass the saved model, or a JSON dump "
    "from XGBoost 3.4 or later"
)


def parse_dump(text: str) -> Nodes | Weights:
    if text.lstrip().startswith(("[", "{")):
        return _json_dump(text)
    if linear := _LINEAR.match(text):
        return Weights(linear[1].split(), linear[2].split())
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return _text_dump(f"\n{lines}\n")


def _text_dump(text: str) -> Nodes:
    pieces, stride = _NODE_LINE.split(text), _NODE_LINE.groups + 1
    gaps, ids, leaves, *of_splits, covers = (pieces[group::stride] for group in range(stride))
    node_ids = _whole_numbers(ids)
    roots = np.flatnonzero(node_ids == 0)
    _check_gaps(text, gaps, roots)
    is_split = [leaf is None for leaf in leaves]
    names, conditions, sets, yes, no, missing, flag_yes, flag_no, gains = (
        list(compress(column, is_split)) for column in of_splits
    )
    if None in conditions:
        for split, codes in enumerate(sets):
            if codes is not None:
                conditions[split] = [int(code[:20]) for code in codes.replace(",", " ").split()]
            elif conditions[split] is None:
                yes[split], no[split], missing[split] = flag_yes[split], flag_no[split], "-1"
    if "\\" in text:
        spelt = {name: unescape(name) for name in set(names)}
        names = [spelt[name] for name in names]
    values = list(filter(None, leaves))
    if "leaf=[" in text:
        if any("..." in value for value in values):
            raise ModelError(_ELIDED)
        values = [value[1:-1].split(",") if value[0] == "[" else value for value in values]
    values, leaf_width = _flatten(values)
    return Nodes(
        lengths=np.diff(roots, append=len(ids)),
        ids=node_ids,
        is_split=np.array(is_split, np.bool_),
        covers=_complete(covers),
        names=names,
        conditions=conditions,
        yes=_whole_numbers(yes),
        no=_whole_numbers(no),
        missing=_whole_numbers(missing),
        gains=_complete(gains),
        values=values,
        leaf_width=leaf_width,
    )


def _whole_numbers(digits: list[str]) -> Ints:
    return np.fromstring(" ".join(digits), np.int64, sep=" ")


def _check_gaps(text: str, gaps: list[str], roots: Ints) -> None:
    """Between nodes there may be only blank lines, and a numbered heading before each root."""
    headed = {}
    for node in compress(range(len(gaps)), gaps):
        for line in filter(None, map(str.strip, gaps[node].split("\n"))):
            if not (heading := _HEADING.fullmatch(line)) or node in headed:
                number = [other.strip() for other in text.split("\n")].index(line)
                raise ModelError(f"line {number} of the dump is not a node: {excerpt(line)}")
            headed[node] = int(heading[1])
    if len(gaps) > 1 and roots[:1].tolist() != [0]:
        raise ModelError("the dump does not start at the root of a tree")
    if headed and headed != {root: tree for tree, root in enumerate(roots.tolist())}:
        raise ModelError(
            "the dump's booster[N] headings do not number its trees from 0; is it truncated?"
        )


def _json_dump(text: str) -> Nodes | Weights:
    nodes: list[dict[str, Any]] = []  # children first, so each tree ends with its root
    try:
        trees = parse_json(text, "the dump", nodes.append)
    except ModelError:
        if ", ..., " in text:
            raise ModelError(_ELIDED) from None
        nodes.clear()
        trees = parse_json(_repaired(text), "the dump", nodes.append)
    if len(nodes) == 1 and "bias" in nodes[0]:
        linear = Section(nodes[0])
        return Weights(linear.array("bias"), linear.array("weight"))
    is_split = ["leaf" not in node for node in nodes]
    splits = list(compress(nodes, is_split))
    ids = integers(_field(nodes, "nodeid"), "nodeid")
    ends = np.flatnonzero(ids == 0) + 1
    if len(ends) != (1 if trees is None else len(trees)) or ends[-1:].sum() != len(nodes):
        raise ModelError("the dump is not a list of trees that each start at node 0")
    names = _field(splits, "split")
    if set(map(type, names)) - {str}:  # early releases wrote the bare column number
        names = [name if type(name) is str else f"f{excerpt(name)}" for name in names]
    conditions = [split.get("split_condition") for split in splits]
    missing = integers([split.get("missing", -1) for split in splits], "missing")
    if (np.array([test is None for test in conditions], np.bool_) != (missing < 0)).any():
        raise ModelError("a split in the dump lacks its split_condition or its missing child")
    values, leaf_width = _flatten([node["leaf"] for node in nodes if "leaf" in node])
    return Nodes(
        lengths=np.diff(ends, prepend=0),
        ids=ids,
        is_split=np.array(is_split, np.bool_),
        covers=_complete([node.get("cover") for node in nodes]),
        names=names,
        conditions=conditions,
        yes=integers(_field(splits, "yes"), "yes"),
        no=integers(_field(splits, "no"), "no"),
        missing=missing,
        gains=_complete([split.get("gain") for split in splits]),
        values=values,
        leaf_width=leaf_width,
        unknown_fields=list(set().union(*nodes) - _JSON_FIELDS),
    )


def _repaired(text: str) -> str:
    """Undo the ways in which XGBoost writes invalid JSON."""
    text = _UNESCAPED_NAME.sub(lambda name: json.dumps(unescape(name[0]))[1:-1], text)  # up to 1.7
    text = re.sub(r'("no": \d+)\}', r"\1", text)  # 1.0, at an indicator split
    return re.sub(r'(": -?)inf\b', r"\1Infinity", text)


def _field(nodes: list[dict[str, Any]], key: str) -> list[Any]:
    try:
        return list(map(itemgetter(key), nodes))
    except KeyError:
        raise ModelError(f"this is not an XGBoost model or dump: a node lacks {key!r}") from None


def _complete(statistics: list[Any]) -> list[Any] | None:
    return None if None in statistics else statistics


def _flatten(leaves: list[Any]) -> tuple[list[Any], int]:
    if list not in set(map(type, leaves)):
        return leaves, 1
    widths = {len(leaf) if type(leaf) is list else 0 for leaf in leaves}
    if len(widths) > 1 or 0 in widths:
        raise ModelError("the dump's leaves have unequal lengths; pass the saved model")
    return list(chain.from_iterable(leaves)), widths.pop()
