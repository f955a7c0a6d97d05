"""The chosen terms as a statsmodels model, for its diagnostics."""

from typing import Any

import numpy as np
import pandas as pd

from scvstats._families.survival import Survival
from scvstats._sample.sample import Sample
from scvstats.exceptions import ScvstatsError


def fit_in_statsmodels(sample: Sample, exog: pd.DataFrame, response: str | None) -> Any:
    """Unpenalised, so its coefficients may be a little larger than those of the model."""
    if (twin := _TWINS.get(sample.family.name)) is None:
        raise ScvstatsError(
            f"latent_fit is statsmodels', which has no {sample.family.name} model. Use term_table."
        )
    import statsmodels.api as sm

    return twin(sm, sample, exog, response)


def _least_squares(sm: Any, sample: Sample, exog: pd.DataFrame, response: str | None) -> Any:
    y, exog = pd.Series(sample.y - sample.shift, exog.index, name=response), _with_intercept(exog)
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
    return model.fit("qr", use_t=True, **_clustered(sample))


def _glm(sm: Any, sample: Sample, exog: pd.DataFrame, response: str | None) -> Any:
    y = pd.Series(sample.y, exog.index, name=response)
    family = getattr(sm.families, sample.family.name.capitalize())()
    weights = None if sample.weights is None else sample.likelihood_weights
    model = sm.GLM(y, _with_intercept(exog), family, offset=sample.offset, var_weights=weights)
    return model.fit(**_clustered(sample))


def _classes(sm: Any, sample: Sample, exog: pd.DataFrame, response: str | None) -> Any:
    _refuse_weights(sample)
    y = pd.Series(sample.y, exog.index, name=response)
    return sm.MNLogit(y, _with_intercept(exog)).fit(disp=False, **_clustered(sample))


def _hazards(sm: Any, sample: Sample, exog: pd.DataFrame, response: str | None) -> Any:
    _refuse_weights(sample)
    times, events, entries, strata = Survival(*sample.y.T)
    if entries is not None:  # statsmodels has a row at risk at its entry, and R does not.
        entries = np.nextafter(entries, np.inf).clip(0)
    model = sm.PHReg(times, exog, events, entries, strata, sample.offset, **vars(sample.family))
    return model.fit(sample.groups)


def _ordered(sm: Any, sample: Sample, exog: pd.DataFrame, response: str | None) -> Any:
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    _refuse_weights(sample)
    y = pd.Series(sample.y, exog.index, name=response)
    model = OrderedModel(y, exog, sample.offset, distr="logit")
    return model.fit(method="newton", disp=False, **_clustered(sample))


_TWINS = {
    "gaussian": _least_squares,
    "binomial": _glm,
    "poisson": _glm,
    "multinomial": _classes,
    "ordinal": _ordered,
    "cox": _hazards,
}


def _with_intercept(exog: pd.DataFrame) -> pd.DataFrame:
    exog = exog.copy()
    exog.insert(0, "Intercept", 1.0)
    return exog


def _clustered(sample: Sample) -> dict[str, Any]:
    """The keywords that ask for errors clustered by subject, if there are subjects."""
    if sample.groups is None:
        return {}
    return {"cov_type": "cluster", "cov_kwds": {"groups": sample.groups}}


def _refuse_weights(sample: Sample) -> None:
    if sample.weights is not None:
        raise ScvstatsError(
            f"latent_fit is statsmodels', whose {sample.family.name} model takes no weights. "
            "Use term_table."
        )
