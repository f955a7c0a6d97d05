"""The chosen terms as a statsmodels model, for its diagnostics."""

from typing import Any

import pandas as pd

from scvstats._sample.sample import Sample
from scvstats.exceptions import ScvstatsError


def fit_in_statsmodels(sample: Sample, exog: pd.DataFrame, response: str | None) -> Any:
    """Unpenalised, so its coefficients may be a little larger than those of the model."""
    import statsmodels.api as sm

    name, errors = (
        sample.family.name,
        {}
        if sample.groups is None
        else {"cov_type": "cluster", "cov_kwds": {"groups": sample.groups}},
    )
    if name in ("cox", "multinomial") and sample.weights is not None:
        raise ScvstatsError(
            f"latent_fit is statsmodels', whose {name} model takes no weights. Use term_table."
        )
    if name == "cox":
        return sm.PHReg(
            sample.y[:, 0],
            exog,
            sample.y[:, 1],
            offset=sample.offset,
            ties=vars(sample.family)["ties"],
        ).fit(sample.groups)
    y, exog = pd.Series(sample.y, exog.index, name=response), exog.copy()
    exog.insert(0, "Intercept", 1.0)
    if name == "multinomial":
        return sm.MNLogit(y, exog).fit(disp=False, **errors)
    if name != "gaussian":
        family = sm.families.Binomial() if name == "binomial" else sm.families.Poisson()
        weights = None if sample.weights is None else sample.likelihood_weights
        return sm.GLM(y, exog, family, offset=sample.offset, var_weights=weights).fit(**errors)
    y -= sample.shift
    if (whitening := sample.whitening) is not None:
        y[:] = whitening(y.to_numpy() * whitening.roots) / whitening.roots
        exog[:] = (whitening(exog.to_numpy().T * whitening.roots) / whitening.roots).T
    model = (
        sm.OLS(y, exog)
        if sample.weights is None
        else sm.WLS(y, exog, sample.weights / sample.weights.mean())
    )
    # statsmodels would judge the rank from the raw columns, whose units may differ vastly.
    model.df_model, model.df_resid = exog.shape[1] - 1.0, max(len(y) - exog.shape[1], 1.0)
    return model.fit("qr", use_t=True, **errors)
