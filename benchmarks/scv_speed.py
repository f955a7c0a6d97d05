"""scv_gs on tall tables beside scikit-learn's LassoCV, its growth and its memory, on one thread."""

import sys
from functools import partial

import numpy as np
import pandas as pd
from measure import added_memory, in_new_process, seconds
from sklearn.linear_model import LassoCV

import scvstats


def grouped_table(n, p):
    """Groups of 20 noisy copies of independent factors, three of which make y."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(n, max(p // 20, 3)))
    x = factors[:, np.arange(p) * factors.shape[1] // p] + rng.normal(0, 0.4, (n, p))
    y = factors[:, :3] @ [6, 1.5, 2] + rng.normal(size=n)
    return pd.DataFrame(np.column_stack([x, y]), columns=[*(f"x{j}" for j in range(p)), "y"])


def fit_time(n, p, method=scvstats.scv_gs, repeats=3):
    data = grouped_table(n, p)
    return seconds(lambda: method("y ~ .", data), repeats)


def against_lasso(n, p):
    data = grouped_table(n, p)
    x, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy()
    ours = seconds(lambda: scvstats.scv_gs("y ~ .", data))
    peer = seconds(lambda: LassoCV(cv=5, max_iter=10**6).fit(x, y), 3)
    unused = iter([scvstats.scv_gs("y ~ .", data) for _ in range(4)])
    summary = seconds(lambda: str(next(unused).summary()), 3)
    print(
        f"{n:,} x {p:,}: scv_gs {ours:.3f} s, LassoCV {peer:.2f} s, ratio {peer / ours:.1f}; "
        f"summary {summary:.2f} s = {summary / ours:.1f} fits; "
        f"ratio with it {peer / (ours + summary):.1f}"
    )


def extras(n, p):
    """In plain fits: all tests and intervals, averaging, and filling a tenth of the cells."""
    data = grouped_table(n, p)
    holed = data.mask(np.random.default_rng(0).random(data.shape) < 0.1).assign(y=data.y)
    fit = partial(scvstats.scv_gs, "y ~ .")
    calls = [
        lambda: fit(data),
        lambda: fit(data).effects,
        lambda: fit(data, average=True),
        lambda: fit(holed),
    ]
    plain, tested, averaged, filled = map(seconds, calls)
    print(
        f"{n:,} x {p:,}: tests add {tested / plain - 1:.1f} fits, "
        f"filling adds {filled / plain - 1:.1f}; "
        f"an averaged fit is {averaged / plain:.1f}"
    )


def memory_ratio(n, p, is_tests=False):
    scvstats.scv_gs("y ~ .", grouped_table(50, 60)).summary()
    data = grouped_table(n, p)
    call = partial(scvstats.scv_gs, "y ~ .", data)
    return added_memory(call().conf_int if is_tests else call) / data.memory_usage().sum()


def import_time(modules):
    clock = "time.perf_counter()"
    script = f"import time; start = {clock}; import {modules}; print({clock} - start)"
    return np.median([in_new_process(["-c", script]) for _ in range(9)])


if len(sys.argv) > 1:
    print(memory_ratio(*map(int, sys.argv[1:])))
else:
    against_lasso(20_000, 200)
    for small, large in [
        ((200, 5_000), (2_000, 5_000)),
        ((20_000, 200), (200_000, 200)),
        ((20_000, 200), (20_000, 2_000)),
    ]:
        before, after = fit_time(*small), fit_time(*large, repeats=1)
        print(f"{small} to {large}: {after:.2f} s, {after / before:.1f} times as long")
    for shape in [(200, 50_000), (1_000_000, 50)]:
        print(f"{shape}: adds {in_new_process([__file__], *shape):.1f} times the data's memory")
    extras(200, 5_000)
    print(
        f"tests at 200 x 5,000 add {in_new_process([__file__], 200, 5_000, 1):.1f} times the data"
    )
    ratio = import_time("scvstats") / import_time("pandas, patsy")
    print(f"import: {ratio:.2f} times pandas and patsy")
