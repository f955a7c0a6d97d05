"""Which columns of a design are normal scores."""

import ast

import numpy as np

from scvstats._arrays import Ints
from scvstats._formula.blueprint import Blueprint
from scvstats._formula.needs import Needs
from scvstats._formula.tokens import Expression
from scvstats.exceptions import ScvstatsError


def numeric_columns(blueprint: Blueprint, needs: Needs) -> Ints:
    """The columns that ``gaussianize=True`` transforms: all but those of factors."""
    columns = blueprint.plain_positions.tolist()
    for block in blueprint.blocks:
        if needs.factors != "codes" and all(contrast is not None for contrast in block.contrasts):
            continue
        if len(block.variables) > 1 or len(block.positions) > 1:
            raise ScvstatsError(
                f"Normal scores of {blueprint.terms[block.positions.max()]!r}, a product or a "
                "basis, would not be those of its variables. Pass gaussianize=False and write "
                "gauss() inside the term, as in gauss(a):g."
            )
        columns += block.positions[block.positions >= 0].tolist()
    return np.array(sorted(columns), dtype=int)


def gauss_columns(blueprint: Blueprint) -> Ints:
    """The columns that are a plain ``gauss(x)`` term."""
    columns = []
    for block in blueprint.blocks:
        source = blueprint.variables[block.variables[0]].source
        if (
            isinstance(source, Expression)
            and len(block.variables) == 1
            and "gauss" not in blueprint.constants
        ):
            match ast.parse(source.code, mode="eval").body:
                case ast.Call(func=ast.Name(id="gauss"), args=[_], keywords=[]):
                    columns += block.positions[block.positions >= 0].tolist()
    return np.array(columns, dtype=int)
