"""The peers for prediction. Each takes training rows and new ones, and returns its means."""

import numpy as np
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from real_tables import as_numbers
from sklearn import ensemble
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LassoCV, LogisticRegressionCV, RidgeCV
from sklearn.model_selection import KFold

INNER_FOLDS = KFold(5, shuffle=True, random_state=0)
# Its defaults take ten times as long and more, which would flatter our speed.
EBM_SETTINGS = {"outer_bags": 4, "interactions": 10, "max_bins": 256, "max_interaction_bins": 32}


def tuned_pls(x, y):
    errors = np.zeros(min(20, x.shape[1], len(y) // 2))
    for train, test in INNER_FOLDS.split(x):
        pls = PLSRegression(len(errors), scale=False).fit(x[train], y[train])
        predicted = y[train].mean() + (pls.transform(x[test]) * pls.y_loadings_).cumsum(axis=1)
        errors += ((y[test, None] - predicted) ** 2).sum(axis=0)
    return PLSRegression(np.nanargmin(errors) + 1, scale=False).fit(x, y)


def tuned_logistic(x, y, l1_ratio):
    return LogisticRegressionCV(
        Cs=np.geomspace(1e-3, 10, 13),
        cv=INNER_FOLDS,
        l1_ratios=[l1_ratio],
        solver="liblinear",
        intercept_scaling=10,
        scoring="neg_log_loss",
    ).fit(x, y)


def tuned_boosting(x, y, is_binary):
    """The depth and the number of trees are those that do best in the inner folds."""
    kind = ensemble.GradientBoostingClassifier if is_binary else ensemble.GradientBoostingRegressor
    shared = {"learning_rate": 0.05, "subsample": 0.5, "min_samples_leaf": 5, "random_state": 0}
    shared["max_features"] = 0.5 if x.shape[1] < 40 else "sqrt"
    depths, losses = (2, 5), np.zeros((2, 500))
    for train, test in KFold(3, shuffle=True, random_state=0).split(x):
        for depth, row in zip(depths, losses, strict=True):
            fit = kind(max_depth=depth, n_estimators=len(row), **shared).fit(x[train], y[train])
            if is_binary:
                etas = np.hstack(list(fit.staged_decision_function(x[test]))).T
                row += np.sum(np.logaddexp(0, etas) - y[test] * etas, axis=1)
            else:
                row += np.sum((np.array(list(fit.staged_predict(x[test]))) - y[test]) ** 2, axis=1)
    best, last = np.unravel_index(losses.argmin(), losses.shape)
    return kind(max_depth=depths[best], n_estimators=last + 1, **shared).fit(x, y)


def fit_peer(name, x, y, is_binary):
    match name, is_binary:
        case "lasso", False:
            return LassoCV(cv=INNER_FOLDS, max_iter=10**5).fit(x, y)
        case "ridge", False:
            return RidgeCV(np.geomspace(1e-6, 1e5, 45)).fit(x, y)
        case "lasso" | "ridge", True:
            return tuned_logistic(x, y, l1_ratio=int(name == "lasso"))
        case "PLS", False:
            return tuned_pls(x, y)
        case "boosting", _:
            return tuned_boosting(x, y, is_binary)
        case "forest", False:
            return ensemble.RandomForestRegressor(300, max_features=0.4, random_state=0).fit(x, y)
        case "forest", True:
            return ensemble.RandomForestClassifier(300, random_state=0).fit(x, y)
        case "EBM", _:
            kind = ExplainableBoostingClassifier if is_binary else ExplainableBoostingRegressor
            return kind(n_jobs=1, **EBM_SETTINGS).fit(x, y)


def predict_by_peer(name, x, y, train, is_binary):
    """The means of the rows outside the mask ``train``. EBM takes factors as they are."""
    if name != "EBM":
        x = as_numbers(x)
        spread = x[train].std(axis=0)
        x = (x - x[train].mean(axis=0)) / np.where(spread > 1e-12, spread, 1)
    fit = fit_peer(name, x[train], y[train], is_binary)
    return fit.predict_proba(x[~train])[:, 1] if is_binary else fit.predict(x[~train])
