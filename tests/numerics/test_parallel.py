"""Work on other threads, processes and a real Dask cluster gives the serial answer."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, Event, LocalCluster
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

import scvstats
from scvstats._numerics.parallel import Runner
from scvstats.estimators import CSUVRegressor

DATA = scvstats.datasets.make_toeplitz(80, 30)[0]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    # These move work and data only now and then, hiding a bad placement or spoiling a good one.
    off = {"work-stealing": False, "rootish-taskgroup": 0, "active-memory-manager.start": False}
    with (
        dask.config.set({f"distributed.scheduler.{name}": value for name, value in off.items()}),
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def resampled_work():
    fit = scvstats.scv_gs("y ~ .", DATA)
    ordinal = scvstats.datasets.make_smocl_simulation(n_noise=0, nominal_copies=0)[0]
    methods = {"scv": scvstats.scv_gs, "lasso": scvstats.penalized}
    return [
        fit.tidy(),
        fit.conf_int(),
        scvstats.csuv("y ~ .", DATA, n_resamples=12).kept_fits,
        scvstats.penalized("y ~ .", DATA).path_table,
        scvstats.smocl("~ .", ordinal, n_subsamples=4).stability,
        scvstats.compare(methods, "y ~ .", DATA).table.drop(columns="seconds"),
    ]


@pytest.mark.parametrize("backend", ["dask", "loky"])
def test_other_processes_give_the_serial_answer(client, backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        elsewhere = resampled_work()
    for found, expected in zip(elsewhere, resampled_work(), strict=True):
        assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.parametrize("spread", [Runner.map, Runner.share])
@pytest.mark.parametrize("n_jobs", [None, 1, 2])
def test_work_that_can_be_spread_has_one_blas_thread(spread, n_jobs):
    def blas_threads(_=None):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):  # More threads round differently.
        assert spread(Runner(0, n_jobs), blas_threads, range(2), "") == [{1}, {1}]
        assert blas_threads() == {2}


def test_n_jobs_from_parallel_config_is_used():
    with joblib.parallel_config(n_jobs=2):
        threads = Runner(0).map(lambda _: threading.get_ident(), range(4), "")
    assert threading.get_ident() not in threads


def test_each_worker_gets_the_design_once(client):
    class Design:
        """Each copy that arrives is known by a mark of its own."""

        def __reduce__(self):
            return lambda: os.urandom(8), ()

    def task(design, _):
        time.sleep(0.03)
        return os.getpid(), design

    with joblib.parallel_config(backend="dask"):
        arrivals = set(Runner(0).map(partial(task, Design()), range(40), ""))
    workers = [worker for worker, _ in arrivals]
    assert len(workers) == len(set(workers)) == 2
    assert os.getpid() not in workers


def test_a_worker_busy_with_other_work_is_not_waited_for(client):
    def occupy(started, finished):
        started.set()
        return finished.wait(timeout=30)

    started, finished = Event(), Event()
    outlasted_the_replicates = client.submit(occupy, started, finished)
    started.wait()
    with joblib.parallel_config(backend="dask"):
        assert Runner(0).map(abs, range(-3, 0), "") == [3, 2, 1]
    finished.set()
    assert outlasted_the_replicates.result()


def test_a_search_on_the_cluster_can_resample_on_it_too(client):
    search = GridSearchCV(CSUVRegressor(n_resamples=6), {"random_state": [0, 1]}, cv=2)
    x, y = DATA.drop(columns="y"), DATA["y"]
    serial = search.fit(x, y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask"):
        assert_array_equal(search.fit(x, y).cv_results_["mean_test_score"], serial)


def test_losing_a_worker_changes_nothing(client, tmp_path):
    def selector(x, y):
        with (tmp_path / "calls").open("a") as calls:
            calls.write(".")
        if (tmp_path / "calls").stat().st_size >= 5 and not (tmp_path / "lost").exists():
            (tmp_path / "lost").touch()
            os._exit(1)
        return np.abs(y @ x).argsort()[-3:]

    fit = partial(scvstats.csuv, "y ~ .", DATA, methods=[selector], n_resamples=30)
    with joblib.parallel_config(backend="dask"):
        survived = fit()
    assert (tmp_path / "lost").exists()
    assert_array_equal(survived.kept_fits, fit().kept_fits)


@pytest.mark.skipif(os.name == "nt", reason="Sends a POSIX signal.")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_work(n_jobs):
    script = f"""if True:
        import signal, scvstats
        signal.signal(signal.SIGINT, signal.default_int_handler)
        calls = []
        def selector(x, y):
            calls.append(0)
            if len(calls) == 20:
                signal.raise_signal(signal.SIGINT)
            return [0]
        data, methods = scvstats.datasets.make_toeplitz(100, 500)[0], ["mcp", selector]
        try:
            scvstats.csuv("y ~ .", data, methods=methods, n_resamples=5000, n_jobs={n_jobs})
        finally:
            print(len(calls))
    """
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == -signal.SIGINT
    assert 20 <= int(run.stdout) < 500


@pytest.mark.skipif(os.name == "nt", reason="Needs a POSIX timer.")
def test_ctrl_c_in_compiled_code_is_not_a_failed_method():
    data = scvstats.datasets.make_toeplitz(300, 250)[0]
    scvstats.penalized("y ~ .", data, tune="ebic")  # Compiles.
    started = []

    def endless(formula, data):
        started.append(formula)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        while True:
            scvstats.penalized(formula, data, tune="ebic")

    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            scvstats.compare({"endless": endless}, "y ~ .", data)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert len(started) == 1


def test_other_libraries_settings(table, monkeypatch):
    expected = scvstats.penalized("y ~ .", table).params
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        assert scvstats.penalized("y ~ .", table).params.equals(expected)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        list(pool.map(lambda seed: scvstats.penalized("y ~ .", table, rng=seed), range(8)))
        assert threadpool_info() == before
    monkeypatch.setattr(sys, "stderr", None)
    assert scvstats.penalized("y ~ .", table, progress=True).params.equals(expected)


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), ("auto", False)])
def test_progress(capsys, progress, shown):
    Runner(0, progress=progress).repeat(lambda rng: rng.random(), 3, "work")
    assert ("work" in capsys.readouterr().err) == shown
