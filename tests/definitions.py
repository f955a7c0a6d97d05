"""The steps that clustering rules share, written out slowly, and data to try them on."""

import numpy as np


def loose_groups(seed, n, p):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, 4)) + 0.6 * rng.normal(size=(n, 1))
    x = factors[:, rng.integers(4, size=p)] + rng.uniform(0.2, 2, p) * rng.normal(size=(n, p))
    return x * rng.choice([-3, 1], p), factors[:, 0] - factors[:, 1] + rng.normal(size=n)


def unit(x):
    return (x - x.mean(axis=0)) / np.linalg.norm(x - x.mean(axis=0), axis=0)


def residuals(u, centres):
    return u - u[:, centres] @ np.linalg.lstsq(u[:, centres], u, rcond=None)[0]


def most_relevant(u, y, absorbed, free):
    left = residuals(u, absorbed)
    squares = (left**2).sum(axis=0)
    gains = np.where(squares > 1e-10, (y @ left) ** 2 / squares.clip(1e-10), 0)
    return max(sorted(free), key=gains.__getitem__), squares


def rsquared_with_component(u, members):
    return (np.linalg.svd(u[:, sorted(members)], full_matrices=False)[0][:, 0] @ u) ** 2
