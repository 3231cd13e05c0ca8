"""One HTML file that holds a whole review and needs no network."""

import base64
import gzip
import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from xgbcodegen.codegen.languages import TEMPLATES, find_language
from xgbcodegen.codegen.rendering import environment
from xgbcodegen.codegen.scorer import Scorer
from xgbcodegen.codegen.text import printable
from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.review import summary, trees, wording
from xgbcodegen.review.difference import Difference
from xgbcodegen.review.document import Record, fill, strict_json
from xgbcodegen.review.findings import Findings
from xgbcodegen.review.usage import usage_blocks

_MOST_PLAIN_NODES = 10_000  # larger models are compressed tree by tree, to stay fit to attach


def render_report(
    model: Ensemble,
    title: str,
    difference: Difference | None = None,
    old_title: str = "",
    rows: Floats | None = None,
) -> str:
    script, style = (
        (TEMPLATES / "report" / name).read_text(encoding="utf-8")
        for name in ("report.js", "report.css")
    )
    findings = Findings(model)
    return fill(
        "report.html",
        title=title,
        old_title=old_title,
        objective=model.origin.objective,
        tiles=list(_tiles(model, findings)),
        facts=summary.fact_blocks(model),
        importance=summary.importance_blocks(model),
        findings=findings.blocks(),
        difference=difference and difference.blocks(),
        usage=None if rows is None else usage_blocks(model, rows),
        data=_browser_data(model) if model.forest.n_trees else None,
        style=style,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _tiles(model: Ensemble, findings: Findings) -> Iterator[tuple[str, str, str]]:
    """The headline figures, each with the section that it leads to."""
    forest, used = model.forest, len(model.used_features)
    if forest.n_trees:
        yield "Trees", f"{forest.n_trees:,}", "trees"
        yield "Greatest depth", f"{forest.depth.max():,}", "trees"
    yield "Features used", f"{used:,} of {model.n_features:,}", "importance"
    yield "Proved monotone", f"{len(findings.monotone_features):,} of {used:,}", "findings"
    if forest.n_trees:
        yield "Unreachable splits", f"{findings.n_unreachable_splits:,}", "findings"
        if findings.n_tiny_leaves is not None:
            yield "Tiny leaves", f"{findings.n_tiny_leaves:,}", "findings"


def _browser_data(model: Ensemble) -> str:
    """What report.js draws from, as JSON that cannot end the script element that holds it."""
    forest, nodes = model.forest, np.arange(model.forest.n_nodes)
    columns: dict[str, list[Any]] = {
        "id": forest.node_id.tolist(),
        "size": forest.size.tolist(),
        "feature": forest.feature.tolist(),
        "label": wording.labels(model, nodes),
        "answer": wording.answers(model, nodes).tolist(),
        "detail": trees.statistics(forest),
    }
    python = Scorer.of(model, find_language("python"))
    functions = vars(environment("python").get_template("python/tree.py.jinja").module)["functions"]
    records = []
    for tree, (code, title) in enumerate(zip(python.trees, trees.titles(model), strict=True)):
        own = slice(forest.starts[tree], forest.starts[tree + 1])
        body: Record = {key: column[own] for key, column in columns.items()}
        body["code"] = functions(code, python.vector_leaves).strip()
        records.append(
            {
                "number": code.number,
                "name": trees.name(model, tree),
                "title": title,
                "features": sorted(set(body["feature"]) - {-1}),
                "body": _packed(body) if forest.n_nodes > _MOST_PLAIN_NODES else body,
            }
        )
    names = [(column, printable(model.feature_names[column])) for column in model.used_features]
    data = {"names": names, "answers": wording.ANSWERS, "trees": records}
    return strict_json(data).replace("<", "\\u003c")


def _packed(body: Record) -> str:
    compressed = gzip.compress(strict_json(body).encode(), compresslevel=3, mtime=0)
    return base64.b64encode(compressed).decode()
