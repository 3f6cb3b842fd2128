#!/usr/bin/env python3
"""Times Python programs untraced, under heapscope and under memray, with and without native frames. Prints a table."""

import argparse
import shlex
import sys

from measuring import among_workloads, best_of, printed, recorded

WORKLOADS = ["parse_stdlib", "group_sales", "highlight"]


def measure(python: str, workload: str, allocator: str, runs: int) -> str:
    plain = f"{shlex.quote(python)} {workload}.py"
    memray = f"{shlex.quote(python)} -m memray run --quiet --force -o theirs"
    lines = [plain, recorded(plain), f"{memray} {workload}.py", f"{memray} --native {workload}.py"]
    untraced, *traced = best_of(runs, [f"env PYTHONMALLOC={allocator} {line}" for line in lines])
    wall = [cost.wall - untraced.wall for cost in traced]
    processor = [cost.processor - untraced.processor for cost in traced]
    cells = [workload, allocator, f"{untraced.wall:.2f}", *(" / ".join(f"{seconds:.2f}" for seconds in added)
                                                            for added in (wall, processor)),
             f"{wall[0] / wall[1]:.2f} / {wall[0] / wall[2]:.2f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=WORKLOADS, help=", ".join(WORKLOADS))
    parser.add_argument("--python", default=sys.executable, help="one that has memray, pandas and Pygments")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    # A run that fails for want of one of these would pass for a quick one.
    printed(f"{shlex.quote(options.python)} -c 'import memray, pandas, pygments'")
    print("A cell is heapscope / memray / memray --native; the last has the share of each of memray's wall times.\n")
    print("| Program | `PYTHONMALLOC` | Untraced, s | Wall time added, s | Processor time added, s | Of memray's |")
    print("|---" * 6 + "|")
    with among_workloads():
        for allocator in ("pymalloc", "malloc"):
            for name in options.names:
                print(measure(options.python, name, allocator, options.runs), flush=True)


if __name__ == "__main__":
    main()
