"""Counts and lists, worded alike in every message, header and review."""

from collections.abc import Iterable


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def some(items: Iterable[str], limit: int = 12) -> str:
    """A list that stays a line or two long."""
    texts = list(items)
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def flag(option: str) -> str:
    """A keyword argument as the command line spells it."""
    return "--" + option.replace("_", "-")
