"""The only use of patsy. It sees generated names and one-row stand-ins, never a header."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

import patsy
import patsy.builtins

from scvstats._arrays import Floats

Item = TypeVar("Item", bound=Hashable)
Coding = dict[Item, tuple[Floats, list[str]]]
"""For each factor in a block of columns, its contrast matrix and the columns' suffixes."""

CONTRASTS = {
    name: getattr(patsy, name)
    for name in ("Treatment", "Sum", "Poly", "Helmert", "Diff", "ContrastMatrix")
}
bs, cr, cc, te = patsy.bs, patsy.cr, patsy.cc, patsy.te


class _Indicators(patsy.Treatment):  # type: ignore[misc]
    def code_without_intercept(self, levels: list[Any]) -> Any:
        return self.code_with_intercept(levels)


def without_reference(contrast: Any, levels: list[Any]) -> Any:
    """A column for every level in place of treatment coding, where the reference would matter."""
    is_treatment = (
        contrast is None or contrast is patsy.Treatment or isinstance(contrast, patsy.Treatment)
    )
    return _Indicators() if is_treatment and len(levels) > 2 else contrast


def as_codes(levels: list[Any]) -> Any:
    """One column, named as the factor is, that numbers the levels from 0."""
    return patsy.ContrastMatrix([[code] for code in range(len(levels))], [""])


def normalise_spacing(code: str) -> str:
    """The spacing that patsy gives to a term's name."""
    return str(patsy.EvalFactor(code).name())


def combine(
    left: Sequence[tuple[Item, ...]], operator: str, right: Sequence[tuple[Item, ...]] | int
) -> list[tuple[Item, ...]]:
    """Apply one of ``:``, ``*``, ``/`` and ``**`` to non-empty lists of terms."""
    names: dict[Item, str] = {}

    def bracketed(terms: Sequence[tuple[Item, ...]]) -> str:
        # patsy recurses once per operator, so a flat sum would overflow the stack.
        if len(terms) == 1:
            return f"({':'.join(names.setdefault(item, f'f{len(names)}') for item in terms[0])})"
        return f"({bracketed(terms[: len(terms) // 2])} + {bracketed(terms[len(terms) // 2 :])})"

    text = (
        f"0 + {bracketed(left)} {operator} {right if isinstance(right, int) else bracketed(right)}"
    )
    items = {name: item for item, name in names.items()}
    return [
        tuple(items[factor.code] for factor in term.factors)
        for term in patsy.ModelDesc.from_formula(text).rhs_termlist
    ]


def code_terms(
    terms: Sequence[tuple[Item, ...]], factors: Mapping[Item, tuple[list[Any], Any]]
) -> list[tuple[int, Coding[Item]]]:
    """Contrasts that span some purely categorical terms without redundancy.

    The empty term is the intercept, and ``factors`` gives each factor's levels and contrast.
    Returns blocks of columns in patsy's order, each with the position of its term.
    """
    used = dict.fromkeys(item for term in terms for item in term)
    lookups = {item: patsy.LookupFactor(f"f{number}") for number, item in enumerate(used)}
    items = {lookup: item for item, lookup in lookups.items()}
    stand_ins = {}
    for item, lookup in lookups.items():
        levels, contrast = factors[item]
        stand_ins[lookup.name()] = patsy.builtins.C(levels[:1], contrast, levels=levels)
    positions = {
        patsy.Term([lookups[item] for item in term]): position
        for position, term in enumerate(terms)
    }
    (info,) = patsy.design_matrix_builders([list(positions)], lambda: iter([stand_ins]), 0)
    return [
        (
            positions[term],
            {
                items[lookup]: (contrast.matrix, contrast.column_suffixes)
                for lookup, contrast in block.contrast_matrices.items()
            },
        )
        for term, blocks in info.term_codings.items()
        for block in blocks
    ]


def constraints(text: Any, names: list[str]) -> tuple[Floats, Floats]:
    """R and q of the hypothesis Rb = q, from statsmodels' syntax: text, a matrix, or both parts."""
    found = patsy.DesignInfo(names).linear_constraint(text)
    return found.coefs, found.constants.ravel()
