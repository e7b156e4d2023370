"""Hands a data frame's columns to the reader of cells that `boat fit` uses for a file."""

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


def _distinct(name: str, column: Any) -> tuple[list[str], Any]:
    """Returns the distinct texts, and for each row an index into them, or -1 if it is missing."""
    if column.dtype.kind in "cm":
        raise ValueError(
            f"the column '{name}' is of type {column.dtype}. Turn it into real numbers or text."
        )
    codes, cells = pd.factorize(
        column.map(text_of, na_action="ignore") if column.dtype == object else column
    )
    texts = cells.astype(str) if column.dtype.kind == "M" else map(text_of, cells)
    return list(texts), codes


def _add_numbers(table: _native.Table, name: str, column: Any) -> None:
    table.add_numbers(name, column.to_numpy(dtype=float, na_value=np.nan))


def _are_numerals(texts: list[str]) -> Any:
    return pd.notna(pd.to_numeric(np.array(texts, dtype=object), errors="coerce"))


def add_to_learn(
    table: _native.Table,
    name: str,
    column: Any,
    options: _native.CellOptions,
    kind: str | None,
    exact: bool,
) -> list[str]:
    """Adds a column of the type `kind`, or else of the one that it shows. Returns notes on it."""
    may_be_codes = column.dtype.kind in "iu" and (column.abs() >= 2**53).any()
    is_inferred_number = kind is None and not exact and not may_be_codes
    if column.dtype.kind in "iuf" and (kind == "number" or is_inferred_number):
        _add_numbers(table, name, column)
        return []
    texts, codes = _distinct(name, column)
    notes = []
    if kind is None and column.dtype == "category" and (numerals := _are_numerals(texts)).any():
        kind = "category"
        if not numerals.all() and numerals.mean() > 0.5:
            notes = [f"The column '{name}' has the type category, so its numerals have no order."]
    return notes + table.add_inferred(name, texts, codes, options, kind, exact)


def add_to_score(
    table: _native.Table,
    name: str,
    column: Any,
    options: _native.CellOptions,
    rules: _native.TableRules,
    kind: str,
    exact: bool,
) -> list[str]:
    """Adds a column of the type that `rules` give it. Returns notes on it."""
    if kind == "number" and column.dtype.kind in "biuf":
        _add_numbers(table, name, column)
        return []
    texts, codes = _distinct(name, column)
    if kind == "number" and exact and pd.api.types.infer_dtype(column) != "boolean":
        # Rule files of version 1 take only plain numerals from a frame; other text is missing.
        texts = [
            text if is_numeral or _native.is_missing(text) else "text"
            for text, is_numeral in zip(texts, _are_numerals(texts), strict=True)
        ]
    return table.add_scored(name, texts, codes, options, rules)
