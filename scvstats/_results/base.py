"""What every result has: its model, saving, and a choice of plots."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from scvstats._arguments import check_choice
from scvstats._arrays import Floats, Ints
from scvstats._families.reading import Level
from scvstats._formula.blueprint import Blueprint
from scvstats._formula.design import Design
from scvstats._formula.observed import Observed
from scvstats._formula.replay import NewRows, replay
from scvstats._numerics.parallel import Runner
from scvstats._results import archive
from scvstats._results.records import saved_as, stored_names
from scvstats._sample.sample import Sample
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.summary import Summary

Plots = Mapping[str, Callable[..., "Axes"]]


@saved_as("training")
@dataclass(frozen=True, eq=False)
class Training:
    """The rows used, their labels and positions in the table, and a regression's variables."""

    sample: Sample
    index: pd.Index
    positions: Ints
    observed: Observed | None


@saved_as("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What was fitted, under statsmodels' names. ``row_facts`` say how the rows count."""

    formula: str
    endog_names: str | None
    blueprint: Blueprint
    n_dropped: int
    notes: list[str]
    classes: list[Level] | None
    has_intercept: bool
    family: str
    weights: Floats | None
    row_facts: dict[str, str]

    @classmethod
    def of(
        cls,
        design: Design,
        has_level: bool,
        cautions: Sequence[Warning],
        replays: bool,
        row_facts: dict[str, str],
    ) -> "Model":
        """The part of a design that holds no rows, with the method's own warnings as notes.

        A result that never ``replays`` its design has no use for the values behind its scores.
        """
        blueprint, notes = design.blueprint, [*design.notes, *map(str, cautions)]
        if blueprint.scores is not None:
            notes.append("Gaussianized: numeric variables were replaced by their normal scores.")
        return cls(
            formula=design.formula,
            endog_names=design.response.name,
            blueprint=blueprint if replays else blueprint.for_names_only(),
            n_dropped=design.n_dropped,
            notes=notes,
            classes=design.response.classes,
            has_intercept=has_level and design.needs.response == "family",
            family=design.response.family.name,
            weights=design.weights if replays else None,
            row_facts=row_facts,
        )

    @property
    def exog_names(self) -> list[str]:
        """The design's columns, after ``Intercept`` if there is one."""
        return ["Intercept"] * self.has_intercept + self.blueprint.names

    def __repr__(self) -> str:
        return f"<Model {self.formula!r}>"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Results(ABC):
    """The base of every method's result. ``nobs`` counts the rows used."""

    model: Model
    nobs: int
    _training: Training | None
    # It shares out and shows what is computed on first use. An opened result has the default.
    _runner: Runner = field(default=Runner(0), metadata={"saved": False})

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
        first use, such as p-values and standard errors, is computed now and saved. Normal scores
        come from a grid of averages, and so move a little. The result in memory keeps its data.
        """
        saved = self._without_data() if remove_data else self._for_archive()
        with self._runner.step("saving"):
            archive.write(saved, path)

    @abstractmethod
    def _plots(self) -> Plots:
        """Each kind of plot, as a function of the Axes."""

    def _without_data(self) -> Self:
        """A copy that holds no training rows, but all that is computed from them."""
        for name in stored_names(type(self)):
            getattr(self, name)
        model = replace(
            self.model, weights=None, blueprint=self.model.blueprint.without_values(self._needed())
        )
        return self._for_archive()._with(_training=None, model=model)

    def _needed(self) -> Ints | None:
        """The columns that anything this result says of new rows depends on; None for all."""
        return None

    def _with(self, **changes: Any) -> Self:
        """A copy that, unlike one from ``replace``, keeps what has been computed."""
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    @property
    def _sample(self) -> Sample:
        return self._rows_for("This").sample

    def _rows_for(self, wanted: str) -> Training:
        if self._training is None:
            raise ScvstatsError(
                f"{wanted} needs the training rows, and this result was saved with "
                "remove_data=True. Pass new rows where that applies, or save again with the data."
            )
        return self._training

    @staticmethod
    def _lacks_rows(wanted: str) -> ScvstatsError:
        """For what an earlier release did not compute before it removed the rows."""
        return ScvstatsError(
            f"This result was saved without its rows before there was {wanted}. Fit it again."
        )

    def _design(self, new: Any, unseen: str, needed: Ints | None = None) -> NewRows:
        """The design of new rows, or for None of those used. ``needed`` columns are checked."""
        if new is not None:
            needed = self._needed() if needed is None else needed
            with self._runner.step("reading the table"):
                return replay(self.model.blueprint, new, unseen, needed)
        training = self._rows_for("A value for each row used")
        return NewRows(training.sample.x, training.index, training.sample.shift)

    def _row_facts(self) -> dict[str, object]:
        name = self.model.endog_names
        facts: dict[str, object] = {} if name is None else {"Dep. Variable": name}
        return facts | {"No. Observations": self.nobs, "Rows dropped": self.model.n_dropped}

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
