"""Screening by distance correlation: the public function and its result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_choice, check_count
from scvstats._core.dcor import Dependence, screen
from scvstats._core.parallel import Progress
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.needs import Needs
from scvstats._formula.tokens import spelling_of
from scvstats._methods.common import make_runner, read_design
from scvstats._results.archive import saved_as
from scvstats._results.base import Model, Results
from scvstats._scores import Scoring

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.summary import Summary

saved_as("dependence")(Dependence)


def dcor_screen(
    formula: str,
    data: Any,
    *,
    n_keep: int | None = None,
    test: str = "chi2",
    n_permutations: int = 999,
    gaussianize: bool = True,
    ties: str = "average",
    min_distinct: int = 1,
    missing: str = "drop",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> "ScreenResults":
    """Rank the predictors by their dependence of any kind with the response, one at a time.

    The measure is distance correlation between normal scores [1]_. The tests are our addition.

    Parameters
    ----------
    formula : str
        A response that is not numeric holds classes; write ``C(y)`` for numbered classes.
    data : DataFrame
    n_keep : int, optional
        How many columns to select. By default twice the whole part of n / ln n.
    test : {"chi2", "permutation"}
        A chi-square approximation with Holm's adjustment, or permutations of the response with
        each column compared with the largest statistic. Both take the rows as independent.
    n_permutations : int
        For the permutation test.
    gaussianize : bool
        Replace numeric predictors and a numeric response by their normal scores.
    ties, min_distinct
        The tie rule of :func:`gaussianize`, and the fewest distinct values for a column to be
        transformed. The authors use ``"max"`` and 11.
    missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    ScreenResults

    References
    ----------
    .. [1] Mai, He & Zou (2023), Journal of the American Statistical Association 118, 2329-2343.

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_screening(p=200, noise="normal")
    >>> sorted(scvstats.dcor_screen("y ~ .", data, n_keep=4).selected)
    ['x1', 'x12', 'x2', 'x22']
    """
    check_choice("test", test, ("chi2", "permutation"))
    check_choice("gaussianize", gaussianize, (True, False))
    scoring = Scoring(ties=ties, min_distinct=check_count("min_distinct", min_distinct))
    permutations = check_count("n_permutations", n_permutations) if test == "permutation" else 0
    wanted = None if n_keep is None else check_count("n_keep", n_keep)
    runner = make_runner(rng, n_jobs, progress)
    needs = Needs("either", "indicators", scoring if gaussianize else None, keeps_constants=True)
    design = read_design(formula, data, needs, eval_env, max_columns, missing=missing)
    (n, p), response = design.x.shape, design.response
    return ScreenResults(
        model=Model.of(design, replays=False),
        nobs=n,
        training=None,
        dependence=screen(
            design.x,
            response.values,
            gaussianize,
            response.classes is not None,
            permutations,
            runner,
        ),
        n_keep=min(wanted or 2 * int(n / np.log(n)), p),
        n_permutations=permutations,
    )


@saved_as("dcor_screen")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScreenResults(Results):
    """The result of :func:`dcor_screen`. It holds no training rows."""

    dependence: Dependence
    n_keep: int
    n_permutations: int

    @property
    def dcor(self) -> pd.Series:
        """Each column's distance correlation with the response."""
        return self._by_variable(self.dependence.dcor, "dcor")

    @property
    def pvalues(self) -> pd.Series:
        """Tests of independence, adjusted over all columns and not only those kept."""
        return self._by_variable(self.dependence.adjusted, "pvalue")

    @property
    def selected(self) -> list[str]:
        """The ``n_keep`` columns of highest ``dcor``, highest first."""
        return self._names(self._order()[: self.n_keep])

    @property
    def reduced_formula(self) -> str:
        """The formula with only the terms that have a selected column, for any other method.

        On the same rows that method's p-values will not allow for this screening.
        """
        blueprint = self.model.blueprint
        spellings = blueprint.spellings()
        terms = dict.fromkeys(spellings[j] for j in self._order()[: self.n_keep])
        return f"{spelling_of(blueprint.variables[0].source)} ~ {' + '.join(terms)}"

    def tidy(self) -> pd.DataFrame:
        """A row per variable. ``dcor2_unbiased`` is near 0, on either side, under independence."""
        rank = self._order().argsort() + 1
        return self.dcor.to_frame().assign(
            dcor2_unbiased=self.dependence.unbiased,
            raw_pvalue=self.dependence.pvalues,
            pvalue=self.dependence.adjusted,
            rank=rank,
            selected=rank <= self.n_keep,
        )

    def summary(self, title: str | None = None, *, max_rows: int | None = 20) -> "Summary":
        """The selected variables, with their p-values."""
        from scvstats._report.tables import frame_table, header_table, pvalue, rounded, with_notes

        test = f"{self.n_permutations} permutations" if self.n_permutations else "chi-square, Holm"
        header = header_table(
            title or "Distance Correlation Screening",
            {
                "Dep. Variable": self.model.endog_names,
                **self._row_facts(),
                "Predictors": len(self.dcor),
            },
            {
                "Response": "numeric"
                if self.model.classes is None
                else f"{len(self.model.classes)} classes",
                "Test": test,
                "Selected variables": self.n_keep,
                "With adj. p < 0.05": int((self.pvalues < 0.05).sum()),
            },
        )
        frame = self.tidy().loc[self.selected, ["rank", "dcor", "raw_pvalue", "pvalue"]]
        frame.columns = ["rank", "dcor", "raw p", "adj. p"]
        formats = {"rank": "{:,}".format, "dcor": rounded, "raw p": pvalue, "adj. p": pvalue}
        note = (
            "Screening keeps many variables so as to miss few; being selected is no evidence. A "
            "model of reduced_formula has valid p-values only on other rows than these."
        )
        tables = [header, frame_table("Selected variables", frame, formats, max_rows)]
        return with_notes(tables, self.model.formula, [*self.model.notes, note])

    def _order(self) -> Any:
        return np.argsort(-self.dependence.dcor.round(12), kind="stable")

    def _plots(self) -> Mapping[str, Callable[..., "Axes"]]:
        from scvstats._report.gaussian_plots import ranking

        return {"ranking": lambda ax: ranking(ax, self.tidy().sort_values("rank"), self.n_keep)}
