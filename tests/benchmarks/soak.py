#!/usr/bin/env python3
"""Whether a bounded recording can go on for ever: level disk and memory, and a trace that survives its recorder."""

import argparse
import contextlib
import json
import os
import random
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import HERE, asked, printed, recorded

ENDLESS = 10**15


@dataclass
class Use:
    disk: float  # megabytes of the trace, and of its successor during a fold
    memory: float  # megabytes that are the recorder's own


@contextlib.contextmanager
def recording(arguments: str, options: str) -> Iterator[tuple["subprocess.Popen[bytes]", int]]:
    """Yield the running `record` and the pid of its recorder, once the program has lost its first blocks."""
    Path("trace").unlink(missing_ok=True)
    with subprocess.Popen(shlex.split(recorded(f"./long_run {arguments}", options)), stderr=subprocess.DEVNULL) as run:
        try:
            while "site_early" not in subprocess.run(shlex.split(asked("allocations trace")), capture_output=True,
                                                     text=True).stdout:
                time.sleep(0.02)
            yield run, int(printed(f"pgrep -x -P {run.pid} heapscope"))
        finally:
            run.terminate()


def sizes_of_trace_files(recorder: int) -> list[int]:
    """The trace, and during a fold its successor, which has no name yet."""
    sizes = {}
    for descriptor in Path(f"/proc/{recorder}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if (target := os.readlink(descriptor)).startswith(os.getcwd() + "/") and not target.endswith("long_run"):
                status = descriptor.stat()
                sizes[status.st_ino] = status.st_blocks * 512
    return list(sizes.values())


def use_of(recorder: int) -> Use:
    kilobytes = re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{recorder}/status").read_text())
    return Use(sum(sizes_of_trace_files(recorder)) / 1e6, sum(map(int, kilobytes)) / 1e3)


def watch(run: "subprocess.Popen[bytes]", recorder: int, seconds: float) -> list[Use]:
    uses, end = [], time.monotonic() + seconds
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        while run.poll() is None and time.monotonic() < end:
            uses.append(use_of(recorder))
            time.sleep(0.05)
    return uses


def by_quarter(uses: list[Use]) -> str:
    quarters = [uses[len(uses) * index // 4:len(uses) * (index + 1) // 4] or uses for index in range(4)]
    return ", ".join(f"{name} " + " ".join(f"{max(getattr(use, name) for use in part):.1f}" for part in quarters)
                     for name in ("disk", "memory")) + " (most MB in each quarter)"


def answer(question: str) -> Any:
    return json.loads(subprocess.run(shlex.split(asked(f"{question} trace --json")), capture_output=True).stdout)


def soak(minutes: float) -> None:
    with recording(f"service {ENDLESS}", "--keep 10MB --snapshot 10s") as (run, recorder):
        print(f"{minutes:g} minutes: {by_quarter(watch(run, recorder, 60 * minutes))}")
        lost = [(leak["count"], leak["stack"][0]["function"]) for leak in answer("leaks")["lost"]]
        print(f"{answer('summary')['allocations']:,} allocations; lost: {lost}")
        if lost != [(100, "site_early")]:
            raise SystemExit("the leak of the first second was not found")


def kills(count: int) -> None:
    chance, while_folding = random.Random(1), 0
    for _ in range(count):
        with recording(f"churn {ENDLESS}", "--keep 1MB --snapshot 100ms") as (_, recorder):
            time.sleep(chance.uniform(0, 0.4))
            while_folding += len(sizes_of_trace_files(recorder)) > 1
            os.kill(recorder, signal.SIGKILL)
        if [row["count"] for row in answer("allocations")["rows"] if row["function"] == "site_early"] != [100]:
            raise SystemExit("a trace has lost its first blocks")
    print(f"{count} kills, {while_folding} of them during a fold: every trace opens, and has its first blocks")


def growth(kind: str, turns: int) -> None:
    with recording(f"{kind} {turns}", "--keep 1GB" if kind == "stacks" else "--keep 10MB") as (run, recorder):
        print(f"{turns:,} {kind}: {by_quarter(watch(run, recorder, ENDLESS))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["soak", "kills", "threads", "children", "marks", "stacks"])
    parser.add_argument("amount", type=int, nargs="?", help="20 minutes, 200 kills, or a million of the others")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        subprocess.run(["cc", "-g", "-O1", "-pthread", f"-I{HERE}/../../preload/include",
                        f"{HERE}/../bounded/programs/long_run.c", "-o", "long_run"], check=True)
        if arguments.part == "soak":
            soak(arguments.amount or 20)
        elif arguments.part == "kills":
            kills(arguments.amount or 200)
        else:
            growth(arguments.part, arguments.amount or 1_000_000)


if __name__ == "__main__":
    main()
