#!/usr/bin/env python3
"""Times every command and export that reads a trace, on one trace and on another ten times as large. Prints a table."""

import argparse
import subprocess
from pathlib import Path

from measuring import HERE, among_workloads, asked, best_of, cost_of, recorded

COMMANDS = [
    "summary {}",
    *(f"allocations {{}} --by {by}" for by in ("function", "stack", "type", "size", "thread", "module", "category")),
    "allocations {} --at peak",
    "allocations {} --by stack --match serve --json",
    "refcounts {}",
    "refcounts {} Ticket",
    "leaks {}",
    "leaks {} --json",
    "leaks {} --suppressions known.supp",
    "why {}",
    "why {} Order",
    "objects {}",
    "layout {} Order",
    "growth {}",
    "resident {}",
    "report {} -o out",
    "diff {0} {0}",
    "diff {0} {0} -o out",
    "check {0} --baseline {0} --max-growth 1GB",
    *(f"export {{}} --format {name} -o out" for name in ("pprof", "folded", "massif", "heapsnapshot", "dot", "csv")),
    "symbolize {} -o out.heapscope",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these commands, such as leaks or export")
    parser.add_argument("--rounds", type=int, default=6000, help="of the smaller trace; each has about 230 events")
    parser.add_argument("--runs", type=int, default=2)
    options = parser.parse_args()
    with among_workloads():
        subprocess.run(["c++", "-g", "-I", HERE / "../../preload/include", "grows.cpp", "-o", "grows"], check=True)
        Path("known.supp").write_text("leak:no_such_function\ntype:Ticket\n")
        for name, rounds in (("small", options.rounds), ("large", 10 * options.rounds)):
            cost_of(recorded(f"./grows {rounds}", "--refcounts=Ticket"))
            Path("trace").rename(name)
        print("| Command | Small, s | Ten times as large, s | Ratio |\n|---|---|---|---|")
        for command in COMMANDS:
            if options.names and command.split()[0] not in options.names:
                continue
            small, large = best_of(options.runs, [asked(command.format(name)) for name in ("small", "large")])
            figures = f"{small.wall:.2f} | {large.wall:.2f} | {large.wall / small.wall:.1f}"
            print(f"| `{command.format('FILE')}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
