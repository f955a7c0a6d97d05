"""Factors, splines and their products as units, whatever contrasts code them."""

from collections.abc import Sequence

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._formula.blueprint import Block, Blueprint
from scvstats._formula.tokens import label_of
from scvstats._numerics.resample import Unit


def find_units(blueprint: Blueprint, values: Sequence[Floats | Ints]) -> list[Unit]:
    """The terms with several columns or several cells. ``values`` are the variables' own."""
    is_factor = [variable.levels is not None for variable in blueprint.variables]
    by_term: dict[frozenset[int], list[Block]] = {}
    for block in blueprint.blocks:
        by_term.setdefault(frozenset(block.term), []).append(block)
    plain = dict(zip(blueprint.plain, blueprint.plain_positions.tolist(), strict=True))
    units = []
    for term, blocks in by_term.items():
        own = np.concatenate([block.positions[block.positions >= 0] for block in blocks])
        factors = [k for k in term if is_factor[k]]
        numeric = term.difference(factors)
        if len(own) == 0 or (len(own) == 1 and (len(term) == 1 or not factors)):
            continue
        if not factors or any(blueprint.variables[k].width > 1 for k in numeric):
            units.append(Unit(own, own, np.empty((len(own), 0)), []))
            continue
        # One row per cell, with the numbers at 1, shows how each cell is made from the columns.
        cells = np.unique(np.column_stack([values[k] for k in factors]), axis=0)
        cells = cells[(cells >= 0).all(axis=1)]
        grid = dict(zip(factors, cells.T, strict=True)) | dict.fromkeys(
            numeric, np.ones((len(cells), 1))
        )
        lower = [
            block
            for other in (by_term if len(term) > 1 else [term])
            if numeric <= other <= term
            for block in by_term[other]
        ]
        span = np.concatenate([block.positions for block in lower])
        codes = np.vstack([block.products(grid) for block in lower])[span >= 0]
        span = span[span >= 0]
        alone = [
            plain[s]
            for k in numeric
            if len(numeric) == 1 and (s := blueprint.variables[k].source) in plain
        ]
        if alone or not numeric:  # The variable by itself, or else the intercept.
            codes, span = (
                np.vstack([codes, np.ones(len(cells))]),
                np.append(span, alone).astype(int),
            )
        levels = np.linalg.pinv(codes.T)[: len(span)]
        levels[np.abs(levels) < 1e-12 * np.abs(levels).max(axis=0)] = 0
        names = [
            _cell_name(blueprint, blocks[0].term, dict(zip(factors, cell, strict=True)))
            for cell in cells
        ]
        units.append(Unit(own, span, levels, names))
    return units


def _cell_name(blueprint: Blueprint, term: list[int], cell: dict[int, int]) -> str:
    variables = ((k, blueprint.variables[k]) for k in term)
    return ":".join(
        label_of(each.source) + (f"[{each.levels[cell[k]]}]" if each.levels else "")
        for k, each in variables
    )
