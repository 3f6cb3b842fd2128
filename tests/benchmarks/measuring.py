"""What the benchmarks share: a scratch copy of the workloads, and timing."""

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEAPSCOPE = os.path.abspath(os.environ.get("HEAPSCOPE", HERE / "../../build/bin/heapscope"))
ENVIRONMENT = {**os.environ, "PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}


@dataclass
class Cost:
    wall: float
    processor: float  # of the command and all that it waited for
    megabytes: float  # the largest resident size among them


def cost_of(line: str, beside: str = "") -> Cost:
    """Run a command to its end. `beside` is a shell line that runs meanwhile, whose own cost is not counted."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(shlex.split(line), env=ENVIRONMENT, stdin=quiet, stdout=quiet, stderr=quiet)
    if beside:
        subprocess.run(beside, shell=True, check=True, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        raise SystemExit(f"{line}: status {child.returncode}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)


def best_of(runs: int, lines: list[str], beside: str = "") -> list[Cost]:
    """The commands take turns, so that a slow spell of the machine hits them all."""
    rounds = [[cost_of(line, beside) for line in lines] for _ in range(runs)]
    return [Cost(min(c.wall for c in costs), min(c.processor for c in costs), min(c.megabytes for c in costs))
            for costs in zip(*rounds)]


def printed(line: str) -> str:
    return subprocess.run(shlex.split(line), capture_output=True, text=True, check=True).stdout


def recorded(line: str, options: str = "") -> str:
    return f"{shlex.quote(HEAPSCOPE)} record --force -o trace {options} -- {line}"


def asked(line: str) -> str:
    return f"{shlex.quote(HEAPSCOPE)} {line}"


@contextlib.contextmanager
def among_workloads() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(HERE / "workloads", ".", dirs_exist_ok=True)
        yield
