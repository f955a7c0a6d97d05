"""Timing, memory and simulation, done the same way in every benchmark."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import log_softmax, xlogy
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import scvstats


def seconds(call, repeats=5, warm_up=True):
    """Median wall time on one BLAS thread, after a first call that pays for any compilation."""
    times = []
    with warnings.catch_warnings():
        # A time counts only if the call converged, whoever made it.
        warnings.simplefilter("ignore", scvstats.ScvstatsWarning)
        for category in (scvstats.ConvergenceWarning, ConvergenceWarning):
            warnings.simplefilter("error", category)
        if warm_up:
            call()
        with threadpool_limits(1):
            for _ in range(repeats):
                start = time.perf_counter()
                call()
                times.append(time.perf_counter() - start)
    return float(np.median(times))


def added_memory(call):
    """The peak of resident bytes that a call adds to the process (Linux only)."""

    def status(field):
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))

    Path("/proc/self/clear_refs").write_text("5")  # Resets the recorded peak.
    before = status("VmRSS")
    call()
    return status("VmHWM") - before


def in_new_process(script, *arguments, env=None):
    """The number that a script prints when it has a process to itself."""
    command = [sys.executable, *script, *map(str, arguments)]
    return float(subprocess.check_output(command, text=True, env=env))


def simulate(title, run, count, cases, summary="mean"):
    """Print a row per case: ``run(seed, case)``'s figures over seeds that tuned nothing."""
    first = int(os.environ.get("FIRST_SEED", 1000))  # Use others while changing a method.
    seeds = range(first, first + count)
    columns = {
        str(case): pd.DataFrame(Parallel(-1)(delayed(_quietly)(run, s, case) for s in seeds)).agg(
            summary
        )
        for case in cases
    }
    table = pd.DataFrame(columns).T.round(3).to_string()
    print(f"{title}, {count} data sets\n{table}\n", flush=True)


def _quietly(run, seed, case):
    warnings.simplefilter("ignore", UserWarning)
    return run(seed, case)


def deviance(family, y, eta):
    """For survival, of the partial likelihood among the held-out rows."""
    if family == "multinomial":
        return -2 * log_softmax(eta, axis=1)[np.arange(len(y)), y[:, 0].astype(int)].sum()
    first, eta = y[:, 0], eta[:, 0]
    if family == "cox":
        return 2 * y[:, 1] @ (np.log((first >= first[:, None]) @ np.exp(eta)) - eta)
    if family == "poisson":
        return 2 * np.sum(xlogy(first, first) - first * eta - first + np.exp(eta))
    return 2 * np.sum(np.logaddexp(0, eta) - first * eta)


def r_seconds(package, script, *tables):
    """The number that an R script prints, given CSV copies of the tables; NaN without R."""
    check = ["Rscript", "-e", f"library({package})"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        return np.nan
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.csv") for number in range(len(tables))]
        for table, file in zip(tables, files, strict=True):
            pd.DataFrame(table).to_csv(file, index=False)
        command = ["Rscript", "-e", script, *files]
        return float(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))
