#!/usr/bin/env python3
"""Times real programs untraced, and under heapscope, heaptrack and LeakSanitizer on their defaults. Prints a table."""

import argparse
import subprocess
from pathlib import Path
from typing import NamedTuple

from measuring import among_workloads, asked, best_of, printed, recorded


class Workload(NamedTuple):
    command: str
    build: str = ""
    client: str = ""


REDIS_CLIENT = ("until redis-cli -s socket ping; do sleep 0.01; done;"
                "redis-benchmark -s socket -P 64 -n 300000 -r 100000 -t set,hset,lpush;"
                "redis-cli -s socket shutdown nosave")

WORKLOADS = {
    "python": Workload("/usr/bin/python3 parse_stdlib.py"),
    "sqlite": Workload("sqlite3 :memory: '.read group.sql'"),
    "lua": Workload("lua5.4 trees.lua"),
    "jq": Workload("jq -n -f group.jq"),
    "clang": Workload("/usr/bin/clang++ -std=c++17 -fsyntax-only headers.cpp"),
    "threads": Workload("./threads", "g++ -O2 -g -pthread threads.cpp -o threads"),
    "perl": Workload("perl words.pl"),
    "cmake": Workload("cmake -P lists.cmake"),
    "swift": Workload("./orders", "swiftc -O -g orders.swift"),
    "redis": Workload("redis-server --port 0 --unixsocket socket", client=REDIS_CLIENT),
}


def measure(workload: Workload, runs: int) -> list[tuple[float, float]]:
    """Each figure as (heapscope's, heaptrack's). The last has LeakSanitizer's in place of heaptrack's."""
    subprocess.run(workload.build, shell=True, check=True)
    command = workload.command
    # GCC 12's LeakSanitizer crashes a program that sets a signal handler before its first malloc. libstdc++ makes one.
    library = printed("cc -print-file-name=liblsan.so").strip()
    sanitizer = f"env LD_PRELOAD={library}:libstdc++.so.6 LSAN_OPTIONS=exitcode=0"
    ways = [command, recorded(command), f"heaptrack -o theirs {command}", f"{sanitizer} {command}"]
    plain, ours, theirs, sanitized = best_of(runs, ways, workload.client)
    their_trace = next(Path().glob("theirs.*"))
    our_analysis, their_analysis = best_of(runs, [asked("allocations trace"), f"heaptrack_print {their_trace}"])
    return [(ours.wall - plain.wall, theirs.wall - plain.wall),
            (ours.processor - plain.processor, theirs.processor - plain.processor),
            (Path("trace").stat().st_size / 1e6, their_trace.stat().st_size / 1e6),
            (our_analysis.wall, their_analysis.wall),
            (ours.wall - plain.wall, sanitized.wall - plain.wall)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print("| Program | Wall time added, s | Processor time added, s | Trace, MB | Analysis, s | "
          "Wall time added, beside LeakSanitizer, s |\n" + "|---" * 6 + "|")
    rows = []
    with among_workloads():
        for name in options.names:
            rows.append(measure(WORKLOADS[name], options.runs))
            print(f"| {name} |", *(f"{ours:.2f} / {theirs:.2f} |" for ours, theirs in rows[-1]), flush=True)
    ratios = (sum(ours for ours, _ in column) / sum(theirs for _, theirs in column) for column in zip(*rows))
    print("| ratio of the sums |", *(f"{ratio:.2f} |" for ratio in ratios))


if __name__ == "__main__":
    main()
