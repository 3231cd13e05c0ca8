"""Runs generated queries on the real engines, each in a throwaway session of its own."""

from xgbcodegen.running.sql.jobs import open_engine, run_sql_jobs

__all__ = ["open_engine", "run_sql_jobs"]
