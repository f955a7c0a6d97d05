"""Which columns a list of terms makes, with patsy's names and in patsy's order."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from scvstats._formula import patsy_bridge
from scvstats._formula.blueprint import Block, Blueprint, Variable
from scvstats._formula.parse import Term, too_many_columns
from scvstats._formula.patsy_bridge import Coding
from scvstats._formula.tokens import Factor, label_of
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError


def lay_out(
    terms: list[Term],
    intercept: bool,
    variables: list[Variable],
    contrasts: Mapping[Factor, Any],
    max_columns: int,
) -> Blueprint:
    """A factor that is not among ``variables`` is a numeric column that occurs only by itself."""
    numbers = {variable.source: number for number, variable in enumerate(variables)}
    factors = {
        variable.source: (variable.levels, contrasts.get(variable.source))
        for variable in variables
        if variable.levels is not None
    }
    names: list[str] = []
    term_names: list[str] = []
    plain: dict[str, int] = {}
    blocks, written, places = [], [], {term: place for place, term in enumerate(terms)}
    for term, coding in _coded_terms(terms, intercept, factors):
        if not term:
            continue
        if len(term) == 1 and isinstance(term[0], str) and not coding:
            plain[term[0]] = len(names)
            names.append(term[0])
            term_names.append(term[0])
            written.append(places[term])
            continue
        # patsy leaves a factor out of a block that stands in for a missing lower-order term.
        parts = [factor for factor in term if factor in coding or factor not in factors]
        labels = [_column_labels(variables[numbers[factor]], coding) for factor in parts]
        start, width = len(names), math.prod(map(len, labels))
        if (count := start + width - len(plain)) > max_columns:
            raise too_many_columns(count, max_columns)
        names += [":".join(choice[::-1]) for choice in itertools.product(*labels[::-1])]
        term_names += [":".join(map(label_of, term))] * width
        written += [places[term]] * width
        blocks.append(
            Block(
                term=[numbers[factor] for factor in term],
                variables=[numbers[factor] for factor in parts],
                contrasts=[coding[factor][0] if factor in coding else None for factor in parts],
                positions=np.arange(start, start + width),
            )
        )
    _require_distinct(names)
    positions = np.array(list(plain.values()), dtype=int)
    order = np.array(written, dtype=int) if blocks else None  # Plain columns keep their order.
    return Blueprint(
        names,
        term_names,
        intercept,
        list(plain),
        positions,
        blocks,
        variables,
        {},
        {},
        written_order=order,
    )


def _coded_terms(
    terms: list[Term], intercept: bool, factors: Mapping[Factor, tuple[list[Any], Any]]
) -> Iterator[tuple[Term, Coding[Factor]]]:
    """Terms that share their numeric variables are coded together, those with none first."""
    if not factors:  # Then nothing is coded, and a wide table is spared a group for each column.
        yield from ((term, {}) for term in terms)
        return
    alike: dict[frozenset[Factor], list[Term]] = {frozenset(): [()] if intercept else []}
    for term in terms:
        alike.setdefault(frozenset(term).difference(factors), []).append(term)
    # The coding depends only on the terms' factors, so g * . asks patsy twice, not p times.
    codings: dict[tuple[Term, ...], list[tuple[int, Coding[Factor]]]] = {(): [], ((),): [(0, {})]}
    for group in alike.values():
        pattern = tuple([tuple([each for each in term if each in factors]) for term in group])
        if pattern not in codings:
            try:
                codings[pattern] = patsy_bridge.code_terms(pattern, factors)
            except Exception as error:
                involved = {label_of(factor): None for term in pattern for factor in term}
                raise ScvstatsError(
                    f"The contrasts of {listing(list(involved))} could not be built: {error}. "
                    "They must suit the levels that occur in the rows used."
                ) from error
        for position, coding in codings[pattern]:
            yield group[position], coding


def _column_labels(variable: Variable, coding: Coding[Factor]) -> list[str]:
    label = label_of(variable.source)
    if variable.source in coding:
        return [label + suffix for suffix in coding[variable.source][1]]
    return [label] if variable.width == 1 else [f"{label}[{k}]" for k in range(variable.width)]


def _require_distinct(names: list[str]) -> None:
    if clashes := [name for name, count in Counter(["Intercept", *names]).items() if count > 1]:
        raise ScvstatsError(
            f"Two coefficients would be called {listing(clashes)}: a column has the name of the "
            "intercept or of another term. Rename that column or leave it out."
        )
