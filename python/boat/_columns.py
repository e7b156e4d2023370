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


def _are_numbers(texts: Any) -> Any:
    return pd.to_numeric(texts, errors="coerce").notna()


def _are_missing(texts: Any) -> Any:
    return texts.map(_native.is_missing).astype(bool)


def _without_bools(name: str, column: Any) -> Any:
    """Makes truth values 1 and 0, as most databases and arrays would."""
    if column.dtype.kind in "cmM":
        raise ValueError(
            f"the column '{name}' is of type {column.dtype}. Turn it into real numbers or text."
        )
    is_boolean = pd.api.types.infer_dtype(column, skipna=True) == "boolean"
    return column.astype("boolean").astype("Int8") if is_boolean else column


def holds_numbers(name: str, column: Any) -> bool:
    """Returns whether the values that are not missing are all numbers, even if written as text."""
    column = _without_bools(name, column)
    if column.dtype.kind in "iuf" or column.dtype == "category":
        return column.dtype.kind in "iuf"
    texts = _distinct(column)[1]
    is_number = _are_numbers(texts)
    words = list(texts[~is_number & ~_are_missing(texts)])
    if 0 < len(words) <= 3 and is_number.sum() > 12:
        raise ValueError(
            f"the column '{name}' has {words} among its numbers. Replace them with NaN, or name "
            "the column in `categorical`."
        )
    return not words


def add_column(table: _native.Table, name: str, column: Any, as_numbers: bool) -> int:
    """Adds a column. Returns the number of cells with words among numbers, which are missing."""
    if as_numbers:
        column = _without_bools(name, column)
    if as_numbers and column.dtype.kind in "iuf":
        table.add_numbers(name, column.to_numpy(dtype=float, na_value=np.nan))
        return 0
    codes, texts = _distinct(column)
    if not as_numbers:
        table.add_categories(name, list(texts), np.where(codes < 0, np.nan, codes))
        return 0
    is_number = _are_numbers(texts)  # Only the test: to_numeric's values may be rounded.
    table.add_numbers(name, np.append(texts.where(is_number).astype(float), np.nan)[codes])
    return int(np.append(~is_number & ~_are_missing(texts), False)[codes].sum())
