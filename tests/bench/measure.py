# SPDX-License-Identifier: MIT
"""Whole-process time and memory, for the benchmarks."""

import os
import resource
import subprocess
import time
from collections import namedtuple

Run = namedtuple("Run", "seconds mebibytes status message")


def measure(command, address_space=None):
    """Runs a command without its output, under a limit in bytes if one is given."""

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (address_space, address_space))

    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                               env={**os.environ, "DEBUGINFOD_URLS": ""}, preexec_fn=limit if address_space else None)
    lines = process.stderr.read().decode(errors="replace").splitlines()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    message = next((line for line in reversed(lines) if "hint:" not in line), "")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024, process.returncode, message)
