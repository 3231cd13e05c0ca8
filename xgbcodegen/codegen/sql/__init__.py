"""What SQL needs that other languages do not: dialects, quoted names, and the steps of a query."""

from xgbcodegen.codegen.sql.query import Query, plan

__all__ = ["Query", "plan"]
