"""Puts a job's rows in a table, runs its query and reads the scores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from xgbcodegen.codegen.rendering import render_source
from xgbcodegen.codegen.sql import Query
from xgbcodegen.codegen.sql.columns import Input
from xgbcodegen.errors import OptionError, ToolchainError
from xgbcodegen.ir import Doubles, Floats
from xgbcodegen.running.programs import Job, Scores
from xgbcodegen.running.sql.engines import TABLE, Column, Engine, duckdb, sqlite
from xgbcodegen.running.sql.postgres import postgres
from xgbcodegen.running.sql.spark import spark

_ENGINES = {"sqlite": sqlite, "duckdb": duckdb, "postgres": postgres, "spark": spark}


@contextmanager
def open_engine(dialect: str) -> Iterator[Engine]:
    with (
        TemporaryDirectory(prefix="xgbcodegen-", ignore_cleanup_errors=True) as folder,
        _ENGINES[dialect.lower()](Path(folder)) as engine,
    ):
        yield engine


def run_sql_jobs(jobs: Sequence[Job]) -> list[Scores]:
    """Run queries of one dialect in one session."""
    plans: list[Query] = [job.scorer.plan for job in jobs]  # a refusal comes before the engine
    with open_engine(jobs[0].scorer.options["dialect"]) as engine:
        return [run_job(job, plan, engine) for job, plan in zip(jobs, plans, strict=True)]


def run_job(job: Job, query: Query, engine: Engine) -> Scores:
    """There are two passes: one with NULL for a missing value, and one with NaN."""
    model = query.model
    rows = job.rows if job.sample is job.rows else np.vstack([job.rows, job.sample])
    engine.load(table_of(query, rows))
    answers = engine.fetch(_statement(job, query))
    width = model.n_margins + model.n_outputs
    if len(answers) != 2 * len(rows) or any(len(answer) < width for answer in answers):
        raise ToolchainError(f"the query did not give {width} scores for each row")
    with np.errstate(over="ignore"):
        scores = np.array([answer[-width:] for answer in answers], np.float64).astype(np.float32)
    margins, outputs = np.split(scores.reshape(2, len(rows), width), [model.n_margins], axis=2)

    def absent(values: int) -> Floats:
        return np.empty((0, len(job.sample), values), np.float32)

    return Scores(
        margins[:, : len(job.rows)],
        outputs[:, len(rows) - len(job.sample) :],
        *map(absent, (model.n_margins, model.n_probabilities, model.n_decisions)),
    )


def _statement(job: Job, query: Query) -> str:
    """The query, reading our table.

    A row may hold a code that no category has, which XGBoost scores. It goes in as an unknown
    name, and here that reaches the trees instead of stopping the query.
    """
    if job.code is None:
        text = render_source(job.scorer)
    else:
        text = job.code.read_bytes().decode("utf-8-sig", "replace")
    if (source := f"FROM {query.table} AS source") not in text:
        raise OptionError(
            f"the query does not read {query.table} as a {query.dialect.title} query would; "
            "give the dialect, table and kept columns that it was generated with"
        )
    for feature in query.inputs:
        if feature.rejection:
            text = text.replace(feature.rejection, f"source.{feature.name}")
    return text.replace(source, f"FROM {TABLE} AS source")


def table_of(query: Query, rows: Doubles) -> list[Column]:
    """The rows twice over. Of a kept column and a feature with one name, the feature stays."""
    empty = [None] * (2 * len(rows))
    kept = [Column(column.name, "BIGINT", empty) for column in query.kept]
    features = [_column(query, feature, rows[:, feature.column]) for feature in query.inputs]
    distinct = {query.dialect.fold(column.name[1:-1]): column for column in kept + features}
    return list(distinct.values()) or [Column("unread", "BIGINT", empty)]


def _column(query: Query, feature: Input, values: Doubles) -> Column:
    if not feature.names:
        nulls = np.where(np.isnan(values), np.array(None), values)
        return Column(feature.name, "DOUBLE", nulls.tolist() + values.tolist())
    names = query.model.features[feature.column].categories or ()
    spare = map(int if feature.integer_names else str, range(len(names) + 1))
    (unknown, *_) = set(spare) - set(names)
    with np.errstate(over="ignore"):
        codes = values.astype(np.float32)
    known = (codes >= 0) & (codes < len(names))
    named = np.array([*names, unknown], object)[np.where(known, codes, -1).astype(np.int64)]
    if query.model.missing is not None:
        named[(codes == query.model.missing) & ~known] = None
    named[np.isnan(codes)] = None
    return Column(feature.name, "BIGINT" if feature.integer_names else "TEXT", named.tolist() * 2)
