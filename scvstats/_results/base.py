"""What every result has: its model, saving, and a choice of plots."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from scvstats._arguments import check_choice
from scvstats._arrays import Floats, Ints
from scvstats._formula.blueprint import Blueprint
from scvstats._formula.design import Design
from scvstats._results import archive

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.summary import Summary


@archive.saved_as("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What was fitted, under statsmodels' names."""

    formula: str
    endog_names: str | None
    blueprint: Blueprint
    n_dropped: int
    notes: list[str]

    @classmethod
    def of(cls, formula: str, design: Design) -> "Model":
        """The part of a design that holds no rows."""
        return cls(formula, design.response, design.blueprint, design.n_dropped, design.notes)

    @property
    def exog_names(self) -> list[str]:
        """The design's columns, after ``Intercept`` if there is one."""
        has_intercept = self.blueprint.intercept and self.endog_names is not None
        return ["Intercept"] * has_intercept + self.blueprint.names

    def __repr__(self) -> str:
        return f"<Model {self.formula!r}>"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Results(ABC):
    """The base of every method's result. ``nobs`` counts the rows used."""

    model: Model
    nobs: int

    @abstractmethod
    def summary(self) -> "Summary":
        """Tables to print, or to export with ``as_html``, ``as_latex`` or ``as_csv``."""

    @abstractmethod
    def tidy(self) -> pd.DataFrame:
        """One row per variable."""

    def plot(self, kind: str | None = None, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw one of ``plot_kinds`` (default: the first) and return its Axes."""
        plots = self._plots()
        kind = next(iter(plots)) if kind is None else kind
        check_choice("kind", kind, plots)
        return plots[kind](ax, **options)

    @property
    def plot_kinds(self) -> tuple[str, ...]:
        """The values that ``plot`` takes as ``kind``."""
        return tuple(self._plots())

    def save(self, path: str | os.PathLike[str], remove_data: bool = False) -> None:
        """Write an archive that :func:`scvstats.load` opens, in this or any later release.

        With ``remove_data`` the file holds no training rows. Whatever is computed from them on
        first use, such as p-values and standard errors, is computed now and saved. The result
        in memory keeps its data.
        """
        archive.write(self._without_data() if remove_data else self._for_archive(), path)

    @abstractmethod
    def _plots(self) -> Mapping[str, Callable[..., "Axes"]]:
        """Each kind of plot, as a function of the Axes."""

    @abstractmethod
    def _without_data(self) -> Self:
        """A copy that holds no training rows."""

    def _names(self, columns: Ints) -> list[str]:
        return [self.model.blueprint.names[j] for j in columns]

    def _by_variable(self, values: Floats | Ints, name: str) -> pd.Series:
        index = pd.Index(self.model.blueprint.names, name="variable")
        return pd.Series(values, index, name=name, copy=True)

    @staticmethod
    def _by_cluster(values: Floats | Ints, name: str) -> pd.Series:
        return pd.Series(
            values, pd.RangeIndex(1, len(values) + 1, name="cluster"), name=name, copy=True
        )

    def _for_archive(self) -> Self:
        """This result, or a copy without what an archive cannot hold."""
        return self

    def __repr__(self) -> str:
        formula = self.model.formula
        shown = formula if len(formula) <= 60 else f"{formula[:57]}..."
        return f"<{type(self).__name__} {shown!r} on {self.nobs} rows; see .summary()>"


def load(path: str | os.PathLike[str]) -> Any:
    """Open a result written by its ``save`` method.

    Opening runs no code, but predicting evaluates the saved formula, so predict only from
    files that you trust.
    """
    return archive.read(path)
