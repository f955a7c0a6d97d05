"""Seconds from Ctrl-C, three seconds into long work, to the end of the process (POSIX only)."""

import signal
import subprocess
import sys
import time

CASES = [
    ("make_toeplitz(200, 5_000)", "csuv('y ~ .', data, n_resamples=n_repeats)"),
    ("make_toeplitz(200, 5_000)", "csuv('y ~ .', data, n_resamples=n_repeats, n_jobs=2)"),
    ("make_toeplitz(200, 5_000)", "scv_gs('y ~ .', data, average=True).bse"),
    ("make_toeplitz(200, 50_000)", "scv_gs('y ~ .', data)"),
    ("make_toeplitz(200, 2_000)", "scv_lv('y ~ .', data)"),
    ("make_toeplitz(1_000, 600)", "penalized('y ~ .', data, n_jobs=2)"),
    ("make_toeplitz(200, 5_000)", "compare({'csuv': csuv}, 'y ~ .', data, n_jobs=2)"),
    ("make_smocl_simulation(1_000_000)", "smocl('~ .', data)"),
    ("make_chain_graph(200, 3_000)", "copula_graph('~ .', data)"),
]
SCRIPT = """
import signal, warnings
from scvstats import *
from scvstats.datasets import *
signal.signal(signal.SIGINT, signal.default_int_handler)
warnings.simplefilter("ignore")
whole = {0}[0]
data, n_repeats = whole.sample(60, random_state=0).iloc[:, -30:], 2
{1}  # Loads the compiled loops.
data, n_repeats = whole, 10_000
print(flush=True)
while True:
    {1}
"""

for table, call in CASES:
    command = [sys.executable, "-c", SCRIPT.format(table, call)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        time.sleep(3)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
        print(f"{time.perf_counter() - start:.1f} s  {call} on {table}")
