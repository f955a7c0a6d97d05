"""Factors, splines and their products as units, whatever contrasts code them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._formula.blueprint import Block, Blueprint
from scvstats._formula.levels import MISSING
from scvstats._formula.tokens import label_of, spelling_of
from scvstats._numerics.tolerances import EXHAUSTED
from scvstats._sample.units import Unit
from scvstats._wording import listing

_FEW_ROWS = 10  # From here on a level's error is no longer several times the others'.
_MANY_LEVELS = 200  # With fewer, the pseudo-inverse takes no time to speak of.
_RARE = 0.25  # Of the rows of the average level.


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
        levels = _inverse(codes.T)[: len(span)]
        levels[np.abs(levels) < 1e-12 * np.abs(levels).max(axis=0)] = 0
        names = [
            _cell_name(blueprint, blocks[0].term, dict(zip(factors, cell, strict=True)))
            for cell in cells
        ]
        units.append(Unit(own, span, levels, names))
    return units


def _inverse(codes: Floats) -> Floats:
    """The pseudo-inverse. The usual codings are sparse and have a true one, which is quicker."""
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    if len(codes) == codes.shape[1] > _MANY_LEVELS:
        with suppress(RuntimeError):  # It is exactly singular.
            inverse = splu(csc_array(codes)).solve(np.eye(len(codes)))
            if np.linalg.norm(codes, 1) * np.linalg.norm(inverse, 1) * EXHAUSTED < 1:
                return np.asarray(inverse)
    return np.linalg.pinv(codes)


def _cell_name(blueprint: Blueprint, term: list[int], cell: dict[int, int]) -> str:
    variables = ((k, blueprint.variables[k]) for k in term)
    return ":".join(
        label_of(each.source) + (f"[{each.levels[cell[k]]}]" if each.levels else "")
        for k, each in variables
    )


def rare_reference_notes(blueprint: Blueprint, values: Sequence[Floats | Ints]) -> list[str]:
    """Point out each factor, the response included, whose first level has only a few rows."""
    references = {0: 0} if blueprint.variables[0].levels else {}
    for block in blueprint.blocks:
        for k, contrast in zip(block.variables, block.contrasts, strict=True):
            if contrast is not None and not contrast.any(axis=1).all():
                references[k] = int(contrast.any(axis=1).argmin())
    notes, rare = [], []
    for k, reference in references.items():
        variable, sizes = blueprint.variables[k], np.bincount(values[k].astype(int))
        levels, name = variable.levels or [], spelling_of(variable.source)
        if len(levels) > 2 and sizes[reference] < min(_FEW_ROWS, sizes.max() / 4):
            rare.append(label_of(variable.source))
            notes.append(
                f"The reference level of {rare[-1]!r}, {levels[reference]!r}, has "
                f"only {sizes[reference]} of the rows, so every comparison with it is imprecise. "
                f"For the commonest, write relevel({name}, {str(levels[sizes.argmax()])!r})."
            )
    return [f"{notes[0]} The same goes for {listing(rare[1:])}."] if len(notes) > 1 else notes


def scorings(blueprint: Blueprint, x: Floats, unit: Unit) -> Floats:
    """The ways in which a unit may be scored as one number, as combinations of its columns.

    An ordered factor has one, its order. Gaps and rare levels score as the average row does:
    a few people who answer nothing would otherwise be all that any two items have in common.
    """
    block = next(each for each in blueprint.blocks if unit.columns[0] in each.positions)
    variable = blueprint.variables[block.term[0]]
    if len(block.term) > 1 or variable.levels is None:
        return np.eye(len(unit.columns))
    sizes = np.bincount(unit.level_of_rows(x), minlength=len(unit.names))
    is_gap = np.array([level == MISSING for level in variable.levels])
    if variable.is_ordered:
        counted, scores = ~is_gap, np.arange(len(sizes), dtype=float)[:, None]
    else:
        counted, scores = ~is_gap & (sizes >= _RARE * sizes.mean()), np.eye(len(sizes))
    if counted.sum() < 2:
        return np.eye(len(unit.columns))
    scores = (scores - np.average(scores, axis=0, weights=sizes * counted)) * counted[:, None]
    return np.asarray(unit.levels @ scores)
