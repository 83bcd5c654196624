"""A tree as a query, or as one expression, for eight databases."""

from plaintree.export.sql.dialects import DIALECTS
from plaintree.export.sql.query import to_sql, to_sql_expression

__all__ = ["DIALECTS", "to_sql", "to_sql_expression"]
