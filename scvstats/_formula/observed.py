"""What the rows used held of a formula's variables, where the design does not show it."""

from collections.abc import Mapping
from dataclasses import dataclass

from scvstats._arrays import Floats, Ints
from scvstats._formula.blueprint import Blueprint
from scvstats._formula.table import Table
from scvstats._formula.tokens import Expression


@dataclass(frozen=True, eq=False)
class Observed:
    """By variable, the ``values`` of factors and of numbers that occur only in products.

    ``inputs`` has the numeric columns of the table that numeric expressions read.
    """

    values: dict[int, Floats | Ints]
    inputs: dict[str, Floats]

    @classmethod
    def of(
        cls, blueprint: Blueprint, values: Mapping[int, Floats | Ints], table: Table, rows: Ints
    ) -> "Observed":
        """From the values of all the variables, on these ``rows`` of the table."""
        used = sorted({k for block in blueprint.blocks for k in block.term})
        in_design = blueprint.numeric_columns()
        names = [
            name
            for variable in map(blueprint.variables.__getitem__, used)
            if variable.levels is None and isinstance(variable.source, Expression)
            for name in variable.source.columns
            if table.is_numeric(name)
        ]
        names = list(dict.fromkeys(names))
        return cls(
            values={k: values[k] for k in used if k not in in_design},
            inputs=dict(zip(names, table.numbers(names)[:, rows], strict=True)),
        )
