"""Timing and memory, measured the same way in every benchmark."""

import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits


def seconds(call, repeats=5, warm_up=True):
    """Median wall time on one BLAS thread, after a first call that pays for any compilation."""
    times = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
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
