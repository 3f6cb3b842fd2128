#!/usr/bin/env python3
"""How much of the end a trace lacks when its recorder is killed."""

import argparse
import contextlib
import json
import os
import random
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import asked, printed, recorded

BLOCK_BYTES = 77_777  # nothing else allocates this size


def allocate_and_kill(seconds: float) -> None:
    """Runs under `record`. Prints for each of its blocks how long before the kill it was allocated."""
    children = Path(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read_text().split()
    [recorder] = [int(child) for child in children if Path(f"/proc/{child}/comm").read_text() == "heapscope\n"]
    times = [time.perf_counter()]
    while times[-1] < times[0] + seconds:
        time.sleep(0.001)
        bytearray(BLOCK_BYTES - 1)  # and a zero at its end
        times.append(time.perf_counter())
    os.kill(recorder, signal.SIGKILL)
    print(json.dumps([times[-1] - moment for moment in times[1:]]))


def lost_seconds(seconds: float) -> float:
    line = recorded(shlex.join([sys.executable, os.path.abspath(__file__), "--allocate-for", str(seconds)]))
    ages: list[float] = json.loads(subprocess.run(shlex.split(line), capture_output=True).stdout)
    rows = json.loads(printed(asked("allocations trace --by size --top 10000 --json")))["rows"]
    kept: int = sum(row["count"] for row in rows if row["size"] == BLOCK_BYTES)
    return ages[kept] if kept < len(ages) else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--allocate-for", type=float, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.allocate_for:
        return allocate_and_kill(arguments.allocate_for)

    moments = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        losses = [lost_seconds(moments.uniform(0.2, 1)) * 1e3 for _ in range(arguments.kills)]
    print(f"Lost in {len(losses)} kills: {statistics.median(losses):.0f} ms at the median, {max(losses):.0f} at most")


if __name__ == "__main__":
    main()
