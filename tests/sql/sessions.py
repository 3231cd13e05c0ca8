"""A running engine, with the ways that tests put a model to it."""

from dataclasses import dataclass

import numpy as np

import xgbcodegen
from xgbcodegen.codegen.languages import find_language
from xgbcodegen.codegen.scorer import Scorer
from xgbcodegen.codegen.sql.dialects import find_dialect
from xgbcodegen.running.programs import Job
from xgbcodegen.running.sql.engines import TABLE, Column, Engine
from xgbcodegen.running.sql.jobs import run_job

DIALECTS = ["sqlite", "duckdb", "postgres", "spark"]


@dataclass(frozen=True)
class Session:
    dialect: str
    engine: Engine

    def scores(self, model, rows, **options):
        scorer = Scorer.of(model, find_language("sql"), dialect=self.dialect, **options)
        return run_job(Job(scorer, rows, rows, base_margins=None), scorer.plan, self.engine)

    def check(self, expected, **options):
        scores = self.scores(expected.model, expected.rows, **options)
        assert len(scores.margins) == len(scores.outputs) == 2
        expected.check(scores)

    def query(self, model, table=TABLE, **options):
        return xgbcodegen.render(model, "sql", dialect=self.dialect, table=table, **options)

    def load(self, columns):
        """Each is name: (type, values)."""
        quote = find_dialect(self.dialect).name
        self.engine.load([Column(quote(name), *column) for name, column in columns.items()])

    def margins(self, model, columns):
        """What the query, just as it is generated, gives for a table."""
        self.load(columns)
        return np.array(self.engine.fetch(self.query(model)))[:, : model.n_margins]
