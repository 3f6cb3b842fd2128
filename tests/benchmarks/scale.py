#!/usr/bin/env python3
"""Times heapscope at its extremes: no work, many processes, many threads, a huge heap, a huge trace. Prints a table."""

import argparse
import json
import subprocess
import time
import urllib.request

from beside_heaptrack import WORKLOADS
from measuring import HEAPSCOPE, Cost, among_workloads, asked, best_of, cost_of, printed, recorded


def show(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def added(line: str, runs: int = 3) -> Cost:
    plain, traced = best_of(runs, [line, recorded(line)])
    return Cost(traced.wall - plain.wall, traced.processor - plain.processor, traced.megabytes)


def show_commands(subject: str, *commands: str) -> None:
    for command in commands:
        cost = cost_of(asked(command))
        show(f"`{command.split()[0]}` of {subject}", f"{cost.wall:.2f} s, {cost.megabytes:.0f} MB")


def starting() -> None:
    show("A program that does nothing", f"{added('true', 10).wall * 1e3:.0f} ms added")
    loop = "sh -c 'for i in $(seq 1000); do /bin/true; done'"
    show("Each of 1,000 short children", f"{added(loop).wall:.1f} ms added")


def threads() -> None:
    for count in (2, 64):
        cost = added(f"./churn {count} 20000000 0")
        show(f"{count} threads", f"{cost.processor / 40e6 * 1e9:.0f} ns of processor time an event")


def refcounts() -> None:
    subprocess.run("swiftc -O copies.swift", shell=True, check=True)
    plain, *traced = best_of(2, ["./copies", *(recorded("./copies", f"--refcounts={name}") for name in ("Oar", "No"))])
    for verb, cost in zip(("records", "rejects"), traced):
        show(f"A retain or release that `--refcounts` {verb}", f"{(cost.wall - plain.wall) / 40e6 * 1e9:.0f} ns added")


def sampling() -> None:
    plain = sampled = 0.0
    for workload in list(WORKLOADS.values())[:6]:
        subprocess.run(workload.build, shell=True, check=True)
        costs = best_of(3, [workload.command, recorded(workload.command, "--sample 512KiB")])
        plain, sampled = plain + costs[0].wall, sampled + costs[1].wall
    show("`--sample 512KiB` on the first six programs", f"{sampled / plain - 1:.1%} added")


def memory() -> None:
    subprocess.run("cc -O2 -pthread sizes.c -o sizes", shell=True, check=True)

    def megabytes(line: str) -> list[float]:
        return [int(kilobytes) * 1024 / 1e6 for kilobytes in printed(line).split()]

    for count, name in ((1, "one busy thread"), (65, "65 busy threads")):
        plain, traced = megabytes(f"./sizes {count} 0 1"), megabytes(recorded(f"./sizes {count} 0 1"))
        show(f"Memory in a process with {name}", f"{traced[0] - plain[0]:.0f} MB added")
    early, late, full = (megabytes(recorded(f"./sizes 1 {rest}"))[1] for rest in ("0 20", "0 200", "10000000 20"))
    show("The recorder after 12 and 120 million events", f"{early:.0f} MB and {late:.0f} MB")
    show("The recorder, for each of 10 million live blocks", f"{(full - early) / 10:.0f} bytes")


def show_snapshot(subject: str, line: str, runs: int) -> None:
    sanitized = [f"env LD_PRELOAD=liblsan.so.0 LSAN_OPTIONS=detect_leaks={on} {line}" for on in "01"]
    plain, scanned = best_of(runs, sanitized)
    walls, pauses = [], []
    for _ in range(runs):
        walls.append(cost_of(recorded(line)).wall)
        pauses.append(json.loads(printed(asked("summary trace --json")))["snapshots"][0]["pause_ns"] / 1e9)
    show(f"The snapshot at exit of {subject}",
         f"{min(pauses):.2f} s; LeakSanitizer's scan takes {scanned.wall - plain.wall:.2f} s")
    show("All that `record` adds to that program", f"{min(walls) - best_of(runs, [line])[0].wall:.2f} s")
    show_commands("that snapshot", "leaks trace", "why trace", "report trace -o report.html")


def heap() -> None:
    show_snapshot("a list of 10 million blocks, 1 GB", "./churn 1 0 10000000", 5)
    subprocess.run("c++ -O2 -g items.cpp -o items", shell=True, check=True)
    show_snapshot("10 million blocks in C++ containers", "./items 1666667", 2)


def stall() -> None:
    """The longest stall that a service sees during a snapshot, against a plain fork of it."""
    subprocess.run("c++ -O2 -g -pthread catalog.cpp -o catalog", shell=True, check=True)
    fork = float(subprocess.run(["./catalog", "fork"], input="", capture_output=True, text=True).stdout.split()[1])
    command = [HEAPSCOPE, "record", "--force", "-o", "trace", "--", "./catalog"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          text=True, bufsize=1) as service:
        requests, answers = service.stdin, service.stdout
        assert answers
        pid = answers.readline().split()[0]

        def longest_stall() -> float:
            assert requests and answers
            time.sleep(1)
            requests.write("\n")
            return float(answers.readline().split()[0])

        stalls, walls = [], []
        for _ in range(3):
            longest_stall()
            walls.append(cost_of(asked(f"snapshot {pid}")).wall)
            stalls.append(longest_stall())
    show("The longest stall of a service with 10 million blocks",
         f"{min(stalls) * 1e3:.0f} ms; a fork takes {fork * 1e3:.0f} ms, and the snapshot {min(walls):.1f} s")


def inspect() -> None:
    for millions in (1, 10):
        items = millions * 250_000
        subprocess.run(f"c++ -O2 -g -pthread -DITEMS={items} catalog.cpp -o catalog", shell=True, check=True)
        with subprocess.Popen(["./catalog"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as service:
            assert service.stdout
            pid = service.stdout.readline().split()[0]
            cost = best_of(3, [asked(f"inspect {pid} --force -o trace")])[0]
        show(f"`inspect` of {millions} million blocks", f"{cost.wall:.2f} s, {cost.megabytes:.0f} MB")


def show_view() -> None:
    duration = json.loads(printed(asked("summary trace --json")))["duration_ns"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    quiet = subprocess.DEVNULL
    with subprocess.Popen([HEAPSCOPE, "view", "trace"], stdout=subprocess.PIPE, stderr=quiet, text=True) as server:
        assert server.stdout
        address = server.stdout.readline().strip()

        def seconds(question: str) -> float:
            start = time.perf_counter()
            direct.open(address + question).read()
            return time.perf_counter() - start

        try:
            show("`view` of them: the first answer", f"{seconds('activity'):.0f} s")
            slowest = max(seconds(f"activity?from={duration * part // 23}&to={duration * (part + 9) // 23}")
                          for part in range(1, 14))
            show("`view` of them: the slowest of 13 ranges", f"{slowest:.2f} s")
        finally:
            server.terminate()


def events() -> None:
    cost = cost_of(recorded("./churn 1 500000000 0"))
    show("`record` of 1 billion events", f"{cost.wall:.0f} s, {cost.megabytes:.0f} MB")
    show_commands("1 billion events", "summary trace", "allocations trace", "report trace -o report.html")
    show_view()


def main() -> None:
    parts = {part.__name__: part
             for part in (starting, threads, memory, refcounts, sampling, heap, stall, inspect, events)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(parts), help=", ".join(parts))
    names = parser.parse_args().names
    print("| Path | Cost |\n|---|---|")
    with among_workloads():
        subprocess.run("cc -O2 -g -pthread churn.c -o churn", shell=True, check=True)
        for name in names:
            parts[name]()


if __name__ == "__main__":
    main()
