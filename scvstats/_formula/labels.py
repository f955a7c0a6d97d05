"""The design's columns and variables as a reader would call them."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._formula.blueprint import Blueprint, Variable
from scvstats._formula.tokens import (
    Expression,
    Factor,
    argument_of,
    columns_of,
    is_call,
    label_of,
    placeholder,
)

_DECLARATIONS = "C", "factor", "relevel"


def name_of(variable: Variable) -> str:
    """A variable's label, less any call that only declares a column to be a factor."""
    source, columns = variable.source, columns_of(variable.source)
    is_declared = len(columns) == 1 and any(is_call(source, each) for each in _DECLARATIONS)
    return columns[0] if is_declared and _wraps_a_column(source) else label_of(source)


def _wraps_a_column(call: Factor) -> bool:
    argument = argument_of(call, 0, "data") if isinstance(call, Expression) else None
    return argument is not None and argument.code == placeholder(0)


def column_sources(blueprint: Blueprint) -> list[tuple[str, ...]]:
    """For each of the design's columns, those of the table that it is made from."""
    sources: list[tuple[str, ...]] = [(name,) for name in blueprint.names]
    for block in blueprint.blocks:
        each = (blueprint.variables[k].source for k in block.term)
        names = [name for source in each for name in columns_of(source) or [label_of(source)]]
        for position in block.positions[block.positions >= 0]:
            sources[position] = tuple(dict.fromkeys(names))
    return sources


def reference_of(contrast: Floats) -> int | None:
    """The level that the others are compared with, if each column is one level's indicator."""
    has_none = ~contrast.any(axis=1)
    is_treatment = has_none.sum() == 1 and np.array_equal(
        contrast[~has_none], np.eye(len(contrast) - 1)
    )
    return int(has_none.argmax()) if is_treatment else None


def describe_columns(blueprint: Blueprint) -> pd.DataFrame:
    """By column: its ``label``, its term's ``term_label``, its ``kind``, and if it ``is_numeric``.

    A "level" is made of factors alone, or has just two values. A "basis" is one of the several
    columns of a curve. Any other is a "number". One of a factor's several levels also has an
    ``apart_label``, for where it is set against all the others.
    """
    labels, terms = list(blueprint.names), list(blueprint.terms)
    kinds = np.full(len(labels), "number", dtype=object)
    is_numeric = np.ones(len(labels), dtype=bool)
    if blueprint.two_values is not None:
        is_scored = np.isin(
            np.arange(len(labels)), [] if blueprint.scores is None else blueprint.scores.columns
        )
        for j in np.flatnonzero(~np.isnan(blueprint.two_values[0])):
            low, high = blueprint.two_values[:, j]
            labels[j] += " (higher vs lower)" if is_scored[j] else f" ({high:g} vs {low:g})"
            kinds[j] = "level"
    for block in blueprint.blocks:
        variables = [blueprint.variables[k] for k in block.variables]
        pairs = list(zip(variables, block.contrasts, strict=True))
        parts = [_parts(variable, contrast) for variable, contrast in pairs]
        term = " × ".join(name_of(blueprint.variables[k]) for k in block.term)
        for j, choice in zip(block.positions, product(*parts[::-1]), strict=True):
            if j < 0:
                continue
            terms[j] = term
            if any(contrast is None and variable.width > 1 for variable, contrast in pairs):
                labels[j], kinds[j] = blueprint.names[j], "basis"
            elif len(pairs) > 1 or block.contrasts[0] is not None:
                is_level = all(contrast is not None for contrast in block.contrasts)
                labels[j] = blueprint.names[j] if None in choice else " × ".join(choice[::-1])
                kinds[j], is_numeric[j] = "level" if is_level else kinds[j], not is_level
    return pd.DataFrame(
        {
            "label": labels,
            "term_label": terms,
            "apart_label": _apart_labels(blueprint, labels),
            "kind": kinds,
            "is_numeric": is_numeric,
        },
        blueprint.names,
    )


def _apart_labels(blueprint: Blueprint, labels: list[str]) -> list[str]:
    """Each level of a factor with several, against the rest, if its label is in plain words."""
    apart = [""] * len(labels)
    for block in blueprint.blocks:
        variable, contrast = blueprint.variables[block.term[0]], block.contrasts[0]
        if len(block.term) == 1 and contrast is not None and len(contrast) > 2:
            for j, level in zip(block.positions, contrast.argmax(axis=0), strict=True):
                if j >= 0 and labels[j] != blueprint.names[j]:
                    apart[j] = f"{name_of(variable)} ({(variable.levels or [])[level]} vs the rest)"
    return apart


def _parts(variable: Variable, contrast: Floats | None) -> list[Any]:
    """What each of a variable's columns is called; None if its contrasts have no plain words."""
    name, levels = name_of(variable), variable.levels or []
    if contrast is None:
        return [name] * variable.width
    if (reference := reference_of(contrast)) is not None:
        others = levels[:reference] + levels[reference + 1 :]
        return [f"{name} ({level} vs {levels[reference]})" for level in others]
    if np.array_equal(contrast, np.eye(len(levels))):
        return [f"{name} ({level})" for level in levels]
    return [None] * contrast.shape[1]
