"""Reads a data frame's columns as `boat fit` would read them from a file."""

from typing import Any

import numpy as np
import pandas as pd

from boat import _native


def text_of(cell: object) -> str:
    """Spells 1.0 as 1, since a missing value turns a column of integers into floats."""
    return (
        str(int(cell))
        if isinstance(cell, float | np.floating) and float(cell).is_integer()
        else str(cell)
    )


def _distinct(column: Any) -> tuple[Any, Any]:
    """Returns an index for each row, or -1 if it is missing, and the texts behind the indices."""
    codes, cells = pd.factorize(
        column.map(text_of, na_action="ignore") if column.dtype == object else column
    )
    return codes, pd.Series([text_of(cell) for cell in cells], dtype=object)


def holds_numbers(name: str, column: Any) -> bool:
    """Returns whether the values that are not missing are all numbers, even if written as text."""
    if column.dtype.kind in "cmM":
        raise ValueError(
            f"the column '{name}' is of type {column.dtype}. Turn it into real numbers or text."
        )
    if column.dtype.kind in "iuf" or column.dtype.kind == "b" or column.dtype == "category":
        return column.dtype.kind in "iuf"
    texts = _distinct(column)[1]
    known = texts[[not _native.is_missing(text) for text in texts]]
    return bool(pd.to_numeric(known, errors="coerce").notna().all())


def add_column(table: _native.Table, name: str, column: Any, as_numbers: bool) -> None:
    """Adds a column. Among numbers, other text counts as missing."""
    if as_numbers and column.dtype.kind in "iuf":
        table.add_numbers(name, column.to_numpy(dtype=float, na_value=np.nan))
        return
    codes, texts = _distinct(column)
    if as_numbers:
        is_number = pd.to_numeric(texts, errors="coerce").notna()  # Its values may be rounded.
        table.add_numbers(name, np.append(texts.where(is_number).astype(float), np.nan)[codes])
    else:
        table.add_categories(name, list(texts), np.where(codes < 0, np.nan, codes))
